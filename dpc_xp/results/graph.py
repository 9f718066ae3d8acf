"""The decision graph: the costly part of Density Peaks, which users then cut as often as they like."""

import math
from typing import Any

import numpy as np

from ..arrays import is_traced
from ..arrays.devices import on_device_of
from ..arrays.tracing import outside_torch_compile, untraceable
from ..methods.classic.centers import choose_centers, for_points, label_points
from ..methods.classic.density import Density, choose_density, local_density
from ..methods.labels import partition
from ..options import (
    Assignment,
    CutOptions,
    DensityName,
    DensityOptions,
    EngineName,
    MetricName,
    Period,
    SearchName,
    SearchOptions,
)
from ..spaces import space_for
from ..spaces.protocol import Peaks
from .clusters import PeakClusters
from .fixed import FixedClusters
from .peaks import PeakGraph, on_own_device


@outside_torch_compile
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
    where: Any = None,
    search: SearchName = "exact",
    engine: EngineName = "auto",
    working_memory: float | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> "DecisionGraph":
    """Compute each point's density ρ and its distance δ to the nearest denser point.

    Memory is O(n) plus `working_memory`. In few dimensions, time grows with the number of near pairs.
    With the knn density or a given `rho`, `jax.jit` and `jax.vmap` can trace this and `cut(n_clusters)`. Then,
    and for small inputs on a GPU, values are not checked: all labels of a bad cloud are −1. See docs/tokens.md.

    Parameters
    ----------
    X : array of shape (n, d), or (B, n, d) for a batch of clouds
        From any Array API library, or a list or data frame. Results come in its library, on its device.
        A Dask array is clustered in parts, on the current scheduler. A `NeighborGraph` or the rows of a SciPy
        sparse matrix will do too.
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
        condensed distance matrix, in which infinity, or absence from a sparse one, means far.
        "l2" means "euclidean", and "l1" and "cityblock" mean "manhattan".
    period : float or sequence, optional
        The period of every axis, or of each, with None for an open one.
    sample_weight : array of shape (n,) or (B, n), optional
        A row of weight 0 influences nothing, and takes the label of the nearest point.
    rho : array of shape (n,) or (B, n), optional
        Your own density, such as height or negative energy. Larger is denser.
    where : boolean array of shape (n,) or (B, n), optional
        Only these rows take part, and get the result that they would get alone. The others may hold NaN, keep
        their places, and have label −1. If none takes part, there are no clusters.
    search : {"exact", "approximate", "auto"}, default="exact"
        How nearest neighbours are found in many dimensions: see `neighbor_graph`.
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
    searching = SearchOptions(metric, period, engine, working_memory, n_threads, progress, search)
    options = DensityOptions(density, dc, neighbor_fraction, n_neighbors)
    options.check_given(rho)
    with on_device_of(X):
        with_dc = options.may_have_dc(rho)
        space = space_for(
            X, searching, sample_weight, rho, where, batches=True, with_dc=with_dc, traceable=True
        )
        chosen = choose_density(space, options)
        return DecisionGraph(chosen, space.nearest_denser(local_density(space, chosen)))


class DecisionGraph(PeakGraph):
    """The paper's method, stopped before the centres are chosen. Made by `decision_graph`."""

    def __init__(self, density: Density, peaks: Peaks) -> None:
        super().__init__(peaks)
        self._density = density

    @property
    def density(self) -> str | list[str]:
        """Which density was used: "gaussian", "cutoff", "knn" or "given". A batch has one a cloud."""
        kinds = self._density.kind.tolist()
        return kinds if self._space.origin.batched else kinds[0]

    @property
    def dc(self) -> Any:
        """The cutoff distance, or None. A batch has an array, with NaN for none."""
        dc = self._density.dc
        if self._space.origin.batched:
            return self._space.origin.give_numbers(dc)
        return None if math.isnan(dc[0]) else float(dc[0])

    @on_own_device
    def cut(
        self,
        n_clusters: int | None = None,
        *,
        min_rho: float | None = None,
        min_delta: Any = None,
        centers: Any = None,
        min_cluster_size: int = 1,
        assign: Assignment = "parent",
    ) -> PeakClusters:
        """Choose centres, and label every other point. This costs little.

        With no argument, the centres are chosen automatically, which measures a few distances in a sample.

        Parameters
        ----------
        n_clusters : int, optional
            Take this many points of largest γ.
        min_rho, min_delta : float, optional
            Take the points above one or both. `min_delta` alone cuts every link longer than that.
            It may also hold one value a row, so that tall trees claim more room.
        centers : sequence of int, optional
            Take these rows, which must include the densest. For a batch, `(B, k)`, padded with −1.
        min_cluster_size : int, default=1
            Clusters of fewer rows are labelled −1.
        assign : {"parent", "nearest"}, default="parent"
            A point takes the label of its parent, as in the paper, or of the nearest centre.
        """
        space, cut = (
            self._space,
            CutOptions(n_clusters, min_rho, min_delta, min_cluster_size, centers, assign),
        )
        is_fixed = space.clouds.unchecked and n_clusters is not None and min_cluster_size == 1
        if not is_fixed and is_traced(self._peaks.rho):
            raise untraceable("A cut without n_clusters" if n_clusters is None else "min_cluster_size")
        cut = for_points(space, cut)
        chosen = choose_centers(self._peaks, self._density, cut)
        label = label_points(self._peaks, chosen, cut)
        if is_fixed:
            return FixedClusters(self, partition(space, label, chosen, min_size=0), self._density, cut)
        return PeakClusters(self, partition(space, label, chosen, min_cluster_size), self._density, cut)

    def __repr__(self) -> str:
        points, kinds = self._space.clouds.n_points, " or ".join(np.unique(self._density.kind))
        bound = "up to " * self._space.clouds.unchecked
        return f"<DecisionGraph: {bound}{points:,} distinct points, {kinds} density, {self.engine} engine>"
