"""The Dask space's answers: which points have to meet, for an indexed space to give each."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import methodcaller
from typing import Any, Literal, NoReturn

import numpy as np

from ...arrays import Array, HostArray, arange, cast, full, indices_of, namespace
from ...arrays.devices import Origin
from ...options import SearchOptions
from ..clouds import Clouds
from ..indexed import quantile
from ..indexed.build import workers_for
from ..indexed.space import IndexedSpace, combine_by_label, count_rows
from ..protocol import Neighbourhoods, Reader
from .columns import as_dask, blocks_of, column_of, id_tables, kept_table, tables_of
from .edges import with_edges, with_neighbours
from .parts import Parts
from .peaks import DaskPeaks
from .routes import Lookup, Route, picks_by_id, slot_of
from .setup import Setup, weight_of
from .tables import Table, by_row, join, only, patch, select, size_of
from .tasks import Task, beside, combine, each, fetch, item, keep, once


class DaskSpace:
    """A `Space` whose arrays are Dask's, and whose points are numbered by their ids: see `routes`."""

    def __init__(self, X: Any, options: SearchOptions, sample_weight: Any, rho: Any) -> None:
        self._parts = parts = Parts(X, options, sample_weight, rho)
        self.X, self.origin, self.metric = parts.X, Origin(parts.X, batched=False), parts.setup.metric
        self.clouds, self.workers = Clouds(1, sum(parts.sizes)), workers_for(np.empty(0), parts.setup.options)
        self.row = column_of(parts.tables, "row", self.X, np.int64, parts.sizes)
        self.point_of_row = column_of(parts.points, "id", self.X, np.int64)
        self.weight = as_dask(each(weight_of, parts.tables), parts.sizes, self.X, np.float64)
        self.weights_given = sample_weight is not None
        self.copies = column_of(parts.tables, "copies", self.row, np.int64) if parts.is_weighted else None
        self.given_rho = None if rho is None else column_of(parts.tables, "rho", self.row, np.float64)

    def engine_name(self) -> str:
        return self._parts.setup.options.engine

    def pair_quantile(self, fraction: HostArray) -> HostArray:
        n = self.clouds.sizes
        sample = self._sample(quantile.sampled_share(n, fraction), "coordinates")
        return fetch([once(_quantile, sample, fraction, n, self._parts.setup)])[0]

    def count_within(self, distance: HostArray) -> Array:
        return self._within(distance, methodcaller("count_within", distance))

    def weight_within(self, distance: HostArray, gaussian_width: HostArray | None = None) -> Array:
        total = np.array([self._parts.weight])
        return self._within(distance, methodcaller("weight_within", distance, gaussian_width, total))

    def over_neighbours(
        self, k: int, step: Callable[[Neighbourhoods], Array], *columns: Array, for_density: bool = False
    ) -> Array:
        parts, named = self._parts, {f"column {at}": column for at, column in enumerate(columns)}
        tables = beside(parts.tables, tables_of(**named)) if named else parts.tables
        question = partial(_over_neighbours, k=k, step=step, names=list(named), setup=parts.setup)
        return column_of(with_neighbours(parts, tables, k, question), "answer", self.row, np.float64)

    def nearest_denser(self, rho: Array) -> DaskPeaks:
        return DaskPeaks(self, self._parts, rho)

    def sample(self, share: HostArray) -> Array:
        return kept_table(item(self._sample(share, "id"), "id"), self.X)

    def reader(self, points: Array) -> Reader:
        sizes = getattr(points, "chunks", [points.shape])[0]
        return partial(_read, self._lookup(points), sizes)

    def locate(self, points: Array) -> Array:
        return join(fetch(self._lookup(points).read(self._parts.tables, "coordinates")))["coordinates"]

    def numbered(self, points: Array) -> Array:
        (listed,) = id_tables(points, self._parts.boxes)
        numbered = keep([once(_numbered, listed)])
        route = Route(each(picks_by_id, numbered, name="id"), self._parts.count)
        return as_dask(
            each(_mark, route.send(numbered), self._parts.sizes), self._parts.sizes, self.X, np.int64
        )

    def rows_by_label(self, label: Array, count: int) -> Array:
        copies = [None] * self._parts.count if self.copies is None else blocks_of(self.copies)
        counts = each(count_rows, blocks_of(label), [count] * len(copies), copies)
        return as_dask(keep([combine(sum, counts)]), [count], self.X, np.int64)

    def by_label(self, how: Literal["add", "max"], values: Array, label: Array, count: int) -> Array:
        tables = each(
            combine_by_label, [how] * self._parts.count, blocks_of(values), blocks_of(label), count=count
        )
        return as_dask([combine(sum if how == "add" else _largest, tables)], [count], self.X, values.dtype)

    def look_up(self, table: Array, label: Array) -> Array:
        (whole,) = keep(blocks_of(table))
        return as_dask([item(whole, own) for own in blocks_of(label)], label.chunks[0], self.X, table.dtype)

    def on_tables(self, step: Callable[..., Sequence[Array]], *tables: Array) -> Sequence[Array]:
        results = keep([once(step, *(blocks_of(table)[0] for table in tables))])
        return [kept_table(item(results[0], at), self.X) for at in range(fetch(each(len, results))[0])]

    def local(self) -> NoReturn:
        raise TypeError(
            "Plots and summary() need all the points on one machine, but these are on Dask; work from "
            "labels, centers and sizes, or fit a sample."
        )

    def _lookup(self, points: Array) -> Lookup:
        return Lookup(
            keep([once(dict, x) for x in id_tables(points, self._parts.boxes)]), "id", self._parts.count
        )

    def _sample(self, share: HostArray, name: str) -> Task:
        return once(_in_row_order, each(_sample, self._parts.tables, share=share.item(), name=name))

    def _within(self, distance: HostArray, question: Callable[[IndexedSpace], Array]) -> Array:
        parts, setup = self._parts, self._parts.setup
        answers = with_edges(
            parts, parts.tables, distance, lambda table: {"answer": question(setup.space(table))}
        )
        return column_of(answers, "answer", self.row, np.float64)


def _sample(part: Table, share: float, name: str) -> Table:
    return select(only(part, "row", name), indices_of(quantile.in_sample(part["row"], share)))


def _in_row_order(tables: list[Table]) -> Table:
    return by_row(join(tables))


def _quantile(sample: Table, fraction: HostArray, n: HostArray, setup: Setup) -> HostArray:
    return quantile.pair_quantile(
        setup.search_over(sample["coordinates"]), Clouds(1, size_of(sample)), fraction, n
    )


def _over_neighbours(
    table: Table, k: int, step: Callable[[Neighbourhoods], Array], names: list[str], setup: Setup
) -> Table:
    def with_reach(near: Neighbourhoods) -> Array:
        answer = step(near)
        return namespace(answer).stack([answer, cast(near.lengths[-1, :], answer.dtype)])

    answer, reach = setup.space(table).over_neighbours(k, with_reach, *(table[name] for name in names))
    return {"answer": answer.copy(), "reach": cast(reach, table["coordinates"].dtype)}


def _read(lookup: Lookup, sizes: Sequence[int], column: Array) -> Array:
    return column_of(lookup.read(tables_of(value=column), "value"), "value", column, column.dtype, sizes)


def _numbered(listed: Table) -> Table:
    return listed | {"number": arange(size_of(listed), listed["id"])}


def _mark(inbox: list[Table], size: int) -> Array:
    listed = join(inbox)
    return patch({"number": full(size, -1, listed["number"])}, slot_of(listed["id"]), listed)["number"]


def _largest(tables: list[Array]) -> Array:
    return reduce(namespace(tables[0]).maximum, tables)
