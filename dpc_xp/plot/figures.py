"""The overview of a fit: its clusters beside the chart that explains them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matplotlib import pyplot
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from ..arrays.devices import on_device_of
from ..results.clusters import Clusters
from . import charts
from .colours import Palette
from .common import clusters_of, count_columns, has_gap, literal
from .gap_chart import gaps
from .layout import PAGE, WINDOW
from .scans import DPI, draw_scan
from .scatter import View


def overview(
    result: Any,
    *,
    names: Sequence[str] | None = None,
    scan: bool | None = None,
    heights: Any = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw the clusters beside the charts that explain them, and return the figure.

    Those are the `gaps`, the `merge_tree`, or the `decision_graph` and `gamma`.

    Parameters
    ----------
    result : a fitted estimator, a decision graph or a cut of one
    names : sequence of str, optional
        The columns' names, and then that of the `heights`.
    scan : bool, optional
        Draw the clusters as `plot.scan` does. By default that is done for two columns with `heights`, and
        for three that are named x, y and z (or height), or were grouped by a gap.
    heights : array of shape (n,), optional
        Each row's z, for a scan of which only x and y were clustered.
    """
    return _overview(result, names, scan, heights, figure, pyplot.figure)


def save_overview(
    result: Any,
    path: str | Path,
    names: Sequence[str] | None = None,
    *,
    scan: bool | None = None,
    heights: Any = None,
) -> None:
    """Write the `overview` to a file, without opening a window."""
    _overview(result, names, scan, heights, None, Figure).savefig(path, dpi=DPI)


def _overview(
    result: Any,
    names: Sequence[str] | None,
    scan: bool | None,
    heights: Any,
    given: Figure | None,
    new_figure: Callable[..., Figure],
) -> Figure:
    found = clusters_of(result)
    explaining = _charts_for(result, found)
    if _is_scan(result, found, names, heights) if scan is None else scan:
        figure = given or new_figure(figsize=PAGE if new_figure is Figure else WINDOW)
        palette, axes = draw_scan(figure, found, names, heights, trim=given is None, n_charts=len(explaining))
    else:
        figure = given or new_figure(figsize=(12, 5.5), layout="constrained")
        palette, axes = _draw_clusters(figure, found, names, len(explaining))
    for draw, ax in zip(explaining, axes, strict=True):
        draw(ax, palette)
    return figure


def _charts_for(result: Any, found: Clusters) -> list[Callable[[Any, Palette], Any]]:
    if has_gap(result):
        return [lambda ax, _: gaps(result, ax=ax)]
    if not found.graph.points.shape[0]:
        return []
    if hasattr(result, "tree_"):
        return [lambda ax, palette: charts.draw_merge_tree(ax, result.tree_, found, palette)]
    return [
        lambda ax, palette: charts.draw_decision_graph(ax, found, palette),
        lambda ax, palette: charts.draw_gamma(ax, found, palette),
    ]


def _is_scan(result: Any, found: Clusters, names: Sequence[str] | None, heights: Any) -> bool:
    if found.graph.metric == "precomputed":
        return False
    d, called = count_columns(found), [name.lower() for name in literal(names)]
    if d == 3:
        return has_gap(result) or called in (["x", "y", "z"], ["x", "y", "height"])
    return d == 2 and heights is not None


def _draw_clusters(
    figure: Figure, found: Clusters, names: Sequence[str] | None, n_charts: int
) -> tuple[Palette, list[Any]]:
    """Draw the points, if they have coordinates. Returns their colours, and empty axes for the charts."""
    grid = figure.add_gridspec(max(n_charts, 1), 2, width_ratios=(3, 2))
    if found.graph.metric == "precomputed":
        return Palette(found.sizes.shape[0]), [figure.add_subplot(grid[row, :]) for row in range(n_charts)]
    ax = figure.add_subplot(grid[:, 0], projection="3d" if count_columns(found) == 3 else None)
    with on_device_of(found.labels):
        palette = View(found, None, names, ax).show(found)
    return palette, [figure.add_subplot(grid[row, 1]) for row in range(n_charts)]


def check_picture_format(path: Path) -> None:
    known = sorted(set(FigureCanvasBase.get_supported_filetypes()) - {"pgf"})  # That one needs TeX.
    if path.suffix[1:].lower() not in known:
        raise ValueError(f"{path}: not a picture format; end the name in one of {', '.join(known)}")
