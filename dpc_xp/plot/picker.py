"""Choosing centres by eye on the decision graph, as in the paper."""

from typing import Any

import numpy as np
from matplotlib import pyplot

from ..arrays import asarray, indices_of, namespace, to_host
from ..results.clusters import PeakClusters
from ..results.graph import DecisionGraph
from .charts import draw_points
from .colours import Palette
from .common import clusters_of
from .marks import mark_centers
from .scatter import View

GRAB_PIXELS = 8
LIVE_UP_TO = 300_000
"""Among more points a cut takes too long to follow the mouse, and waits for the button's release."""


def pick(result: Any, *, show: bool = True) -> "Picker":
    """Open the decision graph beside the clusters. Drag the two lines, or click peaks to add or drop them.

    `result` is a decision graph or a fitted `DensityPeaks`. In a script this returns once the window is
    closed. The `Picker` holds the choice.
    """
    graph = getattr(result, "graph_", result)
    if not isinstance(graph, DecisionGraph):
        raise TypeError(
            f"Cannot pick on {type(result).__name__}; pass a decision graph or a fitted DensityPeaks."
        )
    start = clusters_of(result)
    assert isinstance(start, PeakClusters)
    if not graph.points.shape[0]:
        raise ValueError("No row takes part, so there are no centres to pick.")
    picker = Picker(graph, start)
    if show:
        pyplot.show()
    return picker


class Picker:
    """A window for choosing centres, and the choice made in it so far.

    Attributes
    ----------
    clusters : PeakClusters
    choice : dict
        The arguments with which `DecisionGraph.cut` gives those clusters again.
    figure, ax
        The window, and the decision graph's axes.
    """

    def __init__(self, graph: DecisionGraph, start: PeakClusters) -> None:
        self._graph, drawable = graph, graph.metric != "precomputed"
        self.figure, axes = pyplot.subplots(
            1, 1 + drawable, figsize=(12, 5.5), layout="constrained", squeeze=False
        )
        self.ax, self._marks = axes[0, 0], list[Any]()
        self._view = View(start, 2, None, axes[0, 1]) if drawable else None
        self._shown = to_host(draw_points(self.ax, graph))
        self._root = int(graph.points[indices_of(graph.parent[graph.points] < 0)][0])
        self.ax.set(title="Drag the lines, or click peaks", xlim=self.ax.get_xlim(), ylim=self.ax.get_ylim())

        centers = to_host(start.centers)
        rho, delta = self._places(np.append(centers, self._root)).min(axis=0)
        self._lines = {
            "min_rho": self.ax.axvline(
                (rho + float(namespace(graph.rho).min(graph.rho[graph.points]))) / 2, color="tab:red"
            ),
            "min_delta": self.ax.axhline(0.9 * delta, color="tab:red"),
        }
        self._dragged: list[str] = []
        self._cut({"centers": np.union1d(centers, [self._root]).tolist()})
        # The canvas keeps only weak references to methods, but holds on to a function.
        self.figure.canvas.mpl_connect("button_press_event", lambda event: self._press(event))
        self.figure.canvas.mpl_connect("motion_notify_event", lambda event: self._move(event))
        self.figure.canvas.mpl_connect("button_release_event", lambda event: self._release(event))

    def _press(self, event: Any) -> None:
        if event.inaxes is not self.ax or event.button != 1 or self.figure.canvas.widgetlock.locked():
            return
        mouse, centers = np.array([event.x, event.y]), to_host(self.clusters.centers)
        points = np.union1d(self._shown, centers)
        away = np.hypot(*(self.ax.transData.transform(self._places(points)) - mouse).T)
        to_lines = abs(self.ax.transData.transform(list(self._thresholds().values())) - mouse)
        # In a crowd of points there is always one under the mouse, so there a line wins.
        crowded = (away <= GRAB_PIXELS).sum() > 3
        if to_lines.min() <= GRAB_PIXELS and (crowded or to_lines.min() <= away.min()):
            self._dragged = [
                name for name, gap in zip(self._lines, to_lines, strict=True) if gap <= GRAB_PIXELS
            ]
        elif away.min() <= GRAB_PIXELS and points[away.argmin()] != self._root:
            self._cut({"centers": np.setxor1d(centers, [points[away.argmin()]]).tolist()})

    def _move(self, event: Any) -> None:
        if not self._dragged or event.inaxes is not self.ax:
            return
        # The root must stay a centre.
        rho, delta = np.minimum(
            [event.xdata, max(event.ydata, 0)], np.nextafter(self._places(np.array([self._root]))[0], -np.inf)
        )
        if "min_rho" in self._dragged:
            self._lines["min_rho"].set_xdata([rho, rho])
        if "min_delta" in self._dragged:
            self._lines["min_delta"].set_ydata([delta, delta])
        if self._graph.rho.shape[0] <= LIVE_UP_TO:
            self._cut(self._thresholds())
        self.figure.canvas.draw_idle()

    def _release(self, event: Any) -> None:
        if self._dragged:
            self._dragged = []
            self._cut(self._thresholds())

    def _thresholds(self) -> dict[str, float]:
        return {
            "min_rho": float(self._lines["min_rho"].get_xdata()[0]),
            "min_delta": float(self._lines["min_delta"].get_ydata()[0]),
        }

    def _cut(self, choice: dict[str, Any]) -> None:
        self.choice, self.clusters = choice, self._graph.cut(**choice)
        for artist in self._marks:
            artist.remove()
        centers = to_host(self.clusters.centers)
        palette = self._view.show(self.clusters) if self._view else Palette(len(centers))
        self._marks = mark_centers(self.ax, self._places(centers), palette)
        self.figure.canvas.draw_idle()

    def _places(self, rows: Any) -> Any:
        at = asarray(rows, self._graph.parent)
        return np.column_stack([to_host(x[at]) for x in (self._graph.rho, self._graph.delta)]).astype(
            np.float64
        )
