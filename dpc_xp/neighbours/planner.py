"""The planner: descend two indexes together, and stream the tiles that may hold a pair that counts."""

from collections.abc import Iterator
from functools import cache

from ..arrays import Array, arange, coarsen, flat, indices_of, namespace, take
from ..engines.seam import Candidates, Queries, Tiles
from ..geometry.elementwise import minimum
from ..geometry.index import BLOCK

SLACK = 1 + 2**-10
"""Widens bounds past any rounding, as engines may add up the axes in another order."""


def plan(
    candidates: Candidates, queries: Queries, bound: Array, shape: tuple[int, int], elements: int
) -> Iterator[Tiles]:
    """Yield batches of tiles of the given shape. A pair of nodes is dropped once it is too far apart, or
    once the candidate node's lowest key reaches the query node's highest limit."""
    xp, index = namespace(bound), candidates.index
    count: int = bound.shape[0]
    steps = _steps(count, queries.index.size, index.size, shape)

    @cache
    def query_nodes(size: int) -> tuple[Array, ...]:
        first = queries.start // size
        low, high = (corner[:, first : first - (-count // size)] for corner in queries.index.boxes(size))
        if size <= BLOCK:
            return low, high, coarsen("max", bound, size) * SLACK, coarsen("max", queries.limit, size)
        return low, high, *(coarsen("max", x, size // BLOCK) for x in query_nodes(BLOCK)[2:])

    @cache
    def candidate_nodes(size: int) -> tuple[Array, ...]:
        keys = coarsen("min", candidates.block_keys, size // BLOCK)
        return *index.boxes(size), keys[: index.nodes(size)]

    def descend(step: int, query: Array, candidate: Array) -> Iterator[Tiles]:
        (query_was, candidate_was), (query_size, candidate_size) = steps[step], steps[step + 1]
        asking, offered = query_nodes(query_size), candidate_nodes(candidate_size)
        query_fan = min(query_was // query_size, asking[-1].shape[0])
        candidate_fan = min(candidate_was // candidate_size, offered[-1].shape[0])
        chunk = max(1, 2 * elements // (query_fan * candidate_fan * max(2, index.axes)))
        for start in range(0, query.shape[0], chunk):
            part = slice(start, min(start + chunk, query.shape[0]))
            q, q_exists = _children(query[part], query_fan, asking[-1].shape[0])
            c, c_exists = _children(candidate[part], candidate_fan, offered[-1].shape[0])
            low, high, reach, limit = (take(x, q) for x in asking)
            other_low, other_high, key = (take(x, c) for x in offered)
            gaps = candidates.metric.gap(low, high, other_low, other_high)
            kept = indices_of((gaps <= reach) & (key < limit) & q_exists & c_exists)
            q, c = (flat(xp.broadcast_to(x, gaps.shape))[kept] for x in (q, c))
            if step + 2 < len(steps):
                yield from descend(step + 1, q, c)
            elif kept.shape[0]:
                yield Tiles(q, c, flat(gaps)[kept])

    return descend(0, arange(1, bound), arange(1, bound))


def _children(nodes: Array, fan: int, count: int) -> tuple[Array, Array]:
    children = nodes[:, None] * fan + arange(fan, nodes)
    return minimum(children, count - 1), children < count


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
