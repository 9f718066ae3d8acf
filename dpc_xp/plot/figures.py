"""The overview of a fit: its clusters beside the chart that explains them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import pyplot
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from . import charts
from .common import clusters_of
from .scatter import clusters, count_columns

_LAYOUT: dict[str, Any] = {"figsize": (12, 5.5), "layout": "constrained"}


def overview(result: Any, *, names: Sequence[str] | None = None, figure: Figure | None = None) -> Figure:
    """Draw the clusters beside the merge tree, or beside the decision graph and ranked γ. Returns the figure."""
    found = clusters_of(result)
    figure = figure or pyplot.figure(**_LAYOUT)
    grid = figure.add_gridspec(2, 2, width_ratios=(3, 2))
    side = slice(None) if found.graph.metric == "precomputed" else 1
    if side == 1:
        ax = figure.add_subplot(grid[:, 0], projection="3d" if count_columns(found.graph) == 3 else None)
        clusters(found, names=names, ax=ax)
    if hasattr(result, "tree_") and result.max_gap is None:
        charts.merge_tree(result, ax=figure.add_subplot(grid[:, side]))
    else:
        charts.decision_graph(found, ax=figure.add_subplot(grid[0, side]))
        charts.gamma(found, ax=figure.add_subplot(grid[1, side]))
    return figure


def save_overview(result: Any, path: str | Path, names: Sequence[str] | None = None) -> None:
    """Write the `overview` to a file, without opening a window."""
    overview(result, names=names, figure=Figure(**_LAYOUT)).savefig(path, dpi=130)


def check_picture_format(path: Path) -> None:
    known = sorted(set(FigureCanvasBase.get_supported_filetypes()) - {"pgf"})  # That one needs TeX.
    if path.suffix[1:].lower() not in known:
        raise ValueError(f"{path}: not a picture format; end the name in one of {', '.join(known)}")
