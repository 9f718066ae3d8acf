"""The decision graph of a Dask array."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Array, HostArray, asarray, to_host
from ..fitted import Fitted
from ..graph import DecisionGraph
from ..methods import centers as choose
from ..methods.delta import gamma_of
from ..options import CutOptions, DensityOptions, check_enough_points
from . import chunks
from .centers import Peaks, extremes
from .cloud import Cloud
from .clusters import DaskClusters
from .density import estimate_density
from .forest import Forest
from .links import find_links, nearest_points
from .rows import Rows
from .space import Space
from .tables import Table
from .tasks import Task, Tasks, beside, each, fetch, once


class DaskDecisionGraph(DecisionGraph):
    """A `DecisionGraph` that the workers hold. It gives Dask arrays, in the input's order and chunks."""

    def __init__(self, cloud: Cloud, options: DensityOptions) -> None:
        self._cloud, self._n_neighbors = cloud, int(options.n_neighbors)
        self._parts, self._kind, self._dc = estimate_density(cloud, options)
        self._links, root = find_links(cloud, self._parts)
        base = float(extremes(self._parts, "rho").min()) if cloud.has_rho else 0.0
        self._peaks = Peaks(cloud, beside(self._parts, self._links), Forest(self._links), root, base)
        self._rows = Rows.of(cloud, self._parts)

    @cached_property
    def rho(self) -> Array:
        return self._rows.per_row(self._parts, "rho", np.float64)

    @cached_property
    def delta(self) -> Array:
        dtype = self._peaks.root.delta.dtype
        return self._rows.from_links(self._peaks.parts, lambda row: row["delta"], dtype, "delta")

    @cached_property
    def parent(self) -> Array:
        return self._rows.from_links(self._peaks.parts, lambda row: row["parent_row"], np.int64, "parent_row")

    @cached_property
    def gamma(self) -> Array:
        base = self._peaks.base
        return self._rows.from_links(
            self._peaks.parts,
            lambda row: gamma_of(row["rho"] - base, row["delta"]),
            np.float64,
            "rho",
            "delta",
        )

    @property
    def density(self) -> str:
        return str(self._kind[0])

    @property
    def dc(self) -> float | None:
        return None if math.isnan(self._dc[0]) else float(self._dc[0])

    @property
    def engine(self) -> str:
        return self._cloud.space.options.engine

    def __repr__(self) -> str:
        points = f"{self._cloud.size:,} distinct points in {self._cloud.n_parts:,} parts"
        return f"<DecisionGraph: {points}, {self.density} density, {self.engine} engine>"

    @cached_property
    def _fitted(self) -> Fitted:  # type: ignore[override]
        raise TypeError(
            "Plots and summary() need all the points on one machine, but these are on Dask; work from "
            "labels, centers and sizes, or fit a sample."
        )

    def _cut(self, options: CutOptions, centers: Any) -> DaskClusters:
        peaks = self._peaks
        if centers is not None:
            chosen = peaks.by_ids(self._points_of(centers))
        elif options.n_clusters is not None:
            check_enough_points(options.n_clusters, self._cloud.size)
            chosen = peaks.by_count(int(options.n_clusters))
        elif options.min_rho is not None or options.min_delta is not None:
            chosen = peaks.by_thresholds(options.min_rho, options.min_delta, self._kind)
        else:
            chosen = peaks.automatically(self._kind)
        return DaskClusters(self, peaks.by_gamma(chosen), options)

    def _points_of(self, centers: Any) -> Task:
        X, root = self._cloud.X, self._peaks.root
        rows = choose.given_rows(centers.compute() if inputs.is_dask(centers) else centers, X.shape[:1])
        weightless = self._cloud.weightless or [None] * X.numblocks[0]
        ids = np.max(
            fetch(each(_ids_at, self._rows.hosts, weightless, chunks.starts_of(X), rows=rows)), axis=0
        )
        choose.check_given(rows, ids)
        choose.check_roots(ids, root.id, root.row)
        return once(lambda like: {"id": asarray(ids, like["id"])}, self._rows.hosts[0])

    def _predict(self, X: Any, labels: Tasks, reach: float, caller: str) -> Array:
        cloud = self._cloud
        if not inputs.is_dask(X):
            raise ValueError(
                f"Inputs passed to {caller}() must use the same namespace and the same device as those "
                "passed to fit(), but only the fitted data was a Dask array; pass dask.array.asarray(X)."
            )
        X = chunks.as_rows(X)
        inputs.check_columns(X, cloud.X.shape[1], caller)
        rows = each(_embed, chunks.read(X, cloud.space.options.metric)[0], space=cloud.space)
        return Rows(X, nearest_points(cloud, self._parts, rows), cloud.n_parts).labels_within(labels, reach)


def _ids_at(hosts: Table, weightless: Table | None, start: int, rows: HostArray) -> HostArray:
    """Return the points of those of the rows that this chunk holds and that have weight; else −1."""
    ids, at = np.full(rows.shape, -1), rows - start
    here = (at >= 0) & (at < hosts["id"].shape[0])
    if weightless is not None:
        here &= ~np.isin(at, to_host(weightless["at"]))
    ids[here] = to_host(hosts["id"][asarray(at[here], hosts["id"])])
    return ids


def _embed(chunk: Table, space: Space) -> Table:
    return {"coordinates": space.metric.embed_new(chunk["X"].T)}
