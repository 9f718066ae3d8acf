"""What the pictures share: finding the result to draw, colours, thinning and numbering."""

from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects, pyplot

from ..arrays import Array, HostArray, arange, cast, full, indices_of, namespace, scatter, to_host
from ..results.clusters import Clusters
from ..results.graph import DecisionGraph

GREY = (0.72, 0.72, 0.72)
MOST_NUMBERS = 50
"""More numbers than this would only hide each other. Every centre still gets its marker."""

_HUES = np.array(
    [
        colour
        for shade in (0, 1)
        for at, colour in enumerate(colormaps["tab20"](range(20))[shade::2, :3])
        if at != 7
    ]
)


def colours(label: HostArray) -> HostArray:
    """Return an RGB colour for each label. Grey is kept for noise."""
    return np.where(label[:, None] < 0, GREY, _HUES[label % len(_HUES)])


def clusters_of(result: Any) -> Clusters:
    """Accept a fitted estimator, the clusters of a cut, or a decision graph, which is cut automatically."""
    result = result.cut() if isinstance(result, DecisionGraph) else getattr(result, "clusters_", result)
    if not isinstance(result, Clusters):
        raise TypeError(
            f"Cannot draw {type(result).__name__}; pass a fitted estimator, a decision graph or a cut of one."
        )
    if result.labels.ndim > 1:
        raise ValueError("Cannot draw a batch; cluster the cloud to be drawn by itself.")
    return result


def axes_or_new(ax: Any, **options: Any) -> Any:
    return pyplot.figure(layout="constrained").add_subplot(**options) if ax is None else ax


def one_per_cell(columns: list[Array], cells: int) -> Array:
    """Keep one entry in each cell of a grid. Unlike a random sample, this keeps every lone point."""
    xp, everyone = namespace(columns[0]), arange(columns[0].shape[0], columns[0])
    if everyone.shape[0] <= 20_000:
        return everyone
    cell = xp.zeros_like(everyone)
    for column in columns:
        low, high = float(xp.min(column)), float(xp.max(column))
        cell = cell * cells + cast((column - low) * ((cells - 1) / (high - low or 1)), cell.dtype)
    int32 = xp.int32
    kept = scatter("max", full(cells ** len(columns), -1, cell, int32), cell, cast(everyone, int32))
    return cast(kept[indices_of(kept >= 0)], cell.dtype)


def mark_centers(ax: Any, columns: list[Array], size: float = 45) -> list[Any]:
    """Draw the centres at the given places, and number the first few. Returns the artists."""
    places = np.column_stack([to_host(column) for column in columns])
    size = size if len(places) <= MOST_NUMBERS else size / (4 if len(places) < 500 else 10)
    in_front = {"depthshade": False} if len(columns) == 3 else {}
    artists = [
        ax.scatter(
            *places.T,
            s=size,
            c=colours(np.arange(len(places))),
            edgecolors="black",
            linewidths=0.7,
            zorder=3,
            gid="centers",
            **in_front,
        )
    ]
    outline = [patheffects.withStroke(linewidth=2, foreground="white")]
    for number, place in enumerate(places[: MOST_NUMBERS if len(places) <= MOST_NUMBERS else 10]):
        artists.append(
            ax.text(
                *place, f"{number}  ", ha="right", va="bottom", fontsize=8, zorder=4, path_effects=outline
            )
        )
    return artists
