"""Metrics on whole arrays: how rows become coordinates, and coordinates distances.

Coordinates are stored axis first, with shape `(axes, ...)`. See `rules` for measure, length and distance.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Array, DType, HostArray, asarray, cast, fold, namespace, take, to_host, widest
from . import rules
from .elementwise import maximum, minimum

KINDS = {
    "euclidean": rules.EUCLIDEAN,
    "manhattan": rules.MANHATTAN,
    "chebyshev": rules.CHEBYSHEV,
    "cosine": rules.COSINE,
    "haversine": rules.HAVERSINE,
    "precomputed": rules.PRECOMPUTED,
}


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric, set up for one input."""

    kind: int
    bits: int
    """The width of coordinates and lengths: 32 or 64."""
    ceiling: float
    """A length that no two points of one cloud exceed."""
    scale: float = 1.0
    """Coordinates are multiplied by this power of two, so that their squares neither overflow nor vanish."""
    period: HostArray | None = None
    """Per axis of the coordinates, scaled; infinite on open axes."""
    origin: HostArray | None = None
    """Where the periodic box starts."""
    unit_box: tuple[Array, Array] | None = None
    """The low corner and the sides of the box to be mapped onto [0, 1] on every axis."""

    @property
    def host_dtype(self) -> DType:
        return np.dtype(f"float{self.bits}")

    @property
    def on_sphere(self) -> bool:
        return self.kind in (rules.COSINE, rules.HAVERSINE)

    def embed(self, X: Array, cloud: Array | None = None) -> Array:
        """Return the coordinates of rows. The clouds of a batch lie out of each other's reach on a new axis."""
        xp = namespace(X)
        coordinates = cast(X, getattr(xp, f"float{self.bits}")).T
        if self.kind == rules.COSINE:
            coordinates = coordinates / xp.max(abs(coordinates), axis=0)
            coordinates = coordinates / xp.sqrt(fold(xp.add, coordinates * coordinates))
        elif self.kind == rules.HAVERSINE:
            latitude, longitude = coordinates[0, :], coordinates[1, :]
            # All longitudes meet at a pole, but the cosine of the float nearest to π/2 is not 0.
            at_pole = abs(X[:, 0]) >= math.pi / 2
            ring = xp.where(at_pole, xp.zeros_like(latitude), xp.cos(latitude))
            coordinates = xp.stack([ring * xp.cos(longitude), ring * xp.sin(longitude), xp.sin(latitude)])
        elif self.unit_box is not None:
            coordinates = (coordinates - self.unit_box[0][:, None]) / self.unit_box[1][:, None]
        else:
            coordinates = self._wrap(coordinates * self.scale)
        if cloud is None:
            return coordinates
        return xp.concat([coordinates, cast(cloud, coordinates.dtype)[None, :] * (2 * self.ceiling)])

    def embed_new(self, X: Array) -> Array:
        """`embed` for rows that the metric was not set up for."""
        largest = float(np.finfo(self.host_dtype).max)
        if self.unit_box is not None:
            return maximum(minimum(self.embed(X), 2.0**40), -(2.0**40))
        # Seen from where squares would overflow, all points tie anyway, so such rows are drawn in.
        remote = min(math.sqrt(largest / X.shape[1]) / 4 / self.scale, float(namespace(X).finfo(X.dtype).max))
        if self.kind != rules.COSINE:
            X = maximum(minimum(X, min(remote, largest)), -min(remote, largest))
        return self.embed(X)

    def measure(self, a: Array, b: Array) -> Array:
        """Return the measure between points whose coordinates broadcast together."""
        difference = a - b
        if self.period is not None:
            difference = abs(difference)
            difference = rules.around(difference, difference, self._period_for(difference))
        return self._over_axes(difference)

    def gap(self, low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
        """Return the least measure between a point of one box and a point of the other."""
        gap = rules.interval_gap(low, high, other_low, other_high)
        if self.period is not None:
            gap = rules.around(
                gap, rules.interval_span(low, high, other_low, other_high), self._period_for(gap)
            )
        return self._over_axes(gap)

    def length(self, a: Array, b: Array) -> Array:
        return rules.length_of(self.measure(a, b), self.kind)

    def distance(self, length: Array) -> Array:
        """Convert lengths to the user's units."""
        return rules.distance_of(length, self.kind) / self.scale

    def length_up_to(self, distance: HostArray) -> HostArray:
        """Convert distances in the user's units to lengths."""
        if self.kind == rules.COSINE:
            length = np.sqrt(2 * distance)
        elif self.kind == rules.HAVERSINE:
            length = np.where(distance > np.pi, self.ceiling, 2 * np.sin(np.minimum(distance, np.pi) / 2))
        else:
            length = np.minimum(distance, self.ceiling / self.scale) * self.scale
        return np.minimum(length, self.ceiling).astype(self.host_dtype)

    def length_below(self, distance: HostArray) -> HostArray:
        """Return the greatest lengths whose distances are less than the given ones."""
        length = self.length_up_to(distance)
        return np.nextafter(length, np.zeros_like(length))

    def measure_up_to(self, length: HostArray) -> HostArray:
        """Return the greatest measures whose lengths, once rounded, do not exceed the given ones."""
        measure = length = length.astype(self.host_dtype)
        if rules.is_squared(self.kind):
            measure = np.nextafter(length * length, np.zeros_like(length))
            for _ in range(4):  # At most three consecutive floats share a rounded root.
                following = np.nextafter(measure, np.full_like(measure, np.inf))
                measure = np.where(np.sqrt(following) <= length, following, measure)
        return measure

    def _over_axes(self, difference: Array) -> Array:
        return fold(partial(rules.add_axis, metric=self.kind), rules.axis_measure(difference, self.kind))

    def _period_for(self, x: Array) -> Array:
        assert self.period is not None
        return asarray(self.period[: x.shape[0]].reshape(-1, *[1] * (x.ndim - 1)), x)

    def _wrap(self, coordinates: Array) -> Array:
        if self.origin is None:
            return coordinates
        xp, period = namespace(coordinates), self._period_for(coordinates)
        # Points inside the box make no turns, and so keep every bit.
        origin = asarray(self.origin[:, None], period)
        turns = xp.floor((coordinates - origin) / period)
        wrapped = coordinates - turns * xp.where(xp.isinf(period), xp.zeros_like(period), period)
        return minimum(maximum(wrapped, origin), origin + period)  # Rounding can leave a remote one outside.


@dataclass(frozen=True, eq=False)
class Precomputed(Metric):
    """Distances read from a square or condensed matrix. A point's one coordinate is its row number."""

    matrix: Array = None
    size: int = 0

    def embed(self, X: Array, cloud: Array | None = None) -> Array:
        return cast(X, widest("float", X)).T

    def measure(self, a: Array, b: Array) -> Array:
        xp, integer = namespace(a), widest("int", a)
        i, j = cast(a[0, ...], integer), cast(b[0, ...], integer)
        if self.matrix.ndim == 2:
            return cast(self.matrix[tuple(xp.broadcast_arrays(i, j))], a.dtype)
        i, j = xp.minimum(i, j), xp.maximum(i, j)
        stored = cast(take(self.matrix, maximum(i * (2 * self.size - i - 3) // 2 + j - 1, 0)), a.dtype)
        return xp.where(i == j, xp.zeros_like(stored), stored)

    def gap(self, low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
        return namespace(low).zeros_like(low[0, ...] + other_low[0, ...])


def metric_for(name: str, X: Array, magnitude: float, period: HostArray | None) -> Metric:
    """Set a metric up for rows whose largest absolute value is `magnitude`."""
    xp, kind = namespace(X), KINDS[name]
    limits = xp.finfo(widest("float", X) if kind == rules.HAVERSINE else X.dtype)
    if kind in (rules.COSINE, rules.HAVERSINE):
        return Metric(kind, limits.bits, ceiling=4.0)
    # Large coordinates, whose squares still leave room to add axes and clouds, leave most room below.
    exponent = math.frexp(float(limits.max))[1] // 4
    scale = 2.0 ** min(exponent - math.frexp(magnitude)[1], 3 * exponent)
    ceiling = 2.0 ** (exponent + 2 + X.shape[1].bit_length())
    if period is None:
        return Metric(kind, limits.bits, ceiling, scale)
    lowest = to_host(xp.min(X, axis=0)).astype(np.float64) * scale
    period = np.where(period < ceiling / scale, period, np.inf) * scale
    # A box that began at a remote row would draw all the others out there, and cost them their precision.
    origin = np.where(lowest < -period, -period / 2, lowest)
    return Metric(kind, limits.bits, ceiling, scale, np.append(period, np.inf), origin)


def min_max_metric(name: str, X: Array) -> Metric:
    """Set a metric up that measures after each column has been scaled to [0, 1]. A constant one becomes 0."""
    xp = namespace(X)
    low, high = xp.min(X, axis=0), xp.max(X, axis=0)
    sides = xp.where(high > low, high - low, asarray(math.inf, low))
    return Metric(KINDS[name], xp.finfo(X.dtype).bits, ceiling=2.0 * X.shape[1], unit_box=(low, sides))
