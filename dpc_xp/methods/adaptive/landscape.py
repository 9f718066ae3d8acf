"""The density over the neighbour graph."""

import math
from dataclasses import dataclass
from functools import partial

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
    widest,
)
from ...geometry.elementwise import maximum, minimum
from ...spaces.protocol import NeighbourLists, Peaks, SomeLists, Space
from ..piles import HEAVY

MOST_DIMENSIONS = 30
SAMPLE = 2**14
JUMP, JUMP_SURPRISE = 3, 10
"""A neighbour list ends before a step that is so many times farther out, and that has a chance of e⁻¹⁰."""
PILE_WIDTH = 1 / 16
"""The radius of a lone pile, as a share of the length to its nearest neighbour."""


@dataclass(frozen=True, eq=False)
class Landscape:
    space: Space
    neighbours: NeighbourLists
    peaks: Peaks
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
    sample: Array
    """Evenly spread points."""

    @property
    def k(self) -> int:
        return self.neighbours.k


def strength(length: Array, radius: Array, other_radius: Array) -> Array:
    """How firmly edges tie their ends: 1 when short, and falling with the cube of the length in radii."""
    xp = namespace(radius)
    in_radii = cast(length, radius.dtype) / xp.minimum(radius, other_radius)
    in_radii = minimum(in_radii, float(xp.finfo(radius.dtype).max) ** 0.3)  # Its cube must not overflow.
    return 1 / (1 + in_radii * in_radii * in_radii)


def default_neighbors(n: int) -> int:
    return max(1, min(round(3 + math.log2(n)), n - 1))


def survey(space: Space, n_neighbors: int | None) -> Landscape:
    neighbours = space.neighbours(space.clouds.list_length(n_neighbors or default_neighbors(space.size)))
    if space.size == 1:
        neighbours = neighbours.of_unit_length()
    return landscape_over(space, neighbours)


def landscape_over(space: Space, neighbours: NeighbourLists, lone: Array | None = None) -> Landscape:
    """`lone` marks piles that are to stand alone, besides those that lie far from all else."""
    xp, k, sample = namespace(space.weight), neighbours.k, _sample_of(space)
    sampled = _positive(neighbours.lengths_of(sample))
    dimension, spacing = _dimension(sampled), float(np.median(np.sqrt(np.mean(sampled**2, axis=0))))
    radius, used = neighbours.map(partial(_radius, dimension=dimension))
    weight, rho = space.weight, 1 / radius
    if space.copies is not None:
        nearest, typical = _positive(neighbours.length_at(0)), typical_weight(space, sample)
        isolated = (weight >= HEAVY * typical) & (nearest > 2 * spacing)
        lone = isolated if lone is None else lone | isolated
        radius, used = xp.where(lone, nearest * PILE_WIDTH, radius), xp.where(lone, xp.zeros_like(used), used)
        (around,) = neighbours.map(_neighbours_weight, weight, used)
        weight = xp.where(lone, asarray(k * typical, weight), xp.minimum(weight, maximum(around, typical)))
        mean, (around,) = float(xp.mean(weight)), neighbours.map(_neighbours_weight, weight, used)
        mass = (space.weight + around) / (used + 1) / mean
        weight, rho = weight / mean, mass ** (1 / dimension) / radius
    peaks = space.nearest_denser(rho * space.metric.scale, neighbours)
    return Landscape(
        space, neighbours, peaks, weight, radius, xp.log(rho * spacing), spacing, dimension, sample
    )


def typical_weight(space: Space, sample: Array) -> float:
    return float(np.median(to_host(space.reader(sample)(space.weight))))


def _sample_of(space: Space) -> Array:
    """A stride through the rows could fall in step with their repeats."""
    n = space.size
    return space.by_rows().at(
        np.random.default_rng(0).integers(n, size=SAMPLE) if n > SAMPLE else np.arange(n)
    )


def _positive(lengths: Array) -> Array:
    least = float(namespace(lengths).finfo(lengths.dtype).smallest_normal) ** 0.5
    return maximum(cast(lengths, widest("float", lengths)), least)


def _dimension(lengths: HostArray) -> float:
    """Levina and Bickel's estimate, with a cap on each term, so that jumps between scales do not count."""
    if len(lengths) == 1:
        return 1.0
    steps = np.arange(1, len(lengths))[:, None] * np.diff(np.log(lengths), axis=0)
    return float(1 / np.clip(np.minimum(steps, 4).mean(), 1 / MOST_DIMENSIONS, 1))


def _radius(lists: SomeLists, dimension: float) -> list[Array]:
    """Return the root mean square length of each list up to its first jump, and how many entries that is.

    So a group of fewer than K points is measured by itself, if it has at least four.
    """
    lengths = _positive(lists.lengths)
    xp, k = namespace(lengths), lengths.shape[0]
    squares, used = lengths * lengths, full(lengths.shape[1], k, lengths)
    mean_square = fold(xp.add, squares) / k
    if k > 3:
        least = np.maximum(np.exp(JUMP_SURPRISE / dimension / np.arange(3, k)), JUMP)
        jumps = lengths[3:, :] > lengths[2:-1, :] * asarray(least[:, None], lengths)
        if not (short := indices_of(xp.any(jumps, axis=0))).shape[0]:
            return [xp.sqrt(mean_square), used]
        count = xp.argmax(cast(take(jumps, short), xp.int8), axis=0) + 3
        before = cast(arange(k, count)[:, None] < count, lengths.dtype)
        used = scatter("set", used, short, count)
        mean_square = scatter(
            "set", mean_square, short, fold(xp.add, take(squares, short) * before) / used[short]
        )
    return [xp.sqrt(mean_square), used]


def _neighbours_weight(lists: SomeLists, weight: Array, used: Array) -> list[Array]:
    counts = arange(lists.points.shape[0], used, used.dtype)[:, None] < used[lists.own]
    return [fold(namespace(weight).add, take(weight, lists.points) * cast(counts, weight.dtype))]
