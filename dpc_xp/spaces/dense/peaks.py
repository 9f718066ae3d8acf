"""δ and parent in the dense space, and its answers that need an order of the points."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    arange,
    asarray,
    flat,
    indices_of,
    invert,
    namespace,
    scatter,
    take,
    to_host,
)
from ...arrays.forest import follow_unread
from ...engines.portable import PortableEngine
from ...engines.seam import NO_KEY
from ...geometry import rules
from ...geometry.elementwise import minimum
from ..clouds import Clouds
from ..held_ranking import HeldRanking
from ..indexed.peaks import parents_in_lists
from ..indexed.search import Search
from ..lists import HeldLists
from ..protocol import LocalSpace, RowMap
from .blocks import Block
from .pairs import AllPairs, marked_first
from .slots import SlotClouds, side_by_side

INDEXED_FROM_PAIRS = 2**22
"""New rows can be far more than the points. Beyond so many pairs, an index of the points pays for them."""


@dataclass(eq=False)
class DenseRanking(HeldRanking):
    """In the order, each cloud's points come before its other slots."""

    space: LocalSpace
    pairs: AllPairs
    clouds: SlotClouds
    order: Array
    rank: Array

    def map_rows(self, earlier: RowMap | None = None) -> RowMap:
        if not self.clouds.unchecked:
            return super().map_rows(earlier)
        xp, point = namespace(self.order), self.space.point_of_row
        if not self.space.weights_given:
            return self._map_to(point, xp.zeros_like(self.space.coordinate(0)))
        # Every row has its own slot, and which of them have weight 0 is not known.
        length, rank = self._rank_nearest_in(self.pairs)
        length = xp.where(point < 0, length, asarray(0, length))
        return self._map_to(xp.where(point < 0, self.order[rank], point), self.space.metric.distance(length))

    def _rank_nearest_to(self, coordinates: Array) -> tuple[Array, Array]:
        pairs, is_many = self.pairs, coordinates.shape[1] * self.space.size > INDEXED_FROM_PAIRS
        if is_many and isinstance(coordinates, np.ndarray) and pairs.screen is None:
            search = Search.over(
                pairs.offered[0].T, pairs.metric, PortableEngine(), pairs.workers, batch=False
            )
            return search.nearest_to(coordinates, self.rank[search.index.order])
        return self._rank_nearest_in(pairs.asked_by(coordinates.T[None, :, :]))

    def _nearest_to_rows(self, rows: Array) -> tuple[Array, Array]:
        X, count = self.space.X, self.clouds.count
        places, filled = side_by_side(Clouds(count, rows.shape[0], rows // (X.shape[0] // count)), rows)
        asking = self.space.metric.embed(take(X, rows[places], axis=0)).T
        pairs = self.pairs.asked_by(namespace(X).reshape(asking, (count, -1, asking.shape[1])))
        length, rank = (x[indices_of(filled)] for x in self._rank_nearest_in(pairs))
        return self.order[rank], length

    def _rank_nearest_in(self, pairs: AllPairs) -> tuple[Array, Array]:
        length, rank = pairs.nearest(self.clouds.by_cloud(self.clouds.masked(self.rank, NO_KEY)))
        return flat(length), flat(rank)


@dataclass(eq=False)
class DensePeaks(DenseRanking):
    """A slot that holds no point has no parent."""

    rho: Array
    roots: Array
    climb: Array
    parent: Array

    @property
    def delta(self) -> Array:
        return self.space.metric.distance(self.climb)

    def parent_row(self) -> Array:
        return namespace(self.parent).where(self.parent < 0, self.parent, self.space.row[self.parent])

    def top(self, score: Array, count: HostArray | int | None = None) -> Array:
        xp, clouds = namespace(score), self.clouds
        score = clouds.masked(score, -math.inf)
        ranks = xp.argsort(-clouds.by_cloud(score[self.order]), axis=1, stable=True)
        best = take(self.order, ranks + clouds.first_slots(ranks))
        eligible = take(score, best) > -math.inf
        if clouds.unchecked and isinstance(count, int):
            return flat(xp.where(eligible[:, count - 1 : count], best[:, :count], best[:, -1:]))
        if count is not None:
            eligible = eligible & (arange(clouds.width, best) < asarray(np.reshape(count, (-1, 1)), best))
        return flat(best)[indices_of(eligible)]

    def inherit(self, marks: Array) -> Array:
        link = namespace(marks).where((marks >= 0) | (self.parent < 0), self.space.points, self.parent)
        return marks[follow_unread(link, self.clouds.width)]

    def count_denser(self, points: Array) -> HostArray:
        return to_host(self.space.reader(points)(self.rank)) % self.clouds.width

    def densest_rival(self, label: Array, distance: HostArray) -> Array:
        xp, clouds, none = namespace(label), self.clouds, asarray(-math.inf, self.rho)
        bound = asarray(self.space.metric.measure_below(distance)[:, None, None], self.climb)
        rho = clouds.by_cloud(clouds.masked(xp.where(label >= 0, self.rho, none), -math.inf))[:, None, :]
        label = clouds.by_cloud(label)

        def densest(block: Block, measures: Array) -> list[Array]:
            differs = block.of_queries(label)[:, :, None] != block.of_clouds(label)[:, None, :]
            is_rival = differs & (measures <= block.of_clouds(bound))
            return [xp.max(xp.where(is_rival, block.of_clouds(rho), none), axis=2)]

        return flat(self.pairs.map(densest)[0])


def find_peaks(
    space: LocalSpace, pairs: AllPairs, clouds: SlotClouds, rho: Array, known: HeldLists | None
) -> DensePeaks:
    xp = namespace(rho)
    places = xp.argsort(clouds.by_cloud(clouds.masked(-rho, math.inf)), axis=1, stable=True)
    order = flat(places + clouds.first_slots(places))
    rank, roots = invert(order), clouds.by_cloud(order)[:, 0]
    length, above = _nearest_denser(pairs, clouds, rank, known)
    parent = xp.where(above < NO_KEY, order[minimum(above, space.size - 1)], asarray(-1, order))
    length = xp.where(parent < 0, asarray(0, length), length)
    length = scatter("set", length, roots, _farthest(pairs, clouds, space.locate(roots)))
    if not clouds.unchecked:  # Else there is no quicker way to the nearest centre, or for rows of weight 0.
        pairs.forget()
    return DensePeaks(space, pairs, clouds, order, rank, rho, roots, length, parent)


def _nearest_denser(pairs: AllPairs, clouds: SlotClouds, rank: Array, known: HeldLists | None) -> list[Array]:
    """Return the length to each point's parent and its rank, or `NO_KEY`."""
    keys, limit = clouds.by_cloud(rank), clouds.by_cloud(clouds.masked(rank, 0))
    if known is None or pairs.screen is None:
        return [flat(x) for x in pairs.nearest(keys, limit)]
    # Most points have a denser one in their list, and only the others need another product.
    length, above = known.map(parents_in_lists, rank)
    above = clouds.masked(above, NO_KEY)
    rest = marked_first(clouds.by_cloud(clouds.masked(above == NO_KEY, False)))
    found = pairs.only(asking=rest).nearest(keys, np.take_along_axis(limit, rest, axis=1))
    slots = flat(rest + clouds.first_slots(rest))
    return [scatter("set", old, slots, flat(new)) for old, new in zip((length, above), found, strict=True)]


def _farthest(pairs: AllPairs, clouds: SlotClouds, origins: Array) -> Array:
    """Return the length from given coordinates, one column a cloud, to the farthest point of that cloud."""
    measures = pairs.asked_by(origins.T[:, None, :]).map(lambda _, measures: [measures])[0]
    return rules.length_of(clouds.largest_on_device(flat(measures)), pairs.metric.kind)
