"""A scan from above and from the side, at true scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..arrays import HostArray, to_host
from ..arrays.devices import on_device_of
from ..results.clusters import Clusters, PeakClusters
from .cloud import Cloud, Viewpoint
from .colours import Palette
from .common import clusters_of, counted
from .layout import WINDOW, arrange
from .marks import DIGIT, Numbers
from .raster import EMPTY, deep_inside, light, middle_members

DPI = 130
MOST_THIN = 30
"""So many of the largest clusters get a number beside them in the plan if they are too thin to carry it."""


def scan(
    result: Any,
    *,
    names: Sequence[str] | None = None,
    heights: Any = None,
    camera: bool | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw a scan from above and from the side, at one true scale, and return the figure.

    Each pixel shows the nearest point of a cluster, or else grey noise. A few remote points may be left
    outside the frame; a note counts them.

    Parameters
    ----------
    result : a fitted estimator, a decision graph or a cut of one
        Its columns are x and y, or x, y and z.
    names : sequence of str, optional
        The columns' names, and then that of the `heights`.
    heights : array of shape (n,), optional
        Each row's z, if only x and y were clustered. Without it, those have no side view.
    camera : bool, optional
        Whether z is a camera's depth, and y points down. By default that is judged from the points.
    figure : Figure, optional
        It keeps its size. A new one is trimmed to the scan's shape.
    """
    page = figure or pyplot.figure(figsize=WINDOW)
    draw_scan(page, clusters_of(result), names, heights, camera=camera, trim=figure is None)
    return page


def draw_scan(
    figure: Figure,
    found: Clusters,
    names: Sequence[str] | None,
    heights: Any,
    *,
    trim: bool,
    camera: bool | None = None,
    n_charts: int = 0,
) -> tuple[Palette, list[Any]]:
    """Draw the views. Returns the clusters' colours, and empty axes for the charts."""
    with on_device_of(found.labels):
        cloud, sizes = Cloud(found, names, heights, camera), to_host(found.sizes)
        spans = np.array([(cloud.high - cloud.low)[_axes_of(view)] for view in cloud.views])
        layout = arrange(spans, n_charts, _inches_of(figure))
        if trim:
            figure.set_size_inches(*layout.size)
        if isinstance(figure, Figure):  # A subfigure has no layout of its own.
            figure.set_layout_engine("none")
        panels: list[_Panel] = []
        for view, box in zip(cloud.views, layout.views, strict=True):
            # Points smaller than in the plan would let the far side shine through.
            radius = panels[0].raster.radius if panels else 0
            panels.append(
                _Panel(_add_axes(figure, box, layout.size), cloud, view, box[2:], layout.scale, radius)
            )
        # Only the paper's centres are places of note, such as tree tops.
        centers = cloud.places(found.centers) if isinstance(found, PeakClusters) else None
    palette = Palette(len(sizes), [panel.raster.label for panel in panels])
    for panel in panels:
        panel.paint(palette)
    panels[0].number(sizes, MOST_THIN, centers)
    for panel in panels[1:]:
        panel.number(sizes)
    panels[0].ax.set_title(f"{cloud.views[0].title}: {counted(len(sizes), 'cluster')}", loc="left")
    if cloud.n_outside:
        note = f"Outside the frame: {counted(cloud.n_outside, 'remote point')}"
        figure.text(0.005, 0.005, note, fontsize=9, color="0.35")
    return palette, [_add_axes(figure, box, layout.size) for box in layout.charts]


def _axes_of(view: Viewpoint) -> list[int]:
    return [view.right.axis, view.up.axis]


def _inches_of(figure: Figure) -> HostArray:
    return np.array(figure.bbox.size) / figure.dpi


def _add_axes(figure: Figure, box: HostArray, used: HostArray) -> Any:
    """Add axes in inches, with the used part of the page in its middle, and shrunk if it is too large."""
    page = np.maximum(_inches_of(figure), used)
    return figure.add_axes((*((box[:2] + (page - used) / 2) / page), *(box[2:] / page)))


class _Panel:
    """One view of a scan, on its axes."""

    def __init__(
        self, ax: Any, cloud: Cloud, view: Viewpoint, inches: HostArray, scale: float, radius: float
    ) -> None:
        self.ax, self._view, self._dpi = ax, view, max(ax.figure.dpi, DPI)
        self._pixel, pixels = 1 / (scale * self._dpi), np.rint(inches * self._dpi).astype(int)
        self._size = pixels * self._pixel
        self._corner = (cloud.low + cloud.high)[_axes_of(view)] / 2 - self._size / 2
        self._depth_in_pixels = (cloud.high - cloud.low)[view.near.axis] / self._pixel
        self.raster = cloud.raster(view, self._corner, self._pixel, (int(pixels[1]), int(pixels[0])), radius)
        ax.set(xlabel=cloud.names[view.right.axis], ylabel=cloud.names[view.up.axis])
        ax.set_title(view.title, loc="left")
        ax.ticklabel_format(style="plain", useOffset=False)
        ax.tick_params(labelsize=9)
        for axis, ticks in zip((ax.xaxis, ax.yaxis), inches / (1.0, 0.5), strict=True):
            axis.set_major_locator(MaxNLocator(int(np.clip(ticks, 2, 12)), steps=[1, 2, 5, 10]))

    def paint(self, palette: Palette) -> None:
        label = self.raster.label
        colour = palette(label) * light(self.raster, self._depth_in_pixels)[..., None]
        image = np.where((label == EMPTY)[..., None], 255, np.rint(255 * colour)).astype(np.uint8)
        across, upward = np.column_stack([self._corner, self._corner + self._size])
        self.ax.imshow(image, origin="lower", extent=(*across, *upward), interpolation="antialiased")
        self.ax.set(xlim=across[:: self._view.right.sign], ylim=upward[:: self._view.up.sign])

    def number(self, sizes: HostArray, n_thin: int = 0, centers: HostArray | None = None) -> None:
        """Number the clusters that show: at the centre if that shows too, and else in their middle."""
        image, per_point = self.raster.label, self._dpi / 72
        row, column = np.nonzero(image >= 0)
        label, pixels = image[row, column], np.column_stack([column, row])
        deep = deep_inside(image, round(3 * per_point))[row, column]
        area, core = (np.bincount(x, minlength=len(sizes)) / per_point**2 for x in (label, label[deep]))
        seen, middle = middle_members(pixels, np.where(deep | (core[label] == 0), label, -1))
        places, area = self._corner + (pixels[middle] + 0.5) * self._pixel, area[seen]
        text = DIGIT.prod() * np.char.str_len(seen.astype(str))
        roomy = core[seen] > 1.5 * text
        radius = np.where(roomy, 0.0, 3.0)
        if centers is not None:
            centers = centers[seen][:, _axes_of(self._view)]
            column, row = ((centers - self._corner) / self._pixel).clip(0, np.flip(image.shape) - 1).T
            marked = image[row.astype(int), column.astype(int)] == seen
            dot = np.minimum(area[marked] / 40, 5)
            self.ax.scatter(*centers[marked].T, s=dot, color="black", linewidths=0, gid="centers")
            places[marked], radius[marked] = centers[marked], 1
        order = np.argsort(-sizes[seen], kind="stable")
        order = order[roomy[order] | ((np.arange(len(order)) < n_thin) & (area[order] > text[order] / 5))]
        Numbers(self.ax, places[order], seen[order], radius[order], most=300)
