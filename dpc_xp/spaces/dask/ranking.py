"""The Dask space's points in an order that breaks ties; and the nearest of them to other rows."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array, HostArray, arange, asarray, count_by, full, indices_of, namespace, to_host
from .. import inputs
from ..protocol import RowMap, Space
from . import chunks
from .columns import as_dask, blocks_of, column_of
from .parents import nearest_points
from .parts import Parts
from .setup import Setup, ranked
from .tables import Table, join, only, patch, select, size_of
from .tasks import Tasks, beside, combine, each, fetch, item, keep, once


class DaskRanking:
    """The order is that of a falling ρ, and then of the rows."""

    def __init__(self, space: Space, parts: Parts, rho: Array) -> None:
        self.space, self._parts, self._given_rho = space, parts, rho

    @cached_property
    def _ranks(self) -> Tasks:
        return keep(each(_with_rank, self._parts.tables, blocks_of(self._given_rho)))

    @property
    def _tables(self) -> Tasks:
        return beside(self._parts.tables, self._ranks)

    def at(self, places: HostArray) -> Array:
        """A sample of ρ cuts the order into runs. Only the runs that hold one of the places are sorted."""
        stride = math.isqrt(self.space.size // len(places)) + 1
        (bounds,) = keep([once(_sorted, each(_some_keys, self._ranks, stride=stride))])
        sizes = to_host(fetch([combine(sum, each(_run_sizes, self._ranks, bounds=bounds))])[0])
        run = np.searchsorted(np.cumsum(sizes), places, side="right")
        wanted = np.bincount(run, minlength=len(sizes)) > 0
        skipped = np.cumsum(np.where(wanted, 0, sizes))
        members = each(_in_runs, self._tables, bounds=bounds, wanted=wanted)
        return as_dask(
            keep([once(_at, members, places - skipped[run])]), [len(places)], self.space.X, np.int64
        )

    def map_rows(self, earlier: RowMap | None = None) -> RowMap:
        space, parts, X = self.space, self._parts, self.space.X
        if X.shape[0] == space.clouds.n_points:
            return RowMap(space.reader(space.point_of_row))
        rows = each(_at_no_distance, parts.points, dtype=self.space.metric.host_dtype)
        if parts.weightless:
            at = [item(table, "at") for table in parts.weightless]
            rows = keep(each(patch, rows, at, nearest_points(parts, self._tables, parts.weightless)))
        read = space.reader(column_of(rows, "id", X, np.int64))
        stand_in = each(_stand_in, blocks_of(read(space.row)), chunks.starts_of(X))
        distance = column_of(rows, "distance", X, self.space.metric.host_dtype)
        return RowMap(read, as_dask(stand_in, X.chunks[0], X, np.int64), distance)

    def nearest_to(self, X: Any, caller: str) -> tuple[Array, Array]:
        if not inputs.is_dask(X):
            raise ValueError(
                f"Inputs passed to {caller}() must use the same namespace and the same device as those "
                "passed to fit(), but only the fitted data was a Dask array; pass dask.array.asarray(X)."
            )
        X, setup = chunks.as_rows(X), self._parts.setup
        inputs.check_columns(X, self.space.X.shape[1], caller)
        rows = each(_embed, chunks.read(X, setup.options.metric)[0], setup=setup)
        nearest = nearest_points(self._parts, self._tables, rows)
        return column_of(nearest, "id", X, np.int64), column_of(
            nearest, "distance", X, self.space.metric.host_dtype
        )


def _with_rank(part: Table, rho: Array) -> Table:
    return {"rho": rho, "rank": ranked(part | {"rho": rho})[1]}


def _some_keys(table: Table, stride: int) -> Array:
    return -table["rho"][::stride]


def _sorted(keys: list[Array]) -> Array:
    xp = namespace(keys[0])
    return xp.sort(xp.concat(keys))


def _run_of(table: Table, bounds: Array) -> Array:
    return namespace(bounds).searchsorted(bounds, -table["rho"])


def _run_sizes(table: Table, bounds: Array) -> Array:
    return count_by(_run_of(table, bounds), bounds.shape[0] + 1)


def _in_runs(table: Table, bounds: Array, wanted: HostArray) -> Table:
    is_member = asarray(wanted, bounds, namespace(bounds).bool)[_run_of(table, bounds)]
    return select(only(table, "id", "row", "rho"), indices_of(is_member))


def _at(members: list[Table], places: HostArray) -> Array:
    table = join(members)
    return table["id"][ranked(table)[0][asarray(places, table["id"])]]


def _at_no_distance(points: Table, dtype: Any) -> Table:
    return points | {"distance": full(size_of(points), 0, points["id"], dtype)}


def _stand_in(row: Array, start: int) -> Array:
    return namespace(row).where(row == arange(row.shape[0], row) + start, -1, row)


def _embed(chunk: Table, setup: Setup) -> Table:
    return {"coordinates": setup.metric.embed_new(chunk["X"].T)}
