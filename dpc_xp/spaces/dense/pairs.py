"""Reductions over all pairs of two sets of points in each cloud."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Array, arange, asarray, contiguous, first_least, namespace
from ...arrays.tracing import computed_once
from ...arrays.workers import Workers
from ...engines.seam import NO_KEY
from ...geometry import rules
from ...geometry.metrics import Metric
from .blocks import Block, in_blocks
from .measures import are_dot_products, between_all
from .screening import Screen, measure_marked

KEPT_SHARE = 1 / 4
"""Of the working memory, for a matrix of all measures. Joining its blocks takes up to twice as much again."""
SCREENED_AT_ONCE = 4
"""A product has fewer temporaries than other steps, and wants larger blocks: by this factor."""
LARGEST_ERROR = 1 / 16
"""Beyond it, with hundreds of thousands of axes, a product rules nothing out."""


@dataclass(eq=False)
class AllPairs:
    """Coordinates are `(clouds, points, axes)`. All other arrays start with `(clouds, points)` of either side."""

    asking: Array
    offered: Array
    metric: Metric
    workers: Workers
    matrix: Array | None = None
    """All measures, once they are kept."""

    def keep_matrix(self) -> None:
        """Measure every pair once for all later steps, if the working memory holds that."""
        size = math.prod(self.asking.shape[:2]) * self.offered.shape[1] * self.metric.bits // 8
        if self.matrix is None and size <= KEPT_SHARE * self.workers.memory:
            self.matrix = self.map(lambda _, measures: [measures])[0]

    def expect_searches(self) -> None:
        """Prepare for several searches for the nearest."""
        if self.screen is None:
            self.keep_matrix()

    def forget(self) -> None:
        """Free what only speeds the next step up."""
        self.matrix = None
        vars(self).pop("screen", None)

    @cached_property
    def screen(self) -> Screen | None:
        if not (isinstance(self.offered, np.ndarray) and are_dot_products(self.metric, self.offered)):
            return None
        with self.workers.own_blas_threads():
            screen = Screen.between(self.asking, self.offered)
        return screen if screen.error < LARGEST_ERROR else None

    def asked_by(self, asking: Array) -> "AllPairs":
        return AllPairs(contiguous(asking), self.offered, self.metric, self.workers)

    def only(self, asking: Array | None = None, offered: Array | None = None) -> "AllPairs":
        """Return the pairs of some places in each cloud. They must have a screen."""
        assert self.screen is not None
        points, factors = [self.asking, self.offered], [self.screen.asking, self.screen.offered]
        for side, places in enumerate((asking, offered)):
            if places is not None:
                is_moved, factors[side] = factors[side].rows is not points[side], factors[side].only(places)
                cloud = np.arange(len(places))[:, None]
                points[side] = points[side][cloud, places] if is_moved else factors[side].rows
        pairs = AllPairs(points[0], points[1], self.metric, self.workers)
        pairs.screen = Screen(factors[0], factors[1], self.screen.error)
        return pairs

    def map(self, step: Callable[[Block, Array], Sequence[Array]]) -> list[Array]:
        """Call a step with each block and its `(clouds, queries, candidates)` measures, and join the results."""
        _, count, axes = self.offered.shape
        most = self.workers.elements // (count * (axes if self.matrix is None else 1))
        return in_blocks(lambda block: step(block, self._measures(block)), self.asking, most, self.workers)

    def lists(self, k: int, present: Array | None) -> list[Array]:
        """Return the lengths and places of each point's k nearest others, as in `LocalLists`."""
        xp, absent = namespace(self.asking), None if present is None else ~present

        def barred(block: Block) -> Array | None:
            return None if absent is None else block.of_clouds(absent)[:, None, :]

        def choose(block: Block, lengths: Array, places: Array) -> list[Array]:
            own = (arange(block.queries, places) + block.first_query)[:, None]
            lengths = xp.where(places == own, asarray(math.inf, lengths), lengths)
            best = first_least(lengths, k)
            lengths = xp.take_along_axis(lengths, best, axis=2)
            places = best if places.ndim == 1 else xp.take_along_axis(places, best, axis=2)
            return [lengths, xp.where(lengths < math.inf, places, own)]

        return self._among_nearest(k + 1, barred, choose)  # The nearest of all is the point itself.

    def nearest(self, keys: Array, limit: Array | None = None) -> list[Array]:
        """Return the length and key of the nearest whose key is below a query's limit; or ∞ and `NO_KEY`.

        In a tie, the lower key wins.
        """
        xp, none = namespace(keys), asarray(NO_KEY, keys)

        def barred(block: Block) -> Array:
            return block.of_clouds(keys)[:, None, :] >= (
                none if limit is None else block.of_queries(limit)[:, :, None]
            )

        def choose(block: Block, lengths: Array, places: Array) -> list[Array]:
            theirs, least = block.of_clouds(keys)[:, None, :], xp.min(lengths, axis=2)
            theirs = theirs if places.ndim == 1 else xp.take_along_axis(theirs, places, axis=2)
            key = xp.min(xp.where(lengths == least[:, :, None], theirs, none), axis=2)
            return [least, xp.where(least < math.inf, key, none)]

        return self._among_nearest(1, barred, choose)

    def _among_nearest(
        self,
        k: int,
        barred: Callable[[Block], Array | None],
        choose: Callable[[Block, Array, Array], list[Array]],
    ) -> list[Array]:
        """Let a step `choose` from lengths and their places that hold the k nearest. Barred ones are ∞."""
        xp, kind, count = namespace(self.asking), self.metric.kind, self.offered.shape[1]

        def from_all(block: Block, measures: Array) -> list[Array]:
            if (left_out := barred(block)) is not None:
                measures = xp.where(left_out, asarray(math.inf, measures), measures)
            return choose(block, computed_once(rules.length_of(measures, kind)), arange(count, measures))

        if self.matrix is not None or (screen := self.screen) is None:
            return self.map(from_all)

        def from_survivors(block: Block) -> list[Array]:
            sides = block.of_queries(self.asking), block.of_clouds(self.offered)
            measures, places = measure_marked(
                *sides, screen.survivors(block, k, barred(block)), k, self.workers
            )
            return choose(block, rules.length_of(measures, kind), places)

        most = SCREENED_AT_ONCE * self.workers.elements // count
        with self.workers.own_blas_threads():
            return in_blocks(from_survivors, self.asking, most, self.workers)

    def _measures(self, block: Block) -> Array:
        if self.matrix is not None:
            return block.of_queries(self.matrix)
        sides = block.of_queries(self.asking), block.of_clouds(self.offered)
        return between_all(self.metric, *sides, self.workers.elements)


def marked_first(marked: Array) -> Array:
    """Return as few places of each cloud as hold all its marked ones, and at least one."""
    return np.argsort(~marked, axis=1, stable=True)[:, : max(1, np.count_nonzero(marked, axis=1).max())]
