"""The charts by which a user judges a cut."""

from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..arrays import Array, HostArray, asarray, namespace, to_host
from ..arrays.devices import on_device_of
from ..arrays.forest import first_marked
from ..results.clusters import Clusters
from ..results.peaks import PeakGraph
from ..results.sweep import DcSweep
from ..results.tree import MergeTree
from .colours import GREY, Palette
from .common import axes_or_new, clusters_of, one_per_cell
from .marks import mark_centers
from .scatter import palette_of


def decision_graph(result: Any, *, ax: Any = None) -> Any:
    """Draw δ against ρ, with the centres numbered, and return the axes.

    `result` is a fitted estimator, a decision graph or a cut of one.
    """
    clusters = clusters_of(result)
    return draw_decision_graph(ax, clusters, palette_of(clusters))


def draw_decision_graph(ax: Any, clusters: Clusters, palette: Palette) -> Any:
    graph, ax = _peaks_of(clusters), axes_or_new(ax)
    with on_device_of(graph.rho):
        draw_points(ax, graph)
        places = [to_host(x[clusters.centers]) for x in (graph.rho, graph.delta)]
    mark_centers(ax, np.column_stack(places), palette)
    return ax


def _peaks_of(clusters: Clusters) -> PeakGraph:
    if not isinstance(clusters.graph, PeakGraph):
        raise TypeError("gap_clusters measures no density, so it has no decision graph or γ; draw plot.gaps.")
    return clusters.graph


def draw_points(ax: Any, graph: PeakGraph) -> Array:
    """Draw the decision graph's background, and return the rows shown."""
    points = graph.points
    shown = points[one_per_cell([graph.rho[points], graph.delta[points]], 500)]
    places = (to_host(x[shown]) for x in (graph.rho, graph.delta))
    ax.scatter(*places, s=7, color="0.45", linewidths=0, rasterized=True)
    ax.set(xlabel="density ρ", ylabel="distance δ to a denser point", title="Decision graph")
    ax.margins(0.07)
    return shown


def gamma(result: Any, *, top: int | None = None, ax: Any = None) -> Any:
    """Draw the largest γ = ρ·δ by rank, by default three times as many as centres, and return the axes."""
    clusters = clusters_of(result)
    return draw_gamma(ax, clusters, palette_of(clusters), top)


def draw_gamma(ax: Any, clusters: Clusters, palette: Palette, top: int | None = None) -> Any:
    graph, ax = _peaks_of(clusters), axes_or_new(ax)
    with on_device_of(clusters.centers):
        gamma, xp = graph.gamma[graph.points], namespace(clusters.centers)
        of_centers = to_host(graph.gamma[clusters.centers])
        # Go down to the last centre, however many other points come before it.
        needed = int(xp.count_nonzero(gamma >= float(of_centers.min(initial=np.inf))))
        count = min(max(top or max(30, 3 * len(of_centers)), needed), gamma.shape[0])
        values = to_host(xp.sort(gamma, stable=False)[gamma.shape[0] - count :])[::-1].astype(np.float64)
    rank = np.arange(1.0, count + 1)
    # On a linear scale, a long tail would press the leading centres together.
    long = count > 300
    shown = one_per_cell([np.log(rank) if long else rank, np.log(values + 1e-300)], 500)
    ax.scatter(rank[shown], values[shown], s=12, color="0.45", linewidths=0)
    mark_centers(ax, np.column_stack([1 + np.searchsorted(-values, -of_centers), of_centers]), palette)
    ax.set(xlabel="rank", ylabel="γ = ρ·δ", yscale="log" if values.any() else "linear", title="Ranked γ")
    if long:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.margins(0.07)
    return ax


def merge_tree(result: Any, *, leaves: int | None = None, ax: Any = None) -> Any:
    """Draw the top of a merge tree, and return the axes.

    `result` is a fitted `AdaptiveDensityPeaks`, whose clusters colour the branches, or its `tree_`.
    By default there are three times as many `leaves` as clusters, from 30 to 300.
    """
    tree = getattr(result, "tree_", result)
    if not isinstance(tree, MergeTree):
        raise TypeError(f"{type(result).__name__} has no merge tree; pass a fitted AdaptiveDensityPeaks.")
    clusters = tree.cut() if result is tree else result.clusters_
    return draw_merge_tree(axes_or_new(ax), tree, clusters, palette_of(clusters), leaves)


def draw_merge_tree(
    ax: Any, tree: MergeTree, clusters: Clusters, palette: Palette, leaves: int | None = None
) -> Any:
    linkage, n_basins = tree.linkage(), len(tree.basin_sizes)
    leaves = min(leaves or int(np.clip(3 * clusters.sizes.shape[0], 30, 300)), n_basins)
    made = n_basins - leaves
    node, densest, leaf_of = np.unique(_nodes_after(linkage, made), return_index=True, return_inverse=True)
    with on_device_of(tree.peaks):
        label = to_host(clusters.labels[tree.peaks[asarray(densest, tree.peaks)]])
    top = [(int(a), int(b), height) for a, b, height, _ in linkage[made:]]

    members = {own: [leaf] for leaf, own in enumerate(node.tolist())}
    for merged, (a, b, _) in enumerate(top, n_basins + made):
        members[merged] = members.pop(a) + members.pop(b)
    x, floor = np.argsort(next(iter(members.values()))), linkage[made - 1, 2] if made else 0.0
    share = np.bincount(leaf_of, tree.basin_sizes) / max(tree.basin_sizes.sum(), 1)
    size = 4 + 300 * np.sqrt(share) * min(1, 30 / leaves)
    ax.scatter(x, np.full(leaves, floor), s=size, c=palette(label), zorder=3, linewidths=0)

    tips = {own: (x[leaf], floor, label[leaf]) for leaf, own in enumerate(node.tolist())}
    for merged, (a, b, height) in enumerate(top, n_basins + made):
        middle = (tips[a][0] + tips[b][0]) / 2
        for place, low, cluster in tips[a], tips[b]:
            colour = palette(np.array([cluster]))[0] if cluster >= 0 else "0.3"
            ax.plot([place, place, middle], [low, height, height], color=colour, linewidth=1.3)
        tips[merged] = middle, height, tips[a][2] if tips[a][2] == tips[b][2] else -1
    ax.set(xticks=[], xlabel="groups of basins, drawn by size", ylabel="height", title="Merge tree")
    ax.set_yscale("symlog", linthresh=1)
    ax.axhline(1, color=GREY, linewidth=1, linestyle="--", zorder=0)
    return ax


def _nodes_after(linkage: HostArray, made: int) -> HostArray:
    """Return the node that each leaf is in after the first merges."""
    leaves, parent = len(linkage) + 1, np.full(len(linkage) + 1 + made, -1)
    parent[linkage[:made, :2].astype(np.int64)] = leaves + np.arange(made)[:, None]
    return first_marked(parent, parent < 0)[:leaves]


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
