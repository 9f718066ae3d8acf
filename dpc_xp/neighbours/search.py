"""The searches that the methods are written in. Each is one reduction over near pairs, on any engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..arrays import (
    Array,
    DType,
    arange,
    asarray,
    cast,
    coarsen,
    flat,
    full,
    indices_of,
    namespace,
    pad,
    scatter,
    take,
)
from ..arrays.workers import Workers
from ..engines.seam import NO_KEY, Candidates, Engine, Queries, Reduction, Sweep, Tiles
from ..geometry import rules
from ..geometry.elementwise import minimum
from ..geometry.index import BLOCK, GROUP, Index, build_index
from ..geometry.metrics import Metric
from .planner import SLACK, plan

PerQuery = Array | float
"""One value for all queries, or one each."""

Finish = Callable[[slice, Array, Array], Sequence[Array]]
"""Condenses the lengths and keys found for a slice of the queries, so that they need not all be kept."""


@dataclass(frozen=True, eq=False)
class Search:
    """Searches among the points of an index. Arrays with one entry a point follow the index's order."""

    index: Index
    metric: Metric
    engine: Engine
    workers: Workers

    def among(self, coordinates: Array) -> "Search":
        """Return a search among other points, with the same metric and means."""
        return replace(self, index=build_index(coordinates, self.workers))

    def coordinates(self, points: Array) -> Array:
        return take(self.index.coordinates, points)

    def sum_within(self, bound: PerQuery, values: Array, sharpness: PerQuery | None = None) -> Array:
        """Sum the values of the other points within a measure, under a Gaussian if given its sharpness.

        Each term is truncated to an integer, so the sum is the same in any order.
        """
        own = arange(self.index.size, values, namespace(values).int32)
        candidates = self._candidates("sum" if sharpness is None else "gaussian", own, values)
        return self._within(candidates, bound, own, NO_KEY, 0 if sharpness is None else sharpness)

    def largest_within(self, bound: PerQuery, kinds: Array, values: Array) -> Array:
        """Return the largest value of a point of another kind within a measure, or −1.

        Points of kind `NO_KEY` are passed over.
        """
        values = cast(values, namespace(values).int32)
        return self._within(self._candidates("largest", kinds, values), bound, kinds, NO_KEY, 0)

    def nearest(
        self,
        k: int,
        keys: Array,
        *,
        limit: PerQuery = NO_KEY,
        floor: PerQuery = -1,
        bound: PerQuery | None = None,
        finish: Finish | None = None,
    ) -> list[Array]:
        """Return the lengths and keys, `(k, n)` each, of every point's k nearest others in its cloud.

        Keys are distinct, and the lower wins a tie. Only points count whose key is below `limit` and whose
        measure is above `floor` and at most `bound`. Where too few do, the key is `NO_KEY`.
        """
        candidates = self._candidates("nearest", keys, k=k)
        shape = self.engine.tile_shape(candidates)
        # A point's own surroundings in the index give a first bound, within which the rest is planned.
        home = max(shape[1], 1 << (2 * k).bit_length())
        homes = max(1, self.index.size // home)

        def task(part: slice) -> Sequence[Array]:
            queries = self._queries(
                self.index, part, self._ceiling if bound is None else bound, keys, limit, floor
            )
            sweep = self.engine.sweep(candidates, queries, self.workers.elements)
            for tiles in self._home_tiles(queries, shape, home, homes):
                sweep.absorb(tiles)
            if homes > 1:
                if k == 1 and bound is None:
                    self._bound_the_unbounded(sweep, candidates, queries, self._ceiling)
                for tiles in plan(candidates, queries, sweep.bound, shape, self.workers.elements):
                    query_home = minimum((queries.start + tiles.queries * shape[0]) // home, homes - 1)
                    away = indices_of(query_home != minimum(tiles.candidates * shape[1] // home, homes - 1))
                    sweep.absorb(Tiles(tiles.queries[away], tiles.candidates[away], tiles.gaps[away]))
            found = _unpadded(sweep, part)
            return finish(part, *found) if finish else found

        return self._run(task, self.index, k, "neighbours" if k > 1 else "nearest")

    def nearest_to(self, coordinates: Array, keys: Array, limit: PerQuery = NO_KEY) -> tuple[Array, Array]:
        """Return the length and key of the nearest point to each given one, among keys below its limit."""
        xp, asking = namespace(keys), build_index(coordinates, self.workers)
        candidates = self._candidates("nearest", keys)
        shape = self.engine.tile_shape(candidates)
        limit = limit if isinstance(limit, int) else limit[asking.order]
        unbounded = float(xp.finfo(coordinates.dtype).max) / 4

        def task(part: slice) -> Sequence[Array]:
            queries = self._queries(asking, part, unbounded, -1, limit)
            sweep = self.engine.sweep(candidates, queries, self.workers.elements)
            self._bound_the_unbounded(sweep, candidates, queries, unbounded)
            for tiles in plan(candidates, queries, sweep.bound, shape, self.workers.elements):
                sweep.absorb(tiles)
            return [found[0, :] for found in _unpadded(sweep, part)]

        lengths, found = (
            scatter("set", xp.empty_like(x), asking.order, x) for x in self._run(task, asking, 1, "nearest")
        )
        return lengths, found

    @cached_property
    def _ceiling(self) -> float:
        return float(rules.measure_of(self.metric.ceiling, self.metric.kind))

    def _within(
        self, candidates: Candidates, bound: PerQuery, own: Array, limit: int, sharpness: PerQuery
    ) -> Array:
        shape = self.engine.tile_shape(candidates)

        def task(part: slice) -> Sequence[Array]:
            queries = self._queries(self.index, part, bound, own, limit, sharpness=sharpness)
            sweep = self.engine.sweep(candidates, queries, self.workers.elements)
            for tiles in plan(candidates, queries, sweep.bound, shape, self.workers.elements):
                sweep.absorb(tiles)
            return _unpadded(sweep, part)

        return self._run(task, self.index, 1, "pairs")[0]

    def _run(
        self, task: Callable[[slice], Sequence[Array]], asking: Index, k: int, title: str
    ) -> list[Array]:
        length = self.workers.slice_length(asking.size, -(-k // 8), least=GROUP)
        return self.workers.in_slices(task, asking.size, length, title)

    def _candidates(self, reduction: Reduction, keys: Array, values: Array = None, k: int = 1) -> Candidates:
        keys = pad(cast(keys, namespace(keys).int32), GROUP, NO_KEY)
        values = keys if values is None else pad(values, GROUP)
        return Candidates(reduction, self.metric, self.index, keys, coarsen("min", keys, BLOCK), values, k)

    def _queries(
        self,
        index: Index,
        part: slice,
        bound: PerQuery,
        own: PerQuery,
        limit: PerQuery,
        floor: PerQuery = -1,
        sharpness: PerQuery = 0,
    ) -> Queries:
        like = index.coordinates
        xp = namespace(like)

        def column(values: PerQuery, dtype: DType, padding: float) -> Array:
            if isinstance(values, int | float):
                return pad(full(part.stop - part.start, values, like, dtype), BLOCK, padding)
            return pad(xp.astype(values[part], dtype), BLOCK, padding)

        keys = column(own, xp.int32, -1), column(limit, xp.int32, 0)
        reals = column(floor, like.dtype, 0), column(sharpness, like.dtype, 0)
        return Queries(index, part.start, column(bound, like.dtype, -1), *keys, *reals)

    def _home_tiles(self, queries: Queries, shape: tuple[int, int], home: int, homes: int) -> Iterator[Tiles]:
        """Pair each query with all of its home. The last home also takes the points left over."""
        xp, count = namespace(queries.bound), queries.bound.shape[0] // shape[0]
        per_home, nodes = home // shape[1], self.index.nodes(shape[1])
        width = min(nodes, 2 * per_home)
        step = max(1, self.workers.elements // width)
        for start in range(0, count, step):
            query = (arange(min(step, count - start), queries.bound) + start)[:, None]
            own_node = (queries.start + query * shape[0]) // shape[1]
            own_home = minimum(own_node // per_home, homes - 1)
            node = own_home * per_home + arange(width, query)
            kept = indices_of((node < nodes) & (minimum(node // per_home, homes - 1) == own_home))
            remoteness = cast(flat(abs(node - own_node))[kept], queries.bound.dtype)
            yield Tiles(flat(xp.broadcast_to(query, node.shape))[kept], flat(node)[kept], remoteness)

    def _bound_the_unbounded(
        self, sweep: Sweep, candidates: Candidates, queries: Queries, unbounded: float
    ) -> None:
        """Bound each query that has met no candidate by one that it admits, found by walking down the index."""
        xp = namespace(sweep.bound)
        lost = indices_of((sweep.bound >= asarray(unbounded, sweep.bound)) & (queries.limit > 0))
        step = max(1, self.workers.elements // (8 * self.index.axes))
        for start in range(0, lost.shape[0], step):
            part = lost[start : min(start + step, lost.shape[0])]
            here, limit = (
                take(queries.index.coordinates, part + queries.start)[:, :, None],
                queries.limit[part][:, None],
            )
            far = asarray(float("inf"), here)
            node, size = xp.zeros_like(part), max(BLOCK, 1 << (self.index.size - 1).bit_length())
            while size > BLOCK:
                fan = min(4, size // BLOCK)
                size //= fan
                children = minimum(node[:, None] * fan + arange(fan, node), self.index.nodes(size) - 1)
                gaps = self.metric.gap(here, here, *(take(x, children) for x in self.index.boxes(size)))
                lowest = take(coarsen("min", candidates.block_keys, size // BLOCK), children)
                node = children[
                    arange(node.shape[0], node), xp.argmin(xp.where(lowest < limit, gaps, far), axis=1)
                ]
            members = node[:, None] * BLOCK + arange(BLOCK, node)
            admitted = rules.admits(take(candidates.keys, members), queries.own[part][:, None], limit)
            measures = xp.where(admitted, self.metric.measure(here, self.coordinates(members)), far)
            sweep.bound = scatter("min", sweep.bound, part, xp.min(measures, axis=1) * SLACK)


def _unpadded(sweep: Sweep, part: slice) -> list[Array]:
    return [found[..., : part.stop - part.start] for found in sweep.result()]
