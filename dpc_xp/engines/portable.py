"""The portable engine: list the pairs that count, then reduce the list. It runs on any Array API library."""

import math
from dataclasses import dataclass

from ..arrays import (
    Array,
    arange,
    asarray,
    cast,
    flat,
    full,
    indices_of,
    kth_smallest,
    lexsort,
    namespace,
    run_starts,
    scatter,
    take,
    widest,
)
from ..arrays.workers import checkpoint
from ..geometry import rules
from ..geometry.index import BLOCK
from .seam import NO_KEY, Candidates, Queries, Sweep, Tiles


class PortableEngine:
    name = "portable"

    def tile_shape(self, candidates: Candidates) -> tuple[int, int]:
        # Every pair costs a trip to memory here, so it pays to prune for each query point by itself.
        return 1, BLOCK if candidates.k <= BLOCK // 4 else 2 * BLOCK

    def sweep(self, candidates: Candidates, queries: Queries, elements: int) -> Sweep:
        kind = {"sum": _Sum, "gaussian": _Sum, "largest": _Largest, "nearest": _Nearest}[candidates.reduction]
        return kind(candidates, queries, self.tile_shape(candidates)[1], elements)


@dataclass(frozen=True)
class Pairs:
    queries: Array
    candidates: Array
    measures: Array


class _Sweep:
    def __init__(self, candidates: Candidates, queries: Queries, width: int, elements: int) -> None:
        self.candidates, self.queries, self.width, self.elements = candidates, queries, width, elements
        self.xp, self.bound = namespace(queries.bound), queries.bound
        self.size: int = queries.bound.shape[0]
        self.start()

    def absorb(self, tiles: Tiles) -> None:
        step = max(1, 2 * self.elements // (self.width * max(2, self.candidates.index.axes)))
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
        keys = take(xp.reshape(self.candidates.keys, (-1, self.width)), nodes, axis=0)
        admitted = rules.admits(
            keys, self.queries.own[queries][:, None], self.queries.limit[queries][:, None]
        )
        found = indices_of(self.counting(queries, measures, admitted))
        tile = found >> (self.width.bit_length() - 1)
        return Pairs(
            queries[tile], nodes[tile] * self.width + (found & (self.width - 1)), flat(measures)[found]
        )

    def counting(self, queries: Array, measures: Array, admitted: Array) -> Array:
        return admitted & (measures <= self.bound[queries][:, None])

    def start(self) -> None:
        raise NotImplementedError

    def reduce(self, pairs: Pairs) -> None:
        raise NotImplementedError

    def result(self) -> list[Array]:
        raise NotImplementedError


class _Sum(_Sweep):
    def start(self) -> None:
        integer = widest("int", self.bound)
        # Without 64-bit integers, further 32-bit digits keep what truncating each term would lose.
        spare_bits = max(1, 30 - self.candidates.index.size.bit_length())
        digits = 1 if self.xp.iinfo(integer).bits == 64 else 1 + math.ceil(32 / spare_bits)
        self.base = 2.0**spare_bits
        self.digits = [full(self.size, 0, self.bound, integer) for _ in range(digits)]

    def reduce(self, pairs: Pairs) -> None:
        terms = self.candidates.values[pairs.candidates]
        if self.candidates.reduction == "gaussian":
            sharpness = self.queries.sharpness[pairs.queries]
            terms = rules.gaussian(pairs.measures, sharpness, self.candidates.metric.kind) * terms
        for place, digit in enumerate(self.digits):
            if place:
                terms = (terms - self.xp.floor(terms)) * self.base
            self.digits[place] = scatter("add", digit, pairs.queries, terms)

    def result(self) -> list[Array]:
        real = widest("float", self.bound)
        return [sum(cast(digit, real) / self.base**place for place, digit in enumerate(self.digits))]


class _Largest(_Sweep):
    def start(self) -> None:
        self.largest = full(self.size, -1, self.candidates.values)

    def reduce(self, pairs: Pairs) -> None:
        self.largest = scatter("max", self.largest, pairs.queries, self.candidates.values[pairs.candidates])

    def result(self) -> list[Array]:
        return [self.largest]


class _Nearest(_Sweep):
    """Keeps the k best of each query side by side in flat arrays."""

    def start(self) -> None:
        self.k = self.candidates.k
        self.lengths = full(self.size * self.k, math.inf, self.bound)
        self.keys = full(self.size * self.k, NO_KEY, self.candidates.keys)

    def counting(self, queries: Array, measures: Array, admitted: Array) -> Array:
        xp, bound = self.xp, self.bound[queries]
        admitted = admitted & (measures > self.queries.floor[queries][:, None])
        if self.k <= self.width:
            # No more than k of a tile can matter, and selecting them is cheaper than sorting the rest.
            kth = kth_smallest(xp.where(admitted, measures, asarray(math.inf, measures)), self.k - 1)
            bound = xp.minimum(bound, self.bound_for(rules.length_of(kth, self.candidates.metric.kind)))
        return admitted & (measures <= bound[:, None])

    def reduce(self, pairs: Pairs) -> None:
        if not pairs.queries.shape[0]:
            return
        xp, k = self.xp, self.k
        touched = xp.unique_values(pairs.queries)
        slots = flat(xp.sort(touched)[:, None] * k + arange(k, touched))
        owners = xp.concat([slots // k, pairs.queries])
        lengths = xp.concat(
            [self.lengths[slots], rules.length_of(pairs.measures, self.candidates.metric.kind)]
        )
        keys = xp.concat([self.keys[slots], self.candidates.keys[pairs.candidates]])
        order = lexsort(owners, lengths, keys)
        best = order[flat(indices_of(run_starts(owners[order]))[:, None] + arange(k, order))]
        self.lengths = scatter("set", self.lengths, slots, lengths[best])
        self.keys = scatter("set", self.keys, slots, keys[best])
        self.bound = scatter("min", self.bound, slots[::k] // k, self.bound_for(lengths[best[k - 1 :: k]]))

    def bound_for(self, length: Array) -> Array:
        return rules.measure_of(length, self.candidates.metric.kind)

    def result(self) -> list[Array]:
        return [self.xp.reshape(best, (self.size, self.k)).T for best in (self.lengths, self.keys)]
