"""The indexed space's answers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ...arrays import (
    Array,
    HostArray,
    arange,
    asarray,
    cast,
    full,
    indices_of,
    invert,
    namespace,
    take,
)
from ...arrays.fixed_point import unit_for
from ...engines.seam import NO_KEY
from ...geometry.elementwise import minimum
from ..clouds import Clouds
from ..held import HeldSpace, lengths_between
from ..lists import HeldLists
from ..protocol import Neighbourhoods, NeighbourLists
from . import quantile
from .groups import find_roots
from .peaks import IndexedPeaks, find_peaks
from .ranking import IndexedRanking
from .search import Search

KEEP_LISTS_FROM_AXES = 6
"""From here on, searching for δ afresh costs more than keeping the density's neighbour lists for it."""
REMEASURED_AXES = 4
"""Up to here, lists whose lengths exceed the working memory do without them, and measure them when read."""
WEIGHT_ROUNDING = 2.0**-30
"""A sum of weights may fall short by this share, so that ten times 0.1 count as 1."""


@dataclass(eq=False, kw_only=True)
class IndexedSpace(HeldSpace):
    """A `LocalSpace` whose points are numbered in the order of their index."""

    search: Search
    by_row: Array

    def __post_init__(self) -> None:
        self.metric, self.workers = self.search.metric, self.search.workers

    @property
    def recall(self) -> float | None:
        return self.search.recall

    def engine_name(self) -> str:
        return self.search.engine.name

    def pair_quantile(self, fraction: HostArray) -> HostArray:
        search, clouds, sizes = self.search, self.clouds, self.clouds.sizes
        if ((share := quantile.sampled_share(sizes, fraction)) < 1).any():
            sample = self.sample(share)
            # An estimate depends on the index, so that must depend on the sample alone.
            search = Search.over_points(search, sample, clouds.count > 1)
            clouds = clouds.subset(sample[search.index.order])
        return quantile.pair_quantile(search, clouds, fraction, sizes)

    def count_within(self, distance: HostArray) -> Array:
        return self.search.sum_within(
            self.search.bound_below(distance, self.clouds), full(self.size, 1, self.weight)
        )

    def weight_within(
        self, distance: HostArray, gaussian_width: HostArray | None = None, total: HostArray | None = None
    ) -> Array:
        """The `total` weight sets the fixed point's unit. By default it is that of these points."""
        clouds, weight, like = self.clouds, self.weight, self.search.index.coordinates
        unit = clouds.spread(unit_for(clouds.total(weight) if total is None else total, weight), weight)
        bound = self.search.bound_below(distance, clouds)
        if gaussian_width is None:
            return self.search.sum_within(bound, weight * unit) / unit
        sharpness = clouds.spread(self.metric.sharpness(gaussian_width), like)
        return self.search.sum_within(bound, cast(weight * unit, like.dtype), sharpness) / unit

    def over_neighbours(
        self, k: int, step: Callable[[Neighbourhoods], Array], *columns: Array, for_density: bool = False
    ) -> Array:
        may_be_short = bool(self.clouds.sizes.min() <= k)

        def condense(part: slice, lengths: Array, others: Array) -> list[Array]:
            own, theirs = [x[part] for x in columns], [take(x, others) for x in columns]
            return [step(Neighbourhoods(lengths, own, theirs, may_be_short))]

        if not for_density or self.search.index.axes < KEEP_LISTS_FROM_AXES:
            return self._condensed_lists(k, condense, identify=bool(columns))[0]
        self._density_lists = self.neighbours(k)
        return self._density_lists.map(lambda some: condense(some.own, some.lengths, some.points))[0]

    def neighbours(self, k: int) -> HeldLists:
        coordinates = self._coordinates
        is_cheap = self.metric.has_coordinates and coordinates.shape[0] <= REMEASURED_AXES
        is_large = self.size * k * self.metric.bits // 8 > self.workers.memory
        if is_cheap and is_large and self.clouds.sizes.min() > k:
            (points,) = self._condensed_lists(k, lambda _, lengths, others: [others])
            return HeldLists(partial(lengths_between, self.metric, coordinates), points, self.workers)
        lengths, points = self._condensed_lists(k, lambda _, lengths, others: (lengths, others))
        return HeldLists(lengths, points, self.workers)

    def nearest_denser(self, rho: Array, known: NeighbourLists | None = None) -> IndexedPeaks:
        return find_peaks(self, self.search, rho, self._lists_for_parents(known))

    def by_rows(self) -> IndexedRanking:
        return IndexedRanking(self, self.search, self.by_row, self.search.index.order)

    def is_crowded(self, distance: float, weight: float, total: HostArray | None = None) -> Array:
        """The `total` is as in `weight_within`."""
        total = self.clouds.total(self.weight) if total is None else total
        if weight > 2 * total.max():
            return self.weight < 0
        unit = float(unit_for(total.max(), self.weight))
        quota = math.ceil(weight * unit * (1 - WEIGHT_ROUNDING))
        expected = math.ceil(weight * self.size / total.sum())
        return self.search.meets_quota(self.search.bound_up_to(distance), self.weight * unit, quota, expected)

    def connected(self, distance: float, among: Array | None = None) -> Array:
        roots = find_roots(self.search, self.search.bound_up_to(distance), among)
        self.search.index.forget_copies()
        return cast(roots, self.row.dtype)

    def nearest_within(self, distance: float, marked: Array) -> Array:
        xp, like, none = namespace(marked), self.search.index.coordinates, asarray(-1, self.row)
        keys = xp.where(marked, self.search.index.order, asarray(NO_KEY, self.search.index.order))
        bound = xp.where(marked, asarray(-1, like), asarray(self.search.bound_up_to(distance), like))
        place = self.search.nearest(1, keys, bound=bound)[1][0, :]
        nearest = cast(take(self.by_row, minimum(place, self.size - 1)), self.row.dtype)
        return xp.where(marked, self.points, xp.where(place == NO_KEY, none, nearest))

    def nearest_lower(self, distance: float, keys: Array) -> tuple[Array, Array]:
        length, key = (
            found[0, :]
            for found in self.search.nearest(1, keys, limit=keys, bound=self.search.bound_up_to(distance))
        )
        return namespace(key).where(key == NO_KEY, asarray(-1, keys), cast(key, keys.dtype)), length

    def nearest_of(self, points: Array) -> Array:
        return nearest_among(self.search, self.search.coordinates(points))

    def nearest_marked(self, points: Array, marked: Array) -> Array:
        keys = namespace(marked).where(marked, self.row, asarray(NO_KEY, self.row))
        return self.point_of_row[self.search.nearest_to(self.search.coordinates(points), keys)[1]]

    def merged(self, stand_in: Array) -> "IndexedSpace":
        kept = self.by_row[indices_of((stand_in == arange(self.size, stand_in))[self.by_row])]
        search = self.search.over_points(kept, batch=False)
        order, clouds = search.index.order, Clouds(1, kept.shape[0])
        return self._merged_into(kept[order], stand_in, search=search, clouds=clouds, by_row=invert(order))

    @property
    def _coordinates(self) -> Array:
        return self.search.index.coordinates

    def _condensed_lists(
        self,
        k: int,
        condense: Callable[[slice, Array, Array], Sequence[Array]],
        identify: bool = True,
        short: bool = False,
    ) -> list[Array]:
        """Join what `condense` makes of each slice's lengths and, if asked to `identify` them, neighbours."""
        xp, may_be_short = namespace(self.row), short or self.clouds.sizes.min() <= k
        point_of_row = cast(self.point_of_row, xp.int32) if identify else None

        def finish(part: slice, lengths: Array, rows: Array = None) -> Sequence[Array]:
            if rows is None or not may_be_short:
                return condense(part, lengths, None if rows is None else take(point_of_row, rows))
            found = take(point_of_row, minimum(rows, self.point_of_row.shape[0] - 1))
            itself = arange(rows.shape[1], found, found.dtype) + part.start
            return condense(part, lengths, xp.where(rows == NO_KEY, itself, found))

        return self.search.nearest(k, self.row, keyed=identify, finish=finish)


def nearest_among(search: Search, coordinates: Array) -> Array:
    """Give each point of a search the place of the nearest of some coordinates; in a tie, the first."""
    others = search.among(coordinates)
    return cast(others.nearest_to_index(search.index, others.index.order)[1], others.index.order.dtype)
