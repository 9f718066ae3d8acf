"""δ and parent in the indexed space, and its answers that need the order of density."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    asarray,
    cast,
    full,
    indices_of,
    invert,
    kth_smallest,
    namespace,
    scatter,
    take,
    to_host,
)
from ...arrays.forest import first_marked
from ...engines.seam import NO_KEY
from ...geometry.elementwise import minimum
from ..clouds import Clouds
from ..lists import HeldLists
from ..protocol import LocalSpace
from .ranking import IndexedRanking
from .search import Search

REGROUPED_FROM = 2**12 + 1
"""Among fewer points, one search for all parents is quicker than two."""
FIRST_LOOK = 6
"""Most points have their parent among so few neighbours."""


@dataclass(eq=False)
class IndexedPeaks(IndexedRanking):
    rho: Array
    roots: Array = None
    climb: Array = None
    parent: Array = None

    @property
    def delta(self) -> Array:
        return self.space.metric.distance(self.climb)

    def parent_row(self) -> Array:
        row = self.space.reader(self.parent)(self.space.row)
        return scatter("set", row, self.roots, full(self.roots.shape, -1, row))

    def top(self, score: Array, count: HostArray | int | None = None) -> Array:
        return highest(self.space.clouds, score, self.rank, count)

    def inherit(self, marks: Array) -> Array:
        return marks[first_marked(self.parent, marks >= 0)]

    def count_denser(self, points: Array) -> HostArray:
        clouds = self.space.clouds
        return to_host(self.space.reader(points)(self.rank)) - clouds.starts[clouds.numbers(points)]

    def densest_rival(self, label: Array, distance: HostArray) -> Array:
        xp, last = namespace(label), self.space.size - 1
        kinds = xp.where(label >= 0, label, asarray(NO_KEY, label))
        bound = self.search.bound_below(distance, self.space.clouds)
        from_last = self.search.largest_within(bound, kinds, last - self.rank)
        rho = self.rho[take(self.order, minimum(last - from_last, last))]
        return xp.where(from_last >= 0, rho, asarray(-math.inf, rho))


def find_peaks(space: LocalSpace, search: Search, rho: Array, known: HeldLists | None) -> IndexedPeaks:
    order, rank = by_density(space.clouds, space.by_row, rho)
    roots = order[asarray(space.clouds.starts, order)]
    length, parent = find_parents(search, order, rank, roots, known)
    search.index.forget_copies()
    length = scatter("set", length, roots, farthest(search, space.clouds, search.coordinates(roots)))
    return IndexedPeaks(space, search, order, rank, rho, roots, length, parent)


def by_density(clouds: Clouds, by_row: Array, rho: Array) -> tuple[Array, Array]:
    """Return the order of the points, and their ranks in it: larger ρ first; at equal ρ, the lower row."""
    order = by_row[clouds.subset(by_row).order(-rho[by_row])]
    return cast(order, namespace(rho).int32), cast(invert(order), namespace(rho).int32)


def find_parents(
    search: Search, order: Array, rank: Array, roots: Array, known: HeldLists | None = None
) -> tuple[Array, Array]:
    """Return the length to each point's parent, and that parent. A root's are ∞ and −1."""
    limit = scatter("set", namespace(rank).asarray(rank, copy=True), roots, full(roots.shape, 0, rank))

    # Most points have a denser one close by. The others, the local peaks, are regrouped for a wider search.
    can_prune = search.metric.has_coordinates and not search.index.screened
    is_few = can_prune and search.index.size < REGROUPED_FROM
    if known is None or is_few:
        found = search.nearest(1, rank, limit=limit, bound=None if is_few else "nearby")
        length, above = (x[0, :] for x in found)
    else:
        length, above = known.map(parents_in_lists, rank)
    if not is_few and (rest := indices_of((above == NO_KEY) & (limit > 0))).shape[0]:
        far_length, far_above = search.nearest_to(search.coordinates(rest), rank, limit[rest])
        length, above = scatter("set", length, rest, far_length), scatter("set", above, rest, far_above)

    parent = search.workers.gather(order, minimum(above, search.index.size - 1))
    parent = scatter("set", parent, roots, full(roots.shape, -1, order))
    return scatter("set", length, roots, full(roots.shape, math.inf, length)), parent


def parents_in_lists(lists: HeldLists, rank: Array) -> list[Array]:
    """Return the length to each parent and its rank, or `NO_KEY` where the list does not settle them."""
    if lists.k < 3 * FIRST_LOOK or not lists.workers.on_cpu:
        return nearest_denser_listed(lists, rank)
    found = nearest_denser_listed(lists.entries(slice(0, FIRST_LOOK)), rank)
    rest = indices_of(found[1] == NO_KEY)
    further = nearest_denser_listed(lists.among(rest), rank)
    return [scatter("set", old, rest, new) for old, new in zip(found, further, strict=True)]


def nearest_denser_listed(lists: HeldLists, rank: Array) -> list[Array]:
    xp, lengths, ranks = namespace(rank), lists.lengths, take(rank, lists.points)
    denser, none = ranks < rank[lists.own], asarray(NO_KEY, rank)
    length = xp.min(xp.where(denser, lengths, lengths[-1, :]), axis=0)
    above = xp.min(xp.where(denser & (lengths == length), ranks, none), axis=0)
    # A point as far as the last of the list may tie with one that is not in it.
    return [length, xp.where(length < lengths[-1, :], above, none)]


def farthest(search: Search, clouds: Clouds, origins: Array) -> Array:
    """Return the length from given coordinates, one column a cloud, to the farthest point of that cloud."""

    def from_root(part: slice) -> Array:
        origin = origins if clouds.of is None else take(origins, clouds.of[part])
        return search.metric.length(origin, search.index.coordinates[:, part])

    lengths = search.workers.each(from_root, search.index.size, search.index.axes)
    return asarray(clouds.largest(lengths), lengths)


def highest(clouds: Clouds, score: Array, rank: Array, count: HostArray | int | None) -> Array:
    """As `Peaks.top`."""
    count = clouds.sizes if count is None else np.broadcast_to(count, (clouds.count,))
    eligible = score > -math.inf
    if clouds.count == 1 and count[0] < clouds.n_points:
        eligible = eligible & (score >= kth_smallest(score, clouds.n_points - int(count[0])))
    listed = indices_of(eligible)
    listed = listed[clouds.subset(listed).order(-score[listed], rank[listed])]
    owners = clouds.subset(listed)
    return listed[indices_of(owners.places(listed) < owners.spread(count, listed))]
