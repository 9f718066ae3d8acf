"""What a cut returns."""

import copy
import math
from functools import cached_property
from typing import Any, Self

from ..arrays import Array, arange, asarray, cast, full, namespace, take, widest
from ..methods.classic import noise
from ..methods.classic.density import Density
from ..methods.labels import Partition, without_points
from ..methods.summary import summarise
from ..options import CutOptions
from .peaks import PeakGraph, on_own_device


class Clusters:
    """Labels, and what else is known of the clusters. Arrays are of the input's library, on its device.

    For a batch, every array gains a first axis of clouds, and arrays with one entry a cluster are padded
    to the largest number of clusters: `centers` with −1, the others with 0.
    """

    def __init__(self, graph: PeakGraph, clusters: Partition) -> None:
        self.graph, self._space, self._clusters = graph, graph._space, clusters
        self._whole = clusters
        """With the noise still in them."""
        self._reach: Array | float = math.inf
        """How far from a point, or from each, a new row may lie and take its label."""

    @cached_property
    @on_own_device
    def labels(self) -> Array:
        """Each row's cluster, from 0; or −1."""
        label, clouds = self._clusters.label, self._space.clouds
        if clouds.count > 1:  # A batch's clusters are numbered through all its clouds.
            first = clouds.spread(clouds.subset(self._clusters.centers).starts, label)
            label = namespace(label).where(label >= 0, label - first, label)
        return self.graph._per_row(label)

    @cached_property
    @on_own_device
    def centers(self) -> Array:
        """The row of each cluster's centre."""
        rows = self._space.reader(self._clusters.centers)(self._space.row)
        return self._per_cluster(self._space.clouds.within(rows, self._space.X.shape[0]), padding=-1)

    @cached_property
    @on_own_device
    def sizes(self) -> Array:
        """The number of rows in each cluster, not counting rows of weight 0."""
        return self._per_cluster(self._clusters.sizes)

    @on_own_device
    def summary(self) -> dict[str, Array]:
        """Return a table with one entry a cluster, as a dictionary of columns.

        "center" (a row), "size" (in rows), "weight", and the centre's "rho" and "delta" have shape `(k,)`.
        "centroid" and the corners "low" and "high" of the bounding box have shape `(k, d)`; with
        precomputed distances they are left out. On a periodic axis, longitude included, the box runs
        from "low" upward to "high", and may pass the end of the period.
        """
        columns = summarise(self.graph._peaks, self._clusters)
        columns = {name: self._per_cluster(column) for name, column in columns.items()}
        return {"center": self.centers, "size": self.sizes} | columns

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._clusters.n_clusters:,} clusters>"

    @on_own_device
    def _predict(self, X: Any, caller: str) -> Array:
        nearest, distance = self.graph._peaks.nearest_to(X, caller)
        read = self._space.reader(nearest)
        label = read(self._clusters.label)
        reach = self._reach if isinstance(self._reach, float) else read(self._reach)
        beyond = cast(distance, widest("float", distance)) > reach
        return self._space.origin.give(namespace(label).where(beyond, asarray(-1, label), label))

    def _without(self, marked: Array) -> Self:
        """Return these clusters with label −1 for the marked points, which sizes and summaries then leave out."""
        clusters = copy.copy(self)
        for name in "labels", "centers", "sizes":
            vars(clusters).pop(name, None)
        clusters._clusters = without_points(self._space, self._whole, marked)
        return clusters

    def _per_cluster(self, values: Array, padding: float = 0) -> Array:
        space, centers, xp = self._space, self._clusters.centers, namespace(values)
        if space.origin.batched:
            clouds = space.clouds.subset(centers)
            place = arange(int(clouds.sizes.max()), centers)
            filler = full((1, *values.shape[1:]), padding, values)
            first, count = (asarray(x[:, None], place) for x in (clouds.starts, clouds.sizes))
            at = xp.where(place < count, first + place, asarray(values.shape[0], place))
            values = take(xp.concat([values, filler]), at, axis=0)
        return space.origin.give(values)


class PeakClusters(Clusters):
    """The clusters of a decision graph, with the paper's ways of telling noise."""

    def __init__(self, graph: PeakGraph, clusters: Partition, density: Density, cut: CutOptions) -> None:
        super().__init__(graph, clusters)
        self._density, self._cut = density, cut

    @cached_property
    @on_own_device
    def border(self) -> Array:
        """Whether a row has a point of another cluster within dc or, without a dc, among its K nearest."""
        return self.graph._per_row(self._border_density > -math.inf)

    @cached_property
    @on_own_device
    def halo(self) -> Array:
        """Whether a row is less dense than its cluster's border is at its densest."""
        return self.graph._per_row(self._noise("halo"))

    @cached_property
    @on_own_device
    def outliers(self) -> Array:
        """Whether a row has δ > `min_delta` and ρ ≤ `min_rho`, or hangs from one that has."""
        return self.graph._per_row(self._noise("outliers"))

    @cached_property
    def _border_density(self) -> Array:
        return noise.border_density(self.graph._peaks, self._density, self._whole.label)

    def _noise(self, kind: str) -> Array:
        peaks = self.graph._peaks
        if kind == "halo":
            return noise.halo(peaks, self._whole, self._border_density)
        return noise.outliers(peaks, self._cut)

    def _without_noise(self, kind: str) -> Self:
        clusters = self._without(self._noise(kind))
        if kind == "outliers" and self._cut.min_delta is not None:
            clusters._reach = float(self._cut.min_delta)
        else:
            clusters._reach = noise.reach_of_cores(self.graph._peaks, self._density, clusters._clusters)
        return clusters
