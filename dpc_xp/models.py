"""Each method with its options and fitted attributes. The estimators document them, and the command uses them."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from .arrays.devices import on_device_of
from .methods.adaptive import adaptive_density_peaks
from .methods.adaptive.landscape import survey
from .methods.classic import density_peaks
from .methods.similarity import similarity_density_peaks
from .methods.similarity.variants import VARIANTS
from .options import (
    CutOptions,
    DensityName,
    DensityOptions,
    EngineName,
    MetricName,
    Period,
    SearchOptions,
    check_choice,
    check_count,
    check_enough_points,
    check_exclusive,
)
from .results.clusters import Clusters, PeakClusters
from .results.graph import DecisionGraph
from .results.peaks import PeakGraph
from .results.tree import MergeTree, check_cut
from .spaces import local_space_for, space_for


@dataclass(eq=False, repr=False)
class Model:
    n_clusters: int | None = None
    _: KW_ONLY
    metric: MetricName = "euclidean"
    period: Period = None
    engine: EngineName = "auto"
    working_memory: float | None = None
    n_threads: int | None = None
    progress: bool | None = None

    def _search_options(self) -> SearchOptions:
        return SearchOptions(
            self.metric, self.period, self.engine, self.working_memory, self.n_threads, self.progress
        )

    def _keep(self, X: Any, clusters: Clusters) -> None:
        graph, rows, precomputed = clusters.graph, clusters._space.X.shape, self.metric == "precomputed"
        self.clusters_, self.engine_ = clusters, graph.engine
        self.n_features_in_ = rows[0 if precomputed else 1]
        self.center_indices_, self.n_clusters_ = clusters.centers, clusters.centers.shape[0]
        self.cluster_centers_ = None if precomputed else graph.coordinates(clusters.centers)
        self.rho_, self.delta_, self.labels_ = graph.rho, graph.delta, clusters.labels


@dataclass(eq=False, repr=False, kw_only=True)
class ClassicModel(Model):
    density: DensityName = "auto"
    dc: float | None = None
    neighbor_fraction: float | None = None
    n_neighbors: int = 16
    min_rho: float | None = None
    min_delta: float | None = None
    min_cluster_size: int = 1
    noise: Literal["halo", "outliers"] | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, rho: Any = None) -> Self:
        """Cluster the rows of `X`. See `decision_graph` for `sample_weight` and `rho`; `y` is ignored."""
        options = DensityOptions(self.density, self.dc, self.neighbor_fraction, self.n_neighbors)
        options.check_given(rho)
        if self.min_rho is not None and self.density == "auto" and rho is None:
            options = replace(options, density="gaussian")  # A threshold must mean the same at every size.
        cut = CutOptions(self.n_clusters, self.min_rho, self.min_delta, self.min_cluster_size)
        check_choice("noise", self.noise, (None, "halo", "outliers"))
        if self.noise == "outliers" and (self.min_rho is None or self.min_delta is None):
            raise ValueError("noise='outliers' is defined by two thresholds; give min_rho and min_delta.")
        with on_device_of(X):
            space = space_for(X, self._search_options(), sample_weight, rho)
            check_enough_points(self.n_clusters, space.clouds.n_points)
            density, peaks, partition = density_peaks(space, options, cut)
            graph = DecisionGraph(density, peaks)
            clusters = PeakClusters(graph, partition, density, cut)
            self._keep(X, clusters._without_noise(self.noise) if self.noise else clusters)
        self.graph_, self.dc_, self.parent_ = graph, graph.dc, graph.parent
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class AdaptiveModel(Model):
    max_gap: float | None = None
    min_cluster_size: int = 1
    n_neighbors: int | None = None
    noise: bool = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. See `decision_graph` for `sample_weight`; `y` is ignored."""
        check_cut(self.n_clusters, self.max_gap)
        check_count("min_cluster_size", self.min_cluster_size)
        check_count("n_neighbors", self.n_neighbors, optional=True)
        check_choice("noise", self.noise, (False, True))
        count = None if self.n_clusters is None else int(self.n_clusters)
        k = self.n_neighbors
        min_rows = int(self.min_cluster_size)
        with on_device_of(X):
            space = local_space_for(X, self._search_options(), sample_weight)
            check_enough_points(count, space.size)
            if self.max_gap is None:
                land, grown, found = adaptive_density_peaks(space, count, k, min_rows)
                tree = MergeTree(land, k, min_rows, grown)
                clusters = tree._clusters(*found, count)
            else:
                tree = MergeTree(survey(space, k), k, min_rows)
                clusters = tree.cut(count, max_gap=self.max_gap)
                clusters._reach = float(self.max_gap)
            self._keep(X, clusters._without_noise() if self.noise else clusters)
        self.tree_ = tree
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class SimilarityModel(Model):
    n_neighbors: int = 10
    variant: Literal["sdpc", "fknn"] = "sdpc"
    scale: bool = True

    def fit(self, X: Any, y: Any = None, centers: Any = None) -> Self:
        """Cluster the rows of `X`, around the rows `centers` if they are given. `y` is ignored."""
        check_count("n_clusters", self.n_clusters, optional=True)
        check_count("n_neighbors", self.n_neighbors)
        check_choice("variant", self.variant, list(VARIANTS))
        check_choice("scale", self.scale, (False, True))
        check_exclusive(n_clusters=self.n_clusters, centers=centers)
        on_axes = self.metric in ("euclidean", "manhattan", "chebyshev") and self.period is None
        with on_device_of(X):
            space = local_space_for(X, self._search_options(), min_max=self.scale and on_axes)
            check_enough_points(self.n_clusters, space.size)
            peaks, partition = similarity_density_peaks(
                space, VARIANTS[self.variant], self.n_neighbors, self.n_clusters, centers
            )
            self._keep(X, Clusters(PeakGraph(peaks), partition))
        self.parent_ = self.clusters_.graph.parent
        return self
