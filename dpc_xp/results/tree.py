"""The merge tree of `AdaptiveDensityPeaks`, which users read and cut again."""

from functools import cached_property
from typing import Any, Self

from ..arrays import Array, HostArray, cast
from ..geometry.elementwise import minimum
from ..methods.adaptive import cut_tree, grow_tree
from ..methods.adaptive.dendrogram import Dendrogram
from ..methods.adaptive.hierarchy import Hierarchy
from ..methods.adaptive.islands import split_islands
from ..methods.adaptive.landscape import Landscape, survey
from ..methods.adaptive.levels import rank_levels
from ..methods.adaptive.noise import Noise, find_noise
from ..methods.adaptive.refine import densest
from ..methods.adaptive.scales import at_right_scale
from ..methods.labels import Partition, largest_first
from ..options import GapOptions, check_count, check_exclusive, check_number
from ..spaces.protocol import NeighbourLists, Peaks, RowMap, Space
from .clusters import Clusters
from .gaps import GapClusters
from .peaks import PeakGraph, PointSet, on_own_device


class Survey(PeakGraph):
    """ρ, δ and parent by the adaptive method. After a fit by a gap, they are computed when first read."""

    def __init__(
        self, space: Space, n_neighbors: int | None, land: Landscape | None = None, rows: RowMap | None = None
    ) -> None:
        PointSet.__init__(self, land.peaks if land else space.by_rows(), rows)
        self._n_neighbors, self._surveyed = n_neighbors, land

    @property
    def _land(self) -> Landscape:
        if self._surveyed is None:
            self._surveyed = survey(self._space, self._n_neighbors)
        return self._surveyed

    @property
    def _peaks(self) -> Peaks:
        return self._land.peaks


class MergeTree:
    """How the basins of the density merge into ever fewer clusters. It is `AdaptiveDensityPeaks.tree_`.

    A *basin* is a peak with the few points that climb to it. The height of a merge is log₂(1 + the odds that it
    joins two clusters), so the automatic choice undoes the merges above 1.
    """

    def __init__(
        self, graph: Survey, min_rows: int, min_samples: int, grown: Hierarchy | None = None
    ) -> None:
        self._graph, self._space, self._min_rows, self._min_samples = (
            graph,
            graph._space,
            min_rows,
            min_samples,
        )
        self._grown, self._coarser = grown, dict[Landscape, Survey]()

    @cached_property
    @on_own_device
    def basin(self) -> Array:
        """Each row's basin: its leaf in the `linkage`."""
        tree = self._hierarchy
        return self._graph_of(tree.land)._per_row(cast(tree.basin, tree.tops.dtype), -1)

    @cached_property
    @on_own_device
    def peaks(self) -> Array:
        """The row of each basin's peak, densest first."""
        space = self._hierarchy.land.space
        return space.origin.give(space.reader(self._hierarchy.tops)(space.row))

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
            separate. With `n_clusters`, such groups are split further. The fit's `min_samples` applies.
        """
        check_cut(n_clusters, max_gap)
        check_number("height", height)
        check_exclusive(n_clusters=n_clusters, height=height)
        check_exclusive(max_gap=max_gap, height=height)
        count = self._space.clouds.attainable(n_clusters)
        if max_gap is None:
            found = cut_tree(self._hierarchy, self._graph._land, count, 1 if height is None else height)
            return self._clusters(*found, count)
        rule = GapOptions(max_gap, self._min_samples, self._min_rows)
        if count is None:
            return Islands(self._graph, rule)
        clusters = self._clusters(self._graph._land, split_islands(self._graph._land, rule, count), count)
        clusters._reach = float(max_gap)
        return clusters

    def __repr__(self) -> str:
        return f"<MergeTree: {self._hierarchy.tops.shape[0]:,} basins, best levels {self.levels[:3]}>"

    @property
    @on_own_device
    def _hierarchy(self) -> Hierarchy:
        if self._grown is None:
            grown = at_right_scale(grow_tree, self._graph._land, self._graph._n_neighbors)
            self._grown = grown.keeping(self._min_rows)
        return self._grown

    def _graph_of(self, land: Landscape) -> Survey:
        if land is not self._graph._land and land not in self._coarser:
            self._coarser[land] = Survey(land.space, land.k, land, land.peaks.map_rows(self._graph._rows))
        return self._coarser.get(land, self._graph)

    def _clusters(self, land: Landscape, clusters: Partition, asked: int | None) -> "TreeClusters":
        if asked not in (None, clusters.n_clusters):
            raise ValueError(
                f"n_clusters={asked} cannot be met: only {clusters.n_clusters} of them would have "
                f"min_cluster_size={self._min_rows} rows. Lower one of the two."
            )
        found = TreeClusters(self._graph_of(land), clusters)
        found._counted = asked is not None
        return found


class TreeClusters(Clusters):
    """The clusters at one level of a merge tree."""

    graph: Survey
    _counted = False
    """Whether their number was given, so that none may turn to noise as a whole."""

    @cached_property
    @on_own_device
    def noise(self) -> Array:
        """Whether a row is in no cluster, or is much sparser than is typical of the clusters around it."""
        return self.graph._per_row(self._noise.marked, True)

    @cached_property
    def _noise(self) -> Noise:
        return find_noise(self.graph._land, self._whole, whole_clusters=not self._counted)

    def _widths(self) -> Array:
        metric = self._space.metric
        return metric.distance(metric.scale / self.graph._peaks.rho)

    def _neighbours(self) -> NeighbourLists:
        return self.graph._land.neighbours

    def _without_noise(self) -> Self:
        land, clusters = self.graph._land, self._without(self._noise.marked)
        clusters._clusters = largest_first(
            land.space, clusters._clusters.label, self._centers, 1, land.peaks.rho
        )
        clusters._reach = minimum(land.space.metric.distance(self._noise.reach), self._reach)
        return clusters


class Islands(GapClusters, TreeClusters):
    """The groups by a gap, as a cut of a merge tree: each one's centre is its densest point."""

    @cached_property
    def _centers(self) -> Array:
        return densest(self.graph._land, self._clusters.label, self._clusters.n_clusters)


def check_cut(n_clusters: Any, max_gap: Any) -> None:
    check_count("n_clusters", n_clusters, optional=True)
    check_number("max_gap", max_gap, above=0)
