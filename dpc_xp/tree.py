"""The merge tree of `AdaptiveDensityPeaks`, which users read and cut again."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, HostArray, arange, asarray, cast, indices_of, namespace, running_count, to_host
from .clusters import Clusters
from .fitted import Fitted, on_own_device
from .methods.adaptive import refine
from .methods.adaptive.islands import find_islands
from .methods.adaptive.landscape import (
    Edges,
    Landscape,
    default_neighbors,
    describe_basins,
    find_basins,
    link_basins,
)
from .methods.adaptive.levels import Chance, rank_levels
from .methods.adaptive.merging import merge
from .methods.labels import Partition, rows_by_label
from .options import check_count, check_enough_points, check_exclusive, check_number


class _Hierarchy:
    """Basins and their merges, perhaps with climbs no longer than a gap and merges across it last."""

    def __init__(
        self,
        land: Landscape,
        min_rows: int,
        longest: float = math.inf,
        island: Array = None,
        bridges: list[Edges] | None = None,
    ) -> None:
        self.land, self.min_rows, self.longest = land, min_rows, longest
        self.basin, self.tops = find_basins(land, longest)
        self.basins = describe_basins(land, self.basin, self.tops, island)
        self.merges = merge(self.basins, link_basins(land, self.basin, bridges or []), min_rows)

    def cut(self, count: int) -> Partition:
        land = self.land
        if count > self.tops.shape[0]:
            label = refine.split_basins(land, self.tops, count)
        else:
            label = asarray(self.merges.groups(count), self.basin)[self.basin]
            mended = refine.mend_borders(land, label, count, self.longest)
            before, after = (rows_by_label(land.points, x, count) >= self.min_rows for x in (label, mended))
            label = mended if bool(namespace(label).all(before == after)) else label
        return refine.largest_first(land, label, count, self.min_rows)


class MergeTree:
    """How the basins of the density merge into ever fewer clusters. It is `AdaptiveDensityPeaks.tree_`.

    A *basin* is a peak with the dozen or so points that climb to it. Heights have no unit.
    """

    def __init__(self, fitted: Fitted, land: Landscape, min_cluster_size: int) -> None:
        self._fitted, self._land, self._min_size = fitted, land, min_cluster_size

    @cached_property
    @on_own_device
    def basin(self) -> Array:
        """Each row's basin: its leaf in the `linkage`."""
        return self._fitted.per_row(self._hierarchy.basin)

    @cached_property
    @on_own_device
    def peaks(self) -> Array:
        """The row of each basin's peak, densest first."""
        return self._fitted.origin.give(self._fitted.row_numbers(self._hierarchy.tops))

    @property
    def basin_sizes(self) -> HostArray:
        """The number of rows in each basin, as a NumPy array."""
        return to_host(self._hierarchy.basins.rows).astype(np.int64)

    @cached_property
    @on_own_device
    def levels(self) -> list[int]:
        """Up to 20 numbers of clusters, best first."""
        hierarchy, (k, n) = self._hierarchy, self._land.neighbours.points.shape
        chance = Chance(self._land.dimension, default_neighbors(n) / k)
        return rank_levels(hierarchy.merges, to_host(hierarchy.basins.mass), chance)[:20].tolist()

    def linkage(self) -> HostArray:
        """Return the merges as SciPy's linkage matrix, whose leaves are the basins."""
        return self._hierarchy.merges.linkage()

    @on_own_device
    def cut(
        self, n_clusters: int | None = None, *, height: float | None = None, max_gap: float | None = None
    ) -> "TreeClusters":
        """Return the clusters at another level, largest first. With no argument, the best level.

        Parameters
        ----------
        n_clusters : int, optional
            Exactly this many.
        height : float, optional
            Undo the merges above this height of the `linkage`.
        max_gap : float, optional
            A distance that no link may exceed. Alone, it gives the groups that gaps of more than that
            separate. With `n_clusters`, such groups are split further.
        """
        check_cut(n_clusters, max_gap)
        check_number("height", height)
        check_exclusive(n_clusters=n_clusters, height=height)
        check_exclusive(max_gap=max_gap, height=height)
        check_enough_points(n_clusters, self._land.points.size)
        if max_gap is not None:
            clusters = self._cut_by_gap(float(max_gap), n_clusters)
        elif height is not None:
            clusters = self._hierarchy.cut(1 + int((self._hierarchy.merges.height > height).sum()))
        else:
            clusters = self._hierarchy.cut(int(n_clusters or self.levels[0]))
        if n_clusters is not None and clusters.centers.shape[0] != n_clusters:
            raise ValueError(
                f"n_clusters={n_clusters} cannot be met: only {clusters.centers.shape[0]} of them would have "
                f"min_cluster_size={self._min_size} rows. Lower one of the two."
            )
        return TreeClusters(self._fitted, clusters, self._land)

    def __repr__(self) -> str:
        return f"<MergeTree: {self._hierarchy.tops.shape[0]:,} basins, best levels {self.levels[:3]}>"

    @cached_property
    @on_own_device
    def _hierarchy(self) -> _Hierarchy:
        return _Hierarchy(self._land, self._min_size)

    def _cut_by_gap(self, max_gap: float, n_clusters: int | None) -> Partition:
        land, metric = self._land, self._land.points.metric
        longest = metric.length_up_to(np.array(max_gap))
        island, bridges = find_islands(land, float(longest), float(metric.measure_up_to(longest)))
        # Islands go by the ranks of their densest points. Number them without gaps.
        is_first = island[land.peaks.order] == arange(land.points.size, island)
        island = cast(running_count(is_first) - 1, island.dtype)[island]
        count = indices_of(is_first).shape[0]
        islands = refine.largest_first(land, island, count, self._min_size)
        large = islands.centers.shape[0]
        if n_clusters is None or n_clusters == large:
            return islands
        if n_clusters < large:
            raise ValueError(
                f"max_gap={max_gap:g} already separates {large} clusters, more than n_clusters={n_clusters}; "
                "raise one of the two, or min_cluster_size."
            )
        hierarchy = _Hierarchy(land, self._min_size, float(longest), island, bridges)
        return hierarchy.cut(min(count - large + int(n_clusters), land.points.size))


class TreeClusters(Clusters):
    """The clusters at one level of a merge tree."""

    def __init__(self, fitted: Fitted, partition: Partition, land: Landscape) -> None:
        super().__init__(fitted, partition)
        self._land = land

    @cached_property
    @on_own_device
    def noise(self) -> Array:
        """Whether a row is in no cluster, or its neighbourhood is over twice as wide as is typical of its own."""
        return self._fitted.per_row(refine.is_noise(self._land, self._partition))


def check_cut(n_clusters: Any, max_gap: Any) -> None:
    check_count("n_clusters", n_clusters, optional=True)
    check_number("max_gap", max_gap, above=0)
