"""Peak merging as a scikit-learn estimator."""

import math
from typing import Any, Self

from ..arrays.devices import on_device_of
from ..fitted import Fitted
from ..geometry.elementwise import minimum
from ..methods.adaptive.landscape import survey
from ..options import EngineName, MetricName, Period, check_choice, check_count
from ..tree import MergeTree, check_cut
from .base import PeaksEstimator


class AdaptiveDensityPeaks(PeaksEstimator):
    """Density peaks that need no dc and no k: peaks merge unless a valley or a neck separates them.

    It finds clusters of any shape and of different densities, and their number, which may be one.

    Parameters
    ----------
    n_clusters : int, optional
        Exactly this many. By default the number is found.
    max_gap : float, optional
        A distance, in the units of `X`, that no link may exceed. Given alone it replaces the automatic
        level: the clusters are the groups that gaps of more than that separate.
    min_cluster_size : int, default=1
        Groups of fewer rows join a neighbour. Those that `max_gap` cuts off are labelled −1.
    n_neighbors : int, optional
        By default 3 + log₂ n.
    noise : bool, default=False
        Label −1 the points whose neighbourhood is over twice as wide as is typical of their cluster,
        and an even background around the clusters.
    metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Cluster 0 is the largest.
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

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_gap: float | None = None,
        min_cluster_size: int = 1,
        n_neighbors: int | None = None,
        noise: bool = False,
        metric: MetricName = "euclidean",
        period: Period = None,
        engine: EngineName = "auto",
        working_memory: float | None = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_gap = max_gap
        self.min_cluster_size = min_cluster_size
        self.n_neighbors = n_neighbors
        self.noise = noise
        self.metric = metric
        self.period = period
        self.engine = engine
        self.working_memory = working_memory
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. See `decision_graph` for `sample_weight`; `y` is ignored."""
        check_cut(self.n_clusters, self.max_gap)
        check_count("min_cluster_size", self.min_cluster_size)
        check_count("n_neighbors", self.n_neighbors, optional=True)
        check_choice("noise", self.noise, (False, True))
        with on_device_of(X):
            points, origin = self._prepare(X, sample_weight)
            land = survey(points, self.n_neighbors)
            fitted = Fitted(points, land.peaks, origin, self._search_options())
            tree = MergeTree(fitted, land, self.n_neighbors, int(self.min_cluster_size))
            clusters = tree.cut(self.n_clusters, max_gap=self.max_gap)
            reach = math.inf if self.max_gap is None else float(self.max_gap)
            if self.noise:
                clusters, room = clusters._without_noise()
                reach = minimum(room, reach)
            self._keep(X, clusters, reach)
            fitted = clusters._fitted
            self.tree_, self.rho_, self.delta_ = tree, fitted.per_row(fitted.peaks.rho), fitted.delta()
        return self
