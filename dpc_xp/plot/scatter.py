"""The points themselves, coloured by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array, asarray, namespace, to_host
from ..arrays.devices import on_device_of
from ..results.clusters import Clusters, PeakClusters
from ..results.peaks import PeakGraph
from .common import axes_or_new, clusters_of, colours, mark_centers, one_per_cell


def clusters(
    result: Any,
    *,
    halo: bool = False,
    dimensions: int | None = None,
    names: Sequence[str] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the points by cluster, with noise in grey and the centres numbered, and return the axes.

    Parameters
    ----------
    result : a fitted estimator, a decision graph or a cut of one
    halo : bool, default=False
        Draw each cluster's halo in a pale shade of its colour.
    dimensions : {2, 3}, optional
        By default that of `ax`, else 3 for three columns and 2 for any other number. Further columns are
        projected onto principal axes, except that three drawn in 2-D are seen from above.
    names : sequence of str, optional
        The columns' names.
    """
    found = clusters_of(result)
    with on_device_of(found.labels):
        pale = found.halo if halo and isinstance(found, PeakClusters) else None
        if halo and pale is None:
            raise ValueError(
                "halo=True needs the clusters of DensityPeaks or of a decision graph; leave it out."
            )
        view = View(found.graph, dimensions, names, ax)
        view.show(found, pale)
    return view.ax


class View:
    """The points that show, ready to be coloured for one cut after another."""

    def __init__(
        self, graph: PeakGraph, dimensions: int | None, names: Sequence[str] | None, ax: Any
    ) -> None:
        if dimensions not in (None, 2, 3):
            raise ValueError(f"dimensions={dimensions!r} cannot be drawn; use 2 or 3.")
        if ax is not None:
            dimensions = 3 if ax.name == "3d" else 2
        self.projection = _Projection(graph, dimensions or (3 if count_columns(graph) == 3 else 2), names)
        points = graph.points
        columns = self.projection(points)
        solid = len(columns) == 3
        self.ax = axes_or_new(ax, **({"projection": "3d"} if solid else {}))
        shown = one_per_cell(columns, 100 if solid else 600)
        if solid:  # A volume can fill far more cells than a picture has pixels.
            shown = shown[:: shown.shape[0] // 150_000 + 1]
        self.shown, places = points[shown], [to_host(column[shown]) for column in columns]
        size = float(np.clip(150_000 / len(places[0]), 1.5, 16))
        self.dots = self.ax.scatter(
            *places, s=size, linewidths=0, rasterized=True, **({"depthshade": False} if solid else {})
        )
        self.ax.set(**dict(zip(("xlabel", "ylabel", "zlabel"), self.projection.titles, strict=False)))
        spans = np.array([np.ptp(place) for place in places])
        if spans.max() < 20 * spans.min():
            self.ax.set_aspect("equal", adjustable="box" if solid else "datalim")
        if solid:
            self.ax.computed_zorder = False
            self.ax.locator_params(axis="z", nbins=int(np.clip(8 * spans[2] / (spans.max() or 1), 2, 8)))
        self.marks: list[Any] = []

    def show(self, found: Clusters, pale: Array | None = None) -> None:
        colour = colours(to_host(found.labels[self.shown]))
        if pale is not None:
            colour = np.where(to_host(pale[self.shown])[:, None], 0.7 + 0.3 * colour, colour)
        self.dots.set_facecolor(colour)
        for artist in self.marks:
            artist.remove()
        centers = found.centers
        self.marks = mark_centers(self.ax, self.projection(centers), size=30)
        self.ax.set_title(f"{centers.shape[0]:,} cluster{'s' * (centers.shape[0] != 1)}")


def count_columns(graph: PeakGraph) -> int:
    return graph.coordinates(graph.points[:1]).shape[1]


class _Projection:
    """Gives rows their places in the picture, one array an axis."""

    def __init__(self, graph: PeakGraph, dimensions: int, names: Sequence[str] | None) -> None:
        if graph.metric == "precomputed":
            raise ValueError(
                "With metric='precomputed' there are no coordinates to draw; draw the decision graph."
            )
        self.graph, self.dimensions, self.d = graph, dimensions, count_columns(graph)
        # Between dollar signs, matplotlib would read a name as a formula.
        names = (
            [name.replace("$", r"\$") for name in names]
            if names
            else [f"column {at + 1}" for at in range(self.d)]
        )
        self.titles = (
            ["longitude", "latitude"]
            if graph.metric == "haversine"
            else [*names, *["density ρ"] * (self.d == 1)]
        )
        if self.d > 3:
            points = graph.points
            some = points[:: points.shape[0] // 5000 + 1]
            sample = to_host(graph.coordinates(some, measured=True)).astype(np.float64)
            self.mean = sample.mean(axis=0)
            centred = sample - self.mean
            self.onto = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :dimensions].copy()
            self.titles = [f"principal axis {at + 1}" for at in range(dimensions)]
        self.titles = self.titles[:dimensions]

    def __call__(self, rows: Array) -> list[Array]:
        xp, count, step = namespace(rows), rows.shape[0], 2**24 // self.d + 1
        if self.d > 3:
            parts = (
                self.graph.coordinates(rows[at : min(at + step, count)], measured=True)
                for at in range(0, count or 1, step)
            )
            X = xp.concat([(x - asarray(self.mean, x)) @ asarray(self.onto, x) for x in parts])
        else:
            X = self.graph.coordinates(rows)
        columns = [X[:, axis] for axis in range(min(self.d, self.dimensions))]
        if self.graph.metric == "haversine":
            columns = [column * (180 / np.pi) for column in columns[::-1]]
        columns += [self.graph.rho[rows]] if self.d == 1 else []
        return columns + [xp.zeros_like(columns[0])] * (self.dimensions - len(columns))
