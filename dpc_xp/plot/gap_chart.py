"""The chart by which a user judges a gap."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..arrays import Array, HostArray, count_by, namespace
from ..arrays.devices import on_device_of
from ..results.gaps import GapClusters
from .colours import HUES
from .common import axes_or_new, clusters_of, counted, has_gap


def gaps(result: Any, *, ax: Any = None) -> Any:
    """Draw the number of groups against the gap, around the chosen one, and return the axes.

    A second scale has the share of the distinct points that are in the largest group, and in none.
    `result` is from `gap_clusters`, or an `AdaptiveDensityPeaks` with `max_gap`. If that has `n_clusters`
    too, these are the groups before it splits them.
    """
    found = clusters_of(result)
    if not has_gap(result):
        raise TypeError(
            "These clusters are not the groups of a gap; pass the result of gap_clusters, "
            "or an AdaptiveDensityPeaks with max_gap."
        )
    groups = found if isinstance(found, GapClusters) else result.tree_.cut(max_gap=result.max_gap)
    ax, chosen = axes_or_new(ax), groups.max_gap
    with on_device_of(groups.labels):
        points = groups.graph.points
        tried = chosen * 2.0 ** _octaves(points.shape[0])
        tallies = [_tally(groups if gap == chosen else groups.regroup(gap), points) for gap in tried.tolist()]
    count, largest, none = np.transpose(tallies)

    shares, style = ax.twinx(), {"marker": "o", "markersize": 3.5, "clip_on": False}
    lines = [
        *ax.plot(tried, count, color="black", label="groups", **style),
        *shares.plot(tried, largest, color=HUES[0], label="points in the largest", **style),
        *shares.plot(tried, none, color="0.6", label="in none", **style),
    ]
    ax.axvline(chosen, color="tab:red", linewidth=1, linestyle="--", zorder=0)
    title = f"A gap of {chosen:.6g} gives {counted(groups.sizes.shape[0], 'group')}"
    ax.set(xscale="log", xlabel="gap", ylabel="groups", title=title)
    ticks = chosen * 2.0 ** np.arange(-2, 3)
    ticks = ticks[(ticks >= tried[0]) & (ticks <= tried[-1])]
    ax.set_xticks(ticks, [f"{gap:.4g}" for gap in ticks])
    # The legend has the top of the axes to itself.
    if count.max() > 30 * count.min() > 0:
        floor = 10 ** np.floor(np.log10(count.min()))
        ax.set(yscale="log", ylim=(floor, floor * (count.max() / floor) ** 1.2))
    else:
        ax.set_ylim(0, 1.2 * max(count.max(), 1))
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.minorticks_off()
    shares.set(ylim=(0, 1.2), yticks=np.linspace(0, 1, 5), ylabel="share of the points")
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    shares.legend(handles=lines, loc="upper center", ncols=3, fontsize=8, columnspacing=1, handlelength=1.2)
    return ax


def _octaves(n_points: int) -> HostArray:
    """Return the gaps to try, in doublings of the chosen one. Each costs a pass over the points."""
    if n_points <= 200_000:
        return np.arange(-6, 7) / 3
    return np.arange(-2, 3) / 2 if n_points <= 2_000_000 else np.arange(-1, 2)


def _tally(found: GapClusters, points: Array) -> tuple[int, float, float]:
    """Return the number of groups, and the shares of the points in the largest and in none."""
    count, total = found.sizes.shape[0], max(points.shape[0], 1)
    members = count_by(found.labels[points] + 1, count + 2)
    return count, int(namespace(members).max(members[1:])) / total, int(members[0]) / total
