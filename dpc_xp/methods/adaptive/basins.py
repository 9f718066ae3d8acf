"""Basins: the few points that climb to each small peak; and what links two basins."""

import math
from collections.abc import Sequence
from functools import partial

from ...arrays import Array, arange, asarray, cast, computed, flat, namespace, take
from ...arrays.pairs import PairRuns
from ...geometry.elementwise import maximum, minimum
from ...spaces.protocol import Peaks, SomeLists
from ..labels import assign
from .landscape import Landscape, strength
from .merging import FAINTEST, Groups, Links, pooled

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
    near = land.neighbours.length_at(min(climbable, land.k) - 1)
    near = namespace(near).minimum(near, cast(2 * land.radius, near.dtype))
    # The margin keeps rounding from making peaks on a grid, where many neighbours are equally near.
    tops = densest_first(
        peaks, (peaks.climb > near * (1 + 2**-16)) | (peaks.climb > longest) | (peaks.parent < 0)
    )
    return cast(assign(peaks, tops), namespace(near).int32), tops


def describe_basins(land: Landscape, basin: Array, tops: Array, island: Array | None) -> Groups:
    xp, count, at_tops = namespace(tops), tops.shape[0], land.space.reader(tops)
    mass, level_sum = (
        computed(land.space.by_label("add", x, basin, count)) for x in (land.weight, land.weight * land.level)
    )
    return Groups(
        name=arange(count, tops),
        island=None if island is None else computed(at_tops(island)),
        mass=mass,
        level_sum=level_sum,
        top=computed(at_tops(land.level)),
        height=xp.zeros_like(mass),
    )


def link_basins(land: Landscape, basin: Array, count: int, more_edges: Sequence[Edges]) -> Links:
    """Pool the edges between basins. Parent links that leave the neighbourhood keep the graph connected."""
    space, peaks, columns = land.space, land.peaks, (basin, land.weight, land.radius, land.level)
    parts = land.neighbours.collect(partial(_links_in_lists, land.k, count), *columns)
    leaves = peaks.climb * (1 + 2**-16) >= land.neighbours.length_at(land.k - 1)
    far = space.listed(leaves & (peaks.parent >= 0))
    at_far = space.reader(far)
    for edges in (far, at_far(peaks.parent), at_far(peaks.climb)), *more_edges:
        a, b, length = map(computed, edges)
        at_ends = space.reader(namespace(a).concat([a, cast(b, a.dtype)]))
        parts.append(_links_of_edges(land.k, count, length, *(computed(at_ends(x)) for x in columns)))
    pieces = list(zip(*(part.columns for part in parts), strict=True))
    del parts  # So each column's pieces are freed as soon as they are joined.
    joined = [namespace(pieces[0][0]).concat(pieces.pop(0)) for _ in range(len(pieces))]
    return pooled(joined, count, space.workers)


def _links_in_lists(k: int, count: int, lists: SomeLists, basin: Array, *columns: Array) -> Links:
    runs = PairRuns(basin[lists.own], take(basin, lists.points), count)
    size, edge = lists.points.shape[1], runs.order
    a, b = edge - edge // size * size + lists.own.start, cast(take(flat(lists.points), edge), edge.dtype)
    return Links.of_edges(runs, *_describe_edges(k, a, b, take(flat(lists.lengths), edge), *columns))


def _links_of_edges(k: int, count: int, length: Array, basin: Array, *columns: Array) -> Links:
    """The columns hold the first ends of all edges, and then the second."""
    size = length.shape[0]
    runs = PairRuns(basin[:size], basin[size:], count)
    return Links.of_edges(
        runs, *_describe_edges(k, runs.order, runs.order + size, length[runs.order], *columns)
    )


def _describe_edges(
    k: int, a: Array, b: Array, length: Array, weight: Array, radius: Array, level: Array
) -> list[Array]:
    """Return the columns of `Links`, from the strength to the gap."""
    xp, share, radii = namespace(length), weight[a] * (1 / k), (take(radius, a), take(radius, b))
    length = cast(length, radius.dtype)
    tie, gap = maximum(share * strength(length, *radii), FAINTEST), length / xp.maximum(*radii)
    lowest = xp.minimum(take(level, a), take(level, b)) - xp.log(maximum(gap * (1 / REACH), 1))
    close = share / (1 + xp.square(xp.square(xp.square(minimum(gap * (1 / CLOSE), 1e3)))))
    return [tie, close, tie * lowest, lowest, gap]
