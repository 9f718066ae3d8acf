"""The searches that the space's answers are made of. Each is one reduction over near pairs, on any engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from ...arrays import (
    Array,
    DType,
    HostArray,
    arange,
    asarray,
    cast,
    full,
    invert,
    namespace,
    pad,
    scatter,
    take,
)
from ...arrays.forest import DisjointSets
from ...arrays.workers import Workers
from ...engines import run_search
from ...engines.listed import ListingMetric
from ...engines.screen import screening_pays
from ...engines.seam import NO_KEY, Candidates, Engine, Queries, Reduction, Sweep, Tiles
from ...geometry import rules
from ...geometry.elementwise import minimum
from ...geometry.index import BLOCK, GROUP, Index
from ...geometry.metrics import Metric
from ...geometry.ordering import build_index
from ..clouds import Clouds
from .planner import SLACK, plan
from .seeds import OwnNodes, walk_down

PerQuery = Array | float
"""One value for all queries, or one each."""

Finish = Callable[..., Sequence[Array]]
"""Condenses what was found for a slice of the queries, given first, so that it need not all be kept."""


@dataclass(eq=False)
class Search:
    """Searches among the points of an index. Arrays with one entry a point follow the index's order."""

    index: Index
    metric: Metric
    engine: Engine
    workers: Workers
    recall: float = field(default=1.0, init=False)
    """The least share of the true neighbours that a search has found."""

    @classmethod
    def over(
        cls, coordinates: Array, metric: Metric, engine: Engine, workers: Workers, batch: bool
    ) -> "Search":
        """Index `(axes, n)` coordinates in the way that suits them and the engine."""
        axes, n = coordinates.shape
        # The axis that keeps the clouds of a batch apart would swamp a matrix product.
        index = build_index(
            coordinates,
            workers,
            lambda share: not batch and screening_pays(engine.pace, metric, n, axes, share),
        )
        return cls(index, metric, engine, workers)

    def among(self, coordinates: Array) -> "Search":
        """Return a search among other points, with the same metric and means."""
        index = build_index(coordinates, self.workers, lambda _: self.index.screened)
        return Search(index, self.metric, self.engine, self.workers)

    def over_points(self, points: Array, batch: bool) -> "Search":
        """Return a search among some of the points, chosen for them as this one was for all."""
        return Search.over(self.coordinates(points), self.metric, self.engine, self.workers, batch)

    def coordinates(self, points: Array) -> Array:
        return take(self.index.coordinates, points)

    def bound_below(self, distance: HostArray, clouds: Clouds) -> PerQuery:
        """Return the bound for pairs nearer than each cloud's distance. NaN admits none."""
        return clouds.spread(self.metric.measure_below(distance), self.index.coordinates)

    def bound_up_to(self, distance: float) -> float:
        """Return the bound for pairs at most a distance apart."""
        return float(self.metric.measure_up_to(self.metric.length_up_to(np.array(distance))))

    def sum_within(self, bound: PerQuery, values: Array, sharpness: PerQuery | None = None) -> Array:
        """Sum the values of the other points within a measure, under a Gaussian if given its sharpness.

        Each term is truncated to an integer, so the sum is the same in any order.
        """
        own = arange(self.index.size, values, namespace(values).int32)
        candidates = self._candidates("sum" if sharpness is None else "gaussian", own, values)
        return self._within(candidates, bound, own, 0 if sharpness is None else sharpness)

    def meets_quota(self, bound: float, values: Array, quota: int, expected: int) -> Array:
        """Mark the points whose `sum_within`, their own value included, reaches a quota.

        A point stops at the quota, so a wide bound costs no more. The `expected` number of terms is a hint.
        """
        xp = namespace(values)
        candidates = replace(self._candidates("quota", xp.zeros_like(values), values), quota=quota)

        def task(engine: Engine, part: slice) -> Sequence[Array]:
            own_nodes = OwnNodes(self.index, engine.tile_shape(candidates), expected)
            queries = _queries(self.index, part, bound, -1, NO_KEY)
            sweep = engine.sweep(candidates, queries, self.workers)
            sweep.absorb(own_nodes.tiles(queries, self.workers.elements))
            if own_nodes.count > 1:
                short = sweep.result()[0] < float(quota)
                sweep.bound = xp.where(short, sweep.bound, asarray(-1, sweep.bound))
                sweep.absorb(own_nodes.others(queries, self._plan(engine, candidates, queries, sweep)))
            return [_unpadded(sweep, part)[0] >= float(quota)]

        return self._run(candidates, task, self.index, "pairs")[0]

    def unite_within(self, bound: float, keys: Array, sets: DisjointSets) -> None:
        """Unite every two points within a measure, but for those of `NO_KEY`. Each key is in its point's set."""
        xp, candidates = namespace(keys), replace(self._candidates("unite", keys), sets=sets)

        def task(engine: Engine, part: slice) -> Sequence[Array]:
            # The point of the higher key asks, so a pair is tried once, and nodes of one key not at all.
            limit = xp.where(keys[part] == NO_KEY, asarray(0, keys), keys[part])
            return self._sweep(engine, candidates, _queries(self.index, part, bound, -1, limit), part)

        self._run(candidates, task, self.index, "groups")

    def largest_within(self, bound: PerQuery, kinds: Array, values: Array) -> Array:
        """Return the largest value of a point of another kind within a measure, or −1.

        Points of kind `NO_KEY` are passed over.
        """
        values = cast(values, namespace(values).int32)
        return self._within(self._candidates("largest", kinds, values), bound, kinds, 0)

    def nearest(
        self,
        k: int,
        keys: Array,
        *,
        limit: PerQuery = NO_KEY,
        floor: PerQuery = -1,
        bound: PerQuery | Literal["nearby"] | None = None,
        keyed: bool = True,
        finish: Finish | None = None,
    ) -> list[Array]:
        """Return the lengths and keys, `(k, n)` each, of every point's k nearest others in its cloud.

        Keys are distinct, and the lower wins a tie. Only points count whose key is below `limit` and whose
        measure is above `floor` and at most `bound`; "nearby" is as far as is cheap. Where too few count,
        the key is `NO_KEY`. Unless `keyed`, only the lengths are returned.
        """
        candidates = self._candidates("nearest", keys, k=k, keyed=keyed)
        ceiling = rules.measure_of(self.metric.ceiling, self.metric.kind)

        def task(engine: Engine, part: slice) -> Sequence[Array]:
            own_nodes = OwnNodes(self.index, engine.tile_shape(candidates), k)
            if isinstance(bound, str) and self._has_boxes(self.index):
                reach = minimum(own_nodes.nearby(self.metric, part), ceiling)
            else:
                reach = ceiling if bound is None or isinstance(bound, str) else _of(bound, part)
            queries = _queries(self.index, part, reach, keys[part], _of(limit, part), _of(floor, part))
            sweep = engine.sweep(candidates, queries, self.workers)
            sweep.absorb(own_nodes.tiles(queries, self.workers.elements))
            if own_nodes.count > 1:
                sweep.absorb(own_nodes.others(queries, self._plan(engine, candidates, queries, sweep)))
            found = _unpadded(sweep, part)
            return finish(part, *found) if finish else found

        return self._run(candidates, task, self.index, "neighbours" if k > 1 else "nearest")

    def nearest_to(self, coordinates: Array, keys: Array, limit: Array = NO_KEY) -> tuple[Array, Array]:
        """Return the length and key of the nearest point to each given one, among keys below its limit."""
        xp, asking = namespace(keys), self.among(coordinates).index
        found = self.nearest_to_index(asking, keys, limit if isinstance(limit, int) else limit[asking.order])
        lengths, nearest = (scatter("set", xp.empty_like(x), asking.order, x) for x in found)
        return lengths, nearest

    def nearest_to_index(self, asking: Index, keys: Array, limit: Array = NO_KEY) -> list[Array]:
        """As `nearest_to`, for the points of another index, in its order."""
        xp = namespace(keys)
        candidates = self._candidates("nearest", keys, keyed=True)
        # Where the queries are about as dense as the points, one walk serves a whole block of them.
        stride = BLOCK if isinstance(limit, int) and 4 * asking.size >= self.index.size else 1
        limit = full(asking.size, limit, candidates.keys) if isinstance(limit, int) else limit
        unbounded = float(xp.finfo(asking.coordinates.dtype).max) / 4

        def first_bound(part: slice) -> Array:
            here = asking.coordinates[:, part]
            near = walk_down(candidates, here[:, ::stride], limit[part][::stride])
            there = take(self.coordinates(near), arange(here.shape[1], near) // stride)
            return minimum(self.metric.measure(here, there) * SLACK, unbounded)

        width = asking.axes * max(1, 8 // stride)
        bound = self.workers.each(first_bound, asking.size, width) if self._has_boxes(asking) else unbounded

        def task(engine: Engine, part: slice) -> Sequence[Array]:
            queries = _queries(asking, part, _of(bound, part), -1, limit[part])
            return [found[0, :] for found in self._sweep(engine, candidates, queries, part)]

        return self._run(candidates, task, asking, "nearest")

    def nearest_within(self, coordinates: Array, keys: Array, k: int, bound: Array) -> Array:
        """Return the keys, `(k, n)`, of the k nearest points within a measure of each given one."""
        asking = self.among(coordinates).index
        candidates = self._candidates("nearest", keys, k=k, keyed=True)
        bound = bound[asking.order]

        def task(engine: Engine, part: slice) -> Sequence[Array]:
            return self._sweep(engine, candidates, _queries(asking, part, bound[part], -1, NO_KEY), part)[1:]

        return take(self._run(candidates, task, asking, "neighbours")[0], invert(asking.order))

    def _has_boxes(self, index: Index) -> bool:
        """Whether they are worth a first bound."""
        return not (index.screened or isinstance(self.metric, ListingMetric))

    def _within(self, candidates: Candidates, bound: PerQuery, own: Array, sharpness: PerQuery) -> Array:
        def task(engine: Engine, part: slice) -> Sequence[Array]:
            queries = _queries(
                self.index, part, _of(bound, part), own[part], NO_KEY, -1, _of(sharpness, part)
            )
            return self._sweep(engine, candidates, queries, part)

        return self._run(candidates, task, self.index, "pairs")[0]

    def _sweep(self, engine: Engine, candidates: Candidates, queries: Queries, part: slice) -> list[Array]:
        sweep = engine.sweep(candidates, queries, self.workers)
        sweep.absorb(self._plan(engine, candidates, queries, sweep))
        return _unpadded(sweep, part)

    def _plan(
        self, engine: Engine, candidates: Candidates, queries: Queries, sweep: Sweep
    ) -> Iterator[Tiles]:
        return plan(candidates, queries, sweep.bound, engine.tile_shape(candidates), self.workers.elements)

    def _run(
        self,
        candidates: Candidates,
        task: Callable[[Engine, slice], Sequence[Array]],
        asking: Index,
        title: str,
    ) -> list[Array]:
        def search(engine: Engine) -> list[Array]:
            width = -(-candidates.k // 8)
            if engine.takes_at_once(asking.size * width, self.workers):
                return list(task(engine, slice(0, asking.size)))
            engine.tile_shape(candidates)  # This lays the candidates out, which each thread would else do.
            length = self.workers.slice_length(asking.size, width, least=GROUP)
            return self.workers.in_slices(partial(task, engine), asking.size, length, title)

        self.metric.check_unchanged()
        return run_search(self.engine, candidates, self.workers, search)

    def _candidates(
        self, reduction: Reduction, keys: Array, values: Array = None, k: int = 1, keyed: bool = False
    ) -> Candidates:
        keys = pad(cast(keys, namespace(keys).int32), GROUP, NO_KEY)
        values = keys if values is None else pad(values, GROUP)
        return Candidates(reduction, self.metric, self.index, keys, values, k, keyed)


def _of(values: PerQuery, part: slice) -> PerQuery:
    return values if isinstance(values, int | float) else values[part]


def _queries(
    index: Index,
    part: slice,
    bound: PerQuery,
    own: PerQuery,
    limit: PerQuery,
    floor: PerQuery = -1,
    sharpness: PerQuery = 0,
) -> Queries:
    like, count = index.coordinates, part.stop - part.start
    xp, padded = namespace(like), count + -count % BLOCK

    def column(values: PerQuery, dtype: DType, padding: float | None = None) -> Array:
        if isinstance(values, int | float):
            if padding is None:
                return full(padded, values, like, dtype)
            return pad(full(count, values, like, dtype), BLOCK, padding)
        return pad(xp.astype(values, dtype), BLOCK, padding or 0)

    # The bound and the limit keep the padding from asking.
    keys = column(own, xp.int32), column(limit, xp.int32, 0)
    reals = column(floor, like.dtype), column(sharpness, like.dtype)
    return Queries(index, part.start, column(bound, like.dtype, -1), *keys, *reals)


def _unpadded(sweep: Sweep, part: slice) -> list[Array]:
    return [found[..., : part.stop - part.start] for found in sweep.result()]
