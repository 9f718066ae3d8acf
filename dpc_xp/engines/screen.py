"""Tiles in many dimensions, where a matrix product beats any loop over differences.

The product only screens. Each pair that it cannot rule out is measured from its differences and handed to
the portable engine's reductions, so the results are those of any other engine.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from ..arrays import (
    Array,
    arange,
    argsort,
    asarray,
    coarsen,
    flat,
    full,
    indices_of,
    kth_smallest,
    lexsort,
    namespace,
    pad,
    run_starts,
    scatter,
    take,
)
from ..arrays.workers import Workers, checkpoint
from ..geometry.elementwise import maximum, minimum
from ..geometry.index import BLOCK, GROUP
from ..geometry.metrics import Metric
from ..geometry.products import lower_bounds, product_error
from .portable import Pairs, start_sweep
from .seam import Candidates, Pace, Queries, Sweep, Tiles

SLACK = 1.001


def screening_pays(
    pace: Pace, metric: Metric, n: float, axes: int, share_to_search: Callable[[], float]
) -> bool:
    """Compare nanoseconds a pair: all pairs screened, or those that boxes leave."""
    screened = ScreenEngine.pace.nanoseconds_per_axis * axes + 0.8 + 50_000 / n
    direct = pace.nanoseconds_per_axis * axes
    if not metric.takes_products or axes < pace.fewest_screened_axes or direct <= screened:
        return False
    return 2 * share_to_search() * direct > screened  # A block of queries needs about twice what one does.


@dataclass(frozen=True)
class ScreenEngine:
    """Its sweeps take all queries at once, so that a tile can serve both of its sides."""

    side: int
    name = "screen"
    pace = Pace(0.012)

    @classmethod
    def within(cls, workers: Workers) -> "ScreenEngine":
        fitting = math.isqrt(workers.memory // (32 * workers.threads))
        return cls(
            min(max(1 << (fitting.bit_length() - 1), 2 * BLOCK), GROUP // 2 if workers.on_cpu else GROUP)
        )

    def takes_at_once(self, elements: int, workers: Workers) -> bool:
        return True

    def tile_shape(self, candidates: Candidates) -> tuple[int, int]:
        return self.side, self.side

    def sweep(self, candidates: Candidates, queries: Queries, workers: Workers) -> Sweep:
        return _ScreenSweep(candidates, queries, workers, self.side)


@dataclass(frozen=True)
class _Survivors:
    """Pairs that may count, with bounds on their measures."""

    queries: Array
    candidates: Array
    lower: Array
    upper: Array

    def __getitem__(self, chosen: Array) -> "_Survivors":
        return _Survivors(*(values[chosen] for values in vars(self).values()))


Columns = TypeVar("Columns", Tiles, _Survivors)


class _ScreenSweep:
    def __init__(self, candidates: Candidates, queries: Queries, workers: Workers, side: int) -> None:
        self.candidates, self.queries, self.workers, self.side = candidates, queries, workers, side
        self.xp, self.exact = namespace(queries.bound), start_sweep(candidates, queries, workers)
        self.bound, self.size = queries.bound, queries.bound.shape[0]
        self.error = product_error(self.bound, candidates.index.axes)
        self.survivors: list[_Survivors] = []
        self.waiting = self.narrowed = 0  # The number of survivors: now, and after they were last narrowed.
        self.room = max(4 * candidates.k * self.size, workers.elements)

    def absorb(self, batches: Iterable[Tiles]) -> None:
        with self.workers.own_blas_threads():
            for tiles in _regrouped(batches, 4 * self.size):
                self.screen_tiles(tiles)

    def result(self) -> list[Array]:
        self.narrow()
        self.settle()
        return self.exact.result()

    def screen_tiles(self, tiles: Tiles) -> None:
        """Take the tiles in waves, nearest in the order first, so that bounds tighten early."""
        a, b, mutual = self.fold_mirrors(tiles)
        order = argsort(abs(a - b) if self.queries.index is self.candidates.index else tiles.gaps)
        step, start = max(1, 2 * self.workers.elements // self.side**2), 0
        wave = max(self.queries.index.nodes(self.side), step * self.workers.threads)
        while start < order.shape[0]:
            chosen = order[start : min(start + wave, order.shape[0])]
            reach = pad(self.bound, self.side, -1)
            chosen = chosen[indices_of(self.may_meet(a[chosen], b[chosen], mutual[chosen], reach))]
            count = chosen.shape[0]
            parts = [chosen[at : min(at + step, count)] for at in range(0, count, step)]
            for found in self.workers.map(
                lambda part: self.screen(a[part], b[part], mutual[part]), parts, "tiles"
            ):
                self.survivors += found
                self.waiting += sum(part.lower.shape[0] for part in found)
                if self.waiting > self.room:
                    self.narrow()
            if self.waiting > 1.5 * self.narrowed:
                self.narrow()
            start, wave = start + wave, 2 * wave

    def fold_mirrors(self, tiles: Tiles) -> tuple[Array, Array, Array]:
        """Keep one of each two tiles that mirror each other, and mark it as serving both sides."""
        xp, a, b = self.xp, tiles.queries, tiles.candidates
        if self.queries.index is not self.candidates.index:
            return a, b, full(a.shape, False, a, xp.bool)
        low, high = xp.minimum(a, b), xp.maximum(a, b)
        order = lexsort(low, high)
        first = run_starts(low[order]) | run_starts(high[order])
        kept = indices_of(first)
        return a[order[kept]], b[order[kept]], ~xp.roll(first, -1)[kept]

    def may_meet(self, a: Array, b: Array, mutual: Array, bound: Array) -> Array:
        """Test tiles by the balls around their blocks, which still prune where boxes no longer do."""
        xp, per_side = self.xp, 2 * self.side // BLOCK
        reach = xp.sqrt(maximum(coarsen("max", bound, BLOCK), 0))
        (here, here_radii), (there, there_radii) = self.queries.index.balls, self.candidates.index.balls

        def test(part: slice) -> Array:
            rows, columns = (nodes[part][:, None] * per_side + arange(per_side, a) for nodes in (a, b))
            lower = lower_bounds(take(here, rows, 0), take(there, columns, 0), self.error)[0]
            mirrored = take(reach, xp.where(mutual[part][:, None], columns, rows[:, :1]) // 2)
            needed = xp.maximum(take(reach, rows // 2)[:, :, None], mirrored[:, None, :])
            needed = needed + take(here_radii, rows)[:, :, None] + take(there_radii, columns)[:, None, :]
            return xp.any(lower <= needed * needed * SLACK, axis=(1, 2))

        return self.workers.each(test, a.shape[0], per_side * self.candidates.index.axes // 4)

    def screen(self, a: Array, b: Array, mutual: Array) -> list[_Survivors]:
        checkpoint()
        xp, side, axes = self.xp, self.side, self.candidates.index.axes
        here, there = (
            _tiles_of(xp.reshape(index.rows, (-1, side, axes)), nodes)
            for index, nodes in ((self.queries.index, a), (self.candidates.index, b))
        )
        lower, row_error, column_error = lower_bounds(here, there, self.error)
        rows, columns = (nodes[:, None] * side + arange(side, nodes) for nodes in (a, b))
        found = [self.survivors_in(lower, rows, columns, row_error, column_error, active=True)]
        if bool(xp.any(mutual)):
            found.append(
                self.survivors_in(
                    lower, columns, rows, column_error, row_error, mutual[:, None], mirrored=True
                )
            )
        return found

    def survivors_in(
        self,
        lower: Array,
        queries: Array,
        candidates: Array,
        query_error: Array,
        error: Array,
        active: Array,
        mirrored: bool = False,
    ) -> _Survivors:
        """List the pairs within the bounds of the queries, which are the rows unless `mirrored`."""
        xp, k, side = self.xp, self.candidates.k, self.side
        asking = minimum(queries, self.size - 1)
        bound = xp.where((queries < self.size) & active, take(self.bound, asking), asarray(-math.inf, lower))
        near = lower <= (bound[:, None, :] if mirrored else bound[:, :, None])
        if (
            self.candidates.reduction == "nearest"
            and int(xp.count_nonzero(near)) > 2 * k * math.prod(queries.shape)
            and k < side
        ):
            # Too many pass loose bounds. The tile's own k-th nearest gives tighter ones.
            oriented = lower.mT if mirrored else lower
            sure = self.surely_count(
                asking[:, :, None], take(self.candidates.keys, candidates)[:, None, :], oriented
            )
            kth = _kth_or_more(xp.where(sure, oriented + error[:, None, :], asarray(math.inf, lower)), k)
            bound = xp.minimum(bound, (kth + query_error) * SLACK)
            near = lower <= (bound[:, None, :] if mirrored else bound[:, :, None])
        found = indices_of(near)
        row, column = found // side, found // side**2 * side + found % side
        query, candidate = (column, row) if mirrored else (row, column)
        low = flat(lower)[found]
        survivors = _Survivors(
            flat(queries)[query],
            flat(candidates)[candidate],
            low,
            low + flat(query_error)[query] + flat(error)[candidate],
        )
        admitted = self.exact.admitted(survivors.queries, self.candidates.keys[survivors.candidates])
        return survivors[indices_of(admitted & (survivors.upper > self.queries.floor[survivors.queries]))]

    def surely_count(self, queries: Array, keys: Array, lower: Array) -> Array:
        floor = take(self.queries.floor, queries)
        return self.exact.admitted(queries, keys) & ((lower > floor) | (floor < 0))

    def narrow(self) -> None:
        """Tighten the bounds by the survivors' upper bounds, and drop those now ruled out."""
        if self.candidates.reduction != "nearest":
            self.settle()
        if self.waiting == self.narrowed:
            return
        k, survivors = self.candidates.k, _join(self.survivors)
        sure = indices_of(
            self.surely_count(survivors.queries, self.candidates.keys[survivors.candidates], survivors.lower)
        )
        if sure.shape[0] >= k:
            order = sure[lexsort(survivors.queries[sure], survivors.upper[sure])]
            owners = survivors.queries[order]
            first = indices_of(run_starts(owners)[: order.shape[0] - k + 1])
            kth = first[indices_of(owners[first] == owners[first + k - 1])] + k - 1
            self.bound = scatter("min", self.bound, owners[kth], survivors.upper[order[kth]] * SLACK)
        self.survivors = [survivors[indices_of(survivors.lower <= self.bound[survivors.queries])]]
        self.waiting = self.narrowed = self.survivors[0].lower.shape[0]
        if 2 * self.narrowed > self.room:  # Mostly ties, which only exact measures can break.
            self.settle()

    def settle(self) -> None:
        """Measure the survivors from their differences, and reduce those that count."""
        if not self.survivors:
            return
        survivors, self.survivors = _join(self.survivors), []
        self.waiting = self.narrowed = 0
        unsure = arange(survivors.lower.shape[0], survivors.queries)
        if self.candidates.reduction != "nearest":  # Then being surely within bounds is enough.
            unsure = indices_of(survivors.upper > self.bound[survivors.queries])

        def measure(part: slice) -> Array:
            here = take(self.queries.index.rows, survivors.queries[unsure[part]], axis=0)
            there = take(self.candidates.index.rows, survivors.candidates[unsure[part]], axis=0)
            return self.candidates.metric.measure(here.T, there.T)

        exact = self.workers.each(measure, unsure.shape[0], self.candidates.index.axes // 4)
        measures = scatter("set", survivors.upper, unsure, exact)
        floor = self.queries.floor[survivors.queries]
        within = indices_of((measures <= self.bound[survivors.queries]) & (measures > floor))
        self.exact.bound = self.bound
        self.exact.reduce(Pairs(survivors.queries[within], survivors.candidates[within], measures[within]))
        self.bound = self.exact.bound


def _kth_or_more(x: Array, k: int) -> Array:
    """Bound the k-th smallest of each row from above, by selecting among the least of a few entries each."""
    xp, groups = namespace(x), min(x.shape[-1], 4 << (k - 1).bit_length())
    return kth_smallest(xp.min(xp.reshape(x, (*x.shape[:-1], -1, groups)), axis=-2), k - 1)


def _tiles_of(nodes: Array, chosen: Array) -> Array:
    """Gather nodes; a single one is only viewed."""
    return take(nodes, chosen, axis=0) if chosen.shape[0] > 1 else nodes[int(chosen[0]), ...][None, ...]


def _regrouped(batches: Iterable[Tiles], size: int) -> Iterator[Tiles]:
    """Join small batches, so that a tile and its mirror image tend to come together."""
    held: list[Tiles] = []
    count = 0
    for tiles in batches:
        held.append(tiles)
        count += tiles.gaps.shape[0]
        if count >= size:
            yield _join(held)
            held, count = [], 0
    if count:
        yield _join(held)


def _join(parts: list[Columns]) -> Columns:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return type(parts[0])(*(namespace(column[0]).concat(column) for column in columns))
