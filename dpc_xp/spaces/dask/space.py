"""The Dask space's answers: which points have to meet, for an indexed space to give each."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, Literal, NoReturn

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from ...arrays import Array, HostArray, arange, asarray, cast, full, indices_of, lowest, namespace
from ...arrays.devices import Origin
from ...arrays.fixed_point import by_group
from ...options import SearchOptions
from .. import inputs
from ..clouds import Clouds
from ..indexed import quantile
from ..indexed.build import workers_for
from ..indexed.space import IndexedSpace, nearest_among
from ..protocol import Neighbourhoods, NeighbourLists, Reader
from . import chunks
from .columns import as_dask, block_of, blocks_of, column_of, id_tables, kept_table, tables_of
from .edges import with_edges, with_neighbours
from .groups import find_roots
from .lists import DaskLists
from .parts import Parts
from .peaks import DaskPeaks
from .ranking import DaskRanking
from .routes import Lookup, Route, ids_of, picks_by_id, slot_of
from .setup import Setup, weight_of
from .tables import Table, by_row, join, only, patch, select, size_of
from .tasks import Task, Tasks, beside, each, fetch, item, keep, once


class DaskSpace:
    """A `Space` whose arrays are Dask's, and whose points are numbered by their ids: see `routes`."""

    recall = 1.0

    def __init__(
        self,
        X: Any,
        options: SearchOptions,
        sample_weight: Any,
        rho: Any,
        where: Any,
        may_be_empty: bool = False,
    ) -> None:
        if options.metric == "precomputed":
            raise ValueError(
                "metric='precomputed' has no space to split into parts; pass X.compute() instead."
            )
        X = chunks.as_rows(X, may_be_empty)
        self.origin = Origin(X, X.shape[:1])
        weight, rho = (
            chunks.column_beside(X, "sample_weight", sample_weight),
            chunks.column_beside(X, "rho", rho),
        )
        where = chunks.column_beside(X, "where", where, inputs.as_mask)
        if not X.shape[0]:  # A placeholder needs a row to stand in.
            X, weight, where = (
                da.zeros_like(X, shape=(1, X.shape[1])),
                None,
                da.zeros_like(X, bool, shape=(1,)),
            )
        where = None if where is None else where.persist()
        self.X, self.taking_part = X, where
        self._parts = parts = Parts(X, options, weight, rho, where)
        self._options, self._row_weight = options, weight
        self.metric, self.size = parts.setup.metric, sum(parts.sizes)
        self.clouds = Clouds(1, self.size, empty=where is not None and not where.any().compute())
        self.workers = workers_for(np.empty(0), parts.setup.options)
        self.row = column_of(parts.tables, "row", X, np.int64, parts.sizes)
        self.points = column_of(parts.tables, "id", self.row, np.int64)
        self.point_of_row = column_of(parts.points, "id", X, np.int64)
        self.weight = as_dask(each(weight_of, parts.tables), parts.sizes, X, np.float64)
        self.weights_given = sample_weight is not None
        self.copies = column_of(parts.tables, "copies", self.row, np.int64) if parts.is_weighted else None
        self.given_rho = None if rho is None else column_of(parts.tables, "rho", self.row, np.float64)
        if self.clouds.empty:
            self.copies, self.point_of_row = da.zeros_like(self.row), da.full_like(self.point_of_row, -1)

    def engine_name(self) -> str:
        return self._parts.setup.options.engine

    def keep_rows(self) -> None:
        """No one overwrites a Dask array."""

    def pair_quantile(self, fraction: HostArray) -> HostArray:
        n = self.clouds.sizes
        sample = self._sample(quantile.sampled_share(n, fraction), "coordinates")
        return fetch([once(_quantile, sample, fraction, n, self._parts.setup)])[0]

    def count_within(self, distance: HostArray) -> Array:
        return self._within(distance, methodcaller("count_within", distance), np.float64)

    def weight_within(self, distance: HostArray, gaussian_width: HostArray | None = None) -> Array:
        total = np.array([self._parts.weight])
        return self._within(
            distance, methodcaller("weight_within", distance, gaussian_width, total), np.float64
        )

    def over_neighbours(
        self, k: int, step: Callable[[Neighbourhoods], Array], *columns: Array, for_density: bool = False
    ) -> Array:
        parts, named = self._parts, {f"column {at}": column for at, column in enumerate(columns)}
        tables = self._with(**named) if named else parts.tables
        question = partial(_over_neighbours, k=k, step=step, names=list(named), setup=parts.setup)
        return column_of(with_neighbours(parts, tables, k, question), "answer", self.row, np.float64)

    def neighbours(self, k: int) -> DaskLists:
        return DaskLists.of(self._parts, k, self.X)

    def nearest_denser(self, rho: Array, known: NeighbourLists | None = None) -> DaskPeaks:
        return DaskPeaks(self, self._parts, rho)

    def by_rows(self) -> DaskRanking:
        return DaskRanking(self, self._parts, -self.row.astype(np.float64))

    def is_crowded(self, distance: float, weight: float) -> Array:
        question = methodcaller("is_crowded", distance, weight, np.array([self._parts.weight]))
        return self._within(np.array([distance]), question, bool)

    def connected(self, distance: float, among: Array | None = None) -> Array:
        tables = self._parts.tables if among is None else self._with(among=among)
        return self._column(find_roots(self._parts, tables, distance), np.int64)

    def nearest_within(self, distance: float, marked: Array) -> Array:
        question = partial(_nearest_within, distance=distance, setup=self._parts.setup)
        answers = with_edges(self._parts, self._with(marked=marked), np.array([distance]), question)
        return column_of(answers, "id", self.row, np.int64)

    def nearest_lower(self, distance: float, keys: Array) -> tuple[Array, Array]:
        question = partial(_nearest_lower, distance=distance, setup=self._parts.setup)
        answers = with_edges(self._parts, self._with(key=keys), np.array([distance]), question)
        return column_of(answers, "key", keys, keys.dtype), column_of(
            answers, "length", keys, self.metric.host_dtype
        )

    def nearest_of(self, points: Array) -> Array:
        (places,) = keep(self._lookup(points).read(self._parts.tables, "coordinates"))
        return self._column(
            keep(each(_nearest_of, self._parts.tables, places=places, setup=self._parts.setup)), np.int64
        )

    def merged(self, stand_in: Array) -> "DaskSpace":
        """Each row takes the values of its stand-in, and so merges as any copy does."""
        at_stand_ins, at_points = self.reader(stand_in), self.reader(self.point_of_row)
        has_weight, row = (
            (self.point_of_row >= 0) & (at_points(stand_in) >= 0),
            at_points(at_stand_ins(self.row)),
        )
        values = [at_points(at_stand_ins(self.at_rows(self.X[:, axis]))) for axis in range(self.X.shape[1])]
        X = da.where(has_weight[:, None], da.stack(values, axis=1), self.X)
        weight = has_weight * (1.0 if self._row_weight is None else self._row_weight)
        stands = row == da.arange(
            row.shape[0], chunks=row.chunks, like=meta_from_array(row)
        )  # The "densest" copy stands.
        space = DaskSpace(X, self._options, weight, stands, self.taking_part)
        space.X, space.given_rho, space.weights_given = self.X, None, self.weights_given
        return space

    def per_point(self, values: Any, name: str = "values") -> Array:
        return self.at_rows(chunks.column_beside(self.X, name, values).astype(np.float64))

    def at_rows(self, values: Array) -> Array:
        return (
            da.zeros_like(self.row, values.dtype)
            if self.clouds.empty
            else _read(self._row_lookup, self._parts.sizes, values)
        )

    def coordinate(self, axis: int) -> Array:
        return self._column(
            [item(item(part, "coordinates"), axis) for part in self._parts.tables], self.metric.host_dtype
        )

    def listed(self, marked: Array) -> Array:
        return kept_table(item(once(join, each(_marked, self._with(marked=marked))), "id"), self.X)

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
        return self._column(each(_mark, route.send(numbered), self._parts.sizes), np.int64)

    def rows_by_label(self, label: Array, count: int) -> Array:
        copies = da.ones_like(self.row) if self.copies is None else self.copies
        return self.by_label("add", copies, label + 1, count + 1)[1:]

    def by_label(self, how: Literal["add", "max"], values: Array, label: Array, count: int) -> Array:
        """A part sends only the labels that it has, as there may be millions."""
        own = each(_own_labels, blocks_of(values), blocks_of(label), how=how, count=count)
        return as_dask(keep([once(_all_labels, own, how, count)]), [count], self.X, values.dtype)

    def look_up(self, table: Array, label: Array) -> Array:
        whole = block_of(table, self._parts.boxes)
        return as_dask([item(whole, own) for own in blocks_of(label)], label.chunks[0], self.X, table.dtype)

    def as_table(self, values: Array) -> Array:
        return da.from_array(values, chunks=-1, name=False, asarray=False)

    def on_tables(self, step: Callable[..., Sequence[Array]], *tables: Array) -> Sequence[Array]:
        results = keep([once(step, *(blocks_of(table)[0] for table in tables))])
        return [kept_table(item(results[0], at), self.X) for at in range(fetch(each(len, results))[0])]

    def local(self) -> NoReturn:
        raise TypeError(
            "Plots need all the points on one machine, but these are on Dask; work from labels and summary(), "
            "or fit a sample."
        )

    @cached_property
    def _row_lookup(self) -> Lookup:
        """Reads arrays that have one entry a row, whose chunks take the place of parts."""
        ids = each(_row_ids, self._parts.tables, starts=np.array(chunks.starts_of(self.X)))
        return Lookup(ids, "id", self.X.numblocks[0])

    def _lookup(self, points: Array) -> Lookup:
        return Lookup(id_tables(points, self._parts.boxes), "id", self._parts.count)

    def _with(self, **columns: Array) -> Tasks:
        return beside(self._parts.tables, tables_of(**columns))

    def _column(self, blocks: Tasks, dtype: Any) -> Array:
        return as_dask(blocks, self._parts.sizes, self.X, dtype)

    def _sample(self, share: HostArray, name: str) -> Task:
        return once(_in_row_order, each(_sample, self._parts.tables, share=share.item(), name=name))

    def _within(self, distance: HostArray, question: Callable[[IndexedSpace], Array], dtype: Any) -> Array:
        parts, setup = self._parts, self._parts.setup
        answers = with_edges(
            parts, parts.tables, distance, lambda table: {"answer": question(setup.space(table))}
        )
        return column_of(answers, "answer", self.row, dtype)


def _sample(part: Table, share: float, name: str) -> Table:
    return select(only(part, "row", name), indices_of(quantile.in_sample(chunks.serial_of(part), share)))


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
    return column_of(
        keep(lookup.read(tables_of(value=column), "value")), "value", column, column.dtype, sizes
    )


def _numbered(listed: Table) -> Table:
    return listed | {"number": arange(size_of(listed), listed["id"])}


def _mark(inbox: list[Table], size: int) -> Array:
    listed = join(inbox)
    return patch({"number": full(size, -1, listed["number"])}, slot_of(listed["id"]), listed)["number"]


def _marked(part: Table) -> Table:
    return {"id": part["id"][indices_of(part["marked"])]}


def _nearest_within(table: Table, distance: float, setup: Setup) -> Table:
    slots = setup.space(table).nearest_within(distance, table["marked"])
    return {"id": namespace(slots).where(slots < 0, -1, table["id"][slots])}


def _nearest_lower(table: Table, distance: float, setup: Setup) -> Table:
    return dict(zip(("key", "length"), setup.space(table).nearest_lower(distance, table["key"]), strict=True))


def _nearest_of(part: Table, places: Table, setup: Setup) -> Array:
    return nearest_among(setup.search(part), places["coordinates"])


def _row_ids(part: Table, starts: HostArray) -> Table:
    row = part["row"]
    first = asarray(starts, row)
    chunk = namespace(row).searchsorted(first, row, side="right") - 1
    return {"id": ids_of(chunk, row - first[chunk])}


def _own_labels(values: Array, label: Array, how: Literal["add", "max"], count: int) -> Table:
    totals = by_group(how, values, label, count)
    present = indices_of(totals != (0 if how == "add" else lowest(totals)))
    return {"label": present, "value": totals[present]}


def _all_labels(tables: list[Table], how: Literal["add", "max"], count: int) -> Array:
    table = join(tables)
    return by_group(how, table["value"], table["label"], count)
