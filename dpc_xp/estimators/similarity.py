"""S-DPC and FKNN-DPC as a scikit-learn estimator."""

from functools import partial
from typing import Any, Literal, Self

from ..arrays import Array
from ..arrays.devices import on_device_of
from ..clusters import Clusters
from ..fitted import Fitted
from ..methods.automatic import automatic_centers
from ..methods.centers import by_count, by_gamma
from ..methods.delta import Peaks, find_peaks
from ..methods.density import estimate_density
from ..methods.knn import nearest_neighbours, usable
from ..methods.labels import assign, partition
from ..methods.points import Points
from ..methods.similarity import variants
from ..options import EngineName, MetricName, Period, check_choice, check_count, check_exclusive
from .base import PeaksEstimator

_VARIANTS = {
    "sdpc": (variants.sdpc_density, variants.sdpc_labels),
    "fknn": (variants.fknn_density, variants.fknn_labels),
}


class SimilarityDensityPeaks(PeaksEstimator):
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
    metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`.

    Attributes
    ----------
    labels_, rho_, delta_, parent_ : arrays of shape (n,)
        δ is in scaled units.
    n_clusters_ : int
    center_indices_, cluster_centers_ : arrays
    clusters_ : Clusters
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_neighbors: int = 10,
        variant: Literal["sdpc", "fknn"] = "sdpc",
        scale: bool = True,
        metric: MetricName = "euclidean",
        period: Period = None,
        engine: EngineName = "auto",
        working_memory: float | None = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.variant = variant
        self.scale = scale
        self.metric = metric
        self.period = period
        self.engine = engine
        self.working_memory = working_memory
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: Any = None, centers: Any = None) -> Self:
        """Cluster the rows of `X`, around the rows `centers` if they are given. `y` is ignored."""
        check_count("n_clusters", self.n_clusters, optional=True)
        check_count("n_neighbors", self.n_neighbors)
        check_choice("variant", self.variant, list(_VARIANTS))
        check_choice("scale", self.scale, (False, True))
        check_exclusive(n_clusters=self.n_clusters, centers=centers)
        density_of, labels_of = _VARIANTS[self.variant]
        on_axes = self.metric in ("euclidean", "manhattan", "chebyshev") and self.period is None
        with on_device_of(X):
            points, origin = self._prepare(X, min_max=self.scale and on_axes)
            near = variants.Neighbourhoods.of(
                points, nearest_neighbours(points, usable(points, self.n_neighbors))
            )
            peaks = find_peaks(points, density_of(near), near.neighbours)
            fitted = Fitted(points, peaks, origin, self._search_options())
            by_parent = None
            if centers is not None:
                chosen = by_gamma(points, peaks, fitted.points_of(centers))
            elif self.n_clusters is not None:
                chosen = by_gamma(points, peaks, by_count(points, peaks, int(self.n_clusters)))
            else:
                chosen, by_parent = self._automatic_centers(points, peaks)
            label = variants.labels_around(chosen, partial(labels_of, near, peaks.rho), near, by_parent)
            self._keep(X, Clusters(fitted, partition(points, label, chosen)))
            self.rho_, self.delta_, self.parent_ = fitted.per_row(peaks.rho), fitted.delta(), fitted.parent()
        return self

    def _automatic_centers(self, points: Points, peaks: Peaks) -> tuple[Array, Array]:
        """Return the centres, and the labels that the paper's method would give."""
        # This method's own ρ is nearly constant on a large cloud, so its γ shows no gap to cut at.
        density, neighbours = estimate_density(points, "knn", None, None, max(self.n_neighbors, 16))
        classic = find_peaks(points, density.rho, neighbours)
        chosen = by_gamma(points, peaks, automatic_centers(points, classic, density))
        return chosen, assign(classic.parent, chosen)
