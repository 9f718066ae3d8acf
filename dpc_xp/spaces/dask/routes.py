"""Sending entries of tables to other tasks, and answers back. Only pairs with mail get a task."""

from collections.abc import Sequence

from ...arrays import Array, arange, cast, empty, namespace
from ...geometry.elementwise import maximum
from .tables import Picks, Table, group_by, join, only, select, size_of, split
from .tasks import Tasks, each, fetch, item, keep

SLOT_BITS = 32
"""A point's *id* is the number of its part, followed by so many bits for its *slot* in that part's tables."""


def ids_of(part: Array | int, slots: Array) -> Array:
    return cast(slots, namespace(slots).int64) + (part << SLOT_BITS)


def part_of(ids: Array) -> Array:
    return ids >> SLOT_BITS


def slot_of(ids: Array) -> Array:
    return cast(ids & ((1 << SLOT_BITS) - 1), namespace(ids).int32)


class Route:
    """Which entries of each sender go to which receiver. An entry may go to several, or to none."""

    def __init__(self, picks: Tasks, n_receivers: int) -> None:
        self.picks = keep(picks)
        self.sent: list[dict[int, int]] = fetch(each(_count, self.picks))
        # Everyone gets a table, if only an empty one, and so learns its columns and their types.
        for at in range(max(len(picks), n_receivers)):
            self.sent[at % len(picks)].setdefault(at % n_receivers, 0)
        self.received: list[dict[int, int]] = [{} for _ in range(n_receivers)]
        for sender, counts in enumerate(self.sent):
            for receiver, count in counts.items():
                self.received[receiver][sender] = count

    def send(self, tables: Tasks, *names: str) -> Tasks:
        """Return, for each receiver, its senders' tables in order: all their columns, or the named ones."""
        outboxes = each(_pick, tables, self.picks, map(list, self.sent), names=names)
        return _deliver(outboxes, self.sent, len(self.received))

    def reply(self, outboxes: Tasks) -> Tasks:
        """Take a list of tables from each receiver, one for each that it was sent, to their senders."""
        return _deliver(outboxes, self.received, len(self.sent))

    def answer(self, answers: Tasks) -> Tasks:
        """Take one answer an entry back, into the senders' order. No entry may have gone to several."""
        outboxes = each(split, answers, (list(counts.values()) for counts in self.received))
        return each(_put_back, self.reply(outboxes), self.picks, map(sorted, self.sent))


class Lookup:
    """Reads the columns of the points with given ids, from whichever parts hold them. −1 reads the first point."""

    def __init__(self, asking: Tasks, name: str, n_parts: int) -> None:
        """`name` is the column of the asking tables that holds the ids."""
        asking = keep(each(_valid_ids, asking, name=name))
        self.route = Route(each(picks_by_id, asking, name=name), n_parts)
        self.slots = keep(each(_slots, self.route.send(asking, name), name=name))

    def read(self, parts: Tasks, *names: str) -> Tasks:
        return self.route.answer(each(_read, parts, self.slots, names=names))


def picks_by_id(table: Table, name: str) -> Picks:
    return group_by(part_of(table[name]))


def _deliver(outboxes: Tasks, addresses: Sequence[dict[int, int]], n_receivers: int) -> Tasks:
    inboxes: list[list[object]] = [[] for _ in range(n_receivers)]
    for outbox, receivers in zip(outboxes, addresses, strict=True):
        for place, receiver in enumerate(receivers):
            inboxes[receiver].append(item(outbox, place))
    return inboxes


def _count(picks: Picks) -> dict[int, int]:
    return {receiver: entries.shape[0] for receiver, entries in picks.items()}


def _pick(table: Table, picks: Picks, receivers: list[int], names: Sequence[str]) -> list[Table]:
    table = only(table, *names) if names else table
    nothing = arange(0, next(iter(table.values())))
    return [select(table, picks.get(receiver, nothing)) for receiver in receivers]


def _put_back(answers: list[Table], picks: Picks, receivers: list[int]) -> Table:
    size = sum(map(size_of, answers))
    whole = {name: empty((*column.shape[:-1], size), column) for name, column in answers[0].items()}
    for receiver, answer in zip(receivers, answers, strict=True):
        for name in whole if receiver in picks else ():
            whole[name][..., picks[receiver]] = answer[name]
    return whole


def _valid_ids(table: Table, name: str) -> Table:
    return {name: maximum(table[name], 0)}


def _slots(inbox: list[Table], name: str) -> Array:
    return slot_of(join(inbox)[name])


def _read(part: Table, slots: Array, names: Sequence[str]) -> Table:
    return select(only(part, *names), slots)
