"""The merge tree of the basins, as a table on the host."""

from typing import NamedTuple

import numpy as np

from ...arrays import HostArray, argsort
from ..forest import follow, subtree_totals


class Merges(NamedTuple):
    """A group goes by the number of one of its basins: `gone` joins `kept`."""

    kept: HostArray
    gone: HostArray
    height: HostArray
    cut: HostArray

    @classmethod
    def by_height(cls, rounds: list["Merges"]) -> "Merges":
        """Join the merges of all rounds, in the order that the other methods rely on."""
        merges = cls(*(np.concatenate(column) for column in zip(*rounds, strict=True)))
        order = argsort(merges.height)
        return cls(*(column[order] for column in merges))

    def groups(self, count: int) -> HostArray:
        """Number each basin's group from 0, when all but the `count` − 1 highest merges are made."""
        link, made = np.arange(len(self.height) + 1), len(self.height) + 1 - count
        link[self.gone[:made]] = self.kept[:made]
        return (np.cumsum(link == np.arange(len(link))) - 1)[follow(link)]

    def children(self) -> HostArray:
        """Return the two nodes of each merge. Nodes are the basins, and after them the merges."""
        basins, order = len(self.kept) + 1, argsort(self.kept)
        again = np.flatnonzero(np.diff(self.kept[order]) == 0)
        grown, latest = self.kept.copy(), np.arange(basins)
        grown[order[again + 1]] = basins + order[again]
        np.maximum.at(latest, self.kept, basins + np.arange(basins - 1))
        return np.column_stack([grown, latest[self.gone]])

    def linkage(self) -> HostArray:
        """Return SciPy's linkage matrix."""
        children, basins = self.children(), len(self.kept) + 1
        leaves = subtree_totals(parents_of(children), np.arange(2 * basins - 1) < basins)
        return np.column_stack([children, self.height, leaves[basins:]])


def parents_of(children: HostArray) -> HostArray:
    """Return the merge that ends each node; −1 for the last."""
    parent = np.full(2 * len(children) + 1, -1)
    parent[children] = len(children) + 1 + np.arange(len(children))[:, None]
    return parent
