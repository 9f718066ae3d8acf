"""What a cut returns."""

import copy
import math
from functools import cached_property
from typing import Self

from .arrays import Array, asarray, full, namespace, scatter
from .fitted import Fitted, on_own_device
from .methods import halo, labels
from .methods.density import Density
from .methods.labels import Partition
from .methods.summary import summarise
from .options import CutOptions


class Clusters:
    """Labels, and what else is known of the clusters. Arrays are of the input's library, on its device.

    For a batch, every array gains a first axis of clouds, and arrays with one entry a cluster are padded
    to the largest number of clusters: `centers` with −1, the others with 0.
    """

    def __init__(self, fitted: Fitted, partition: Partition) -> None:
        self._fitted, self._partition = fitted, partition
        self._whole = partition
        """With the noise still in its clusters."""

    @cached_property
    @on_own_device
    def labels(self) -> Array:
        """Each row's cluster, from 0; or −1."""
        return self._fitted.per_row(self._label_in_cloud)

    @cached_property
    @on_own_device
    def centers(self) -> Array:
        """The row of each cluster's centre."""
        centers = self._partition.centers
        return self._fitted.per_cluster(self._fitted.row_numbers(centers), centers, -1)

    @cached_property
    @on_own_device
    def sizes(self) -> Array:
        """The number of rows in each cluster, not counting rows of weight 0."""
        return self._fitted.per_cluster(self._partition.sizes, self._partition.centers, 0)

    @on_own_device
    def summary(self) -> dict[str, Array]:
        """Return a table with one entry a cluster, as a dictionary of columns.

        "center" (a row), "size" (in rows), "weight", and the centre's "rho" and "delta" have shape `(k,)`.
        "centroid" and the corners "low" and "high" of the bounding box have shape `(k, d)`; with
        precomputed distances they are left out. On a periodic axis, longitude included, the box runs
        from "low" upward to "high", and may pass the end of the period.
        """
        fitted, centers = self._fitted, self._partition.centers
        columns = summarise(fitted.points, fitted.peaks, self._partition)
        table = {name: fitted.per_cluster(column, centers, 0) for name, column in columns.items()}
        return {"center": self.centers, "size": self.sizes} | table

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._partition.centers.shape[0]:,} clusters>"

    def _without(self, noise: Array) -> Self:
        """Return these clusters with label −1 for the marked points, which sizes and summaries then leave out."""
        whole, clusters = self._whole, copy.copy(self)
        for name in "labels", "centers", "sizes":
            vars(clusters).pop(name, None)
        label = namespace(noise).where(noise, asarray(-1, whole.label), whole.label)
        sizes = labels.rows_by_label(self._fitted.points, label, whole.centers.shape[0])
        clusters._partition = Partition(label, whole.centers, sizes)
        return clusters

    @property
    def _label_in_cloud(self) -> Array:
        label, clouds = self._partition.label, self._fitted.points.clouds
        if clouds.count == 1:
            return label
        first = clouds.spread(clouds.subset(self._partition.centers).starts, label)
        return namespace(label).where(label >= 0, label - first, label)


class PeakClusters(Clusters):
    """The clusters of a decision graph, with the paper's ways of telling noise."""

    def __init__(
        self, fitted: Fitted, partition: Partition, density: Density, n_neighbors: int, cut: CutOptions
    ) -> None:
        super().__init__(fitted, partition)
        self._density, self._n_neighbors, self._cut = density, n_neighbors, cut

    @cached_property
    @on_own_device
    def border(self) -> Array:
        """Whether a row has a point of another cluster within dc or, without a dc, among its K nearest."""
        return self._fitted.per_row(self._crossing > -math.inf)

    @cached_property
    @on_own_device
    def halo(self) -> Array:
        """Whether a row is less dense than its cluster's border is at its densest."""
        return self._fitted.per_row(self._noise("halo"))

    @cached_property
    @on_own_device
    def outliers(self) -> Array:
        """Whether a row has δ > `min_delta` and ρ ≤ `min_rho`, or hangs from one that has."""
        return self._fitted.per_row(self._noise("outliers"))

    @cached_property
    def _crossing(self) -> Array:
        fitted = self._fitted
        return halo.crossing_density(
            fitted.points, fitted.peaks, self._density, self._whole.label, self._n_neighbors
        )

    def _noise(self, kind: str) -> Array:
        peaks, cut = self._fitted.peaks, self._cut
        if kind == "halo":
            label, count = self._whole.label, self._whole.centers.shape[0]
            return halo.halo(peaks.rho, label, halo.border_levels(self._crossing, label, count))
        if cut.min_rho is None or cut.min_delta is None:
            return full(peaks.rho.shape, False, peaks.rho, namespace(peaks.rho).bool)
        return labels.outliers(peaks, cut.min_rho, cut.min_delta)

    def _without_noise(self, kind: str | None) -> tuple[Self, float]:
        """Also return the distance from the nearest point beyond which a new one would be noise."""
        if kind is None:
            return self, math.inf
        clusters = self._without(self._noise(kind))
        if kind == "outliers" and self._cut.min_delta is not None:
            return clusters, float(self._cut.min_delta)
        return clusters, clusters._reach_of_cores()

    def _reach_of_cores(self) -> float:
        points, peaks, centers = self._fitted.points, self._fitted.peaks, self._partition.centers
        within = namespace(centers).asarray(peaks.delta, copy=True)
        within = scatter("set", within, centers, full(centers.shape, 0, within))
        extremes = halo.extremes_of_cores(points.weight, peaks.rho, within, self._partition.label >= 0)
        return halo.reach_of_cores(self._density.kind[0], self._density.dc[0], *extremes)
