"""Metrics on whole arrays: how rows become coordinates, and coordinates distances.

Coordinates are stored axis first, with shape `(axes, ...)`. See `rules` for measure, length and distance.
"""

import math
from dataclasses import dataclass
from functools import partial, reduce
from typing import ClassVar

import numpy as np

from ..arrays import Array, DType, HostArray, arange, asarray, cast, fold, namespace, take, to_host, widest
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
ON_SPHERE = "cosine", "haversine"
FEW_AXES = 4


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
    wraps: bool = False
    """Whether any row of the input lies outside that box, or on its far side."""
    unit_box: tuple[Array, Array] | None = None
    """The low corner and the sides of the box to be mapped onto [0, 1] on every axis."""
    has_coordinates: ClassVar[bool] = True
    is_complete: ClassVar[bool] = True
    """Whether the distance between any two points is known."""

    @property
    def name(self) -> str:
        return next(name for name, kind in KINDS.items() if kind == self.kind)

    @property
    def host_dtype(self) -> DType:
        return np.dtype(f"float{self.bits}")

    @property
    def on_sphere(self) -> bool:
        return self.kind in (rules.COSINE, rules.HAVERSINE)

    @property
    def takes_products(self) -> bool:
        """Whether a measure is |a|² − 2a·b + |b|²."""
        return rules.is_squared(self.kind) and self.period is None

    @property
    def only_scales(self) -> bool:
        """Whether the input's coordinates are its rows times `scale`, so that they give the rows back."""
        return not (self.on_sphere or self.wraps) and self.unit_box is None

    @property
    def periodic_axes(self) -> list[int]:
        return [] if self.period is None else np.flatnonzero(np.isfinite(self.period)).tolist()

    def check_unchanged(self) -> None:
        """Refuse to go on if the metric reads an array of the user's, and that has been overwritten."""

    def scaled(self, X: Array) -> Array:
        """Return the coordinates of rows before they wrap."""
        return cast(X, getattr(namespace(X), f"float{self.bits}")).T * self.scale

    def wrap_error(self, scaled: Array) -> Array:
        """Bound how far rounding, of the value, the period and the wrap, moves each coordinate from its place."""
        origin, period = self._box_for(scaled)
        error = (abs(scaled) + (abs(origin) + period)) * (2 * self._epsilon)
        # A row so remote that its place is unknown must not reach far. Open axes get 0.
        return namespace(scaled).minimum(error, period * (self._cell_share / 16))

    def cells(self, coordinates: Array) -> Array:
        """Move coordinates to the middles of cells so wide that rounding seldom carries a row out of its own."""
        if not self.wraps:
            return coordinates
        xp, (origin, period) = namespace(coordinates), self._box_for(coordinates)
        side = xp.where(period > 0, period * self._cell_share, xp.ones_like(period))
        return xp.where(period > 0, origin + xp.round((coordinates - origin) / side) * side, coordinates)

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
            coordinates = self._wrap(self.scaled(X))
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
        if isinstance(a, np.ndarray) and self.period is None and len(a) <= FEW_AXES:
            # Axis by axis, the temporaries are smaller. The order is that of a `fold`.
            terms = (rules.axis_measure(x - y, self.kind) for x, y in zip(a, b, strict=True))
            return reduce(partial(rules.add_axis, metric=self.kind), terms)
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
        return np.nextafter(length, 0)

    def measure_up_to(self, length: HostArray) -> HostArray:
        """Return the greatest measures whose lengths, once rounded, do not exceed the given ones."""
        measure = length = length.astype(self.host_dtype)
        if rules.is_squared(self.kind):
            measure = np.nextafter(length * length, 0)
            for _ in range(4):  # At most three consecutive floats share a rounded root.
                following = np.nextafter(measure, np.inf)
                measure = np.where(np.sqrt(following) <= length, following, measure)
        return measure

    def measure_below(self, distance: HostArray) -> HostArray:
        """Return the greatest measures whose distances are less than the given ones. NaN admits none."""
        measure = self.measure_up_to(self.length_below(np.nan_to_num(distance, posinf=np.inf)))
        return np.where(np.isnan(distance), -1, measure)

    def sharpness(self, width: HostArray) -> HostArray:
        """Convert the widths of Gaussians to what `rules.gaussian` takes."""
        with np.errstate(over="ignore", divide="ignore"):
            return np.fmin((width * self.scale) ** -2, np.finfo(self.host_dtype).max)

    def _over_axes(self, difference: Array) -> Array:
        return fold(partial(rules.add_axis, metric=self.kind), rules.axis_measure(difference, self.kind))

    def _period_for(self, x: Array) -> Array:
        assert self.period is not None
        return namespace(x).reshape(asarray(self.period[: x.shape[0]], x), (-1, *[1] * (x.ndim - 1)))

    @property
    def _epsilon(self) -> float:
        return float(np.finfo(self.host_dtype).eps)

    @property
    def _cell_share(self) -> float:
        """A cell's share of the period. It is irrational, so that no grid of values lies along the cells' walls."""
        return self._epsilon ** (1 / 3)

    def _box_for(self, x: Array) -> tuple[Array, Array]:
        """Return where the box starts and its sides, which are 0 on open axes."""
        assert self.origin is not None
        xp, period = namespace(x), self._period_for(x)
        return asarray(self.origin[:, None], x), xp.where(xp.isinf(period), xp.zeros_like(period), period)

    def _wrap(self, coordinates: Array) -> Array:
        if self.origin is None:
            return coordinates
        xp, (origin, period) = namespace(coordinates), self._box_for(coordinates)
        # Points inside the box make no turns, and so keep every bit.
        wrapped = coordinates - xp.floor((coordinates - origin) / self._period_for(coordinates)) * period
        # Rounding can leave a point outside, or at the far side when its place is the near one.
        far_side = origin + period - self.wrap_error(coordinates) if self.wraps else origin + period
        return xp.where((period > 0) & ((wrapped < origin) | (wrapped >= far_side)), origin, wrapped)


class Numbered(Metric):
    """Distances that are looked up. A point's one coordinate is its number, so boxes rule nothing out."""

    has_coordinates = False

    def embed(self, X: Array, cloud: Array | None = None) -> Array:
        return cast(X, widest("float", X)).T

    def gap(self, low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
        return namespace(low).zeros_like(low[0, ...] + other_low[0, ...])

    @staticmethod
    def numbers(coordinates: Array) -> Array:
        return cast(coordinates[0, ...], widest("int", coordinates))


@dataclass(frozen=True, eq=False)
class Precomputed(Numbered):
    """Distances read from a square or condensed matrix."""

    matrix: Array = None
    size: int = 0
    sample: HostArray | None = None
    """What `draw_sample` gave when the matrix was checked."""
    resolution: float = 0.0
    """Distances up to this cannot be told from 0."""
    tolerance: float = 0.0
    """How far rounding may have moved a short distance."""
    between_copies: float = 0.0
    """How much the distances from two copies of one point may differ."""
    rounded: bool = False
    """Whether distances near 0 have to be mended as they are read."""

    def stored(self, i: Array, j: Array) -> Array:
        """Return the matrix's own entries for row numbers that broadcast together."""
        xp, real = namespace(i), widest("float", i)
        if self.matrix.ndim == 2:
            return cast(self.matrix[tuple(xp.broadcast_arrays(i, j))], real)
        i, j = xp.minimum(i, j), xp.maximum(i, j)
        if self.size == 1:
            return xp.zeros_like(i, dtype=real)
        stored = cast(take(self.matrix, maximum(i * (2 * self.size - i - 3) // 2 + j - 1, 0)), real)
        return xp.where(i == j, xp.zeros_like(stored), stored)

    def measure(self, a: Array, b: Array) -> Array:
        xp, i, j = namespace(a), self.numbers(a), self.numbers(b)
        stored = self.stored(i, j)
        if not self.rounded:
            return stored
        # Rows that did not merge are some way apart, or their density would be infinite.
        return xp.where(i == j, asarray(0, stored), maximum(stored, self.resolution))

    def draw_sample(self) -> HostArray:
        """Return the entries of a few pairs of rows, the same ones each time."""
        pairs = np.random.default_rng(0).integers(0, self.size, (2, 4096))
        i, j = (asarray(rows, arange(1, self.matrix)) for rows in pairs)
        return np.where(pairs[0] == pairs[1], 0, to_host(self.stored(i, j)).astype(np.float64))

    def check_unchanged(self) -> None:
        if self.sample is not None and not np.array_equal(self.sample, self.draw_sample()):
            raise ValueError(
                "The precomputed distances have changed since the fit, and this result has to read them again; "
                "ask for it before reusing the matrix, or fit a copy."
            )


def metric_for(name: str, X: Array, magnitude: float, period: HostArray | None) -> Metric:
    """Set a metric up for rows whose largest absolute value is `magnitude`."""
    xp, kind = namespace(X), KINDS[name]
    limits = xp.finfo(widest("float", X) if kind == rules.HAVERSINE else X.dtype)
    if kind in (rules.COSINE, rules.HAVERSINE):
        return Metric(kind, limits.bits, ceiling=4.0)
    exponent, ceiling = _range_of_coordinates(X)
    scale = 2.0 ** min(exponent - math.frexp(magnitude)[1], 3 * exponent)
    if period is None:
        return Metric(kind, limits.bits, ceiling, scale)
    lowest, highest = (to_host(end(X, axis=0)).astype(np.float64) * scale for end in (xp.min, xp.max))
    period = np.where(period < ceiling / scale, period, np.inf) * scale
    # A box that began at a remote row would draw all the others out there, and cost them their precision.
    origin = np.where(lowest < -period, -period / 2, lowest)
    margin = 8 * float(limits.eps)
    wraps = (lowest < origin) | (highest + margin * abs(highest) >= origin + period * (1 - margin))
    return Metric(kind, limits.bits, ceiling, scale, np.append(period, np.inf), origin, bool(wraps.any()))


def unread_metric(name: str, X: Array, period: HostArray | None) -> Metric:
    """As `metric_for`, without reading a value. Its scale, period and origin are arrays beside `X`."""
    if name in ON_SPHERE:
        return metric_for(name, X, 1.0, None)
    xp, limits, (exponent, ceiling) = namespace(X), namespace(X).finfo(X.dtype), _range_of_coordinates(X)
    magnitude = maximum(minimum(xp.max(abs(X)), float(limits.max) / 2), 2.0 ** (-2 * exponent - 1))
    last_bit = xp.nextafter(magnitude, asarray(math.inf, X)) - magnitude  # An exact power of two.
    scale = 2.0 ** (exponent - 1) * float(limits.eps) / last_bit
    if period is None:
        return Metric(KINDS[name], limits.bits, ceiling, scale)
    lowest, sides = xp.min(X, axis=0) * scale, asarray(period, X) * scale
    sides = xp.where(sides < ceiling, sides, asarray(math.inf, X))
    origin = xp.where(lowest < -sides, -sides / 2, lowest)
    return Metric(KINDS[name], limits.bits, ceiling, scale, sides, origin, wraps=True)


def _range_of_coordinates(X: Array) -> tuple[int, float]:
    """Return the power of two that coordinates are scaled to stay below, and the `ceiling` that follows."""
    # Large coordinates, whose squares still leave room to add axes and clouds, leave most room below.
    exponent = math.frexp(float(namespace(X).finfo(X.dtype).max))[1] // 4
    return exponent, 2.0 ** (exponent + 2 + X.shape[1].bit_length())


def min_max_metric(name: str, X: Array) -> Metric:
    """Set a metric up that measures after each column has been scaled to [0, 1]. A constant one becomes 0."""
    xp = namespace(X)
    low, high = xp.min(X, axis=0), xp.max(X, axis=0)
    sides = xp.where(high > low, high - low, asarray(math.inf, low))
    return Metric(KINDS[name], xp.finfo(X.dtype).bits, ceiling=2.0 * X.shape[1], unit_box=(low, sides))
