"""Handing values down the links, across parts.

Within a part, a chain of links ends at a marked point or at an *exit*, whose parent lies in another part.
The exits form a small forest of their own, which one task resolves.
"""

from ...arrays import full, indices_of, namespace
from ...arrays.forest import first_marked
from ...geometry.elementwise import minimum
from .routes import Lookup, ids_of, part_of, slot_of
from .tables import Table, join, patch, size_of, split
from .tasks import Tasks, each, item, keep, once


class Forest:
    def __init__(self, links: Tasks) -> None:
        """`links` has each point's "parent", an id."""
        self.links, self._numbers = links, range(len(links))
        self._exits = keep(each(_exits, links, self._numbers))
        self._beyond = Lookup(self._exits, "parent", len(links))

    def inherit(self, marks: Tasks) -> Tasks:
        """Give each point the first "label" that is not −1 on its way up, its own included."""
        ends = keep(each(_ends, self.links, marks, self._numbers))
        resolved = once(_resolve, self._exits, self._beyond.read(ends, "label", "end"))
        return keep(each(_finish, ends, self._exits, [item(resolved, number) for number in self._numbers]))


def _exits(links: Table, number: int) -> Table:
    slots = indices_of((links["parent"] >= 0) & (part_of(links["parent"]) != number))
    return {"id": ids_of(number, slots), "parent": links["parent"][slots]}


def _ends(links: Table, marks: Table, number: int) -> Table:
    parent, label = links["parent"], marks["label"]
    end = first_marked(namespace(parent).where(part_of(parent) == number, slot_of(parent), -1), label >= 0)
    return {"label": label[end], "end": ids_of(number, end)}


def _resolve(exits: list[Table], hops: list[Table]) -> list[Table]:
    """`hops` tells, for each exit, where its parent's chain ends. The exits' ids are in rising order."""
    ids, hop = join(exits)["id"], join(hops)
    xp, label = namespace(ids), hop["label"]
    if ids.shape[0]:
        onward = minimum(xp.searchsorted(ids, hop["end"]), ids.shape[0] - 1)
        label = label[first_marked(xp.where(ids[onward] == hop["end"], onward, -1), label >= 0)]
    return split({"label": label}, [size_of(table) for table in exits])


def _finish(ends: Table, exits: Table, resolved: Table) -> Table:
    label = ends["label"]
    beyond = patch({"label": full(label.shape, -1, label)}, slot_of(exits["id"]), resolved)["label"]
    return {"label": namespace(label).where(label >= 0, label, beyond[slot_of(ends["end"])])}
