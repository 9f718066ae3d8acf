"""First bounds for a search for the nearest. The tighter they are, the fewer tiles the planner has to list."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...arrays import Array, arange, asarray, cast, flat, indices_of, namespace, take
from ...engines.seam import Candidates, Queries, Tiles
from ...geometry import rules
from ...geometry.elementwise import minimum
from ...geometry.index import BLOCK, Index
from ...geometry.metrics import Metric


@dataclass(frozen=True)
class OwnNodes:
    """For searches among the queries themselves: each point's own node of the index is taken first.

    Such a node holds whole tiles and twice the neighbours sought. The last one also takes the points left over.
    """

    index: Index
    shape: tuple[int, int]
    k: int

    @property
    def size(self) -> int:
        return max(self.shape[1], 1 << (2 * self.k).bit_length())

    @property
    def count(self) -> int:
        return max(1, self.index.size // self.size)

    def of(self, point: Array) -> Array:
        return minimum(point // self.size, self.count - 1)

    def nearby(self, metric: Metric, part: slice) -> Array:
        """Return, for a slice of the points, the measure of about a third of their node's diagonal."""
        point = arange(part.stop - part.start, self.index.order) + part.start
        first = part.start // self.size
        low, high = (x[:, first : -(-part.stop // self.size)] for x in self.index.boxes(self.size))
        third = rules.measure_of(metric.length(low, high) / 3, metric.kind)
        return third[point // self.size - first]

    def tiles(self, queries: Queries, elements: int) -> Iterator[Tiles]:
        """Pair each query with all of its own node."""
        xp, (query_size, node_size) = namespace(queries.bound), self.shape
        count, nodes = -(-queries.bound.shape[0] // query_size), self.index.nodes(node_size)
        width = min(nodes, 2 * self.size // node_size)
        step = max(1, elements // width)
        for start in range(0, count, step):
            query = (arange(min(step, count - start), queries.bound) + start)[:, None]
            point = queries.start + query * query_size
            node = self.of(point) * (self.size // node_size) + arange(width, query)
            kept = indices_of((node < nodes) & (self.of(node * node_size) == self.of(point)))
            remoteness = cast(flat(abs(node - point // node_size))[kept], queries.bound.dtype)
            yield Tiles(flat(xp.broadcast_to(query, node.shape))[kept], flat(node)[kept], remoteness)

    def others(self, queries: Queries, batches: Iterable[Tiles]) -> Iterator[Tiles]:
        """Leave out the tiles that `tiles` has listed."""
        for tiles in batches:
            own = self.of(queries.start + tiles.queries * self.shape[0])
            away = indices_of(own != self.of(tiles.candidates * self.shape[1]))
            yield Tiles(tiles.queries[away], tiles.candidates[away], tiles.gaps[away])


def walk_down(candidates: Candidates, coordinates: Array, limit: Array) -> Array:
    """For any points: some near candidate with a key below their limit.

    At each level of the index, a point steps into the nearest node that holds such a key.
    """
    xp, index, metric = namespace(coordinates), candidates.index, candidates.metric
    here, limit, far = coordinates[:, :, None], limit[:, None], asarray(math.inf, coordinates)
    each = arange(limit.shape[0], limit)
    node, size = xp.zeros_like(each), max(BLOCK, 1 << (index.size - 1).bit_length())
    while size > BLOCK:
        fan = min(4, size // BLOCK)
        size //= fan
        children = minimum(node[:, None] * fan + arange(fan, node), index.nodes(size) - 1)
        gaps = metric.gap(here, here, *(take(corners, children) for corners in index.boxes(size)))
        promising = take(candidates.lowest_keys(size), children) < limit
        node = children[each, xp.argmin(xp.where(promising, gaps, far), axis=1)]
    members = take(xp.reshape(index.coordinates, (index.axes, -1, BLOCK)), node, axis=1)
    admitted = take(xp.reshape(candidates.keys, (-1, BLOCK)), node, axis=0) < limit
    # A point that admits none gets any: its search will find nothing whatever its bound.
    return node * BLOCK + xp.argmin(xp.where(admitted, metric.measure(here, members), far), axis=1)
