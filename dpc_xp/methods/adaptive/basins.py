"""Basins: the few points that climb to each small peak; and what links two basins."""

import math
from collections.abc import Sequence

from ...arrays import Array, arange, cast, flat, indices_of, namespace, take
from ...arrays.fixed_point import repeatable_totals
from ...geometry.elementwise import maximum, minimum
from ..labels import assign
from .landscape import Landscape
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


def find_basins(land: Landscape, longest: float = math.inf) -> tuple[Array, Array]:
    """Return each point's basin, and the basins' peaks, densest first. No climb is longer than `longest`."""
    lengths, order = land.neighbours.lengths, land.peaks.order
    climbable = 1 if land.dimension > MANY_DIMENSIONS else max(2, lengths.shape[0] // CLIMB_SHARE)
    near = lengths[min(climbable, lengths.shape[0]) - 1, :]
    near = namespace(near).minimum(near, cast(2 * land.radius, near.dtype))
    # The margin keeps rounding from making peaks on a grid, where many neighbours are equally near.
    is_peak = (land.climb > near * (1 + 2**-16)) | (land.climb > longest) | (land.peaks.parent < 0)
    tops = order[indices_of(is_peak[order])]
    return assign(land.peaks, tops), tops


def describe_basins(land: Landscape, basin: Array, tops: Array, island: Array | None) -> Groups:
    xp, count = namespace(tops), tops.shape[0]
    mass, level_sum = (repeatable_totals(x, basin, count) for x in (land.weight, land.weight * land.level))
    return Groups(
        name=arange(count, tops),
        island=xp.zeros_like(tops) if island is None else island[tops],
        mass=mass,
        level_sum=level_sum,
        top=land.level[tops],
        height=xp.zeros_like(mass),
    )


def link_basins(land: Landscape, basin: Array, more_edges: Sequence[Edges]) -> Links:
    """Pool the edges between basins. Parent links that leave the neighbourhood keep the graph connected."""
    space, neighbours, k = land.space, land.neighbours, land.neighbours.lengths.shape[0]
    # The length of a slice decides the order of some sums, so it must not follow the working memory.
    step = 2**13 if space.workers.on_cpu else 2**20

    def from_neighbours(start: int) -> Links:
        part = slice(start, min(start + step, space.size))
        others = neighbours.points[:, part]
        crossing = indices_of(take(basin, others) != basin[part])
        a, b = crossing % others.shape[1] + start, cast(flat(others)[crossing], crossing.dtype)
        return _pool(land, basin, k, a, b, flat(neighbours.lengths[:, part])[crossing])

    far = indices_of((land.climb * (1 + 2**-16) >= neighbours.lengths[-1, :]) & (land.peaks.parent >= 0))
    more_edges = [(far, land.peaks.parent[far], land.climb[far]), *more_edges]
    parts = [*space.workers.map(from_neighbours, range(0, space.size, step), "links")]
    parts += [_pool(land, basin, k, *edges) for edges in more_edges]
    return Links.joined(parts)


def _pool(land: Landscape, basin: Array, k: int, a: Array, b: Array, length: Array) -> Links:
    xp = namespace(length)
    strength = maximum(land.weight[a] * land.strength(a, b, length) / k, FAINTEST)
    gap = cast(length, strength.dtype) / xp.maximum(land.radius[a], land.radius[b])
    level = xp.minimum(land.level[a], land.level[b]) - xp.log(maximum(gap / REACH, 1))
    close = land.weight[a] / k / (1 + minimum(gap / CLOSE, 1e3) ** 8)
    return Links(basin[a], basin[b], strength, close, strength * level, level, gap).pooled()
