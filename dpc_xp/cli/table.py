"""`--summary`: a row for each cluster, in the file's own coordinates and the ruler's unit."""

import argparse
from itertools import accumulate

import numpy as np

from ..arrays import Array, HostArray, to_host
from ..results.clusters import Clusters
from . import ground
from .ground import HEIGHT
from .hulls import convex_hulls
from .messages import in_flags
from .ruler import Ruler, unit_of_area
from .runners import Arrays, Runner
from .selection import WholeCloud


def cluster_table(
    clusters: Clusters,
    labels: Array,
    cloud: WholeCloud,
    ruler: Ruler,
    args: argparse.Namespace,
    runner: Runner,
) -> dict[str, HostArray]:
    columns, position = cloud.outlines[0].columns, cloud.outlines[0].position if cloud.position else {}
    names = None if args.metric == "precomputed" else ruler.in_order(columns)
    with in_flags(args, cloud.sizes):
        summary = {name: to_host(x) for name, x in clusters.summary(flat=True, names=names).items()}
    table = ruler.in_unit({name: x for name, x in summary.items() if "_" not in name})
    if names is None:
        return table
    for figure in "centroid", "low", "high", "center":
        values = ruler.as_in_file(np.column_stack([summary[f"{figure}_{name}"] for name in names]))
        for name, column in zip(columns, values.T, strict=True):
            if figure != "center" or name not in position:
                table[f"{figure}_{name}"] = column

    at_centers = _at_centers(table["center"], cloud, args, runner)
    if cloud.position:
        table |= {f"center_{axis}": x for axis, x in zip("xyz", at_centers["position"].T, strict=False)}
    if HEIGHT in at_centers:
        table[HEIGHT] = at_centers[HEIGHT]
    is_plane = (
        cloud.position and args.period is None and "period" not in ruler.options and args.metric != "cosine"
    )
    if is_plane and (unit := unit_of_area(list(cloud.position.values()), table["center_y"])) is not None:
        table["area"] = _areas(labels, len(table["label"]), cloud, runner) * unit
    return table


def _at_centers(centers: HostArray, cloud: WholeCloud, args: argparse.Namespace, runner: Runner) -> Arrays:
    """The centres' "position" and "height", as far as the files have them or their ground gives them."""
    order, starts = np.argsort(centers), list(accumulate(cloud.sizes, initial=0))
    by_file = np.split(centers[order], np.searchsorted(centers[order], starts[1:-1]))
    names = [name for name in ("position", HEIGHT) if name in cloud.arrays]
    columns = (runner.split(cloud.arrays[name], cloud.sizes) for name in names)
    _, picked = runner.gather(_pick, by_file, starts[:-1], *columns, names=names)
    found = {name: to_host(x) for name, x in picked.items()}
    if len(cloud.position) == 3 and any(outline.lacks_height for outline in cloud.outlines):
        heights = ground.heights_at(picked["position"], args, runner)
        found |= {} if heights is None else {HEIGHT: to_host(heights)}
    return {name: x[np.argsort(order)] for name, x in found.items()}


def _pick(rows: HostArray, start: int, *columns: HostArray, names: list[str]) -> tuple[None, Arrays]:
    return None, {name: column[rows - start] for name, column in zip(names, columns, strict=True)}


def _areas(labels: Array, count: int, cloud: WholeCloud, runner: Runner) -> HostArray:
    """The hull of a cluster is that of the corners of its hulls in each file."""
    columns = [cloud.arrays["position"], labels]
    columns += [cloud.arrays["sample_weight"]] if "sample_weight" in cloud.arrays else []
    by_file = runner.each(_corners, *(runner.split(x, cloud.sizes) for x in columns))
    xy, label = (np.concatenate(parts) for parts in zip(*by_file, strict=True))
    return convex_hulls(xy, label, count).area


def _corners(
    position: HostArray, label: HostArray, weight: HostArray | int = 1
) -> tuple[HostArray, HostArray]:
    # A row of weight 0 has a label, but counts towards no figure of its cluster.
    counts = np.isfinite(position[:, 0]) & np.isfinite(position[:, 1]) & (weight > 0)
    rows = convex_hulls(position, np.where(counts, label, -1), int(label.max()) + 1).corners
    return position[rows, :2], label[rows]
