"""What the space hands over to the host: the likeliest centres, a sample of all points, and totals."""

import math
from typing import NamedTuple

import numpy as np

from ....arrays import Array, HostArray, asarray, cast, namespace, to_host
from ....geometry.elementwise import maximum, minimum
from ....spaces.protocol import Peaks, Space
from ...gamma import height_of
from ..density import Density

KERNEL_POWER = 0.25
"""A kernel's ρ grows with a volume, whereas the knn density is already 1 over a length."""
SHORTEST_LIST, LONGEST_LIST = 64, 2**16
SAMPLE = 2**15
LEAST_SHARE, LEAST_KERNEL_SHARE = 1e-18, 1e-3
"""Of the root's. Beside a narrow cluster, a kernel gives all of a wide one nearly 0."""
HEAVIEST = 100
"""No point counts for more than so many typical ones, except in the rules for piles."""
STEPS = 2**10
"""Terms are rounded to so many steps a unit, and then add up exactly in any order."""


class Heads(NamedTuple):
    """The shortlisted points and the roots, on the host. Every other point hangs from one of them."""

    cloud: HostArray
    parent: HostArray
    """The head that each hangs from; −1 for a root."""
    denser: HostArray
    """The number of denser points."""
    length: HostArray
    level: HostArray
    weight: HostArray


class Measures(NamedTuple):
    """A point's *length* and *level* are log δ and log ρ, less the root's.

    Both count in lengths, so that the cosine metric, which is a square, agrees with unit vectors.
    """

    length: Array
    level: Array
    weight: Array


class Totals(NamedTuple):
    """Sums over the points that hang from each head. A *spot* is a point that is no near-copy of its parent.

    Lengths and weights count from the typical ones.
    """

    mass: HostArray
    copies: HostArray
    copy_weight: HostArray
    spots: HostArray
    length: HostArray
    squared_length: HostArray
    level: HostArray


class Scales(NamedTuple):
    """One entry a cloud."""

    length: HostArray
    weight: HostArray
    copy_length: HostArray


def shortlist_length(n: HostArray) -> HostArray:
    return np.clip(n // 4 + 1, SHORTEST_LIST, LONGEST_LIST)


def measure(peaks: Peaks, density: Density) -> tuple[Measures, Array]:
    """Also return the score by which points are shortlisted."""
    xp, space, is_knn = namespace(peaks.rho), peaks.space, density.kind == "knn"
    spread, at_roots = space.clouds.spread, space.reader(peaks.roots)

    def log_share_of_root(values: Array, least: HostArray | float) -> Array:
        top = to_host(at_roots(values))
        share = values / spread(np.where(top > 0, top, 1), values)
        return xp.log(maximum(share, spread(least, share)))

    power, delta = 0.5 if space.metric.name == "cosine" else 1.0, cast(peaks.delta, peaks.rho.dtype)
    length = log_share_of_root(delta, LEAST_SHARE) * power
    level = log_share_of_root(height_of(peaks), np.where(is_knn, LEAST_SHARE, LEAST_KERNEL_SHARE))
    level = level * spread(np.where(is_knn, power, KERNEL_POWER), level)
    score = xp.where((peaks.parent < 0) | (delta <= 0), asarray(-math.inf, level), length + level)
    return Measures(length, level, space.weight), score


def describe_heads(peaks: Peaks, measures: Measures, heads: HostArray, head_of: Array) -> Heads:
    """The roots are the last of the `heads`."""
    space, read, n_roots = peaks.space, peaks.space.reader(heads), peaks.roots.shape[0]
    parents = to_host(read(peaks.parent))[:-n_roots]
    above = np.append(to_host(space.reader(parents)(head_of)), np.full(n_roots, -1))
    own = to_host(namespace(head_of).stack([read(x) for x in measures])).astype(np.float64)
    return Heads(space.clouds.numbers(heads), above, peaks.count_denser(heads), *own)


def sample_of(space: Space, measures: Measures) -> Measures:
    """Return those of ordinary points, as `(clouds, places)` host arrays padded with NaN."""
    sample = space.sample(SAMPLE / space.clouds.sizes)
    read, clouds = space.reader(sample), space.clouds.subset(sample)
    return Measures(*(clouds.table(read(x), np.nan) for x in measures))


def branch_totals(
    space: Space, measures: Measures, head_of: Array, is_head: Array, count: int, scales: Scales
) -> Totals:
    """Add up the points that are no heads, by the head that each hangs from."""
    xp, spread, (length, level, weight) = namespace(head_of), space.clouds.spread, measures
    head_of = xp.where(is_head, asarray(count, head_of), head_of)

    def total(values: Array) -> Array:
        return space.by_label("add", xp.round(values * STEPS), head_of, count + 1)

    is_spot = cast(length >= spread(scales.copy_length, length), length.dtype)
    length = (length - spread(scales.length, length)) * is_spot
    weight = weight / spread(scales.weight, weight)
    sums = [
        total(minimum(weight, HEAVIEST)),
        *map(total, (is_spot, length, length * length, level * is_spot)),
    ]
    if np.isfinite(scales.copy_length).any():
        sums += [total(1 - is_spot), total(weight * (1 - is_spot))]
    mass, spots, length, squares, level, *copies = (
        to_host(xp.stack(sums))[:, :count].astype(np.float64) / STEPS
    )
    copies = copies or [np.zeros(count)] * 2
    return Totals(mass, copies[0], copies[1], spots, length, squares, level)
