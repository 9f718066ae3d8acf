"""The indexed space's points in an order that breaks ties; and the nearest of them to other rows."""

from dataclasses import dataclass, replace
from typing import Any

from ...arrays import Array, namespace, take
from ...engines.listed import ListingMetric
from ...geometry.elementwise import minimum
from ...geometry.metrics import Precomputed
from ..held_ranking import HeldRanking
from ..protocol import LocalSpace
from .search import Search


@dataclass(eq=False)
class IndexedRanking(HeldRanking):
    space: LocalSpace
    search: Search
    order: Array
    rank: Array

    def nearest_to(self, X: Any, caller: str) -> tuple[Array, Array]:
        if not isinstance(self.space.metric, ListingMetric):
            return super().nearest_to(X, caller)
        metric, coordinates = self.space.metric.extended(X, caller)
        length, rank = replace(self.search, metric=metric).nearest_to(coordinates, self.rank)
        return self.order[minimum(rank, self.space.size - 1)], metric.distance(length)

    def _rank_nearest_to(self, coordinates: Array) -> tuple[Array, Array]:
        return self.search.nearest_to(coordinates, self.rank)

    def _nearest_to_rows(self, rows: Array) -> tuple[Array, Array]:
        X, metric, xp = self.space.X, self.space.metric, namespace(rows)
        count = self.space.clouds.count
        cloud = None if count == 1 else rows // (X.shape[0] // count)
        length, rank = self.search.nearest_to(metric.embed(take(X, rows, axis=0), cloud), self.rank)
        if isinstance(metric, Precomputed):
            length = xp.where(length > metric.resolution, length, xp.zeros_like(length))
        return self.order[rank], length
