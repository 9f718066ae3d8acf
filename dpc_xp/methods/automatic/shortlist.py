"""What the device hands over: the likeliest centres, a sample of all points, and totals under each of the former.

Each step works on a part of the points as well as on all, and gives the same bits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    asarray,
    cast,
    full,
    indices_of,
    kth_smallest,
    namespace,
    scatter,
    to_host,
)
from ...geometry import rules
from ...geometry.elementwise import maximum, minimum
from ..clouds import Clouds
from ..delta import Peaks
from ..fixed_point import repeatable_totals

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


class Sample(NamedTuple):
    """Ordinary points, as `(clouds, places)` arrays padded with NaN."""

    length: HostArray
    level: HostArray
    weight: HostArray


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


def on_log_scales(
    clouds: Clouds, peaks: Peaks, top_height: HostArray, top_delta: HostArray, kind: HostArray, metric: int
) -> tuple[Array, Array, Array]:
    """Return each point's *length* and *level*, which are log δ and log ρ less the root's, and its score.

    Both count in lengths, so that the cosine metric, which is a square, agrees with unit vectors.
    """
    xp, root = namespace(peaks.rho), 0.5 if metric == rules.COSINE else 1.0

    def log_share(values: Array, top: HostArray, least: HostArray | float) -> Array:
        share = values / clouds.spread(np.where(top > 0, top, 1), values)
        return xp.log(maximum(share, clouds.spread(least, share)))

    height, delta = peaks.rho - peaks.base, cast(peaks.delta, peaks.rho.dtype)
    length = log_share(delta, top_delta, LEAST_SHARE) * root
    level = log_share(height, top_height, np.where(kind == "knn", LEAST_SHARE, LEAST_KERNEL_SHARE))
    level = level * clouds.spread(np.where(kind == "knn", root, KERNEL_POWER), height)
    return (
        length,
        level,
        xp.where((peaks.parent < 0) | (delta <= 0), asarray(-math.inf, level), length + level),
    )


def shortlisted(clouds: Clouds, score: Array, rank: Array, length: HostArray) -> Array:
    """Return up to `length` points of each cloud, by falling score; at equal score, the denser first."""
    eligible = score > -math.inf
    if clouds.count == 1 and length[0] < clouds.n_points:
        eligible = eligible & (score >= kth_smallest(score, clouds.n_points - int(length[0])))
    listed = indices_of(eligible)
    listed = listed[clouds.subset(listed).order(-score[listed], rank[listed])]
    owners = clouds.subset(listed)
    return listed[indices_of(owners.places(listed) < owners.spread(length, listed))]


def totals_by_head(
    clouds: Clouds, head: Array, heads: Array, n_heads: int, measures: Sequence[Array], scales: Scales
) -> Totals:
    """Add up the points that are no `heads` by their `head`. The `measures` are as in a `Sample`."""
    xp, (length, level, weight) = namespace(head), measures
    head = scatter("set", xp.asarray(head, copy=True), heads, full(heads.shape, n_heads, head))

    def total(values: Array) -> HostArray:
        sums = repeatable_totals(xp.round(values * STEPS), head, n_heads + 1)
        return to_host(sums)[:n_heads].astype(np.float64) / STEPS

    is_spot = cast(length >= clouds.spread(scales.copy_length, length), length.dtype)
    length = (length - clouds.spread(scales.length, length)) * is_spot
    weight = weight / clouds.spread(scales.weight, weight)
    has_copies = np.isfinite(scales.copy_length).any()
    copies = (total(x * (1 - is_spot)) if has_copies else np.zeros(n_heads) for x in (1, weight))
    sums = map(total, (is_spot, length, length * length, level * is_spot))
    return Totals(total(minimum(weight, HEAVIEST)), *copies, *sums)
