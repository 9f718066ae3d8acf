"""The Dask space's answers that need the order of density."""

from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array, HostArray, arange, full, namespace, to_host
from .. import inputs
from ..clouds import Clouds
from ..indexed.peaks import IndexedPeaks, highest
from ..protocol import RowMap, Space
from . import chunks
from .columns import as_dask, blocks_of, column_of, kept_table, tables_of
from .edges import with_edges
from .forest import Forest
from .parents import count_denser, find_links, nearest_points
from .parts import Parts
from .setup import Setup, ranked
from .tables import Table, join, only, patch, select, size_of
from .tasks import beside, combine, each, fetch, item, keep


class DaskPeaks:
    def __init__(self, space: Space, parts: Parts, rho: Array) -> None:
        self.space, self._parts = space, parts
        ranks = keep(each(_with_rank, parts.tables, blocks_of(rho)))
        self._tables = beside(parts.tables, ranks)
        self._links, root = find_links(parts, self._tables)
        self._forest = Forest(self._links)
        self.rho = column_of(ranks, "rho", rho, rho.dtype)
        self.delta = column_of(self._links, "delta", rho, space.metric.host_dtype)
        self.parent = column_of(self._links, "parent", rho, np.int64)
        self.roots = column_of([root], "id", rho, np.int64, [1])

    def parent_row(self) -> Array:
        return column_of(self._links, "parent_row", self.rho, np.int64)

    def top(self, score: Array, count: HostArray | None = None) -> Array:
        """Each part puts its best forward, and the same rule chooses among those."""
        best = each(_best, beside(self._tables, tables_of(score=score)), count=count)
        return kept_table(item(combine(_best_among, best, count=count), "id"), score)

    def inherit(self, marks: Array) -> Array:
        return column_of(self._forest.inherit(tables_of(label=marks)), "label", marks, np.int64)

    def count_denser(self, points: Array) -> HostArray:
        read = self.space.reader(points)
        (asking,) = tables_of(rho=read(self.rho), row=read(self.space.row))
        return to_host(fetch([combine(sum, each(count_denser, self._tables, asking=asking))])[0])

    def densest_rival(self, label: Array, distance: HostArray) -> Array:
        question = partial(_densest_rival, distance=distance, setup=self._parts.setup)
        answers = with_edges(self._parts, beside(self._tables, tables_of(label=label)), distance, question)
        return column_of(answers, "answer", self.rho, np.float64)

    def map_rows(self) -> RowMap:
        space, parts, X = self.space, self._parts, self.space.X
        if X.shape[0] == space.clouds.n_points:
            return RowMap(space.reader(space.point_of_row))
        rows = each(_at_no_distance, parts.points, dtype=self.delta.dtype)
        if parts.weightless:
            at = [item(table, "at") for table in parts.weightless]
            rows = keep(each(patch, rows, at, nearest_points(parts, self._tables, parts.weightless)))
        read = space.reader(column_of(rows, "id", X, np.int64))
        stand_in = each(_stand_in, blocks_of(read(space.row)), chunks.starts_of(X))
        distance = column_of(rows, "distance", X, self.delta.dtype)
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
        return column_of(nearest, "id", X, np.int64), column_of(nearest, "distance", X, self.delta.dtype)


def _with_rank(part: Table, rho: Array) -> Table:
    return {"rho": rho, "rank": ranked(part | {"rho": rho})[1]}


def _best(table: Table, count: HostArray | None) -> Table:
    listed = highest(Clouds(1, size_of(table)), table["score"], ranked(table)[1], count)
    return select(only(table, "id", "row", "rho", "score"), listed)


def _best_among(tables: list[Table], count: HostArray | None) -> Table:
    return _best(join(tables), count)


def _densest_rival(table: Table, distance: HostArray, setup: Setup) -> Table:
    space = setup.space(table)
    peaks = IndexedPeaks(space, space.search, table["rho"], *ranked(table))
    return {"answer": peaks.densest_rival(table["label"], distance)}


def _at_no_distance(points: Table, dtype: Any) -> Table:
    return points | {"distance": full(size_of(points), 0, points["id"], dtype)}


def _stand_in(row: Array, start: int) -> Array:
    return namespace(row).where(row == arange(row.shape[0], row) + start, -1, row)


def _embed(chunk: Table, setup: Setup) -> Table:
    return {"coordinates": setup.metric.embed_new(chunk["X"].T)}
