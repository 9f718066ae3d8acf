"""Forests stored as arrays of links, walked by pointer doubling: log n array steps, however deep they are."""

import threading

import numpy as np

from .basics import Array, HostArray, arange, indices_of, namespace
from .primitives import scatter, set_slice


def follow(link: Array) -> Array:
    """Return the end of each chain of links. An end links to itself. `link` may be overwritten."""
    xp, n = namespace(link), link.shape[0]
    # Most links stay within a slice, and so in the cache.
    step = 2**16 if isinstance(link, np.ndarray) else n
    unfinished = [slice(start, min(start + step, n)) for start in range(0, n, max(step, 1))]
    while unfinished:
        parts, unfinished = unfinished, []
        for part in parts:
            for _ in range(3):  # Checking makes a device wait, so take several steps between checks.
                link = set_slice(link, part, link[link[part]])
            if not bool(xp.all(link[link[part]] == link[part])):
                unfinished.append(part)
    return link


def follow_unread(link: Array, longest: int) -> Array:
    """As `follow`, for chains of up to so many links, without waiting for a device."""
    for _ in range(longest.bit_length()):
        link = link[link]
    return link


def first_marked(parent: Array, marked: Array) -> Array:
    """Return the first marked point, or else the root, on the way up from each point."""
    return follow(namespace(parent).where(marked | (parent < 0), arange(parent.shape[0], parent), parent))


def subtree_totals(parent: HostArray, values: HostArray, combine: np.ufunc = np.add) -> HostArray:
    """Combine each node's value with its descendants', for a forest on the host."""
    totals, jump = values.astype(np.float64), parent.copy()
    live = np.flatnonzero(jump >= 0)
    while live.size:
        above = jump[live]
        combine.at(totals, above, totals[live])
        jump[live] = above = jump[above]
        live = live[above >= 0]
    return totals


def join_components(label: Array, a: Array, b: Array) -> Array:
    """Merge the labels at the ends of each edge into the lowest one connected. Labels are below `len(label)`."""
    groups = DisjointSets(arange(label.shape[0], label))
    groups.unite(a, b)
    return follow(groups.link)[label]


class DisjointSets:
    """Sets that several threads unite. Each member links to a lower one, and the lowest, its root, to itself."""

    def __init__(self, link: Array) -> None:
        self.link, self._lock = link, threading.Lock()

    def unite(self, a: Array, b: Array) -> None:
        """Join the sets at the two ends of each edge. The cost follows the edges, not the members."""
        xp = namespace(a)
        with self._lock:
            a, b = self._roots(a), self._roots(b)
            while (apart := indices_of(a != b)).shape[0]:
                a, b = a[apart], b[apart]
                self.link = scatter("min", self.link, xp.maximum(a, b), xp.minimum(a, b))
                a, b = self._roots(a), self._roots(b)

    def are_united(self, a: Array, b: Array) -> Array:
        with self._lock:
            return self._roots(a) == self._roots(b)

    def _roots(self, members: Array) -> Array:
        """Each step also shortens these members' links, so that a chain among them halves."""
        xp, above = namespace(members), self.link[members]
        while bool(xp.any((further := self.link[above]) != above)):
            self.link = scatter("set", self.link, members, further)
            above = further
        return above
