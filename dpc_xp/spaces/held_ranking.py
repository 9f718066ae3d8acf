"""The points of a space on one device in an order that breaks ties; and the nearest of them to other rows."""

from typing import Any

from ..arrays import Array, HostArray, arange, asarray, full, indices_of, namespace, scatter, take
from ..arrays.devices import move
from ..geometry.metrics import Precomputed
from . import inputs
from .distance_matrix import as_distances, nearest_given
from .protocol import LocalSpace, RowMap


class HeldRanking:
    space: LocalSpace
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
        if point.shape[0] == space.clouds.n_points:
            return RowMap(space.reader(point))
        distance = full(point.shape, 0, space.coordinate(0))
        weightless = indices_of(point < 0 if space.taking_part is None else (point < 0) & space.taking_part)
        if weightless.shape[0]:
            if earlier and earlier.stand_in is not None:
                nearest, distance = point[earlier.stand_in[weightless]], earlier.distance
            else:
                nearest, length = self._nearest_to_rows(weightless)
                distance = scatter("set", distance, weightless, space.metric.distance(length))
            point = scatter("set", xp.asarray(point, copy=True), weightless, nearest)
        return self._map_to(point, distance)

    def nearest_to(self, X: Any, caller: str) -> tuple[Array, Array]:
        space, metric, order = self.space, self.space.metric, self.order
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
        length, rank = self._rank_nearest_to(metric.embed_new(X))
        return order[rank], metric.distance(length)

    def _map_to(self, point: Array, distance: Array) -> RowMap:
        row = self.space.row[point]
        stand_in = namespace(row).where(row == arange(row.shape[0], row), asarray(-1, row), row)
        return RowMap(self.space.reader(point), stand_in, distance)

    def _rank_nearest_to(self, coordinates: Array) -> tuple[Array, Array]:
        """Return the length to the nearest point of a single cloud, and its rank."""
        raise NotImplementedError

    def _nearest_to_rows(self, rows: Array) -> tuple[Array, Array]:
        """Return the point nearest to each of some rows of the input, and the length to it."""
        raise NotImplementedError
