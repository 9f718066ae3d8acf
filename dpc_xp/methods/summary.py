"""Per-cluster figures: weight, centroid and bounding box; and the member nearest to the centroid."""

import math
from collections.abc import Iterator

import numpy as np

from ..arrays import Array, HostArray, cast, computed, fold, full, namespace
from ..arrays.fixed_point import exact_totals
from ..geometry import rules
from ..geometry.elementwise import maximum
from ..spaces.protocol import Space
from .labels import Partition, best_of_each


class _Members:
    """Reductions over each cluster's points. Its tables are computed, and so can be combined freely."""

    def __init__(self, space: Space, clusters: Partition) -> None:
        self.space, self._centers, self._count = space, space.reader(clusters.centers), clusters.n_clusters
        self._label = clusters.label + 1  # The points of no cluster get a first entry, which is dropped.
        self.clouds = space.clouds.subset(clusters.centers)
        self.weight = self._total(space.weight * cast(clusters.label >= 0, space.weight.dtype))
        self._share = space.weight / self.spread(self.weight, otherwise=math.inf)

    def of_centers(self, values: Array) -> Array:
        return computed(self._centers(values))

    def spread(self, table: Array, otherwise: float = 0) -> Array:
        """Give each point its cluster's entry."""
        return self.space.look_up(namespace(table).concat([full(1, otherwise, table), table]), self._label)

    def mean(self, values: Array) -> Array:
        return self._total(self._share * cast(values, self._share.dtype))

    def largest(self, values: Array) -> Array:
        return computed(self.space.by_label("max", values, self._label, self._count + 1))[1:]

    def _total(self, values: Array) -> Array:
        by_label, look_up = self.space.by_label, self.space.look_up
        return computed(exact_totals(values, self._label, self._count + 1, by_label, look_up))[1:]


def summarise(space: Space, clusters: Partition) -> dict[str, Array]:
    """Return computed tables. Those of positions have shape `(clusters, columns)`."""
    members = _Members(space, clusters)
    xp, metric, weight = namespace(members.weight), space.metric, members.weight
    if not metric.has_coordinates:
        return {"weight": weight}
    figures, on_sphere = [], _centroids_on_sphere(members) if metric.on_sphere else None
    for axis, (given, period) in enumerate(_columns(space)):
        values, centroid = _unrolled(members, given, period)
        # A cluster that is all noise has only its centre to stand for it.
        low, high = (
            xp.where(weight > 0, sign * members.largest(sign * values), centroid) for sign in (-1, 1)
        )
        if math.isfinite(period):
            turns = _turns(members, given, centroid, period)
            low, high = low - turns, high - turns
        centroid = centroid if on_sphere is None else on_sphere[axis, :]
        if math.isfinite(period):
            centroid = centroid - _turns(members, given, centroid, period)
        figures.append((members.of_centers(given), centroid, low, high))
    position, centroid, low, high = (xp.stack(column, axis=1) for column in zip(*figures, strict=True))
    return {"weight": weight, "center_position": position, "centroid": centroid, "low": low, "high": high}


def central_members(space: Space, clusters: Partition) -> Array:
    """Return the point of each cluster that is nearest to its centroid, in a straight line."""
    if not space.metric.has_coordinates:
        return clusters.centers
    members, squares = _Members(space, clusters), namespace(space.weight).zeros_like(space.weight)
    scale = 1 if space.metric.on_sphere else space.metric.scale
    for given, period in _unit_vectors(space) if space.metric.on_sphere else _columns(space):
        values, centroid = _unrolled(members, given, period)
        squares = squares + ((values - members.spread(centroid)) * scale) ** 2
    return best_of_each(space, -squares, clusters.label, clusters.n_clusters)


def _columns(space: Space) -> Iterator[tuple[Array, float]]:
    """Yield the points' values of each column of the input, and its period."""
    metric, X = space.metric, space.X
    periods = [math.inf, math.tau] if metric.kind == rules.HAVERSINE else [math.inf] * X.shape[1]
    if metric.period is not None:
        periods = (metric.period[: X.shape[1]] / metric.scale).tolist()
    for axis, period in enumerate(periods):
        values = space.coordinate(axis) / metric.scale if metric.only_scales else space.at_rows(X[:, axis])
        yield cast(values, space.weight.dtype), period


def _unit_vectors(space: Space) -> Iterator[tuple[Array, float]]:
    for axis in range(3 if space.metric.kind == rules.HAVERSINE else space.X.shape[1]):
        yield cast(space.coordinate(axis), space.weight.dtype), math.inf


def _unrolled(members: _Members, values: Array, period: float) -> tuple[Array, Array]:
    """Return the values, with those of a cluster across a periodic seam moved together; and each cluster's mean."""
    xp, middle = namespace(values), members.of_centers(values)
    if math.isfinite(period):
        angle = (values - members.spread(middle)) * (math.tau / period)
        circular_mean = namespace(middle).atan2(members.mean(xp.sin(angle)), members.mean(xp.cos(angle)))
        middle = middle + circular_mean * (period / math.tau)
        values = values - xp.round((values - members.spread(middle)) / period) * period
    return values, middle + members.mean(values - members.spread(middle))


def _turns(members: _Members, given: Array, centroid: Array, period: float) -> Array:
    """Return the whole periods by which each centroid lies outside the box of its cloud's values."""
    clouds = members.space.clouds
    start = members.clouds.spread(_box_start(clouds.smallest(given), clouds.largest(given), period), centroid)
    return namespace(centroid).floor((centroid - start) / period) * period


def _box_start(low: HostArray, high: HostArray, period: float) -> HostArray:
    """The box is from 0 or around 0, as boxes usually are; unless the values fit only one elsewhere."""
    from_zero, around_zero = (low >= 0) & (high <= period), np.maximum(-low, high) <= period / 2
    elsewhere = ~from_zero & ~around_zero & (high - low <= period)
    return np.where(elsewhere, (low + high - period) / 2, np.where(low >= 0, 0, -period / 2))


def _centroids_on_sphere(members: _Members) -> Array:
    """Return each cluster's mean direction, axis first: as a unit vector, or as a latitude and a longitude."""
    xp = namespace(members.weight)
    direction = xp.stack([members.mean(values) for values, _ in _unit_vectors(members.space)])
    if members.space.metric.kind == rules.COSINE:
        return direction / maximum(xp.sqrt(fold(xp.add, direction * direction)), 1e-30)
    x, y, z = (direction[axis, :] for axis in range(3))
    return xp.stack([xp.atan2(z, xp.hypot(x, y)), xp.atan2(y, x)])
