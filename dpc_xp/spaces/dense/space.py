"""The dense space's answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    arange,
    asarray,
    cast,
    flat,
    full,
    indices_of,
    lowest,
    namespace,
    take,
)
from ...arrays.fixed_point import truncated_sums, unit_for
from ...arrays.forest import join_components
from ...engines.portable import PortableEngine
from ...engines.seam import NO_KEY
from ...geometry import rules
from ..held import HeldSpace
from ..indexed.space import WEIGHT_ROUNDING
from ..lists import HeldLists
from ..protocol import Neighbourhoods, NeighbourLists
from .blocks import Block
from .pairs import AllPairs, marked_first
from .peaks import DensePeaks, DenseRanking, find_peaks
from .quantile import pair_quantile
from .slots import SlotClouds


@dataclass(eq=False)
class DenseSpace(HeldSpace):
    """A `LocalSpace` whose points are numbered by their slots, in the order of their rows.

    Methods that index columns freely get a single checked cloud, in which every slot holds a point.
    Any other slot has no `copies`, and a weight of 1 that is never counted, so that arithmetic on it is harmless.
    """

    clouds: SlotClouds
    pairs: AllPairs = field(kw_only=True)

    def __post_init__(self) -> None:
        self.metric, self.workers = self.pairs.metric, self.pairs.workers

    @property
    def by_row(self) -> Array:
        return self.listed(self.points >= 0)

    @property
    def recall(self) -> float | None:
        return 1.0

    def engine_name(self) -> str:
        return PortableEngine.name

    def pair_quantile(self, fraction: HostArray) -> HostArray:
        self.pairs.keep_matrix()
        return pair_quantile(self.pairs, self.clouds, fraction)

    def count_within(self, distance: HostArray) -> Array:
        return self._sum_within(self.metric.measure_below(distance), full(self.size, 1, self.weight))

    def weight_within(self, distance: HostArray, gaussian_width: HostArray | None = None) -> Array:
        unit = self.clouds.spread(unit_for(self.clouds.total(self.weight), self.weight), self.weight)
        sharpness = None if gaussian_width is None else self.metric.sharpness(gaussian_width)
        return self._sum_within(self.metric.measure_below(distance), self.weight * unit, sharpness) / unit

    def over_neighbours(
        self, k: int, step: Callable[[Neighbourhoods], Array], *columns: Array, for_density: bool = False
    ) -> Array:
        lists, may_be_short = self.neighbours(k), self.clouds.present is not None or self.clouds.width <= k
        if for_density:
            self._density_lists = lists
        theirs = [take(x, lists.points) for x in columns]
        return step(Neighbourhoods(lists.lengths, list(columns), theirs, may_be_short))

    def neighbours(self, k: int) -> HeldLists:
        xp, clouds = namespace(self.row), self.clouds
        self.pairs.expect_searches()
        lengths, places = self.pairs.lists(
            k, None if clouds.present is None else clouds.by_cloud(clouds.present)
        )
        points = places + clouds.first_slots(places)[:, :, None]
        return HeldLists(xp.reshape(lengths, (-1, k)).T, xp.reshape(points, (-1, k)).T, self.workers)

    def nearest_denser(self, rho: Array, known: NeighbourLists | None = None) -> DensePeaks:
        return find_peaks(self, self.pairs, self.clouds, rho, self._lists_for_parents(known))

    def by_rows(self) -> DenseRanking:
        self.pairs.forget()
        return DenseRanking(self, self.pairs, self.clouds, self.points, self.points)

    def is_crowded(self, distance: float, weight: float) -> Array:
        unit = float(unit_for(self.clouds.total(self.weight).max(), self.weight))
        values = self.weight * unit
        return self._sum_within(self._measure_up_to(distance), values) + values >= weight * unit * (
            1 - WEIGHT_ROUNDING
        )

    def connected(self, distance: float, among: Array | None = None) -> Array:
        xp, root = namespace(self.row), self.points
        among = self.clouds.masked(root >= 0 if among is None else among, False)
        self.pairs.expect_searches()
        while True:  # Each round joins every group that touches a lower one to such a group.
            lower = self.nearest_lower(distance, xp.where(among, root, asarray(NO_KEY, root)))[0]
            if not (joining := indices_of(among & (lower >= 0))).shape[0]:
                return root
            root = join_components(root, root[joining], lower[joining])

    def nearest_within(self, distance: float, marked: Array) -> Array:
        keys = namespace(marked).where(marked, self.points, asarray(NO_KEY, self.row))
        return self._nearest_up_to(distance, keys, None)[0]

    def nearest_lower(self, distance: float, keys: Array) -> tuple[Array, Array]:
        return self._nearest_up_to(distance, keys, self.clouds.by_cloud(keys))

    def nearest_of(self, points: Array) -> Array:
        xp, place, pairs = namespace(self.row), self.numbered(points), self.pairs
        keys = self.clouds.by_cloud(xp.where(place >= 0, place, asarray(NO_KEY, place)))
        if pairs.screen is not None:
            few = marked_first(keys < NO_KEY)
            pairs, keys = pairs.only(offered=few), np.take_along_axis(keys, few, axis=1)
        nearest = flat(pairs.nearest(keys)[1])
        return self.clouds.masked(xp.where(nearest < NO_KEY, nearest, asarray(-1, nearest)), -1)

    def nearest_marked(self, points: Array, marked: Array) -> Array:
        return self.nearest_within(math.inf, marked)[points]

    def listed(self, marked: Array) -> Array:
        return indices_of(self.clouds.masked(marked, False))

    def numbered(self, points: Array) -> Array:
        return self.clouds.masked(super().numbered(points), -1)

    def by_label(self, how: Literal["add", "max"], values: Array, label: Array, count: int) -> Array:
        values = self.clouds.masked(values, 0 if how == "add" else lowest(values))
        return super().by_label(how, values, self.clouds.masked(label, 0), count)

    def merged(self, stand_in: Array) -> "DenseSpace":
        kept = indices_of(stand_in == self.points)
        size, coordinates = kept.shape[0], take(self.pairs.offered, kept, axis=1)
        pairs = AllPairs(coordinates, coordinates, self.metric, self.workers)
        return self._merged_into(
            kept, stand_in, pairs=pairs, clouds=SlotClouds(1, size, width=size, present=None)
        )

    @property
    def _coordinates(self) -> Array:
        return namespace(self.row).reshape(self.pairs.offered, (self.size, -1)).T

    def _measure_up_to(self, distance: float) -> HostArray:
        return self.metric.measure_up_to(self.metric.length_up_to(np.full(self.clouds.count, distance)))

    def _nearest_up_to(self, distance: float, keys: Array, limit: Array | None) -> tuple[Array, Array]:
        xp, keys = namespace(keys), self.clouds.by_cloud(self.clouds.masked(keys, NO_KEY))
        length, key = map(flat, self.pairs.nearest(keys, limit))
        is_near = length <= float(self.metric.length_up_to(np.array(distance)))
        return xp.where(is_near, key, asarray(-1, key)), xp.where(is_near, length, asarray(math.inf, length))

    def _sum_within(self, measure: HostArray, values: Array, sharpness: HostArray | None = None) -> Array:
        """Sum the values of the other points within each cloud's measure, under any Gaussian."""
        like, kind = self.pairs.offered, self.metric.kind
        values = self.clouds.by_cloud(self.clouds.masked(values, 0))[:, None, :]
        values = values if sharpness is None else cast(values, like.dtype)
        bound = asarray(measure[:, None, None], like)
        sharp = None if sharpness is None else asarray(sharpness[:, None, None], like)

        def add_up(block: Block, measures: Array) -> list[Array]:
            own = (arange(block.queries, like) + block.first_query)[:, None]
            counted = (measures <= block.of_clouds(bound)) & (arange(measures.shape[2], like) != own)
            counted, terms = cast(counted, values.dtype), block.of_clouds(values)
            if sharp is not None:  # The pairs that do not count could overflow.
                terms = rules.gaussian(measures * counted, block.of_clouds(sharp), kind) * terms
            return [truncated_sums(terms * counted)]

        self.pairs.keep_matrix()
        return flat(self.pairs.map(add_up)[0])
