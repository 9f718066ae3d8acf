"""A merge tree, as a table on the host."""

from typing import NamedTuple

import numpy as np

from ...arrays import HostArray, argsort
from ...arrays.forest import follow, subtree_totals


class Dendrogram(NamedTuple):
    """Merges by rising height. A group goes by the number of one of its leaves: `gone` joins `kept`."""

    kept: HostArray
    gone: HostArray
    height: HostArray

    @classmethod
    def along(cls, a: HostArray, b: HostArray, height: HostArray) -> "Dendrogram":
        """Join the two ends of each edge of a spanning tree, the lowest edge first."""
        order, name = argsort(height), list(range(len(height) + 1))

        def group_of(leaf: int) -> int:
            while name[leaf] != leaf:
                name[leaf] = name[name[leaf]]
                leaf = name[leaf]
            return leaf

        pairs = np.empty((len(order), 2), np.int64)
        for at, ends in enumerate(zip(a[order].tolist(), b[order].tolist(), strict=True)):
            kept, gone = pairs[at] = sorted(map(group_of, ends))
            name[gone] = kept
        return cls(pairs[:, 0], pairs[:, 1], height[order])

    def top(self, count: int) -> tuple[HostArray, "Dendrogram"]:
        """Make all but the `count` highest merges. Return each leaf's group, and the tree over those groups."""
        link, made = np.arange(len(self.height) + 1), len(self.height) - count
        link[self.gone[:made]] = self.kept[:made]
        group = (np.cumsum(link == np.arange(len(link))) - 1)[follow(link)]
        return group, Dendrogram(group[self.kept[made:]], group[self.gone[made:]], self.height[made:])

    def children(self) -> HostArray:
        """Return the two nodes of each merge. Nodes are the leaves, and after them the merges."""
        leaves, order = len(self.kept) + 1, argsort(self.kept)
        again = np.flatnonzero(np.diff(self.kept[order]) == 0)
        grown, latest = self.kept.copy(), np.arange(leaves)
        grown[order[again + 1]] = leaves + order[again]
        np.maximum.at(latest, self.kept, leaves + np.arange(leaves - 1))
        return np.column_stack([grown, latest[self.gone]])

    def sides(self, values: HostArray) -> HostArray:
        """Add up the leaves' values on each side of each merge, as `(merges, 2)`."""
        children = self.children()
        return subtree_totals(parents_of(children), np.append(values, np.zeros(len(children))))[children]

    def linkage(self) -> HostArray:
        """Return SciPy's linkage matrix."""
        leaves = self.sides(np.ones(len(self.kept) + 1)).sum(axis=1)
        return np.column_stack([self.children(), self.height, leaves])


def parents_of(children: HostArray) -> HostArray:
    """Return the merge that ends each node; −1 for the last."""
    parent = np.full(2 * len(children) + 1, -1)
    parent[children] = len(children) + 1 + np.arange(len(children))[:, None]
    return parent
