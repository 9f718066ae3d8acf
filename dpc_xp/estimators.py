"""The three models, with scikit-learn's manners. Nothing else imports scikit-learn."""

from typing import Any

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .arrays import Array
from .models import AdaptiveModel, ClassicModel, Model, SimilarityModel
from .results.clusters import Clusters


class PeaksEstimator(ClusterMixin, BaseEstimator, Model):
    def predict(self, X: Any) -> Array:
        """Give each row the label of the nearest fitted point, or −1 if the fit's own rule would not take it in.

        That is a row beyond `max_gap` or, with `noise` set, one so far out that it is as sparse as noise.
        `X` must be of the library and device that `fit` was given. After a fit to distances or to a graph, it
        holds the distances from the new rows to the fitted ones, or to their neighbours among those.
        """
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") or hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return self.clusters_._predict(X, f"{type(self).__name__}.predict")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _keep(self, X: Any, clusters: Clusters) -> None:
        validate_data(self, X, skip_check_array=True)  # Its check of the array would move it to NumPy.
        super()._keep(X, clusters)


class DensityPeaks(PeaksEstimator, ClassicModel):
    """Density Peaks Clustering (Rodriguez and Laio, Science 344:1492, 2014).

    Centres are points that are dense and far from any denser point. Every other point joins the cluster
    of its nearest denser point. `fit` is `decision_graph` followed by `DecisionGraph.cut`, and takes
    their options.

    Parameters
    ----------
    n_clusters, min_rho, min_delta, min_cluster_size
        How centres are chosen: see `DecisionGraph.cut`. With none of the first three, automatically.
    assign : {"parent", "nearest"}, default="parent"
        Whose label every other point takes: see `DecisionGraph.cut`.
    noise : {None, "halo", "outliers"}, default=None
        Which points get label −1. "outliers" needs both `min_rho` and `min_delta`.
    density, dc, neighbor_fraction, n_neighbors, search, metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`. With `min_rho`, density "auto" is "gaussian" at every size.

    Attributes
    ----------
    labels_, rho_, delta_, parent_ : arrays of shape (n,)
    probabilities_, outlier_scores_ : arrays of shape (n,)
        How firmly each row belongs to its cluster, from 0 to 1; and how far it is from fitting any.
    recall_ : float or None
        The share of the true neighbours that were found: 1 if the search was exact. None if a graph does not say.
    n_clusters_ : int
    center_indices_ : array of shape (n_clusters_,)
    cluster_centers_ : array of shape (n_clusters_, d); None without coordinates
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


class AdaptiveDensityPeaks(PeaksEstimator, AdaptiveModel):
    """Density peaks that need no dc and no k: peaks merge unless a valley or a neck separates them.

    It finds clusters of any shape and of different densities, and their number, which may be one.

    Parameters
    ----------
    n_clusters : int, optional
        Exactly this many. By default the number is found.
    max_gap : float, optional
        A distance, in the units of `X`, that no link may exceed. Without `n_clusters`, the fit is
        `gap_clusters`, and ρ, δ, the centres and the tree are computed only when they are read.
    min_samples : int, default=1
        With `max_gap`, as in `gap_clusters`.
    min_cluster_size : int, default=1
        Groups of fewer rows join a neighbour. Those that `max_gap` cuts off are labelled −1.
    n_neighbors : int, optional
        By default 3 + log₂ n.
    noise : bool, default=False
        Label −1 the points that are much sparser than the clusters around them, and an even background.
        That is a neighbourhood over twice as wide or, in many dimensions, about a tenth as dense.
    search : {"auto", "exact", "approximate"}, default="auto"
        How neighbours are found in many dimensions: see `neighbor_graph`.
    metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Cluster 0 is the largest.
    probabilities_, outlier_scores_ : arrays of shape (n,)
        How firmly each row belongs to its cluster, from 0 to 1; and how far it is from fitting any.
    recall_ : float or None
        The share of the true neighbours that were found: 1 if the search was exact. None if a graph does not say.
    n_clusters_ : int
    center_indices_, cluster_centers_ : arrays
        The densest row of each cluster.
    rho_, delta_ : arrays of shape (n,)
        The density, as 1 over a length, and the distance to the nearest denser point. Unless `max_gap` is
        given, rows that are repeated with a tiny error count as one point.
    tree_ : MergeTree
        Read it, or cut it at another level without refitting.
    clusters_ : TreeClusters
        Has the sizes and a `summary`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> AdaptiveDensityPeaks().fit(make_moons(1000, noise=0.07, random_state=0)[0]).n_clusters_
    2
    """


class SimilarityDensityPeaks(PeaksEstimator, SimilarityModel):
    """Density peaks whose labels spread by similarity and votes, so that one wrong link spoils no branch.

    "sdpc" is S-DPC (Liu Yu and Hu Lihua). Its formulas are a reconstruction from the paper's prose and may
    differ from the authors'. "fknn" is FKNN-DPC (Xie et al., Information Sciences 354, 2016), in a steadier
    form with one shared queue. Identical rows count once.

    Parameters
    ----------
    n_clusters : int, optional
        Take this many points of largest γ as centres. By default, the centres that `DensityPeaks` would
        choose with the knn density.
    n_neighbors : int, default=10
        Results depend on it strongly; 8 to 14 is the best range on average.
    variant : {"sdpc", "fknn"}, default="sdpc"
    scale : bool, default=True
        Measure after scaling each column to [0, 1], as the formulas expect. Not done with a `period`, or
        with the cosine, haversine or precomputed metric.
    search : {"auto", "exact", "approximate"}, default="auto"
        How neighbours are found in many dimensions: see `neighbor_graph`.
    metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`.

    Attributes
    ----------
    labels_, rho_, delta_, parent_ : arrays of shape (n,)
        δ is in scaled units.
    probabilities_, outlier_scores_ : arrays of shape (n,)
        How firmly each row belongs to its cluster, from 0 to 1; and how far it is from fitting any.
    recall_ : float or None
        The share of the true neighbours that were found: 1 if the search was exact. None if a graph does not say.
    n_clusters_ : int
    center_indices_, cluster_centers_ : arrays
    clusters_ : Clusters
    """
