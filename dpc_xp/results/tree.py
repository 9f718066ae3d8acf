"""The merge tree of `AdaptiveDensityPeaks`, which users read and cut again."""

from functools import cached_property
from typing import Any, Self

from ..arrays import Array, HostArray, namespace
from ..geometry.elementwise import minimum
from ..methods.adaptive import cut_tree, grow_tree
from ..methods.adaptive.dendrogram import Dendrogram
from ..methods.adaptive.hierarchy import Hierarchy
from ..methods.adaptive.islands import cut_by_gap
from ..methods.adaptive.landscape import Landscape
from ..methods.adaptive.levels import rank_levels
from ..methods.adaptive.noise import noise_levels
from ..methods.adaptive.refine import by_falling_size
from ..methods.adaptive.scales import at_right_scale
from ..methods.labels import Partition
from ..options import check_count, check_enough_points, check_exclusive, check_number
from .clusters import Clusters
from .peaks import PeakGraph, on_own_device


class MergeTree:
    """How the basins of the density merge into ever fewer clusters. It is `AdaptiveDensityPeaks.tree_`.

    A *basin* is a peak with the few points that climb to it. The height of a merge is log₂(1 + the odds that it
    joins two clusters), so the automatic choice undoes the merges above 1.
    """

    def __init__(
        self, land: Landscape, n_neighbors: int | None, min_rows: int, grown: Hierarchy | None = None
    ) -> None:
        self._land, self._space, self._n_neighbors, self._min_rows = land, land.space, n_neighbors, min_rows
        self._grown, self._graphs = grown, {land: PeakGraph(land.peaks)}

    @cached_property
    @on_own_device
    def basin(self) -> Array:
        """Each row's basin: its leaf in the `linkage`."""
        return self._graph_of(self._hierarchy.land)._per_row(self._hierarchy.basin)

    @cached_property
    @on_own_device
    def peaks(self) -> Array:
        """The row of each basin's peak, densest first."""
        return self._space.origin.give(self._hierarchy.land.space.row[self._hierarchy.tops])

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
        tree = self._hierarchy
        return Dendrogram.along(tree.necks.a, tree.necks.b, tree.height).linkage()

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
        check_enough_points(n_clusters, self._space.size)
        count = None if n_clusters is None else int(n_clusters)
        if max_gap is None:
            land, clusters = cut_tree(self._hierarchy, self._land, count, 1 if height is None else height)
        else:
            land, clusters = self._land, cut_by_gap(self._land, float(max_gap), count, self._min_rows)
        return self._clusters(land, clusters, count)

    def __repr__(self) -> str:
        return f"<MergeTree: {self._hierarchy.tops.shape[0]:,} basins, best levels {self.levels[:3]}>"

    @property
    @on_own_device
    def _hierarchy(self) -> Hierarchy:
        """A fit by a gap needs no tree, and leaves it to whoever first reads one."""
        if self._grown is None:
            self._grown = at_right_scale(grow_tree, self._land, self._n_neighbors).keeping(self._min_rows)
        return self._grown

    def _graph_of(self, land: Landscape) -> PeakGraph:
        if land not in self._graphs:
            self._graphs[land] = PeakGraph(land.peaks, land.peaks.map_rows(self._graphs[self._land]._rows))
        return self._graphs[land]

    def _clusters(self, land: Landscape, clusters: Partition, asked: int | None) -> "TreeClusters":
        if asked not in (None, clusters.n_clusters):
            raise ValueError(
                f"n_clusters={asked} cannot be met: only {clusters.n_clusters} of them would have "
                f"min_cluster_size={self._min_rows} rows. Lower one of the two."
            )
        return TreeClusters(self._graph_of(land), clusters, land, counted=asked is not None)


class TreeClusters(Clusters):
    """The clusters at one level of a merge tree."""

    def __init__(self, graph: PeakGraph, clusters: Partition, land: Landscape, counted: bool) -> None:
        super().__init__(graph, clusters)
        self._land, self._counted = land, counted

    @cached_property
    @on_own_device
    def noise(self) -> Array:
        """Whether a row is in no cluster, or its neighbourhood is over twice as wide as is typical of its own."""
        return self.graph._per_row(self._land.level < self._noise_levels)

    @cached_property
    def _noise_levels(self) -> Array:
        return noise_levels(self._land, self._whole, whole_clusters=not self._counted)

    def _without_noise(self) -> Self:
        land, levels = self._land, self._noise_levels
        clusters = self._without(land.level < levels)
        left = clusters._clusters
        clusters._clusters = by_falling_size(land, left.label, left.centers, min_size=1)
        room = land.radius * namespace(levels).exp(land.level - levels)
        clusters._reach = minimum(land.space.metric.distance(room), self._reach)
        return clusters


def check_cut(n_clusters: Any, max_gap: Any) -> None:
    check_count("n_clusters", n_clusters, optional=True)
    check_number("max_gap", max_gap, above=0)
