"""What a cut returns."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import Array, arange, asarray, cast, full, namespace, take, widest
from ..methods.classic import noise
from ..methods.classic.density import Density, knn_density
from ..methods.labels import Partition, without_points
from ..methods.membership import Membership, width_from_density
from ..methods.summary import summarise
from ..options import CutOptions, DensityOptions
from ..spaces.protocol import NeighbourLists
from .peaks import PeakGraph, PointSet, on_own_device


class Clusters:
    """Labels, and what else is known of the clusters. Arrays are of the input's library, on its device.

    For a batch, every array gains a first axis of clouds, and arrays with one entry a cluster are padded
    to the largest number of clusters: `centers` with −1, the others with 0.
    """

    def __init__(
        self, graph: PointSet, clusters: Partition, n_neighbors: int = DensityOptions.n_neighbors
    ) -> None:
        self.graph, self._space, self._clusters = graph, graph._space, clusters
        self._n_neighbors = n_neighbors
        self._whole = clusters
        """With the noise still in them."""
        self._reach: Array | float = math.inf
        """How far from a point, or from each, a new row may lie and take its label."""

    @cached_property
    @on_own_device
    def labels(self) -> Array:
        """Each row's cluster, from 0; or −1."""
        label = self._clusters.label
        if self._space.clouds.count > 1:  # A batch's clusters are numbered through all its clouds.
            label = namespace(label).where(label >= 0, self._within_cloud(label), label)
        return self.graph._per_row(label, -1)

    @cached_property
    @on_own_device
    def centers(self) -> Array:
        """The row of each cluster's centre."""
        rows = self._space.reader(self._centers)(self._space.row)
        return self._per_cluster(self._space.clouds.within(rows, self._space.X.shape[0]), padding=-1)

    @cached_property
    @on_own_device
    def sizes(self) -> Array:
        """The number of rows in each cluster, not counting rows of weight 0."""
        return self._per_cluster(self._clusters.sizes)

    @cached_property
    @on_own_device
    def probabilities(self) -> Array:
        """How firmly each row belongs to its cluster: 1 in its body, less towards its rim, and 0 for label −1."""
        return self.graph._given(self._membership.probabilities(), 0)

    @cached_property
    @on_own_device
    def outlier_scores(self) -> Array:
        """How many times as wide each row's neighbourhood is as is typical of the clusters there; 1 is usual."""
        return self.graph._given(self._membership.outlier_scores(self._neighbours()), math.nan)

    @on_own_device
    def summary(self, *, flat: bool = False, names: Sequence[str] | None = None) -> dict[str, Array]:
        """Return a table with one entry a cluster, as a dictionary of columns.

        "center" (a row), "size" (in rows), "weight", and any "rho" and "delta" of the centre have shape `(k,)`.
        "center_position", "centroid" and the corners "low" and "high" of the bounding box have shape `(k, d)`; with
        precomputed distances they are left out. On a periodic axis, longitude included, the box runs
        from "low" upward to "high", and may pass an end of the period.

        Parameters
        ----------
        flat : bool, default=False
            Return one-dimensional columns only, for pandas or Polars: "label" first, and one column an axis,
            such as "center_x" and "centroid_x". A batch has the rows of all its clouds, and a column "cloud".
        names : sequence of str, optional
            The axes' names in a flat table. By default x, y and z; or for more than three, numbers from 0.
        """
        space, graph, clusters = self._space, self.graph, self._clusters._replace(centers=self._centers)
        read, figures = space.reader(clusters.centers), summarise(space, clusters)
        table = {"center": space.clouds.within(read(space.row), space.X.shape[0]), "size": clusters.sizes}
        table["weight"] = space.as_table(figures.pop("weight"))
        if isinstance(graph, PeakGraph):
            table |= {"rho": read(graph._peaks.rho), "delta": read(graph._peaks.delta)}
        table |= {name: space.as_table(values) for name, values in figures.items()}
        if not flat:
            return {name: self._per_cluster(x, -(name == "center")) for name, x in table.items()}
        clouds = space.clouds.subset(clusters.centers)
        numbers = {"cloud": np.repeat(np.arange(clouds.count), clouds.sizes)} if space.origin.batched else {}
        numbers["label"] = np.arange(clusters.n_clusters) - np.repeat(clouds.starts, clouds.sizes)
        table = {name: space.as_table(asarray(x, clusters.sizes)) for name, x in numbers.items()} | table
        return {name: space.origin.give(x) for name, x in _one_column_an_axis(table, names).items()}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._clusters.n_clusters:,} clusters>"

    @cached_property
    def _centers(self) -> Array:
        """The points that users see as centres."""
        return self._clusters.centers

    @cached_property
    def _membership(self) -> Membership:
        member = self._clusters.label >= 0
        return Membership(self._space, self.graph._rows, self._widths(), self._whole, member)

    def _widths(self) -> Array:
        """Return that of each point's neighbourhood."""
        k = self._space.clouds.list_length(self._n_neighbors)
        return width_from_density(self._space, self._knn_density(k))

    def _neighbours(self) -> NeighbourLists:
        return self._space.neighbours(self._space.clouds.list_length(self._n_neighbors))

    def _knn_density(self, k: int) -> Array:
        return knn_density(self._space, k)

    @on_own_device
    def _predict(self, X: Any, caller: str) -> Array:
        nearest, distance = self.graph._ranking.nearest_to(X, caller)
        read = self._space.reader(nearest)
        label = read(self._clusters.label)
        reach = self._reach if isinstance(self._reach, float) else read(self._reach)
        beyond = cast(distance, widest("float", distance)) > reach
        beyond = beyond | namespace(distance).isinf(distance)  # A graph knows no neighbour of it.
        return self._space.origin.give(namespace(label).where(beyond, asarray(-1, label), label))

    def _without(self, marked: Array) -> Self:
        """Return these clusters with label −1 for the marked points, which sizes and summaries then leave out."""
        clusters = copy.copy(self)
        for name in (
            "labels",
            "centers",
            "sizes",
            "probabilities",
            "outlier_scores",
            "_centers",
            "_membership",
        ):
            vars(clusters).pop(name, None)
        clusters._clusters = without_points(self._space, self._whole, marked)
        return clusters

    def _within_cloud(self, label: Array) -> Array:
        clouds = self._space.clouds
        return label - clouds.spread(clouds.subset(self._clusters.centers).starts, label)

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

    graph: PeakGraph

    def __init__(self, graph: PeakGraph, clusters: Partition, density: Density, cut: CutOptions) -> None:
        super().__init__(graph, clusters, density.n_neighbors)
        self._density, self._cut = density, cut

    @cached_property
    @on_own_device
    def border(self) -> Array:
        """Whether a row has a point of another cluster within dc or, without a dc, among its K nearest."""
        return self.graph._per_row(self._border_density > -math.inf, False)

    @cached_property
    @on_own_device
    def halo(self) -> Array:
        """Whether a row is less dense than its cluster's border is at its densest."""
        return self.graph._per_row(self._noise("halo"), False)

    @cached_property
    @on_own_device
    def outliers(self) -> Array:
        """Whether a row has δ > `min_delta` and ρ ≤ `min_rho`, or hangs from one that has."""
        return self.graph._per_row(self._noise("outliers"), False)

    @cached_property
    def _border_density(self) -> Array:
        return noise.border_density(self.graph._peaks, self._density, self._whole.label)

    def _knn_density(self, k: int) -> Array:
        return self.graph._peaks.rho if np.all(self._density.kind == "knn") else super()._knn_density(k)

    def _noise(self, kind: str) -> Array:
        peaks = self.graph._peaks
        if kind == "halo":
            return noise.halo(peaks, self._whole, self._border_density)
        return noise.outliers(peaks, self._cut)

    def _without_noise(self, kind: str) -> Self:
        clusters = self._without(self._noise(kind))
        if kind == "outliers" and self._cut.min_delta is not None:
            clusters._reach = self._cut.min_delta if self._cut.varies_by_row else float(self._cut.min_delta)
        else:
            clusters._reach = noise.reach_of_cores(self.graph._peaks, self._density, clusters._clusters)
        return clusters


def _one_column_an_axis(table: dict[str, Array], names: Sequence[str] | None) -> dict[str, Array]:
    columns = {}
    for name, values in table.items():
        if values.ndim == 1:
            columns[name] = values
            continue
        count = values.shape[1]
        axes = list(map(str, ("xyz"[:count] if count <= 3 else range(count)) if names is None else names))
        if not len(axes) == len(set(axes)) == count:
            raise ValueError(
                f"names={names!r} does not fit the {count} columns of X; give each a name of its own."
            )
        columns |= {f"{name.removesuffix('_position')}_{axis}": values[:, at] for at, axis in enumerate(axes)}
    return columns
