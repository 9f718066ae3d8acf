"""An engine for metrics that list their own pairs, as a neighbour graph does. It needs no tiles."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..arrays import Array, indices_of, take
from ..arrays.workers import Workers, checkpoint
from ..geometry.metrics import Numbered
from .portable import Pairs, PortableEngine, start_sweep
from .seam import Candidates, Queries, Sweep, Tiles

Counts = Callable[[Array, Array, Array], Array]
"""Marks the pairs that count, given their queries, candidates and measures, which broadcast together."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ListingMetric(Numbered, ABC):
    columns: int
    """Those of the input."""

    @abstractmethod
    def pairs(
        self, asking: Array, offered: Array, counts: Counts, k: int | None, elements: int
    ) -> Iterator[Pairs]:
        """Yield the pairs that count, as places in two lists of numbers. Given k, the k nearest are enough."""

    @abstractmethod
    def extended(self, X: Any, caller: str) -> tuple["ListingMetric", Array]:
        """Check new rows. Return a metric that knows them too, and their coordinates."""


class ListingEngine(PortableEngine):
    def sweep(self, candidates: Candidates, queries: Queries, workers: Workers) -> Sweep:
        return _ListingSweep(candidates, queries, workers)


class _ListingSweep:
    """All pairs go to the portable engine's reduction at the first call."""

    def __init__(self, candidates: Candidates, queries: Queries, workers: Workers) -> None:
        self.candidates, self.queries, self.elements = candidates, queries, workers.elements
        self.bound, self.reduction, self.done = (
            queries.bound,
            start_sweep(candidates, queries, workers),
            False,
        )

    def absorb(self, batches: Iterable[Tiles]) -> None:
        if self.done:
            return
        candidates, queries, metric, self.done = self.candidates, self.queries, self.candidates.metric, True
        assert isinstance(metric, ListingMetric)
        active = indices_of((self.bound >= 0) & (queries.limit > 0))
        asking = metric.numbers(queries.index.coordinates)[active + queries.start]
        offered = metric.numbers(candidates.index.coordinates[:, : candidates.index.size])

        def counts(query: Array, candidate: Array, measures: Array) -> Array:
            query = take(active, query)
            near = (measures <= take(self.bound, query)) & (measures > take(queries.floor, query))
            return near & self.reduction.admitted(query, take(candidates.keys, candidate))

        k = candidates.k if candidates.reduction == "nearest" else None
        for pairs in metric.pairs(asking, offered, counts, k, self.elements):
            checkpoint()
            self.reduction.reduce(Pairs(active[pairs.queries], pairs.candidates, pairs.measures))

    def result(self) -> list[Array]:
        return self.reduction.result()
