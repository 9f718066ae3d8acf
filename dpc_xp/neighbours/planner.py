"""The planner: descend two indexes together, and stream the tiles that may hold a pair that counts."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from ..arrays import Array, arange, coarsen, contiguous, flat, indices_of, namespace, pad, take
from ..engines.seam import NO_KEY, Candidates, Queries, Tiles
from ..geometry.index import BLOCK

SLACK = 1 + 2**-10
"""Widens bounds past any rounding, as engines may add up the axes in another order."""


def plan(
    candidates: Candidates, queries: Queries, bound: Array, shape: tuple[int, int], elements: int
) -> Iterator[Tiles]:
    """Yield batches of tiles of the given shape. A pair of nodes is dropped once it is too far apart, or
    once the candidate node's lowest key reaches the query node's highest limit."""
    index = candidates.index
    count: int = bound.shape[0]
    steps = _steps(count, queries.index.size, index.size, shape)

    @cache
    def query_nodes(size: int) -> _Nodes:
        first = queries.start // size
        low, high = (corner[:, first : first - (-count // size)] for corner in queries.index.boxes(size))
        if size <= BLOCK:
            reach, limit = coarsen("max", bound, size) * SLACK, coarsen("max", queries.limit, size)
        else:
            reach, limit = (coarsen("max", x, size // BLOCK) for x in query_nodes(BLOCK)[2:])
        return _Nodes(low, low if size == 1 else high, reach, limit)

    @cache
    def families(step: int) -> tuple[_Nodes, _Nodes, int, int]:
        (query_was, candidate_was), (query_size, candidate_size) = steps[step], steps[step + 1]
        query_fan, candidate_fan = query_was // query_size, candidate_was // candidate_size
        offered = _Nodes(*index.boxes(candidate_size), None, candidates.lowest_keys(candidate_size))
        return (
            query_nodes(query_size).in_families(query_fan, 0),
            offered.in_families(candidate_fan, NO_KEY),
            query_fan,
            candidate_fan,
        )

    def descend(step: int, query: Array, candidate: Array) -> Iterator[Tiles]:
        asking, offered, query_fan, candidate_fan = families(step)
        fan = query_fan * candidate_fan
        chunk = max(1, 2 * elements // (fan * max(2, index.axes)))
        for start in range(0, query.shape[0], chunk):
            part = slice(start, min(start + chunk, query.shape[0]))
            q, c = asking.children(query[part]), offered.children(candidate[part])
            gaps = candidates.metric.gap(q.low, q.high, c.low, c.high)
            kept = indices_of((gaps <= q.reach) & (c.key < q.key))
            pair, child = kept >> (fan.bit_length() - 1), kept & (fan - 1)
            found = query[part][pair], candidate[part][pair]
            found = (
                (found[0] * fan + child, found[1]) if query_fan > 1 else (found[0], found[1] * fan + child)
            )
            if step + 2 < len(steps):
                yield from descend(step + 1, *found)
            elif kept.shape[0]:
                yield Tiles(*found, flat(gaps)[kept])

    return descend(0, arange(1, bound), arange(1, bound))


class _Nodes(NamedTuple):
    """The nodes of one level."""

    low: Array
    high: Array
    reach: Array
    """Queries only: their largest bound."""
    key: Array
    """The highest limit of queries, or the lowest key of candidates."""

    def in_families(self, fan: int, absent: int) -> "_Nodes":
        """Give the children of each parent a row. Missing children get a key that passes no test."""
        whole = self._replace(key=pad(self.key, fan, absent))
        return whole._map(lambda x: namespace(x).reshape(contiguous(pad(x, fan)), (*x.shape[:-1], -1, fan)))

    def children(self, parents: Array) -> "_Nodes":
        return self._map(lambda x: take(x, parents, axis=-2))

    def _map(self, change: Callable[[Array], Array]) -> "_Nodes":
        low = change(self.low)
        high = low if self.high is self.low else change(self.high)
        return _Nodes(low, high, None if self.reach is None else change(self.reach), change(self.key))


def _steps(count: int, n_queries: int, n_candidates: int, shape: tuple[int, int]) -> list[tuple[int, int]]:
    """Return the node sizes on the way from the roots to the tiles, splitting one side at a time."""
    query_sizes, candidate_sizes = _sizes(count, shape[0]), _sizes(n_candidates, shape[1])
    steps = [(query_sizes.pop(), candidate_sizes.pop())]
    while query_sizes or candidate_sizes:
        query, candidate = steps[-1]
        # The side with fewer nodes has the larger boxes.
        if not candidate_sizes or (query_sizes and n_queries / query <= n_candidates / candidate):
            steps.append((query_sizes.pop(), candidate))
        else:
            steps.append((query, candidate_sizes.pop()))
    return steps if len(steps) > 1 else steps * 2


def _sizes(count: int, smallest: int) -> list[int]:
    """Levels are close where nodes are many. Each costs a device one wait, so their number is bounded."""
    root = max(1 << (count - 1).bit_length(), smallest, BLOCK)
    sizes = [smallest, *(max(smallest, BLOCK) * factor for factor in (1, 4, 32, 512))]
    return sorted({size for size in sizes if size < root} | {root})
