"""The density over the neighbour graph."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    arange,
    asarray,
    cast,
    fold,
    full,
    indices_of,
    namespace,
    scatter,
    take,
    to_host,
)
from ...geometry.elementwise import maximum
from ...spaces.protocol import LocalPeaks, LocalSpace, NeighbourLists
from ..piles import HEAVY

MOST_DIMENSIONS = 30
SAMPLE = 2**14
JUMP, JUMP_SURPRISE = 3, 10
"""A neighbour list ends before a step that is so many times farther out, and that has a chance of e⁻¹⁰."""
PILE_WIDTH = 1 / 16
"""The radius of a lone pile, as a share of the length to its nearest neighbour."""


@dataclass(frozen=True, eq=False)
class Landscape:
    space: LocalSpace
    neighbours: NeighbourLists
    peaks: LocalPeaks
    weight: Array
    """Scaled to a mean of 1. No point outweighs all its neighbours together."""
    radius: Array
    """The root mean square length to the neighbours."""
    level: Array
    """Minus the log of a length, in units of `spacing`: times `dimension`, it is a log density."""
    spacing: float
    """The typical radius."""
    dimension: float
    """The data's intrinsic dimension."""
    climb: Array
    """The length to the parent."""

    def strength(self, a: Array, b: Array, length: Array) -> Array:
        """How firmly edges tie their ends: 1 when short, and falling with the cube of the length in radii."""
        xp = namespace(length)
        in_radii = cast(length, self.radius.dtype) / xp.minimum(take(self.radius, a), take(self.radius, b))
        nearness = 1 / maximum(in_radii, 1e-6)  # Its cube can only underflow.
        cube = nearness * nearness * nearness
        return cube / (1 + cube)


def default_neighbors(n: int) -> int:
    return max(1, min(round(3 + math.log2(n)), n - 1))


def survey(space: LocalSpace, n_neighbors: int | None) -> Landscape:
    neighbours = space.neighbours(n_neighbors or default_neighbors(space.size))
    if space.size == 1:
        neighbours = NeighbourLists(namespace(space.row).ones_like(neighbours.lengths), neighbours.points)
    return landscape_over(space, neighbours)


def landscape_over(space: LocalSpace, neighbours: NeighbourLists, lone: Array | None = None) -> Landscape:
    """`lone` marks piles that are to stand alone, besides those that lie far from all else."""
    xp, n, k, workers = namespace(space.weight), space.size, neighbours.lengths.shape[0], space.workers
    sampled = to_host(_positive(take(neighbours.lengths, sample_of(space)), space)).astype(np.float64)
    dimension, spacing = _dimension(sampled), float(np.median(np.sqrt(np.mean(sampled**2, axis=0))))
    radius, used = workers.in_slices(
        lambda part: _radius(_positive(neighbours.lengths[:, part], space), dimension),
        n,
        workers.slice_length(n, k),
    )
    weight, rho = space.weight, 1 / radius
    if space.copies is not None:
        nearest, typical = _positive(neighbours.lengths[0, :], space), typical_weight(space)
        isolated = (weight >= HEAVY * typical) & (nearest > 2 * spacing)
        lone = isolated if lone is None else lone | isolated
        radius, used = xp.where(lone, nearest * PILE_WIDTH, radius), xp.where(lone, xp.zeros_like(used), used)
        around = _neighbours_weight(space, neighbours, weight, used)
        weight = xp.where(lone, asarray(k * typical, weight), xp.minimum(weight, maximum(around, typical)))
        mean = float(xp.mean(weight))
        mass = (space.weight + _neighbours_weight(space, neighbours, weight, used)) / (used + 1) / mean
        weight, rho = weight / mean, mass ** (1 / dimension) / radius
    peaks = space.nearest_denser(rho * space.metric.scale, neighbours)
    climb = space.lengths_to(maximum(peaks.parent, 0))
    return Landscape(
        space, neighbours, peaks, weight, radius, xp.log(rho * spacing), spacing, dimension, climb
    )


def sample_of(space: LocalSpace) -> Array:
    """Return evenly spread points. A stride through the rows could fall in step with their repeats."""
    places = np.random.default_rng(0).integers(space.size, size=SAMPLE) if space.size > SAMPLE else None
    return space.by_row if places is None else space.by_row[asarray(places, space.by_row)]


def typical_weight(space: LocalSpace) -> float:
    return float(np.median(to_host(space.weight[sample_of(space)])))


def _positive(lengths: Array, space: LocalSpace) -> Array:
    return maximum(
        cast(lengths, space.weight.dtype),
        float(namespace(lengths).finfo(lengths.dtype).smallest_normal) ** 0.5,
    )


def _dimension(lengths: HostArray) -> float:
    """Levina and Bickel's estimate, with a cap on each term, so that jumps between scales do not count."""
    if len(lengths) == 1:
        return 1.0
    steps = np.arange(1, len(lengths))[:, None] * np.diff(np.log(lengths), axis=0)
    return float(1 / np.clip(np.minimum(steps, 4).mean(), 1 / MOST_DIMENSIONS, 1))


def _radius(lengths: Array, dimension: float) -> list[Array]:
    """Return the root mean square length of each list up to its first jump, and how many entries that is.

    So a group of fewer than K points is measured by itself, if it has at least four.
    """
    xp, k = namespace(lengths), lengths.shape[0]
    squares, used = lengths * lengths, full(lengths.shape[1], k, lengths)
    mean_square = fold(xp.add, squares) / k
    if k > 3:
        least = np.maximum(np.exp(JUMP_SURPRISE / dimension / np.arange(3, k)), JUMP)
        jumps = lengths[3:, :] > lengths[2:-1, :] * asarray(least[:, None], lengths)
        short = indices_of(xp.any(jumps, axis=0))
        count = xp.argmax(cast(take(jumps, short), xp.int8), axis=0) + 3
        before = cast(arange(k, count)[:, None] < count, lengths.dtype)
        used = scatter("set", used, short, count)
        mean_square = scatter(
            "set", mean_square, short, fold(xp.add, take(squares, short) * before) / used[short]
        )
    return [xp.sqrt(mean_square), used]


def _neighbours_weight(space: LocalSpace, neighbours: NeighbourLists, weight: Array, used: Array) -> Array:
    xp, k = namespace(weight), neighbours.points.shape[0]
    place = arange(k, used, used.dtype)[:, None]

    def total(part: slice) -> Array:
        return fold(xp.add, take(weight, neighbours.points[:, part]) * cast(place < used[part], weight.dtype))

    return space.workers.each(total, space.size, k)
