"""The points themselves, coloured by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array, HostArray, asarray, cast, namespace, take, to_host, widest
from ..arrays.devices import on_device_of
from ..clusters import Clusters, PeakClusters
from ..fitted import Fitted
from ..geometry import rules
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
    with on_device_of(found._fitted.points.row):
        pale = found._noise("halo") if halo and isinstance(found, PeakClusters) else None
        if halo and pale is None:
            raise ValueError(
                "halo=True needs the clusters of DensityPeaks or of a decision graph; leave it out."
            )
        view = View(found._fitted, dimensions, names, ax)
        view.show(found, found._partition.label, pale)
    return view.ax


class View:
    """The points that show, ready to be coloured for one cut after another."""

    def __init__(self, fitted: Fitted, dimensions: int | None, names: Sequence[str] | None, ax: Any) -> None:
        if dimensions not in (None, 2, 3):
            raise ValueError(f"dimensions={dimensions!r} cannot be drawn; use 2 or 3.")
        if ax is not None:
            dimensions = 3 if ax.name == "3d" else 2
        self.columns, titles = _project(
            fitted, dimensions or (3 if fitted.points.dimensions == 3 else 2), names
        )
        solid = len(self.columns) == 3
        self.ax = axes_or_new(ax, **({"projection": "3d"} if solid else {}))
        self.shown = one_per_cell(self.columns, 100 if solid else 600)
        if solid:  # A volume can fill far more cells than a picture has pixels.
            self.shown = self.shown[:: self.shown.shape[0] // 150_000 + 1]
        places = [to_host(column[self.shown]) for column in self.columns]
        size = float(np.clip(150_000 / len(places[0]), 1.5, 16))
        self.dots = self.ax.scatter(
            *places, s=size, linewidths=0, rasterized=True, **({"depthshade": False} if solid else {})
        )
        self.ax.set(**dict(zip(("xlabel", "ylabel", "zlabel"), titles, strict=False)))
        spans = np.array([np.ptp(place) for place in places])
        if spans.max() < 20 * spans.min():
            self.ax.set_aspect("equal", adjustable="box" if solid else "datalim")
        if solid:
            self.ax.computed_zorder = False
            self.ax.locator_params(axis="z", nbins=int(np.clip(8 * spans[2] / (spans.max() or 1), 2, 8)))
        self.marks: list[Any] = []

    def show(self, found: Clusters, label: Array, pale: Array | None = None) -> None:
        colour = colours(to_host(label[self.shown]))
        if pale is not None:
            colour = np.where(to_host(pale[self.shown])[:, None], 0.7 + 0.3 * colour, colour)
        self.dots.set_facecolor(colour)
        for artist in self.marks:
            artist.remove()
        centers = found._partition.centers
        self.marks = mark_centers(self.ax, self.columns, centers, size=30)
        self.ax.set_title(f"{centers.shape[0]:,} cluster{'s' * (centers.shape[0] != 1)}")


def _project(fitted: Fitted, dimensions: int, names: Sequence[str] | None) -> tuple[list[Array], list[str]]:
    """Return the points' places in the picture, one array an axis, and the axes' titles."""
    points = fitted.points
    if points.metric.kind == rules.PRECOMPUTED:
        raise ValueError(
            "With metric='precomputed' there are no coordinates to draw; draw the decision graph."
        )
    X, xp, d = points.rows.X, namespace(points.row), points.dimensions
    # Between dollar signs, matplotlib would read a name as a formula.
    names = [name.replace("$", r"\$") for name in names] if names else [f"column {at + 1}" for at in range(d)]
    if d <= 3:
        columns = [X[:, axis][points.row] for axis in range(min(d, dimensions))]
        if points.metric.kind == rules.HAVERSINE:
            columns, names = [column * (180 / np.pi) for column in columns[::-1]], ["longitude", "latitude"]
        if d == 1:
            columns, names = [*columns, fitted.peaks.rho], [names[0], "density ρ"]
        return columns + [xp.zeros_like(columns[0])] * (dimensions - len(columns)), names[:dimensions]
    coordinates = points.search.index.coordinates[:, : points.size]
    sample = cast(take(coordinates, points.by_row[:: points.size // 5000 + 1]), widest("float", X))
    mean = xp.mean(sample, axis=1, keepdims=True)
    directions: HostArray = np.linalg.eigh(to_host((sample - mean) @ (sample - mean).T))[1][:, ::-1]
    onto = asarray(directions[:, :dimensions].T / points.metric.scale, coordinates)
    places = points.workers.each(
        lambda part: onto @ (coordinates[:, part] - cast(mean, onto.dtype)), points.size, d
    )
    return [places[axis, :] for axis in range(dimensions)], [
        f"principal axis {at + 1}" for at in range(dimensions)
    ]
