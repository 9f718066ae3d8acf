"""Density Peaks as in the paper, as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Literal, Self, cast

from sklearn.utils.validation import check_is_fitted, validate_data

from ..arrays import Array
from ..arrays.devices import on_device_of
from ..graph import DecisionGraph
from ..inputs import is_dask
from ..options import (
    CutOptions,
    DensityName,
    DensityOptions,
    EngineName,
    MetricName,
    Period,
    check_choice,
    check_enough_points,
)
from .base import PeaksEstimator


class DensityPeaks(PeaksEstimator):
    """Density Peaks Clustering (Rodriguez and Laio, Science 344:1492, 2014).

    Centres are points that are dense and far from any denser point. Every other point joins the cluster
    of its nearest denser point. `fit` is `decision_graph` followed by `DecisionGraph.cut`, and takes
    their options.

    Parameters
    ----------
    n_clusters, min_rho, min_delta, min_cluster_size
        How centres are chosen: see `DecisionGraph.cut`. With none of the first three, automatically.
    noise : {None, "halo", "outliers"}, default=None
        Which points get label −1. "outliers" needs both `min_rho` and `min_delta`.
    density, dc, neighbor_fraction, n_neighbors, metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`. With `min_rho`, density "auto" is "gaussian" at every size.

    Attributes
    ----------
    labels_, rho_, delta_, parent_ : arrays of shape (n,)
    n_clusters_ : int
    center_indices_ : array of shape (n_clusters_,)
    cluster_centers_ : array of shape (n_clusters_, d); None with precomputed distances
    dc_ : float or None
    graph_ : DecisionGraph
        Cut it again to try other centres without refitting.
    clusters_ : PeakClusters
        Has the border, the halo and a `summary`.

    Examples
    --------
    >>> DensityPeaks(2).fit([[0.0], [0.1], [0.3], [5.0], [5.2], [5.6]]).labels_
    array([1, 1, 1, 0, 0, 0])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        density: DensityName = "auto",
        dc: float | None = None,
        neighbor_fraction: float | None = None,
        n_neighbors: int = 16,
        min_rho: float | None = None,
        min_delta: float | None = None,
        min_cluster_size: int = 1,
        noise: Literal["halo", "outliers"] | None = None,
        metric: MetricName = "euclidean",
        period: Period = None,
        engine: EngineName = "auto",
        working_memory: float | None = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.density = density
        self.dc = dc
        self.neighbor_fraction = neighbor_fraction
        self.n_neighbors = n_neighbors
        self.min_rho = min_rho
        self.min_delta = min_delta
        self.min_cluster_size = min_cluster_size
        self.noise = noise
        self.metric = metric
        self.period = period
        self.engine = engine
        self.working_memory = working_memory
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, rho: Any = None) -> Self:
        """Cluster the rows of `X`. See `decision_graph` for `sample_weight` and `rho`; `y` is ignored."""
        density = DensityOptions(self.density, self.dc, self.neighbor_fraction, self.n_neighbors)
        density.check_given(rho)
        if self.min_rho is not None and self.density == "auto" and rho is None:
            density = replace(density, density="gaussian")  # A threshold must mean the same at every size.
        cut = CutOptions(self.n_clusters, self.min_rho, self.min_delta, self.min_cluster_size)
        check_choice("noise", self.noise, (None, "halo", "outliers"))
        if self.noise == "outliers" and (self.min_rho is None or self.min_delta is None):
            raise ValueError("noise='outliers' is defined by two thresholds; give min_rho and min_delta.")
        if is_dask(X):
            graph = self._fit_dask(X, sample_weight, rho, density, cut)
        else:
            with on_device_of(X):
                graph = DecisionGraph(*self._prepare(X, sample_weight, rho), self._search_options(), density)
                self._keep(X, *graph.cut(**vars(cut))._without_noise(self.noise))
        self.graph_, self.dc_ = graph, graph.dc
        self.rho_, self.delta_, self.parent_ = graph.rho, graph.delta, graph.parent
        return self

    def predict(self, X: Any) -> Array:
        """Give each row the label of the nearest fitted point; with `noise` set, −1 if it is as sparse as noise.

        `X` must be of the library and device that `fit` was given. With `metric="precomputed"`, it holds
        the distances from the new rows to the fitted ones.
        """
        check_is_fitted(self)
        if is_dask(self.labels_):
            graph, clusters = cast("Any", (self.graph_, self.clusters_))
            return graph._predict(X, clusters._labels, self._reach, f"{type(self).__name__}.predict")
        return super().predict(X)

    def _fit_dask(
        self, X: Any, sample_weight: Any, rho: Any, density: DensityOptions, cut: CutOptions
    ) -> DecisionGraph:
        from ..distributed import Cloud, DaskDecisionGraph

        cloud = Cloud(X, self._search_options(), sample_weight, rho)
        check_enough_points(self.n_clusters, cloud.size)
        graph = DaskDecisionGraph(cloud, density)
        clusters = graph._cut(cut, None)
        validate_data(self, X, skip_check_array=True)
        clusters, self._reach = clusters._without_noise(self.noise)
        self.clusters_, self.n_clusters_ = clusters, clusters.centers.shape[0]
        self.engine_ = graph.engine
        self.center_indices_, self.cluster_centers_ = clusters.centers, cloud.X[clusters.centers]
        self.labels_ = clusters.labels
        return graph
