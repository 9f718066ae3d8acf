"""The portable engine: list the pairs that count, then reduce the list. It runs on any Array API library."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ..arrays import (
    Array,
    arange,
    asarray,
    cast,
    distinct,
    flat,
    full,
    indices_of,
    kth_smallest,
    lexsort,
    namespace,
    run_starts,
    running_count,
    scatter,
    take,
    widest,
)
from ..arrays.fixed_point import digits_for
from ..arrays.workers import Workers, checkpoint
from ..geometry import rules
from ..geometry.index import BLOCK
from .seam import NO_KEY, Candidates, Pace, Queries, Sweep, Tiles


class PortableEngine:
    name = "portable"
    pace = Pace(1.2)

    def takes_at_once(self, elements: int, workers: Workers) -> bool:
        return False

    def tile_shape(self, candidates: Candidates) -> tuple[int, int]:
        # Every pair costs a trip to memory here, so it pays to prune for each query point by itself.
        return 1, _width(candidates)

    def sweep(self, candidates: Candidates, queries: Queries, workers: Workers) -> Sweep:
        return start_sweep(candidates, queries, workers)


def start_sweep(candidates: Candidates, queries: Queries, workers: Workers) -> "PairSweep":
    kind = {"largest": _Largest, "nearest": _Nearest, "unite": _Unite}.get(candidates.reduction, _Sum)
    return kind(candidates, queries, _width(candidates), workers.elements)


def _width(candidates: Candidates) -> int:
    return BLOCK if candidates.k <= BLOCK // 4 else 2 * BLOCK


@dataclass(frozen=True)
class Pairs:
    queries: Array
    candidates: Array
    measures: Array


class PairSweep:
    def __init__(self, candidates: Candidates, queries: Queries, width: int, elements: int) -> None:
        self.candidates, self.queries, self.width, self.elements = candidates, queries, width, elements
        self.xp, self.bound = namespace(queries.bound), queries.bound
        self.size: int = queries.bound.shape[0]
        self.start()

    def absorb(self, batches: Iterable[Tiles]) -> None:
        step = max(1, 2 * self.elements // (self.width * max(2, self.candidates.index.axes)))
        for tiles in batches:
            total = tiles.queries.shape[0]
            for start in range(0, total, step):
                checkpoint()
                part = slice(start, min(start + step, total))
                self.reduce(self.pairs_of(tiles.queries[part], tiles.candidates[part]))

    def pairs_of(self, queries: Array, nodes: Array) -> Pairs:
        xp, index = self.xp, self.candidates.index
        here = take(self.queries.index.coordinates, queries + self.queries.start)
        there = take(xp.reshape(index.coordinates, (index.axes, -1, self.width)), nodes, axis=1)
        measures = self.candidates.metric.measure(here[:, :, None], there)
        found = indices_of(self.near(queries, nodes, measures))
        tile = found >> (self.width.bit_length() - 1)
        return Pairs(
            queries[tile], nodes[tile] * self.width + (found & (self.width - 1)), flat(measures)[found]
        )

    def near(self, queries: Array, nodes: Array, measures: Array) -> Array:
        return measures <= self.bound[queries][:, None]

    def admitted(self, queries: Array, keys: Array) -> Array:
        return rules.admits(keys, take(self.queries.own, queries), take(self.queries.limit, queries))

    def start(self) -> None:
        """Make room for the results."""

    def reduce(self, pairs: Pairs) -> None:
        raise NotImplementedError

    def result(self) -> list[Array]:
        raise NotImplementedError


class _Sum(PairSweep):
    def start(self) -> None:
        digits, self.base = digits_for(self.candidates.index.size, self.bound)
        self.digits = [full(self.size, 0, self.bound, widest("int", self.bound)) for _ in range(digits)]

    def reduce(self, pairs: Pairs) -> None:
        terms = self.candidates.values[pairs.candidates]
        if self.candidates.reduction == "gaussian":
            sharpness = self.queries.sharpness[pairs.queries]
            terms = rules.gaussian(pairs.measures, sharpness, self.candidates.metric.kind) * terms
        terms = terms * cast(
            self.admitted(pairs.queries, self.candidates.keys[pairs.candidates]), terms.dtype
        )
        for place, digit in enumerate(self.digits):
            if place:
                terms = (terms - self.xp.floor(terms)) * self.base
            self.digits[place] = scatter("add", digit, pairs.queries, terms)

    def result(self) -> list[Array]:
        real = widest("float", self.bound)
        return [sum(cast(digit, real) / self.base**place for place, digit in enumerate(self.digits))]


class _Largest(PairSweep):
    def start(self) -> None:
        self.largest = full(self.size, -1, self.candidates.values)

    def reduce(self, pairs: Pairs) -> None:
        admitted = self.admitted(pairs.queries, self.candidates.keys[pairs.candidates])
        values = self.xp.where(admitted, self.candidates.values[pairs.candidates], asarray(-1, self.largest))
        self.largest = scatter("max", self.largest, pairs.queries, values)

    def result(self) -> list[Array]:
        return [self.largest]


class _Unite(PairSweep):
    def start(self) -> None:
        assert self.candidates.sets is not None
        self.sets = self.candidates.sets

    def pairs_of(self, queries: Array, nodes: Array) -> Pairs:
        """A sparse point beside a crowd lists many blocks of one set. Once it has joined one, the rest can go."""
        key = self.candidates.lowest_keys(BLOCK)[nodes]
        joined = self.candidates.has_one_key[nodes] & self.sets.are_united(self.queries.limit[queries], key)
        apart = indices_of(~joined)
        return super().pairs_of(queries[apart], nodes[apart])

    def reduce(self, pairs: Pairs) -> None:
        own, theirs = self.queries.limit[pairs.queries], self.candidates.keys[pairs.candidates]
        admitted = indices_of(theirs < own)
        self.sets.unite(own[admitted], theirs[admitted])

    def result(self) -> list[Array]:
        return []


class _Nearest(PairSweep):
    """Keeps the k best of each query side by side in flat arrays."""

    def start(self) -> None:
        self.k = self.candidates.k
        self.lengths = full(self.size * self.k, math.inf, self.bound)
        self.keys = full(self.size * self.k, NO_KEY, self.candidates.keys)

    def near(self, queries: Array, nodes: Array, measures: Array) -> Array:
        xp = self.xp
        keys = take(xp.reshape(self.candidates.keys, (-1, self.width)), nodes, axis=0)
        near = super().near(queries, nodes, measures) & self.admitted(queries[:, None], keys)
        near = near & (measures > self.queries.floor[queries][:, None])
        if int(xp.count_nonzero(near)) <= (self.k + 2) * queries.shape[0]:
            return near
        # No more than k of a tile can matter, and selecting them is cheaper than sorting the rest.
        kth = kth_smallest(xp.where(near, measures, asarray(math.inf, measures)), self.k - 1)
        return near & (measures <= self.bound_for(rules.length_of(kth, self.candidates.metric.kind))[:, None])

    def reduce(self, pairs: Pairs) -> None:
        if not pairs.queries.shape[0]:
            return
        xp, k = self.xp, self.k
        touched = distinct(pairs.queries[indices_of(run_starts(pairs.queries))])
        slots = flat(touched[:, None] * k + arange(k, touched))
        held = slots[indices_of(self.keys[slots] != NO_KEY)]
        owners = xp.concat([held // k, pairs.queries])
        lengths = xp.concat(
            [self.lengths[held], rules.length_of(pairs.measures, self.candidates.metric.kind)]
        )
        keys = xp.concat([self.keys[held], self.candidates.keys[pairs.candidates]])
        order = lexsort(owners, lengths, keys) if self.candidates.keyed else lexsort(owners, lengths)
        owners, starts = owners[order], run_starts(owners[order])
        place = arange(order.shape[0], order) - indices_of(starts)[running_count(starts) - 1]
        kept = indices_of(place < k)
        slots, best = owners[kept] * k + place[kept], order[kept]
        self.lengths = scatter("set", self.lengths, slots, lengths[best])
        self.keys = scatter("set", self.keys, slots, keys[best])
        self.bound = scatter("min", self.bound, touched, self.bound_for(self.lengths[touched * k + (k - 1)]))

    def bound_for(self, length: Array) -> Array:
        return rules.measure_of(length, self.candidates.metric.kind)

    def result(self) -> list[Array]:
        kept = [self.lengths, self.keys] if self.candidates.keyed else [self.lengths]
        return [self.xp.reshape(best, (self.size, self.k)).T for best in kept]
