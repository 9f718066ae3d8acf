"""What every method knows of each row, before it chooses clusters."""

import math
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

from ..arrays import Array, asarray, indices_of, namespace, take
from ..arrays.devices import move, on_device_of
from ..arrays.tracing import outside_torch_compile
from ..methods.gamma import gamma_of, height_of
from ..spaces.protocol import Peaks, Ranking, RowMap

Method = TypeVar("Method", bound=Callable[..., Any])


def on_own_device(method: Method) -> Method:
    """Run a method of a result on the GPU that holds it, whichever is current."""

    @outside_torch_compile
    @wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        with on_device_of(self._space.row):
            return method(self, *args, **kwargs)

    return wrapper  # type: ignore[return-value]


class PointSet:
    """The distinct points among the input's rows. It is the `graph` of clusters that have no density."""

    def __init__(self, ranking: Ranking, rows: RowMap | None = None) -> None:
        self._ranking, self._space = ranking, ranking.space
        self._rows = rows or ranking.map_rows()  # At once, as the user may then overwrite X.

    @property
    def engine(self) -> str:
        """Which engine ran: "portable" or "compiled"."""
        return self._space.engine_name()

    @property
    def metric(self) -> str:
        """It is "precomputed" for any input without coordinates: distances, graphs and sparse rows."""
        return self._space.metric.name if self._space.metric.has_coordinates else "precomputed"

    @cached_property
    @on_own_device
    def points(self) -> Array:
        """The rows that stand for the distinct points, in order. Not on Dask."""
        space = self._space.local()
        rows = space.row[space.by_row]
        return space.origin.give(
            rows if space.taking_part is None else rows[indices_of(space.taking_part[rows])]
        )

    @on_own_device
    def coordinates(self, rows: Array, measured: bool = False) -> Array:
        """Return some rows of `X`. If `measured`, as the metric has them: wrapped, scaled or on a sphere."""
        space = self._space
        X = take(space.X, move(rows, space.row), axis=0)
        return space.origin.give(space.metric.embed(X).T / space.metric.scale if measured else X)

    def _per_row(self, column: Array, absent: float) -> Array:
        return self._given(self._rows.read(column), absent)

    def _given(self, of_rows: Array, absent: float) -> Array:
        """Lay values out as the user's rows are. Those that take no part get the value `absent`."""
        space, xp = self._space, namespace(of_rows)
        if space.taking_part is not None:
            of_rows = xp.where(space.taking_part, of_rows, asarray(absent, of_rows))
        shape = space.origin.shape
        return space.origin.give(xp.reshape(of_rows if shape[-1] else of_rows[:0], shape))


class PeakGraph(PointSet):
    """ρ, δ and parent of every row. For a row that takes no part they are NaN, NaN and −1."""

    def __init__(self, peaks: Peaks, rows: RowMap | None = None) -> None:
        super().__init__(peaks, rows)
        self._found = peaks

    @property
    def _peaks(self) -> Peaks:
        return self._found

    @cached_property
    @on_own_device
    def rho(self) -> Array:
        """The density."""
        return self._per_row(self._peaks.rho, math.nan)

    @cached_property
    @on_own_device
    def delta(self) -> Array:
        """The distance to the parent. The densest row's is its distance to the farthest point."""
        return self._given(self._unless_copy(self._peaks.delta, self._rows.distance), math.nan)

    @cached_property
    @on_own_device
    def parent(self) -> Array:
        """The nearest denser row. The densest row's is −1."""
        parent = self._unless_copy(self._peaks.parent_row(), self._rows.stand_in)
        return self._given(self._space.clouds.within(parent, self._space.X.shape[0]), -1)

    @cached_property
    @on_own_device
    def gamma(self) -> Array:
        """ρ·δ. A given ρ counts from its least value."""
        delta = self._unless_copy(self._peaks.delta, self._rows.distance)
        return self._given(gamma_of(self._rows.read(height_of(self._peaks)), delta), math.nan)

    def _unless_copy(self, column: Array, of_copies: Array) -> Array:
        """Give a point's value to the row that stands for it. The other rows hang from that one."""
        values, stand_in = self._rows.read(column), self._rows.stand_in
        return values if stand_in is None else namespace(values).where(stand_in < 0, values, of_copies)
