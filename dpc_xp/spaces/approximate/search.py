"""Searches whose nearest neighbours are approximate. What lies within a given distance is still exact."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...arrays import (
    Array,
    arange,
    asarray,
    cast,
    contiguous,
    flat,
    full,
    indices_of,
    namespace,
    pad,
    set_rows,
    take,
)
from ...arrays.workers import Workers
from ...engines.screen import screening_pays
from ...engines.seam import COMPILED_ON_CPU, NO_KEY, Engine
from ...geometry.elementwise import maximum
from ...geometry.index import GROUP, Index
from ...geometry.metrics import Metric
from ...geometry.ordering import share_to_search
from ..indexed.search import Finish, Search
from .cells import Cells
from .plan import FEWEST_CENTRES, POINTS_A_CENTRE, PROMISE, Plan, Probes, cheapest_plan
from .tiles import Comparison, Found

USUAL_K = 24
FEWEST_POINTS = {"exact": math.inf, "auto": 20_000, "approximate": FEWEST_CENTRES * POINTS_A_CENTRE}
BUDGET = {"auto": 1 / 9, "approximate": 1 / 2}
"""The share of all points that each may be compared with. At a third, an exact search takes about as long."""
PRUNING_FAILS = 0.2
"""It does if it leaves this share of the pairs."""
EXACT_PARENTS = 500
"""The parents that no list holds are found exactly, if that takes no more than so many pairs a point."""


def may_approximate(
    how: str, metric: Metric, n: int, axes: int, share: Callable[[], float] = lambda: 1.0
) -> bool:
    """Whether boxes that leave a `share` of the pairs leave too many. The engine has no say, so results agree."""
    if n < FEWEST_POINTS[how]:
        return False
    return screening_pays(COMPILED_ON_CPU, metric, n if how == "auto" else math.inf, axes, share)


def search_among(padded: Array, n: int, how: str, metric: Metric, engine: Engine, workers: Workers) -> Search:
    """Return the search that suits the first n of some `(points, axes)` rows, padded as an index's are."""
    rows, axes = padded[:n, :], padded.shape[1]
    if may_approximate(how, metric, n, axes, lambda: share_to_search(rows, workers)):
        cells, probes = Cells.over(rows, n // POINTS_A_CENTRE, workers), Probes.among(rows, USUAL_K, workers)
        wanted = how == "approximate" or probes.share_unpruned(cells) >= PRUNING_FAILS
        if wanted and (plan := cheapest_plan(rows, cells, probes, USUAL_K, BUDGET[how] * n)):
            index = Index(padded.T, arange(n, rows), screened=True)
            return ApproximateSearch(index, metric, engine, workers, how, probes, plan)
    return Search.over(rows.T, metric, engine, workers, batch=False)


@dataclass(eq=False)
class ApproximateSearch(Search):
    """The points keep their order, and their one copy."""

    how: str
    probes: Probes
    plan: Plan

    @property
    def rows(self) -> Array:
        return self.index.rows[: self.index.size, :]

    def over_points(self, points: Array, batch: bool) -> Search:
        padded = take(self.rows, pad(points, GROUP), axis=0)
        return search_among(padded, points.shape[0], self.how, self.metric, self.engine, self.workers)

    def nearest(
        self, k: int, keys: Array, *, keyed: bool = True, finish: Finish | None = None, **limits: Any
    ) -> list[Array]:
        rows, n = self.rows, self.index.size
        probes = self.probes if limits or k <= USUAL_K else Probes.among(rows, k, self.workers)
        plan = None if limits else cheapest_plan(rows, self.plan.cells, probes, k, BUDGET["approximate"] * n)
        if plan is None:
            return super().nearest(k, keys, keyed=keyed, finish=finish, **limits)
        members = plan.cells.members(plan.overlap)
        found = Comparison(rows, rows, k + 1, self.workers).within(members, members, "neighbours")
        found = self._completed(found, rows)
        if (recall := probes.recall_of(found)) < PROMISE:  # Rounding has swamped the products.
            return super().nearest(k, keys, keyed=keyed, finish=finish)
        self.recall = min(self.recall, recall)

        def lists(part: slice) -> Sequence[Array]:
            lengths, points = _in_order(Found(*(x[part, :] for x in found)), part, keys)
            wanted = [lengths, take(keys, points)] if keyed else [lengths]
            return finish(part, *wanted) if finish else wanted

        return self.workers.in_slices(lists, n, self.workers.slice_length(n, k))

    def nearest_to(self, coordinates: Array, keys: Array, limit: Array = NO_KEY) -> tuple[Array, Array]:
        xp, queries, cells = namespace(keys), contiguous(coordinates.T), self.plan.cells
        is_ranked, keys = not isinstance(limit, int), cast(keys, xp.int32)
        limit = cast(limit, xp.int32) if is_ranked else full(queries.shape[0], limit, keys)
        comparison = Comparison(queries, self.rows, 1, self.workers, keys, limit)
        found = Found(full((queries.shape[0], 1), math.inf, queries), full((queries.shape[0], 1), -1, keys))
        if not is_ranked or float(xp.sum(cast(limit, xp.float32))) > EXACT_PARENTS * self.index.size:
            found = comparison.within(cells.of(queries, self.plan.overlap), cells.members(self.plan.overlap))
        # Peaks are dense, so most of them have few candidates. Each tier has four times those of the last.
        for low, high in _tiers(self.index.size) if is_ranked else [(0, NO_KEY)]:
            rest = indices_of(xp.isinf(found.measures[:, 0]) & (limit > low) & (limit <= high))
            if rest.shape[0]:
                found = _with_rows(found, rest, comparison.among_all(rest, indices_of(keys < high)))
        exists, points = xp.isfinite(found.measures[:, 0]), maximum(found.points[:, 0], 0)
        lengths = self.workers.each(
            lambda part: self.metric.length(coordinates[:, part], self.coordinates(points[part])),
            points.shape[0],
            self.index.axes,
        )
        return xp.where(exists, lengths, asarray(math.inf, lengths)), xp.where(
            exists, keys[points], asarray(NO_KEY, keys)
        )

    def _completed(self, found: Found, rows: Array) -> Found:
        """A point whose cells hold too few others is compared with all."""
        short = indices_of(namespace(rows).isinf(found.measures[:, -1]))
        if not short.shape[0]:
            return found
        return _with_rows(
            found, short, Comparison(rows, rows, found.points.shape[1], self.workers).among_all(short)
        )


def _tiers(n: int) -> list[tuple[int, int]]:
    tops = [*(4**power for power in range(5, 16) if 4**power < n), n]
    return list(zip([0, *tops], tops, strict=False))


def _with_rows(found: Found, rows: Array, other: Found) -> Found:
    return Found(*(set_rows(x, rows, take(own, rows, axis=0)) for x, own in zip(found, other, strict=True)))


def _in_order(found: Found, part: slice, keys: Array) -> tuple[Array, Array]:
    """Return lengths and points as `(k, points)`, by length and then by key, and without each point itself."""
    xp, (size, k) = namespace(keys), found.points.shape
    is_own = found.points == arange(size, keys)[:, None] + part.start
    lengths = flat(xp.where(is_own, asarray(math.inf, found.measures), xp.sqrt(found.measures)))
    starts = arange(size, keys)[:, None] * k
    order = xp.argsort(take(keys, found.points), axis=1, stable=False) + starts
    order = take(flat(order), xp.argsort(take(lengths, order), axis=1, stable=True)[:, :-1] + starts).T
    return take(lengths, order), take(flat(found.points), order)
