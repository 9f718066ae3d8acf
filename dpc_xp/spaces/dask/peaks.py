"""The Dask space's answers that need the order of density."""

from functools import partial

import numpy as np

from ...arrays import Array, HostArray, to_host
from ..clouds import Clouds
from ..indexed.peaks import IndexedPeaks, highest
from ..protocol import Space
from .columns import column_of, kept_table, tables_of
from .edges import with_edges
from .forest import Forest
from .parents import count_denser, find_links
from .parts import Parts
from .ranking import DaskRanking
from .setup import Setup, ranked
from .tables import Table, join, only, select, size_of
from .tasks import beside, combine, each, fetch, item


class DaskPeaks(DaskRanking):
    def __init__(self, space: Space, parts: Parts, rho: Array) -> None:
        super().__init__(space, parts, rho)
        self._links, root = find_links(parts, self._tables)
        self._forest = Forest(self._links)
        self.rho = column_of(self._ranks, "rho", rho, rho.dtype)
        self.climb = column_of(self._links, "climb", rho, space.metric.host_dtype)
        self.parent = column_of(self._links, "parent", rho, np.int64)
        self.roots = column_of([root], "id", rho, np.int64, [1])

    @property
    def delta(self) -> Array:
        return self.climb.map_blocks(self.space.metric.distance, dtype=self.climb.dtype)

    def parent_row(self) -> Array:
        return column_of(self._links, "parent_row", self.rho, np.int64)

    def top(self, score: Array, count: HostArray | int | None = None) -> Array:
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


def _best(table: Table, count: HostArray | None) -> Table:
    listed = highest(Clouds(1, size_of(table)), table["score"], ranked(table)[1], count)
    return select(only(table, "id", "row", "rho", "score"), listed)


def _best_among(tables: list[Table], count: HostArray | None) -> Table:
    return _best(join(tables), count)


def _densest_rival(table: Table, distance: HostArray, setup: Setup) -> Table:
    space = setup.space(table)
    peaks = IndexedPeaks(space, space.search, *ranked(table), table["rho"])
    return {"answer": peaks.densest_rival(table["label"], distance)}
