"""The indexed space's points in an order that breaks ties; and the nearest of them to other rows."""

from dataclasses import dataclass, replace
from typing import Any

from ...arrays import Array, HostArray, arange, asarray, full, indices_of, namespace, scatter, take
from ...arrays.devices import move
from ...engines.listed import ListingMetric
from ...geometry.elementwise import minimum
from ...geometry.metrics import Precomputed
from .. import inputs
from ..distance_matrix import as_distances, nearest_given
from ..protocol import LocalSpace, RowMap
from .search import Search


@dataclass(eq=False)
class IndexedRanking:
    space: LocalSpace
    search: Search
    order: Array
    rank: Array

    @property
    def delta(self) -> Array:
        """Each point's distance to the nearest before it, if that is known."""
        return None

    def at(self, places: HostArray) -> Array:
        return self.order[asarray(places, self.order)]

    def map_rows(self, earlier: RowMap | None = None) -> RowMap:
        space, point, xp = self.space, self.space.point_of_row, namespace(self.order)
        if point.shape[0] == space.size:
            return RowMap(space.reader(point))
        distance = full(point.shape, 0, self.search.index.coordinates)
        weightless = indices_of(point < 0 if space.taking_part is None else (point < 0) & space.taking_part)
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
        if isinstance(metric, ListingMetric):
            metric, coordinates = metric.extended(X, caller)
            length, rank = replace(self.search, metric=metric).nearest_to(coordinates, self.rank)
            return order[minimum(rank, space.size - 1)], metric.distance(length)
        X = as_distances(X) if isinstance(metric, Precomputed) else inputs.as_floats("X", X)
        space.origin.check_holds(X, caller)
        inputs.check_shape(X, batches=False)
        inputs.check_columns(X, space.X.shape[0 if isinstance(metric, Precomputed) else 1], caller)
        X = move(X, space.X)
        if isinstance(metric, Precomputed):
            rows, delta = space.row[order], self.delta
            if space.taking_part is not None:  # The distances to the other rows may be anything.
                X, rows = take(X, rows), arange(rows.shape[0], rows)
            distance, rank = nearest_given(
                X, metric, rows, None if delta is None else delta[order], space.workers
            )
            return order[rank], distance
        inputs.check_coordinates(X, metric.name)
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
