"""The merge tree of `AdaptiveDensityPeaks`, which users read and cut again."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, HostArray, arange, cast, indices_of, namespace, running_count
from .clusters import Clusters
from .fitted import Fitted, on_own_device
from .methods.adaptive import refine
from .methods.adaptive.hierarchy import Hierarchy, hierarchy_of
from .methods.adaptive.islands import find_islands
from .methods.adaptive.landscape import Landscape
from .methods.adaptive.levels import rank_levels
from .methods.adaptive.merges import Merges
from .methods.adaptive.noise import noise_levels
from .methods.labels import Partition
from .options import check_count, check_enough_points, check_exclusive, check_number


class MergeTree:
    """How the basins of the density merge into ever fewer clusters. It is `AdaptiveDensityPeaks.tree_`.

    A *basin* is a peak with the few points that climb to it. The height of a merge is log₂(1 + the odds that it
    joins two clusters), so the automatic choice undoes the merges above 1.
    """

    def __init__(
        self, fitted: Fitted, land: Landscape, n_neighbors: int | None, min_cluster_size: int
    ) -> None:
        self._fitted, self._land = fitted, land
        self._n_neighbors, self._min_size = n_neighbors, min_cluster_size

    @cached_property
    @on_own_device
    def basin(self) -> Array:
        """Each row's basin: its leaf in the `linkage`."""
        return self._fitted_to(self._hierarchy.land).per_row(self._hierarchy.basin)

    @cached_property
    @on_own_device
    def peaks(self) -> Array:
        """The row of each basin's peak, densest first."""
        return self._fitted.origin.give(self._hierarchy.land.points.row[self._hierarchy.tops])

    @cached_property
    @on_own_device
    def basin_sizes(self) -> HostArray:
        """The number of rows in each basin, as a NumPy array."""
        return self._hierarchy.rows.copy()

    @cached_property
    @on_own_device
    def levels(self) -> list[int]:
        """Up to 20 numbers of clusters, best first. Any two differ by a factor of at least 1.4."""
        return rank_levels(self._hierarchy.evidence)

    def linkage(self) -> HostArray:
        """Return the merges as SciPy's linkage matrix, whose leaves are the basins."""
        return self._merges.linkage()

    @on_own_device
    def cut(
        self, n_clusters: int | None = None, *, height: float | None = None, max_gap: float | None = None
    ) -> "TreeClusters":
        """Return the clusters at another level, largest first. With no argument, the automatic ones.

        Parameters
        ----------
        n_clusters : int, optional
            Exactly this many. The highest merges are undone, but those that only part a crumb come later.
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
            land, clusters = self._land, self._cut_by_gap(float(max_gap), n_clusters)
        elif n_clusters is None:
            land, clusters = self._hierarchy.land, self._hierarchy.cut_above(1 if height is None else height)
        else:
            hierarchy = self._hierarchy
            if n_clusters > hierarchy.land.points.size:  # So many that near-copies must part again.
                hierarchy = Hierarchy(self._land, self._min_size)
            land, clusters = hierarchy.land, hierarchy.cut_into(int(n_clusters))
        if n_clusters is not None and clusters.centers.shape[0] != n_clusters:
            raise ValueError(
                f"n_clusters={n_clusters} cannot be met: only {clusters.centers.shape[0]} of them would have "
                f"min_cluster_size={self._min_size} rows. Lower one of the two."
            )
        return TreeClusters(self._fitted_to(land), clusters, land, counted=n_clusters is not None)

    def __repr__(self) -> str:
        return f"<MergeTree: {self._hierarchy.tops.shape[0]:,} basins, best levels {self.levels[:3]}>"

    @cached_property
    @on_own_device
    def _hierarchy(self) -> Hierarchy:
        return hierarchy_of(self._land, self._n_neighbors, self._min_size)

    @cached_property
    @on_own_device
    def _merges(self) -> Merges:
        return self._hierarchy.by_evidence()

    @cached_property
    def _refitted(self) -> Fitted:
        land = self._hierarchy.land
        return replace(self._fitted, points=land.points, peaks=land.peaks, finer=self._fitted)

    def _fitted_to(self, land: Landscape) -> Fitted:
        return self._fitted if land is self._land else self._refitted

    def _cut_by_gap(self, max_gap: float, n_clusters: int | None) -> Partition:
        land, metric = self._land, self._land.points.metric
        longest = metric.length_up_to(np.array(max_gap))
        island, edges = find_islands(land, float(longest), float(metric.measure_up_to(longest)))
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
        hierarchy = Hierarchy(land, self._min_size, longest=float(longest), island=island, more_edges=edges)
        return hierarchy.cut_into(min(count - large + int(n_clusters), land.points.size))


class TreeClusters(Clusters):
    """The clusters at one level of a merge tree."""

    def __init__(self, fitted: Fitted, partition: Partition, land: Landscape, counted: bool) -> None:
        super().__init__(fitted, partition)
        self._land, self._counted = land, counted

    @cached_property
    @on_own_device
    def noise(self) -> Array:
        """Whether a row is in no cluster, or its neighbourhood is over twice as wide as is typical of its own."""
        return self._fitted.per_row(self._land.level < self._noise_levels)

    @cached_property
    def _noise_levels(self) -> Array:
        return noise_levels(self._land, self._whole, whole_clusters=not self._counted)

    def _without_noise(self) -> tuple["TreeClusters", Array]:
        """Also return the distance from each point beyond which a new one would be as sparse as noise."""
        land, levels = self._land, self._noise_levels
        clusters = self._without(land.level < levels)
        left = clusters._partition
        clusters._partition = refine.by_falling_size(land, left.label, left.centers, min_size=1)
        room = namespace(levels).exp(land.level - levels)
        return clusters, land.points.metric.distance(land.radius * room)


def check_cut(n_clusters: Any, max_gap: Any) -> None:
    check_count("n_clusters", n_clusters, optional=True)
    check_number("max_gap", max_gap, above=0)
