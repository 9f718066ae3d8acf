"""The way back from points to the user's rows, and from new rows to the points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar

import array_api_compat as compat

from . import inputs
from .arrays import Array, arange, asarray, full, indices_of, namespace, scatter, take, to_host
from .arrays.devices import Origin, move, on_device_of
from .distance_matrix import as_distances, nearest_given
from .geometry.metrics import Precomputed
from .methods.centers import check_given, given_rows
from .methods.delta import Peaks, gamma_of
from .methods.points import Points
from .options import SearchOptions

Method = TypeVar("Method", bound=Callable[..., Any])


def on_own_device(method: Method) -> Method:
    """Run a method of a result on the GPU that holds it, whichever is current."""

    @wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        with on_device_of(self._fitted.points.row):
            return method(self, *args, **kwargs)

    return wrapper  # type: ignore[return-value]


@dataclass(frozen=True, eq=False)
class Fitted:
    """Points with their decision graph, and what it takes to speak of them in the user's terms."""

    points: Points
    peaks: Peaks
    origin: Origin
    options: SearchOptions
    finer: "Fitted | None" = None
    """If near-copies have been merged, the fit from before."""

    def __post_init__(self) -> None:
        # Rows of weight 0 are placed by reading X, which the user may overwrite once the call has returned.
        if self.points.rows.weight is not None:
            _ = self._hosts

    def per_row(self, values: Array) -> Array:
        """Give each row its point's value."""
        return self._shaped(self._gather(values, self._hosts[0]))

    def per_cluster(self, values: Array, centers: Array, padding: float) -> Array:
        """Hand over one value, or row of values, a cluster. A batch's are padded to the most clusters."""
        if not self.origin.batched:
            return self.origin.give(values)
        clouds = self.points.clouds.subset(centers)
        place = arange(int(clouds.sizes.max()), centers)
        exists = place < asarray(clouds.sizes[:, None], place)
        xp, filler = namespace(values), full((1, *values.shape[1:]), padding, values)
        at = xp.where(exists, asarray(clouds.starts[:, None], place) + place, asarray(values.shape[0], place))
        return self.origin.give(take(xp.concat([values, filler]), at, axis=0))

    def row_numbers(self, points: Array) -> Array:
        """Return the rows that stand for the given points, counted within their clouds."""
        rows = self._gather(self.points.row, points)
        return rows if self.points.clouds.count == 1 else rows % self.points.rows.per_cloud

    def points_of(self, centers: Any) -> Array:
        """Check rows chosen by hand, and return their points."""
        points, n = self.points, self.points.rows.per_cloud
        rows = given_rows(centers, (points.clouds.count, n) if self.origin.batched else (n,))
        chosen = points.of_row[asarray(rows, points.row)]
        check_given(rows % n, to_host(chosen))
        return chosen

    def delta(self) -> Array:
        host, followers, distance = self._hosts
        return self._shaped(scatter("set", self._gather(self.peaks.delta, host), followers, distance))

    def parent(self) -> Array:
        (host, followers, _), peaks = self._hosts, self.peaks
        parent = scatter(
            "set", self.row_numbers(peaks.parent), peaks.roots, full(peaks.roots.shape, -1, host)
        )
        return self._shaped(
            scatter("set", self._gather(parent, host), followers, self.row_numbers(host[followers]))
        )

    def gamma(self) -> Array:
        (host, followers, distance), peaks = self._hosts, self.peaks
        height = (peaks.rho - peaks.base)[host[followers]]
        return self._shaped(scatter("set", peaks.gamma[host], followers, gamma_of(height, distance)))

    def nearest_points(self, X: Any, caller: str) -> tuple[Array, Array]:
        """Return the nearest point to each new row, among equally near ones the densest; and its distance."""
        metric, known, order = self.points.metric, self.points.rows.X, self.peaks.order
        X = as_distances(X) if isinstance(metric, Precomputed) else inputs.as_floats("X", X)
        if not self.origin.holds(X):
            raise ValueError(
                f"Inputs passed to {caller}() must use the same namespace and the same device as those passed to "
                f"fit(), but X is {_describe(X)} and the fitted data was {_describe(self.origin.like)}. Move X."
            )
        inputs.check_shape(X, batches=False)
        columns = metric.size if isinstance(metric, Precomputed) else known.shape[1]
        inputs.check_columns(X, columns, caller)
        X = move(X, known)
        if isinstance(metric, Precomputed):
            rows, delta = self.points.row[order], self.peaks.delta[order]
            distance, rank = nearest_given(X, metric, rows, delta, self.points.workers)
            return order[rank], distance
        inputs.check_coordinates(X, self.options.metric, (X.shape[0],))
        length, rank = self.points.search.nearest_to(metric.embed_new(X), self.peaks.rank)
        return order[rank], metric.distance(length)

    @cached_property
    def _hosts(self) -> tuple[Array, Array, Array]:
        """Each row's point; the rows that do not stand for theirs; and their distances to it."""
        points, delta = self.points, self.peaks.delta
        host, xp = points.of_row, namespace(delta)
        if host.shape[0] == points.size:
            return host, host[:0], delta[:0]
        distance, weightless = full(host.shape, 0, delta), indices_of(host < 0)
        if self.finer is not None:
            finer_host, followers, finer_distance = self.finer._hosts
            host = host[self.finer.points.row[finer_host]]
            distance = scatter("set", distance, followers, finer_distance)
        elif weightless.shape[0]:
            coordinates = points.rows.coordinates(points.metric, weightless)
            length, rank = points.search.nearest_to(coordinates, self.peaks.rank)
            host = scatter("set", xp.asarray(host, copy=True), weightless, self.peaks.order[rank])
            if isinstance(points.metric, Precomputed):
                length = xp.where(length > points.metric.resolution, length, xp.zeros_like(length))
            distance = scatter("set", distance, weightless, points.metric.distance(length))
        followers = indices_of(points.row[host] != arange(host.shape[0], host))
        return host, followers, distance[followers]

    def _gather(self, values: Array, indices: Array) -> Array:
        return self.points.workers.gather(values, indices)

    def _shaped(self, values: Array) -> Array:
        if self.origin.batched:
            values = namespace(values).reshape(values, (self.points.clouds.count, -1))
        return self.origin.give(values)


def _describe(x: Array) -> str:
    return f"a {type(x).__module__.split('.')[0]} array on {compat.device(x)}"
