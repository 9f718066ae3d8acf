"""The points themselves, coloured by cluster."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, HostArray, asarray, cast, indices_of, namespace, to_host
from ..arrays.devices import on_device_of
from ..results.clusters import Clusters, PeakClusters
from ..results.gaps import GapClusters
from ..results.peaks import PeakGraph
from .colours import HUES, Palette
from .common import axes_or_new, clusters_of, count_columns, counted, literal, one_per_cell
from .marks import Numbers, mark_centers
from .raster import EMPTY, middle_members, paint

_DEFAULT_3D_VIEW = np.array([[0.866, 0.5, 0], [-0.25, 0.433, 0.866], [0.433, -0.75, 0.5]])
"""The directions to the right, upward and towards the eye, at matplotlib's azimuth and elevation."""


def clusters(
    result: Any,
    *,
    halo: bool = False,
    dimensions: int | None = None,
    names: Sequence[str] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the points by cluster, with noise in grey and numbers where there is room, and return the axes.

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
        view = View(found, dimensions, names, ax)
        view.show(found, pale)
    return view.ax


def palette_of(found: Clusters) -> Palette:
    """Return the colours that `clusters` gives by default, so that a chart drawn alone has them too."""
    count = found.sizes.shape[0]
    if count <= len(HUES) or found.graph.metric == "precomputed":
        return Palette(count)
    with on_device_of(found.labels):
        dots = _Dots(found, None, None)
        return dots.palette(to_host(found.labels[dots.rows]), count)


class View:
    """The points that show, ready to be coloured for one cut after another."""

    def __init__(self, found: Clusters, dimensions: int | None, names: Sequence[str] | None, ax: Any) -> None:
        if dimensions not in (None, 2, 3):
            raise ValueError(f"dimensions={dimensions!r} cannot be drawn; use 2 or 3.")
        if ax is not None:
            dimensions = 3 if ax.name == "3d" else 2
        dots = self._dots = _Dots(found, dimensions, names)
        solid = dots.places.shape[1] == 3
        self.ax = axes_or_new(ax, **({"projection": "3d"} if solid else {}))
        style = {"s": dots.size, "linewidths": 0, "rasterized": True} | (
            {"depthshade": False} if solid else {}
        )
        self._layers = [
            (part, self.ax.scatter(*dots.places[part].T, zorder=zorder, **style))
            for part, zorder in [(slice(dots.n_noise, None), 1), (slice(dots.n_noise), 0.9)]
        ]
        self.ax.set(**dict(zip(("xlabel", "ylabel", "zlabel"), dots.projection.titles, strict=False)))
        self.ax.ticklabel_format(useOffset=False, scilimits=(-5, 8))  # Survey coordinates in full.
        if dots.true_scale:
            self.ax.set_aspect("equal", adjustable="box" if solid else "datalim")
        if solid:
            self.ax.computed_zorder = False
            self.ax.locator_params(
                axis="z", nbins=int(np.clip(8 * dots.spans[2] / (dots.spans.max() or 1), 2, 8))
            )
        self._marks: list[Any] = []

    def show(self, found: Clusters, pale: Array | None = None) -> Palette:
        """Colour and number the points, and return the clusters' colours."""
        dots, sizes = self._dots, to_host(found.sizes)
        label = to_host(found.labels[dots.rows])
        palette = dots.palette(label, len(sizes))
        colour = palette(label)
        if pale is not None:
            colour = np.where(to_host(pale[dots.rows])[:, None], 0.7 + 0.3 * colour, colour)
        for part, layer in self._layers:
            layer.set_facecolor(colour[part])
        for artist in self._marks:
            artist.remove()
        if isinstance(found, GapClusters):  # Their centres say little, and may cost a survey.
            seen, middle = middle_members(dots.places, label)
            order = np.argsort(-sizes[seen], kind="stable")
            radius = np.where(sizes[seen] > 100, 0, 3)  # A number would hide a small group.
            self._marks = [Numbers(self.ax, dots.places[middle[order]], seen[order], radius[order])]
        else:
            places = np.column_stack([to_host(column) for column in dots.projection(found.centers)])
            order = np.argsort(-sizes, kind="stable")
            self._marks = mark_centers(self.ax, places, palette, order=order, sizes=(0, 30), most=50)
        self.ax.set_title(counted(len(sizes), "cluster"))
        return palette


class _Dots:
    """The rows that show and their places, in the order of drawing: the noise comes first."""

    def __init__(self, found: Clusters, dimensions: int | None, names: Sequence[str] | None) -> None:
        d, points = count_columns(found), found.graph.points
        self.projection = _Projection(found, dimensions or (3 if d == 3 else 2), names)
        columns, is_noise = self.projection(points), found.labels[points] < 0
        solid = len(columns) == 3
        layers = []
        for members in indices_of(is_noise), indices_of(~is_noise):
            kept = members[one_per_cell([column[members] for column in columns], 100 if solid else 600)]
            # A volume can fill far more cells than a picture has pixels.
            layers.append(kept[:: kept.shape[0] // 150_000 + 1] if solid else kept)
        shown, self.n_noise = namespace(points).concat(layers), layers[0].shape[0]
        self.rows = points[shown]
        self.places = np.column_stack([to_host(column[shown]) for column in columns]).astype(np.float64)
        self.size = float(np.clip(150_000 / max(len(self.places), 1), 1.5, 16))
        self.spans = np.ptp(self.places, axis=0) if len(self.places) else np.zeros(len(columns))
        self.true_scale = self.spans.max() < 20 * self.spans.min()

    def palette(self, label: HostArray, count: int) -> Palette:
        return Palette(count, [np.append(label, EMPTY)[self._image]] if count > len(HUES) else [])

    @cached_property
    def _image(self, pixels: int = 600) -> HostArray:
        """Which dot is on top in each pixel, roughly as matplotlib will draw them."""
        places = self.places - self.places.min(axis=0)
        places /= self.spans.max() if self.true_scale else np.where(self.spans > 0, self.spans, 1)
        order = np.arange(len(places))
        if places.shape[1] == 3:
            places = places @ _DEFAULT_3D_VIEW.T
            order = np.lexsort([places[:, 2], order >= self.n_noise])
            places = places[:, :2] - places[:, :2].min(axis=0)
        column, row = (places[order] * ((pixels - 1) / (places.max() or 1))).astype(int).T
        return np.append(order, -1)[paint(row, column, (pixels, pixels), self.size**0.5)]


class _Projection:
    """Gives rows their places in the picture, one array an axis."""

    def __init__(self, found: Clusters, dimensions: int, names: Sequence[str] | None) -> None:
        graph = found.graph
        self.graph, self.dimensions, self.d = graph, dimensions, count_columns(found)
        # A single column is spread out by its density, or by its group where a gap needed no density.
        self.second, second_title = None, "group"
        if self.d == 1 and isinstance(graph, PeakGraph) and not isinstance(found, GapClusters):
            self.second, second_title = graph.rho, "density ρ"
        elif self.d == 1:
            self.second = found.labels
        names = literal(names)[: self.d] or [f"column {at + 1}" for at in range(self.d)]
        self.titles = (
            ["longitude", "latitude"]
            if graph.metric == "haversine"
            else [*names, *[second_title] * (self.d == 1)]
        )
        if self.d > 3:
            points = graph.points
            some = points[:: points.shape[0] // 5000 + 1]
            sample = to_host(graph.coordinates(some, measured=True)).astype(np.float64)
            self.mean = sample.sum(axis=0) / max(len(sample), 1)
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
        columns += [] if self.second is None else [cast(self.second[rows], X.dtype)]
        return columns + [xp.zeros_like(columns[0])] * (self.dimensions - len(columns))
