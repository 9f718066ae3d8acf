"""Neighbour lists, kept by their parts. A neighbour from another is a *guest*, and is numbered after the own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import dask.array as da

from ...arrays import Array, DType, HostArray, distinct, namespace, take, to_host
from ..indexed.build import workers_for
from ..lists import HeldLists
from ..protocol import Result
from .columns import as_dask, blocks_of, id_tables, tables_of
from .edges import among, offer_neighbours, second_opinions
from .parts import Parts
from .routes import Lookup, part_of, slot_of
from .setup import Setup
from .tables import Table, join, size_of
from .tasks import Tasks, each, fetch, item, keep, keep_items, once


@dataclass(frozen=True, eq=False)
class DaskLists:
    parts: Parts
    lengths: da.Array
    points: Tasks
    guests: Lookup

    @classmethod
    def of(cls, parts: Parts, k: int, like: da.Array) -> Self:
        """A first search only finds the unsettled points. Lists kept from it would be patched in a copy."""
        setup, tables = parts.setup, parts.tables
        first = each(_reach_within_part, tables, k=k, setup=setup)
        _, *opinions = second_opinions(parts, tables, first, partial(offer_neighbours, k=k, setup=setup))
        lengths, points, guests = keep_items(
            each(_lists, tables, *opinions, range(parts.count), k=k, setup=setup), 3
        )
        whole = as_dask(lengths, parts.sizes, like, setup.metric.host_dtype, depth=k)
        return cls(parts, whole, points, Lookup(guests, "id", parts.count))

    @property
    def k(self) -> int:
        return self.lengths.shape[0]

    def length_at(self, place: int) -> Array:
        return self.lengths[place, :]

    def of_unit_length(self) -> Self:
        return replace(self, lengths=da.ones_like(self.lengths))

    def lengths_of(self, points: Array) -> HostArray:
        lookup = Lookup(id_tables(points, self.parts.boxes), "id", self.parts.count)
        return to_host(join(fetch(lookup.read(tables_of(lengths=self.lengths), "lengths")))["lengths"])

    def map(self, step: Callable[..., Sequence[Array]], *columns: Array) -> list[Array]:
        results = keep(self._in_parts(HeldLists.map, step, columns))
        dtypes = fetch([once(_types, results[0])])[0]
        return [
            as_dask([item(own, at) for own in results], self.parts.sizes, self.lengths, dtype)
            for at, dtype in enumerate(dtypes)
        ]

    def collect(self, step: Callable[..., Result], *columns: Array) -> list[Result]:
        return [result for own in fetch(self._in_parts(HeldLists.collect, step, columns)) for result in own]

    def _in_parts(
        self, how: Callable[..., object], step: Callable[..., object], columns: Sequence[Array]
    ) -> Tasks:
        named = {f"column {at}": column for at, column in enumerate(columns)}
        own = keep([once(dict, table) for table in tables_of(**named)]) if named else [{}] * self.parts.count
        of_guests = self.guests.read(own, *named) if named else own
        setup = self.parts.setup
        return each(
            _in_part, blocks_of(self.lengths), self.points, own, of_guests, how=how, step=step, setup=setup
        )


def _reach_within_part(part: Table, k: int, setup: Setup) -> tuple[Table, Table]:
    return part, {"reach": setup.space(part).over_neighbours(k, lambda near: near.lengths[-1, :])}


def _by_id(table: Table, k: int, setup: Setup) -> Table:
    lists = setup.space(table).neighbours(k)
    return {"lengths": lists.lengths, "id": take(table["id"], lists.points)}


def _lists(
    part: Table, unsettled: Table, offers: list[Table], number: int, k: int, setup: Setup
) -> list[object]:
    """Return a part's lengths and neighbours, and the ids of its guests."""
    lists, guests = setup.space(part).neighbours(k), unsettled["id"]
    lengths = lists.lengths  # Before guests take the places of some neighbours.
    if size_of(unsettled):
        found = among(unsettled, offers, partial(_by_id, k=k, setup=setup), setup)
        xp, ids, is_guest = namespace(guests), found["id"], part_of(found["id"]) != number
        guests, at = distinct(ids[is_guest]), unsettled["at"]
        lists.points[:, at] = xp.where(is_guest, size_of(part) + xp.searchsorted(guests, ids), slot_of(ids))
        lengths[:, at] = found["lengths"]
    return [lengths, lists.points, {"id": guests}]


def _in_part(
    lengths: Array,
    points: Array,
    own: Table,
    of_guests: Table,
    how: Callable[..., object],
    step: object,
    setup: Setup,
) -> object:
    lists = HeldLists(lengths, points, workers_for(lengths, setup.options))
    return how(lists, step, *join([own, of_guests]).values())


def _types(columns: Sequence[Array]) -> list[DType]:
    return [column.dtype for column in columns]
