"""The charts by which a user judges a cut."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..arrays import Array, indices_of, namespace, to_host
from ..arrays.devices import on_device_of
from ..methods.centers import by_count, by_gamma
from ..methods.delta import Peaks
from ..sweep import DcSweep
from ..tree import MergeTree
from .common import GREY, axes_or_new, clusters_of, colours, mark_centers, one_per_cell


def decision_graph(result: Any, *, ax: Any = None) -> Any:
    """Draw δ against ρ, with the centres numbered, and return the axes.

    `result` is a fitted estimator, a decision graph or a cut of one.
    """
    clusters, ax = clusters_of(result), axes_or_new(ax)
    peaks = clusters._fitted.peaks
    with on_device_of(peaks.rho):
        draw_points(ax, peaks)
        mark_centers(ax, [peaks.rho, peaks.delta], clusters._partition.centers)
    return ax


def draw_points(ax: Any, peaks: Peaks) -> Array:
    """Draw the decision graph's background, and return the points shown."""
    shown = one_per_cell([peaks.rho, peaks.delta], 500)
    ax.scatter(
        to_host(peaks.rho[shown]),
        to_host(peaks.delta[shown]),
        s=7,
        color="0.45",
        linewidths=0,
        rasterized=True,
    )
    ax.set(xlabel="density ρ", ylabel="distance δ to a denser point", title="Decision graph")
    ax.margins(0.07)
    return shown


def gamma(result: Any, *, top: int | None = None, ax: Any = None) -> Any:
    """Draw the largest γ = ρ·δ by rank, by default three times as many as centres, and return the axes."""
    clusters, ax = clusters_of(result), axes_or_new(ax)
    points, peaks, centers = clusters._fitted.points, clusters._fitted.peaks, clusters._partition.centers
    with on_device_of(peaks.rho):
        # Go down to the last centre, however many other points come before it.
        xp = namespace(centers)
        needed = indices_of(peaks.gamma >= xp.min(peaks.gamma[centers])).shape[0] if centers.shape[0] else 0
        count = min(max(top or max(30, 3 * centers.shape[0]), needed), points.size)
        ranked = by_gamma(points, peaks, by_count(points, peaks, count))
        values, ranked, centers = to_host(peaks.gamma[ranked]), to_host(ranked), to_host(centers)
    rank, order = np.arange(1.0, count + 1), np.argsort(ranked)
    shown = one_per_cell([rank, np.log(values + 1e-300)], 500)
    ax.scatter(rank[shown], values[shown], s=12, color="0.45", linewidths=0)
    mark_centers(ax, [rank, values], order[np.searchsorted(ranked[order], centers)])
    ax.set(xlabel="rank", ylabel="γ = ρ·δ", yscale="log" if values[0] > 0 else "linear", title="Ranked γ")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def merge_tree(result: Any, *, leaves: int | None = None, ax: Any = None) -> Any:
    """Draw the top of a merge tree, and return the axes.

    `result` is a fitted `AdaptiveDensityPeaks`, whose clusters colour the branches, or its `tree_`.
    By default there are three times as many `leaves` as clusters, from 30 to 300.
    """
    tree = getattr(result, "tree_", result)
    if not isinstance(tree, MergeTree):
        raise TypeError(f"{type(result).__name__} has no merge tree; pass a fitted AdaptiveDensityPeaks.")
    clusters, ax = tree.cut() if result is tree else result.clusters_, axes_or_new(ax)
    merges, k = tree._merges, clusters._partition.centers.shape[0]
    leaves = min(leaves or int(np.clip(3 * k, 30, 300)), len(merges.height) + 1)
    (group, top), made = merges.top(leaves - 1), len(merges.height) + 1 - leaves
    with on_device_of(tree._hierarchy.tops):
        peaks = clusters._fitted.points.of_row[tree._hierarchy.land.points.row[tree._hierarchy.tops]]
        label = to_host(clusters._partition.label[peaks])[np.unique(group, return_index=True)[1]]

    members = {leaf: [leaf] for leaf in range(leaves)}
    for a, b in zip(top.kept, top.gone, strict=True):
        members[a] += members.pop(b)
    x = np.argsort(next(iter(members.values()))).astype(float)
    y = np.full(leaves, merges.height[made - 1] if made else 0.0)
    ax.scatter(
        x,
        y,
        s=4
        + 300 * np.sqrt(np.bincount(group, tree.basin_sizes) / tree.basin_sizes.sum()) * min(1, 30 / leaves),
        c=colours(label),
        zorder=3,
        linewidths=0,
    )
    for a, b, height in zip(*top, strict=True):
        for side in a, b:
            colour = colours(label[[side]])[0] if label[side] >= 0 else "0.3"
            ax.plot(
                [x[side], x[side], (x[a] + x[b]) / 2], [y[side], height, height], color=colour, linewidth=1.3
            )
        x[a], y[a], label[a] = (x[a] + x[b]) / 2, height, label[a] if label[a] == label[b] else -1
    ax.set(xticks=[], xlabel="groups of basins, drawn by size", ylabel="height", title="Merge tree")
    ax.set_yscale("symlog", linthresh=1)
    ax.axhline(1, color=GREY, linewidth=1, linestyle="--", zorder=0)
    return ax


def sweep(result: DcSweep, *, ax: Any = None) -> Any:
    """Draw the stability and the number of clusters across a `dc_sweep`, and return the axes."""
    ax, percent = axes_or_new(ax), 100 * result.fractions
    ax.axhline(1, color=GREY, linewidth=1)
    ax.plot(percent, result.stability, marker="o")
    for x, y, count, dc in zip(percent, result.stability, result.n_clusters, result.dc, strict=True):
        ax.annotate(
            f"k = {count}\ndc = {dc:.3g}",
            (x, y),
            (0, -28),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    ax.set(xlabel="pairs within dc (%)", ylabel="mean adjusted Rand index with the others", title="dc sweep")
    ax.set_ylim(min(0, result.stability.min()) - 0.1, 1.05)
    ax.margins(x=0.1)
    return ax
