"""The indexed space over a neighbour graph, where a search may find too few points, or none."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    asarray,
    count_by,
    full,
    indices_of,
    namespace,
    scatter,
    take,
    to_host,
)
from ...engines.seam import NO_KEY
from ...geometry import rules
from ...geometry.elementwise import maximum, minimum
from ..indexed.peaks import IndexedPeaks, by_density
from ..indexed.space import IndexedSpace
from ..protocol import NeighbourLists
from .known_pairs import FAR, KnownPairs
from .paths import BETWEEN_PIECES, link_peaks

MOST_ON_A_GRID = 4
"""A point of a plane's grid may have so many neighbours, all at distance 1."""


@dataclass(eq=False)
class GraphSpace(IndexedSpace):
    given_recall: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        a, _, measure = self._edges()
        listed = count_by(a[indices_of(measure <= self.known.reach[self._numbers][a])], self.size)
        self.clouds = replace(self.clouds, most_neighbours=int(np.median(to_host(listed))))

    @property
    def known(self) -> KnownPairs:
        assert isinstance(self.metric, KnownPairs)
        return self.metric

    @property
    def recall(self) -> float | None:
        return self.given_recall

    def pair_quantile(self, fraction: HostArray) -> HostArray:
        """The pairs that are not known count as farther than all others, and are never reached."""
        measures = self._edges()[2]
        if not measures.shape[0]:
            return np.ones(1)
        rank = 2 * max(1, math.floor(fraction.item() * self.size * (self.size - 1) / 2 + 0.5))
        measure = namespace(measures).sort(measures, stable=False)[min(rank, measures.shape[0]) - 1 :][:1]
        return to_host(self.metric.distance(rules.length_of(measure, self.metric.kind))).astype(np.float64)

    def nearest_denser(self, rho: Array, known: NeighbourLists | None = None) -> IndexedPeaks:
        xp, (order, rank) = namespace(rho), by_density(self.clouds, self.by_row, rho)
        length, above = (found[0, :] for found in self.search.nearest(1, rank, limit=rank))
        parent = xp.where(above == NO_KEY, asarray(-1, order), take(order, minimum(above, self.size - 1)))
        a, b, measure = self._edges()
        way = rules.length_of(measure, self.metric.kind)
        # A point that is no neighbour lies beyond those that are, whatever the path says.
        farthest, degree = scatter("max", xp.zeros_like(length), a, way), count_by(a, self.size)
        least = xp.where(
            degree < max(self.clouds.most_neighbours, 1), self._beyond(farthest, degree > 0), farthest
        )
        parent, length = link_peaks(parent, length, rank, (a, b, way), least)
        return IndexedPeaks(self, self.search, order, rank, rho, order[:1], length, parent)

    def nearest_of(self, points: Array) -> NoReturn:
        raise ValueError(
            "assign='nearest' needs the distances to the centres, which a neighbour graph lacks; "
            "leave it out, or pass the points themselves."
        )

    def nearest_marked(self, points: Array, marked: Array) -> Array:
        """Marks spread edge by edge. A piece of the graph that has none gets the first."""
        xp, nearest = namespace(marked), self.nearest_within(math.inf, marked)
        while bool(xp.any((nearest < 0) & ((step := self.nearest_within(math.inf, nearest >= 0)) >= 0))):
            nearest = xp.where(step >= 0, nearest[maximum(step, 0)], nearest)
        return xp.where(nearest >= 0, nearest, indices_of(marked)[0])[points]

    def merged(self, stand_in: Array) -> IndexedSpace:
        into = namespace(stand_in).where(stand_in < 0, self._numbers, self._numbers[maximum(stand_in, 0)])
        search = replace(self.search, metric=self.known.contracted(self._numbers, into))
        return IndexedSpace.merged(replace(self, search=search), stand_in)

    @property
    def _numbers(self) -> Array:
        return self.known.numbers(self.search.index.coordinates[:, : self.size])

    def _edges(self) -> tuple[Array, Array, Array]:
        """Return those between two different points, both ways, and their measures."""
        edges = self.known.edges
        point = scatter("set", full(self.known.columns, -1, self.row), self._numbers, self.points)
        a, b = point[edges.source], point[edges.target]
        kept = indices_of((a >= 0) & (b >= 0) & (a != b))
        return a[kept], b[kept], edges.measure[kept]

    def _beyond(self, last: Array, has_any: Array) -> Array:
        """Return where absent neighbours are taken to lie, from the length of the last that is known."""
        lone = asarray(BETWEEN_PIECES * self.known.far / FAR, last)
        return namespace(last).where(has_any, maximum(last, self.known.horizon), lone)

    def _condensed_lists(
        self,
        k: int,
        condense: Callable[[slice, Array, Array], Sequence[Array]],
        identify: bool = True,
        short: bool = True,
    ) -> list[Array]:
        xp, known = namespace(self.row), self.known
        if known.only_connects and self.clouds.most_neighbours > MOST_ON_A_GRID:
            raise ValueError(
                "Every distance in X is 1, so it tells only which rows are neighbours, and gives no density; "
                "pass their distances, as with scikit-learn's mode='distance'."
            )

        def filled(part: slice, lengths: Array, others: Array) -> Sequence[Array]:
            is_known = xp.isfinite(lengths)
            last = xp.max(xp.where(is_known, lengths, asarray(0, lengths)), axis=0)
            return condense(part, xp.where(is_known, lengths, self._beyond(last, is_known[0, :])), others)

        return super()._condensed_lists(k, filled, identify, short=True)
