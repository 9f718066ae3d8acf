"""What a cut of a Dask array's decision graph returns."""

import copy
import math
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Self

import numpy as np

from ..arrays import Array, HostArray, arange, cast, namespace
from ..clusters import PeakClusters
from ..fitted import Fitted
from ..methods import halo, labels
from ..methods.density import Density
from ..methods.knn import condense_neighbours
from ..options import CutOptions
from . import chunks
from .edges import with_edges, with_neighbours
from .space import Space, peaks_of
from .tables import Table, size_of
from .tasks import Task, Tasks, beside, combine, each, fetch, keep, once

if TYPE_CHECKING:
    from .graph import DaskDecisionGraph


class DaskClusters(PeakClusters):
    """`PeakClusters` that the workers hold. Arrays with one entry a cluster are Dask arrays of one chunk."""

    def __init__(self, graph: "DaskDecisionGraph", centers: Task, cut: CutOptions) -> None:
        self._graph, self._cut = graph, cut
        numbered, (count,) = graph._peaks.number(centers), fetch([once(size_of, centers)])
        sizes = self._sizes(numbered, count)
        (kept,) = keep([once(_without_small, centers, sizes, min_size=cut.min_cluster_size)])
        self._kept, (self._count,) = kept, fetch([once(lambda kept: kept.sizes.shape[0], kept)])
        self._labels = numbered if self._count == count else keep(each(_renumber, numbered, kept=kept))
        self._whole_labels = self._labels

    @cached_property
    def labels(self) -> Array:
        return self._graph._rows.per_row(self._labels, "label", np.int64)

    @cached_property
    def centers(self) -> Array:
        return self._per_cluster("centers")

    @cached_property
    def sizes(self) -> Array:
        return self._per_cluster("sizes")

    @cached_property
    def border(self) -> Array:
        return self._graph._rows.per_row(each(_on_border, self._crossing), "border", bool)

    @cached_property
    def halo(self) -> Array:
        return self._graph._rows.per_row(self._noise("halo"), "noise", bool)

    @cached_property
    def outliers(self) -> Array:
        return self._graph._rows.per_row(self._noise("outliers"), "noise", bool)

    def __repr__(self) -> str:
        return f"<PeakClusters: {self._count:,} clusters>"

    @cached_property
    def _fitted(self) -> Fitted:  # type: ignore[override]
        return self._graph._fitted

    @cached_property
    def _crossing(self) -> Tasks:
        graph, cloud = self._graph, self._graph._cloud
        parts, k = beside(graph._parts, self._whole_labels), cloud.usable(graph._n_neighbors)
        method = partial(_crossing, kind=graph._kind, dc=graph._dc, k=k, space=cloud.space)
        if graph.dc is None:
            return with_neighbours(cloud, parts, k, method)
        return with_edges(cloud, parts, graph._dc, method)

    def _noise(self, kind: str) -> Tasks:
        peaks, cut = self._graph._peaks, self._cut
        if kind == "halo":
            levels = combine(_highest, each(_levels, self._whole_labels, self._crossing, count=self._count))
            return keep(each(_halo, beside(self._graph._parts, self._whole_labels), levels=levels))
        if cut.min_rho is None or cut.min_delta is None:
            return each(_no_noise, self._labels)
        marks = each(_strays, peaks.parts, min_rho=cut.min_rho, min_delta=cut.min_delta)
        return each(_marked_as_noise, peaks.forest.inherit(marks))

    def _without(self, noise: Tasks) -> Self:
        clusters = copy.copy(self)
        for name in "labels", "sizes":
            vars(clusters).pop(name, None)
        clusters._labels = keep(each(_drop, self._labels, noise))
        sizes = self._sizes(clusters._labels, self._count)
        (clusters._kept,) = keep([once(replace, self._kept, sizes=sizes)])
        return clusters

    def _reach_of_cores(self) -> float:
        graph, parts = self._graph, beside(self._graph._peaks.parts, self._labels)
        extremes = np.max(fetch(each(_extremes, parts, kept=self._kept, space=graph._cloud.space)), axis=0)
        return halo.reach_of_cores(graph._kind[0], graph._dc[0], *extremes)

    def _sizes(self, labelled: Tasks, count: int) -> Task:
        graph = self._graph
        return combine(
            sum, each(_sizes, beside(graph._parts, labelled), count=count, space=graph._cloud.space)
        )

    def _per_cluster(self, name: str) -> Array:
        return chunks.as_dask(
            [once(getattr, self._kept, name)], [self._count], self._graph._cloud.X, np.int64
        )


def _sizes(part: Table, count: int, space: Space) -> Array:
    return labels.rows_by_label(space.points(part), part["label"], count)


def _extremes(part: Table, kept: labels.Partition, space: Space) -> HostArray:
    xp = namespace(part["row"])
    delta = xp.where(xp.isin(part["row"], kept.centers), 0, part["delta"])
    return halo.extremes_of_cores(space.points(part).weight, part["rho"], delta, part["label"] >= 0)


def _without_small(centers: Table, sizes: Array, min_size: int) -> labels.Partition:
    """Return the clusters that are kept, with the new number of each old one as its label."""
    return labels.without_small(
        labels.Partition(arange(size_of(centers), sizes), centers["row"], sizes), min_size
    )


def _renumber(part: Table, kept: labels.Partition) -> Table:
    return {"label": kept.label[part["label"]]}


def _crossing(table: Table, kind: HostArray, dc: HostArray, k: int, space: Space) -> Table:
    points, density = space.points(table), Density(table["rho"], kind, dc)
    columns = {"crossing": halo.crossing_density(points, peaks_of(table), density, table["label"], k)}
    if np.isnan(dc[0]):
        (columns["reach"],) = condense_neighbours(
            points, k, lambda _, lengths, __: [lengths[-1, :]], identify=False
        )
    return columns


def _on_border(part: Table) -> Table:
    return {"border": part["crossing"] > -math.inf}


def _levels(labelled: Table, crossing: Table, count: int) -> Array:
    return halo.border_levels(crossing["crossing"], labelled["label"], count)


def _highest(levels: list[Array]) -> Array:
    return reduce(namespace(levels[0]).maximum, levels)


def _halo(part: Table, levels: Array) -> Table:
    return {"noise": halo.halo(part["rho"], part["label"], levels)}


def _strays(part: Table, min_rho: float, min_delta: float) -> Table:
    isolated, stray = labels.strays(part["rho"], part["delta"], min_rho, min_delta)
    xp = namespace(stray)
    return {"label": xp.where(isolated, cast(stray, xp.int64), -1)}


def _no_noise(part: Table) -> Table:
    return {"noise": namespace(part["label"]).zeros_like(part["label"]) > 0}


def _marked_as_noise(part: Table) -> Table:
    return {"noise": part["label"] > 0}


def _drop(labelled: Table, marked: Table) -> Table:
    return {"label": namespace(labelled["label"]).where(marked["noise"], -1, labelled["label"])}
