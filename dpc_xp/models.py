"""Each method with its options and fitted attributes. The estimators document them, and the command uses them."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from .arrays import Array
from .arrays.devices import on_device_of
from .methods.adaptive import adaptive_density_peaks
from .methods.classic import density_peaks
from .methods.classic.centers import for_points
from .methods.similarity import similarity_density_peaks
from .methods.similarity.variants import VARIANTS
from .options import (
    Assignment,
    CutOptions,
    DensityName,
    DensityOptions,
    EngineName,
    MetricName,
    Period,
    SearchName,
    SearchOptions,
    check_choice,
    check_count,
    check_exclusive,
)
from .results.clusters import Clusters, PeakClusters
from .results.gaps import GapClusters
from .results.graph import DecisionGraph
from .results.peaks import PeakGraph
from .results.tree import MergeTree, Survey, check_cut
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
    search: SearchName = "auto"
    _positions = None

    @property
    def rho_(self) -> Array:
        return self._graph.rho

    @property
    def delta_(self) -> Array:
        return self._graph.delta

    @property
    def probabilities_(self) -> Array:
        return self.clusters_.probabilities

    @property
    def outlier_scores_(self) -> Array:
        return self.clusters_.outlier_scores

    @property
    def center_indices_(self) -> Array:
        return self.clusters_.centers

    @property
    def cluster_centers_(self) -> Array:
        if self._positions is None and self._graph.metric != "precomputed":
            self._positions = self._graph.coordinates(self.center_indices_)
        return self._positions

    def _search_options(self) -> SearchOptions:
        return SearchOptions(
            self.metric,
            self.period,
            self.engine,
            self.working_memory,
            self.n_threads,
            self.progress,
            self.search,
        )

    def _keep(self, X: Any, clusters: Clusters) -> None:
        graph, metric, shape = clusters.graph, clusters._space.metric, clusters._space.X.shape
        assert isinstance(graph, PeakGraph)
        self.clusters_, self._graph, self.engine_ = clusters, graph, graph.engine
        self.n_features_in_ = getattr(metric, "columns", shape[int(metric.has_coordinates)])
        self.labels_, self.n_clusters_ = clusters.labels, clusters.sizes.shape[0]
        self.recall_, self._positions = clusters._space.recall, None
        # The user may overwrite X after the fit. The centres of groups by a gap would cost a survey now.
        if isinstance(clusters, GapClusters):
            clusters._space.keep_rows()
        else:
            self._positions = self.cluster_centers_


@dataclass(eq=False, repr=False, kw_only=True)
class ClassicModel(Model):
    search: SearchName = "exact"
    density: DensityName = "auto"
    dc: float | None = None
    neighbor_fraction: float | None = None
    n_neighbors: int = 16
    min_rho: float | None = None
    min_delta: Any = None
    min_cluster_size: int = 1
    noise: Literal["halo", "outliers"] | None = None
    assign: Assignment = "parent"

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, rho: Any = None, where: Any = None
    ) -> Self:
        """Cluster the rows of `X`. See `decision_graph` for `sample_weight`, `rho` and `where`; `y` is ignored."""
        options = DensityOptions(self.density, self.dc, self.neighbor_fraction, self.n_neighbors)
        options.check_given(rho)
        if self.min_rho is not None and self.density == "auto" and rho is None:
            options = replace(options, density="gaussian")  # A threshold must mean the same at every size.
        cut = CutOptions(
            self.n_clusters, self.min_rho, self.min_delta, self.min_cluster_size, assign=self.assign
        )
        check_choice("noise", self.noise, (None, "halo", "outliers"))
        if self.noise == "outliers" and (self.min_rho is None or self.min_delta is None):
            raise ValueError("noise='outliers' is defined by two thresholds; give min_rho and min_delta.")
        with on_device_of(X):
            space = space_for(
                X, self._search_options(), sample_weight, rho, where, with_dc=options.may_have_dc(rho)
            )
            cut = for_points(space, cut)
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
    min_samples: int = 1

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, where: Any = None) -> Self:
        """Cluster the rows of `X`. See `decision_graph` for `sample_weight` and `where`; `y` is ignored."""
        check_cut(self.n_clusters, self.max_gap)
        check_count("min_cluster_size", self.min_cluster_size)
        check_count("min_samples", self.min_samples)
        check_count("n_neighbors", self.n_neighbors, optional=True)
        check_choice("noise", self.noise, (False, True))
        by_gap, k, min_rows = self.max_gap is not None, self.n_neighbors, int(self.min_cluster_size)
        if self.min_samples > 1 and not by_gap:
            raise ValueError(
                f"min_samples={self.min_samples} counts the points within max_gap; give that too."
            )
        with on_device_of(X):
            options = replace(self._search_options(), search="exact") if by_gap else self._search_options()
            space = space_for(X, options, sample_weight, where=where, may_be_empty=by_gap)
            if by_gap:
                tree = MergeTree(Survey(space, k), min_rows, int(self.min_samples))
                clusters = tree.cut(self.n_clusters, max_gap=self.max_gap)
            else:
                count = space.clouds.attainable(self.n_clusters)
                land, grown, found = adaptive_density_peaks(space, count, k, min_rows)
                tree = MergeTree(Survey(space, k, land), min_rows, 1, grown)
                clusters = tree._clusters(*found, count)
            self._keep(X, clusters._without_noise() if self.noise else clusters)
        self.tree_ = tree
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class SimilarityModel(Model):
    n_neighbors: int = 10
    variant: Literal["sdpc", "fknn"] = "sdpc"
    scale: bool = True

    def fit(self, X: Any, y: Any = None, centers: Any = None, where: Any = None) -> Self:
        """Cluster the rows of `X`, around the rows `centers` if given. See `decision_graph` for `where`."""
        check_count("n_clusters", self.n_clusters, optional=True)
        check_count("n_neighbors", self.n_neighbors)
        check_choice("variant", self.variant, list(VARIANTS))
        check_choice("scale", self.scale, (False, True))
        check_exclusive(n_clusters=self.n_clusters, centers=centers)
        options = self._search_options()
        on_axes = options.metric in ("euclidean", "manhattan", "chebyshev") and self.period is None
        with on_device_of(X):
            space = local_space_for(X, options, where=where, min_max=self.scale and on_axes)
            count = space.clouds.attainable(self.n_clusters)
            peaks, partition = similarity_density_peaks(
                space, VARIANTS[self.variant], self.n_neighbors, count, centers
            )
            self._keep(X, Clusters(PeakGraph(peaks), partition, self.n_neighbors))
        self.parent_ = self._graph.parent
        return self
