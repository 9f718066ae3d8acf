"""The planner: descend two indexes together, and stream the tiles that may hold a pair that counts."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ...arrays import Array, arange, coarsen, contiguous, flat, full, indices_of, namespace, pad, take
from ...engines.seam import NO_KEY, Candidates, Queries, Tiles
from ...geometry.index import BLOCK
from ...geometry.metrics import Metric

SLACK = 1 + 2**-10
"""Widens bounds past any rounding, as engines may add up the axes in another order."""
FEW_TILES = 512
"""An engine that prunes within its tiles is through with so many before the planner would have ruled any out."""


def plan(
    candidates: Candidates, queries: Queries, bound: Array, shape: tuple[int, int], elements: int
) -> Iterator[Tiles]:
    """Yield batches of tiles of the given shape, using temporaries of about so many elements.

    A pair of nodes is dropped once it is too far apart, or once no key in it would be admitted.
    """
    index = candidates.index
    nodes = index.nodes(shape[1])
    if shape[0] > 1 and (count := -(-bound.shape[0] // shape[0]) * nodes) <= FEW_TILES:
        tile = arange(count, bound)
        return iter([Tiles(tile // nodes, tile % nodes, full(count, 0, bound))])
    sizes = _sizes_on_the_way(bound.shape[0], queries.index.size, index.size, shape)
    blocks, steps = (coarsen("max", bound, BLOCK), coarsen("max", queries.limit, BLOCK)), []
    for (query_was, candidate_was), (query_size, candidate_size) in pairwise(sizes):
        reach, limit = (
            (bound, queries.limit)
            if query_size == 1
            else (coarsen("max", x, query_size // BLOCK) for x in blocks)
        )
        own = slice(queries.start // query_size, queries.start // query_size + reach.shape[0])
        low, high = (corners[:, own] for corners in queries.index.boxes(query_size))
        asking = _Nodes(low, low if query_size == 1 else high, reach * SLACK, limit)
        offered = _offered(candidates, candidate_size, candidate_was // candidate_size)
        steps.append((asking.in_families(query_was // query_size, 0), offered))
    return _descend(
        candidates.metric, steps, arange(1, bound), arange(1, bound), 2 * elements // max(2, index.axes)
    )


def _offered(candidates: Candidates, size: int, fan: int) -> "_Nodes":
    """Every slice of the queries meets the same candidates, so these are laid out once."""
    if (size, fan) not in candidates.families:
        nodes = _Nodes(*candidates.index.boxes(size), None, candidates.lowest_keys(size))
        candidates.families[size, fan] = nodes.in_families(fan, NO_KEY)
    return candidates.families[size, fan]


def _descend(
    metric: Metric, steps: list[tuple["_Nodes", "_Nodes"]], query: Array, candidate: Array, most_tests: int
) -> Iterator[Tiles]:
    """Test the children of pairs of nodes, and go on with those that pass."""
    asking, offered = steps[0]
    fan = asking.key.shape[-1] * offered.key.shape[-1]
    chunk = max(1, most_tests // fan)
    for start in range(0, query.shape[0], chunk):
        part = slice(start, min(start + chunk, query.shape[0]))
        q, c = asking.children(query[part]), offered.children(candidate[part])
        gaps = metric.gap(q.low, q.high, c.low, c.high)
        kept = indices_of((gaps <= q.reach) & (c.key < q.key))
        pair, child, gaps = kept >> (fan.bit_length() - 1), kept & (fan - 1), flat(gaps)[kept]
        found = [query[part][pair], candidate[part][pair]]
        split = int(offered.key.shape[-1] > 1)
        found[split] = found[split] * fan + child
        del q, c, kept, pair, child  # They would stay alive all through the levels below.
        if len(steps) > 1:
            yield from _descend(metric, steps[1:], found[0], found[1], most_tests)
        elif gaps.shape[0]:
            yield Tiles(found[0], found[1], gaps)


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


def _sizes_on_the_way(
    count: int, n_queries: int, n_candidates: int, shape: tuple[int, int]
) -> list[tuple[int, int]]:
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
