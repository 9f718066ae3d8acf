"""What the pictures share: finding the result to draw, its titles, and thinning."""

from collections.abc import Sequence
from typing import Any

from matplotlib import pyplot

from ..arrays import Array, arange, cast, full, indices_of, namespace, scatter
from ..results.clusters import Clusters
from ..results.graph import DecisionGraph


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


def has_gap(result: Any) -> bool:
    """Tell the groups by a gap, and an estimator with `max_gap`, which may have split them further."""
    return getattr(result, "max_gap", None) is not None


def count_columns(found: Clusters) -> int:
    if found.graph.metric == "precomputed":
        raise ValueError("With metric='precomputed' there are no coordinates to draw; draw the overview.")
    return found.graph.coordinates(found.labels[:0]).shape[1]


def axes_or_new(ax: Any, **options: Any) -> Any:
    return pyplot.figure(layout="constrained").add_subplot(**options) if ax is None else ax


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def literal(names: Sequence[str] | None) -> list[str]:
    """Between dollar signs, matplotlib would read a name as a formula."""
    return [] if names is None else [name.replace("$", r"\$") for name in names]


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
