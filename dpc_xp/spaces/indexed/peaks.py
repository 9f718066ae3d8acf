"""δ and parent in the indexed space, and its answers that need the order of density."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    arange,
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
from ...arrays.devices import move
from ...arrays.forest import first_marked
from ...engines.seam import NO_KEY
from ...geometry.elementwise import minimum
from ...geometry.metrics import Precomputed
from .. import inputs
from ..clouds import Clouds
from ..distance_matrix import as_distances, nearest_given
from ..protocol import LocalSpace, NeighbourLists, RowMap
from .search import Search


@dataclass(eq=False)
class IndexedPeaks:
    space: LocalSpace
    search: Search
    rho: Array
    order: Array
    rank: Array
    roots: Array = None
    delta: Array = None
    parent: Array = None

    def parent_row(self) -> Array:
        row = self.space.reader(self.parent)(self.space.row)
        return scatter("set", row, self.roots, full(self.roots.shape, -1, row))

    def top(self, score: Array, count: HostArray | None = None) -> Array:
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

    def map_rows(self, earlier: RowMap | None = None) -> RowMap:
        space, point, xp = self.space, self.space.point_of_row, namespace(self.delta)
        if point.shape[0] == space.size:
            return RowMap(space.reader(point))
        distance, weightless = full(point.shape, 0, self.delta), indices_of(point < 0)
        if weightless.shape[0]:
            if earlier and earlier.stand_in is not None:
                nearest, distance = point[earlier.stand_in[weightless]], earlier.distance
            else:
                nearest, length = self._nearest_to_rows(weightless)
                distance = scatter("set", distance, weightless, space.metric.distance(length))
            point = scatter("set", xp.asarray(point, copy=True), weightless, nearest)
        row = space.row[point]
        return RowMap(
            space.reader(point), xp.where(row == arange(row.shape[0], row), asarray(-1, row), row), distance
        )

    def nearest_to(self, X: Any, caller: str) -> tuple[Array, Array]:
        space, metric, order = self.space, self.space.metric, self.order
        X = as_distances(X) if isinstance(metric, Precomputed) else inputs.as_floats("X", X)
        space.origin.check_holds(X, caller)
        inputs.check_shape(X, batches=False)
        inputs.check_columns(X, metric.size if isinstance(metric, Precomputed) else space.X.shape[1], caller)
        X = move(X, space.X)
        if isinstance(metric, Precomputed):
            distance, rank = nearest_given(X, metric, space.row[order], self.delta[order], space.workers)
            return order[rank], distance
        inputs.check_coordinates(X, metric.name, (X.shape[0],))
        length, rank = self.search.nearest_to(metric.embed_new(X), self.rank)
        return order[rank], metric.distance(length)

    def _nearest_to_rows(self, rows: Array) -> tuple[Array, Array]:
        X, metric, xp = self.space.X, self.space.metric, namespace(rows)
        count = self.space.clouds.count
        cloud = None if count == 1 else rows // (X.shape[0] // count)
        length, rank = self.search.nearest_to(metric.embed(take(X, rows, axis=0), cloud), self.rank)
        if isinstance(metric, Precomputed):
            length = xp.where(length > metric.resolution, length, xp.zeros_like(length))
        return self.order[rank], length


def find_peaks(space: LocalSpace, search: Search, rho: Array, known: NeighbourLists | None) -> IndexedPeaks:
    order, rank = by_density(space.clouds, space.by_row, rho)
    roots = order[asarray(space.clouds.starts, order)]
    length, parent = find_parents(search, order, rank, roots, known)
    search.index.forget_copies()
    length = scatter("set", length, roots, farthest(search, space.clouds, search.coordinates(roots)))
    return IndexedPeaks(space, search, rho, order, rank, roots, space.metric.distance(length), parent)


def by_density(clouds: Clouds, by_row: Array, rho: Array) -> tuple[Array, Array]:
    """Return the order of the points, and their ranks in it: larger ρ first; at equal ρ, the lower row."""
    order = by_row[clouds.subset(by_row).order(-rho[by_row])]
    return order, cast(invert(order), namespace(rho).int32)


def find_parents(
    search: Search, order: Array, rank: Array, roots: Array, known: NeighbourLists | None = None
) -> tuple[Array, Array]:
    """Return the length to each point's parent, and that parent. A root's are ∞ and −1."""
    limit = scatter("set", namespace(rank).asarray(rank, copy=True), roots, full(roots.shape, 0, rank))

    # Most points have a denser one close by. The others, the local peaks, are regrouped for a wider search.
    if known is None:
        length, above = (found[0, :] for found in search.nearest(1, rank, limit=limit, bound="nearby"))
    else:
        length, above = _parents_in_lists(search, known, rank)
    rest = indices_of((above == NO_KEY) & (limit > 0))
    if rest.shape[0]:
        far_length, far_above = search.nearest_to(search.coordinates(rest), rank, limit[rest])
        length, above = scatter("set", length, rest, far_length), scatter("set", above, rest, far_above)

    parent = search.workers.gather(order, minimum(above, search.index.size - 1))
    parent = scatter("set", parent, roots, full(roots.shape, -1, order))
    return scatter("set", length, roots, full(roots.shape, math.inf, length)), parent


def _parents_in_lists(search: Search, lists: NeighbourLists, rank: Array) -> list[Array]:
    """Return the length to each parent and its rank, or `NO_KEY` where the list does not settle them."""
    xp, (k, size) = namespace(rank), lists.lengths.shape

    def settle(part: slice) -> list[Array]:
        lengths, ranks = lists.lengths[:, part], take(rank, lists.points[:, part])
        denser, none = ranks < rank[part], asarray(NO_KEY, rank)
        length = xp.min(xp.where(denser, lengths, lengths[-1, :]), axis=0)
        above = xp.min(xp.where(denser & (lengths == length), ranks, none), axis=0)
        # A point as far as the last of the list may tie with one that is not in it.
        return [length, xp.where(length < lengths[-1, :], above, none)]

    return search.workers.in_slices(settle, size, search.workers.slice_length(size, k))


def farthest(search: Search, clouds: Clouds, origins: Array) -> Array:
    """Return the length from given coordinates, one column a cloud, to the farthest point of that cloud."""

    def from_root(part: slice) -> Array:
        origin = origins if clouds.of is None else take(origins, clouds.of[part])
        return search.metric.length(origin, search.index.coordinates[:, part])

    lengths = search.workers.each(from_root, search.index.size, search.index.axes)
    return asarray(clouds.largest(lengths), lengths)


def highest(clouds: Clouds, score: Array, rank: Array, count: HostArray | None) -> Array:
    """As `Peaks.top`."""
    count = clouds.sizes if count is None else np.broadcast_to(count, (clouds.count,))
    eligible = score > -math.inf
    if clouds.count == 1 and count[0] < clouds.n_points:
        eligible = eligible & (score >= kth_smallest(score, clouds.n_points - int(count[0])))
    listed = indices_of(eligible)
    listed = listed[clouds.subset(listed).order(-score[listed], rank[listed])]
    owners = clouds.subset(listed)
    return listed[indices_of(owners.places(listed) < owners.spread(count, listed))]
