"""The decision graph: the costly part of Density Peaks, which users then cut as often as they like."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, to_host
from .arrays.devices import Origin, on_device_of
from .clusters import PeakClusters
from .fitted import Fitted, on_own_device
from .inputs import is_dask
from .methods import centers as choose
from .methods.automatic import automatic_centers
from .methods.delta import find_peaks
from .methods.density import estimate_density
from .methods.labels import assign, partition
from .methods.points import Points
from .options import (
    CutOptions,
    DensityName,
    DensityOptions,
    EngineName,
    MetricName,
    Period,
    SearchOptions,
    check_enough_points,
    check_exclusive,
)
from .prepare import prepare


def decision_graph(
    X: Any,
    *,
    density: DensityName = "auto",
    dc: float | None = None,
    neighbor_fraction: float | None = None,
    n_neighbors: int = 16,
    metric: MetricName = "euclidean",
    period: Period = None,
    sample_weight: Any = None,
    rho: Any = None,
    engine: EngineName = "auto",
    working_memory: float | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> "DecisionGraph":
    """Compute each point's density ρ and its distance δ to the nearest denser point.

    Memory is O(n) plus `working_memory`. In few dimensions, time grows with the number of near pairs.

    Parameters
    ----------
    X : array of shape (n, d), or (B, n, d) for a batch of clouds
        From any Array API library, or a list or data frame. Results come in its library, on its device.
        A Dask array is clustered in parts, on the current scheduler.
    density : {"auto", "gaussian", "cutoff", "knn"}, default="auto"
        "auto" is "gaussian" if `dc` or `neighbor_fraction` is given, and up to 5,000 points unless over
        a quarter of them have no other within dc. Otherwise it is "knn".
    dc : float, optional
        The cutoff distance, or the width of the Gaussian.
    neighbor_fraction : float, optional
        Sets dc so that this fraction of all pairs lies within it. By default 2%, bounded so that a
        point has 4 to 100 neighbours on average.
    n_neighbors : int, default=16
        The neighbours of the "knn" density, and of the border where there is no dc.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine", "haversine", "precomputed"}
        "haversine" takes latitude and longitude in radians. With "precomputed", `X` is a square or
        condensed distance matrix.
    period : float or sequence, optional
        The period of every axis, or of each, with None for an open one.
    sample_weight : array of shape (n,) or (B, n), optional
        A row of weight 0 influences nothing, and takes the label of the nearest point.
    rho : array of shape (n,) or (B, n), optional
        Your own density, such as height or negative energy. Larger is denser.
    engine : {"auto", "portable", "compiled"}, default="auto"
    working_memory : float, optional
        MiB for temporaries: by default 512 on a CPU, and a quarter of what is free on a GPU.
    n_threads : int, optional
        By default, the cores that this process may use.
    progress : bool, optional
        By default, long steps show a bar in a terminal or notebook.

    Examples
    --------
    >>> graph = decision_graph([[0.0], [0.1], [0.3], [5.0], [5.1], [5.3]], dc=0.5)
    >>> graph.cut(min_delta=1.0).sizes
    array([3, 3])
    """
    search = SearchOptions(metric, period, engine, working_memory, n_threads, progress)
    options = DensityOptions(density, dc, neighbor_fraction, n_neighbors)
    options.check_given(rho)
    if is_dask(X):
        from .distributed import Cloud, DaskDecisionGraph

        return DaskDecisionGraph(Cloud(X, search, sample_weight, rho), options)
    with on_device_of(X):
        return DecisionGraph(*prepare(X, search, sample_weight, rho, batches=True), search, options)


class DecisionGraph:
    """ρ, δ and parent of every row. Made by `decision_graph`."""

    def __init__(
        self, points: Points, origin: Origin, search: SearchOptions, options: DensityOptions
    ) -> None:
        self._n_neighbors = int(options.n_neighbors)
        self._density, neighbours = estimate_density(
            points, options.density, options.dc, options.neighbor_fraction, self._n_neighbors
        )
        self._fitted = Fitted(
            points, find_peaks(points, origin.held_as_given(self._density.rho), neighbours), origin, search
        )

    @cached_property
    @on_own_device
    def rho(self) -> Array:
        """The density."""
        return self._fitted.per_row(self._density.rho)

    @cached_property
    @on_own_device
    def delta(self) -> Array:
        """The distance to the parent. The densest row's is its distance to the farthest point."""
        return self._fitted.delta()

    @cached_property
    @on_own_device
    def parent(self) -> Array:
        """The nearest denser row. The densest row's is −1."""
        return self._fitted.parent()

    @cached_property
    @on_own_device
    def gamma(self) -> Array:
        """ρ·δ. A given ρ counts from its least value."""
        return self._fitted.gamma()

    @property
    def density(self) -> str | list[str]:
        """Which density was used: "gaussian", "cutoff", "knn" or "given". A batch has one a cloud."""
        kinds = self._density.kind.tolist()
        return kinds if self._fitted.origin.batched else kinds[0]

    @property
    def dc(self) -> Any:
        """The cutoff distance, or None. A batch has an array, with NaN for none."""
        dc = self._density.dc
        if self._fitted.origin.batched:
            return self._fitted.origin.give_numbers(dc)
        return None if math.isnan(dc[0]) else float(dc[0])

    @property
    def engine(self) -> str:
        """Which engine ran: "portable" or "compiled"."""
        return self._fitted.points.search.engine.name

    def cut(
        self,
        n_clusters: int | None = None,
        *,
        min_rho: float | None = None,
        min_delta: float | None = None,
        centers: Any = None,
        min_cluster_size: int = 1,
    ) -> PeakClusters:
        """Choose centres, and give every other point its parent's label. This costs little.

        With no argument, the centres are chosen automatically, which measures a few distances in a sample.

        Parameters
        ----------
        n_clusters : int, optional
            Take this many points of largest γ.
        min_rho, min_delta : float, optional
            Take the points above one or both. `min_delta` alone cuts every link longer than that.
        centers : sequence of int, optional
            Take these rows, which must include the densest. For a batch, `(B, k)`, padded with −1.
        min_cluster_size : int, default=1
            Clusters of fewer rows are labelled −1.
        """
        options = CutOptions(n_clusters, min_rho, min_delta, min_cluster_size)
        if centers is not None:
            threshold = min_rho if min_delta is None else min_delta
            check_exclusive(centers=centers, n_clusters=n_clusters, **{"a threshold": threshold})
        return self._cut(options, centers)

    @on_own_device
    def _cut(self, options: CutOptions, centers: Any) -> PeakClusters:
        points, peaks = self._fitted.points, self._fitted.peaks
        if centers is not None:
            chosen = self._points_of(centers)
        elif options.n_clusters is not None:
            check_enough_points(options.n_clusters, int(points.clouds.sizes.min()))
            chosen = choose.by_count(points, peaks, int(options.n_clusters))
        elif options.min_rho is not None or options.min_delta is not None:
            chosen = choose.by_thresholds(
                points, peaks, options.min_rho, options.min_delta, self._density.kind
            )
        else:
            chosen = automatic_centers(points, peaks, self._density)
        chosen = choose.by_gamma(points, peaks, chosen)
        clusters = partition(points, assign(peaks.parent, chosen), chosen, options.min_cluster_size)
        return PeakClusters(self._fitted, clusters, self._density, self._n_neighbors, options)

    def __repr__(self) -> str:
        points, kinds = self._fitted.points, " or ".join(np.unique(self._density.kind))
        return f"<DecisionGraph: {points.size:,} distinct points, {kinds} density, {self.engine} engine>"

    def _points_of(self, centers: Any) -> Array:
        chosen, roots = self._fitted.points_of(centers), self._fitted.peaks.roots
        choose.check_roots(to_host(chosen), to_host(roots), to_host(self._fitted.row_numbers(roots)))
        return chosen
