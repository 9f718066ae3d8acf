"""Basins: the few points that climb to each small peak; and what links two basins."""

import math
from collections.abc import Sequence
from functools import partial

from ...arrays import Array, arange, asarray, cast, computed, flat, indices_of, namespace, take
from ...geometry.elementwise import maximum, minimum
from ...spaces.protocol import Peaks, SomeLists
from ..labels import assign
from .landscape import Landscape, strength
from .merging import FAINTEST, Groups, Links

CLIMB_SHARE, MANY_DIMENSIONS = 5, 4
"""A peak is denser than the nearest fifth of its neighbours. In many dimensions a climb soon leaves its cluster,
so there it is enough to be denser than the nearest."""
REACH = 1.3
"""An edge longer than this many radii crosses ground that is thinner than its ends."""
CLOSE = 0.5
"""A short edge has up to about so many radii."""

Edges = tuple[Array, Array, Array]
"""The points at the two ends of each edge, and its length."""


def densest_first(peaks: Peaks, marked: Array) -> Array:
    """Return the marked points, computed."""
    return computed(peaks.top(namespace(marked).where(marked, peaks.rho, asarray(-math.inf, peaks.rho))))


def find_basins(land: Landscape, longest: float = math.inf) -> tuple[Array, Array]:
    """Return each point's basin, and the basins' peaks, densest first. No climb is longer than `longest`."""
    peaks, climbable = land.peaks, 1 if land.dimension > MANY_DIMENSIONS else max(2, land.k // CLIMB_SHARE)
    near = land.neighbours.lengths[min(climbable, land.k) - 1, :]
    near = namespace(near).minimum(near, cast(2 * land.radius, near.dtype))
    # The margin keeps rounding from making peaks on a grid, where many neighbours are equally near.
    tops = densest_first(
        peaks, (peaks.climb > near * (1 + 2**-16)) | (peaks.climb > longest) | (peaks.parent < 0)
    )
    return assign(peaks, tops), tops


def describe_basins(land: Landscape, basin: Array, tops: Array, island: Array | None) -> Groups:
    xp, count, at_tops = namespace(tops), tops.shape[0], land.space.reader(tops)
    mass, level_sum = (
        computed(land.space.by_label("add", x, basin, count)) for x in (land.weight, land.weight * land.level)
    )
    return Groups(
        name=arange(count, tops),
        island=xp.zeros_like(tops) if island is None else computed(at_tops(island)),
        mass=mass,
        level_sum=level_sum,
        top=computed(at_tops(land.level)),
        height=xp.zeros_like(mass),
    )


def link_basins(land: Landscape, basin: Array, more_edges: Sequence[Edges]) -> Links:
    """Pool the edges between basins. Parent links that leave the neighbourhood keep the graph connected."""
    space, peaks, columns = land.space, land.peaks, (basin, land.weight, land.radius, land.level)
    parts = land.neighbours.collect(partial(_links_in_lists, land.k), *columns)
    far = space.listed((peaks.climb * (1 + 2**-16) >= land.neighbours.lengths[-1, :]) & (peaks.parent >= 0))
    at_far = space.reader(far)
    for edges in (far, at_far(peaks.parent), at_far(peaks.climb)), *more_edges:
        a, b, length = map(computed, edges)
        at_ends, first = space.reader(namespace(a).concat([a, cast(b, a.dtype)])), arange(a.shape[0], a)
        parts.append(
            _pool(land.k, first, first + a.shape[0], length, *(computed(at_ends(x)) for x in columns))
        )
    return Links.pooled_from(parts, space.workers)


def _links_in_lists(k: int, lists: SomeLists, basin: Array, *columns: Array) -> Links:
    crossing = indices_of(take(basin, lists.points) != basin[lists.own])
    a, b = (
        crossing % lists.points.shape[1] + lists.own.start,
        cast(flat(lists.points)[crossing], crossing.dtype),
    )
    return _pool(k, a, b, flat(lists.lengths)[crossing], basin, *columns)


def _pool(
    k: int, a: Array, b: Array, length: Array, basin: Array, weight: Array, radius: Array, level: Array
) -> Links:
    xp, own_weight, radii = namespace(length), weight[a], (radius[a], radius[b])
    tie = maximum(own_weight * strength(length, *radii) / k, FAINTEST)
    gap = cast(length, tie.dtype) / xp.maximum(*radii)
    lowest = xp.minimum(level[a], level[b]) - xp.log(maximum(gap / REACH, 1))
    close = own_weight / k / (1 + minimum(gap / CLOSE, 1e3) ** 8)
    return Links(basin[a], basin[b], tie, close, tie * lowest, lowest, gap).pooled()
