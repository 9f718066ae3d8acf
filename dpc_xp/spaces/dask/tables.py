"""Tables: named arrays whose last axes have one entry each. They are all that tasks hand to each other."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ...arrays import Array, argsort, cast, count_by, indices_of, namespace, run_starts, take, to_host

Table = dict[str, Array]
Picks = dict[int, Array]
"""For each receiver, the entries of a table that go to it."""


def size_of(table: Table) -> int:
    return next(iter(table.values())).shape[-1]


def only(table: Table, *names: str) -> Table:
    """Keep those of the named columns that the table has."""
    return {name: table[name] for name in names if name in table}


def select(table: Table, entries: Array) -> Table:
    return {name: take(column, entries) for name, column in table.items()}


def join(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    return {name: namespace(x).concat([t[name] for t in tables], axis=-1) for name, x in tables[0].items()}


def split(table: Table, sizes: Sequence[int]) -> list[Table]:
    """Undo `join`. The pieces are copies, as a view would keep the whole alive."""
    return [
        {name: namespace(x).asarray(x[..., start:stop], copy=True) for name, x in table.items()}
        for start, stop in pairwise(accumulate(sizes, initial=0))
    ]


def patch(table: Table, entries: Array, changes: Table) -> Table:
    """Return a copy with some entries replaced. Tasks may be retried, so none writes to its input."""
    patched = {name: namespace(column).asarray(column, copy=True) for name, column in table.items()}
    for name, column in patched.items():
        column[..., entries] = changes[name]
    return patched


def by_row(table: Table) -> Table:
    """Sort points by their global rows, and drop repeats."""
    order = argsort(table["row"])
    return select(table, order[indices_of(run_starts(table["row"][order]))])


def group_by(receiver: Array) -> Picks:
    """Pick each entry for the receiver that it names."""
    if not receiver.shape[0]:
        return {}
    xp = namespace(receiver)
    order, counts = cast(argsort(receiver), xp.int32), to_host(count_by(receiver, int(xp.max(receiver)) + 1))
    runs = enumerate(pairwise(accumulate(counts.tolist(), initial=0)))
    return {number: order[start:stop] for number, (start, stop) in runs if start < stop}
