"""What the command says about a fit: a few lines for the terminal, and a table of the clusters."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import HostArray, to_host
from .ruler import Ruler

SHOWN_SIZES = 10
NEARLY_ALL = 0.9


def describe_sizes(sizes: HostArray) -> str:
    largest = ", ".join(f"{size:,}" for size in np.sort(sizes)[::-1][:SHOWN_SIZES])
    return (
        f"{len(sizes):,}"
        + (f", of sizes {largest}" if len(sizes) else "")
        + ", ..." * (len(sizes) > SHOWN_SIZES)
    )


def describe_columns(columns: Sequence[str]) -> str:
    return (
        ", ".join(columns)
        if len(columns) <= 16
        else f"{', '.join(columns[:3])}, ..., {columns[-1]} ({len(columns)} in all)"
    )


def describe_input(
    rows: int, left_out: int, columns: Sequence[str], ruler: Ruler, spacing: float | None, n_files: int = 0
) -> dict[str, str]:
    lines = {"points": f"{rows:,}" + f" in {n_files:,} files" * bool(n_files)}
    if left_out:
        lines["left out"] = f"{left_out:,} withheld points, labelled -1"
    lines["columns"] = describe_columns(columns)
    if ruler.unit:
        lines["unit"] = ruler.unit
    if period := ruler.options.get("period"):
        lines["period"] = ", ".join(f"{length:.6g}" if length else "none" for length in period)
    if spacing:
        lines["spacing"] = f"{spacing / ruler.length:.3g} from a point to the nearest, typically"
    return lines


def remark_on(args: argparse.Namespace, sizes: HostArray, noise: int) -> str | None:
    """Point out a result that says little, as a length in the wrong unit gives."""
    points = int(sizes.sum()) + noise
    flag = "--max-gap" if args.max_gap is not None else "--min-delta" if args.min_delta is not None else None
    too_short = f"; compare {flag} with the unit and the spacing, and try a larger one" if flag else ""
    if len(sizes) > SHOWN_SIZES and (sizes == 1).mean() >= NEARLY_ALL and sizes.max() < NEARLY_ALL * points:
        return f"nearly every cluster is a single point{too_short}"
    if noise >= NEARLY_ALL * points:
        return f"nearly every point is noise{too_short}"
    if sizes.max() >= NEARLY_ALL * points > 1 and args.n_clusters != 1:
        smaller = f"a smaller {flag}, or remove what joins them, such as the ground"
        remedy = smaller if flag else "a length or -k"
        share = "all" if sizes.max() == points else "nearly all"
        return f"one cluster holds {share} the points; to split it, try {remedy}"
    return None


def describe_fit(
    model: Any, args: argparse.Namespace, ruler: Ruler, sizes: HostArray, noise: int
) -> dict[str, str]:
    lines = {"method": args.method}
    if args.method == "classic":
        lines["density"] = model.graph_.density
        lines["dc"] = "none" if model.dc_ is None else f"{model.dc_ / ruler.length:.6g}"
    lines["clusters"] = describe_sizes(sizes)
    if noise:
        lines["noise"] = f"{noise:,} points, labelled -1"
    if remark := remark_on(args, sizes, noise):
        lines["note"] = remark
    if args.method == "adaptive" and args.n_clusters is None and args.max_gap is None:
        others = ", ".join(map(str, model.tree_.levels[1:5]))
        lines["next best"] = (
            f"{others} clusters (-k K); " * bool(others) + "to separate by a length, use --max-gap LENGTH"
        )
    return lines | {"engine": model.engine_}


def print_lines(lines: dict[str, str]) -> None:
    for name, text in lines.items():
        print(f"{name:<10} {text}")


def cluster_table(
    model: Any, columns: Sequence[str], ruler: Ruler, rows: HostArray | None
) -> dict[str, HostArray]:
    """The summary in the file's coordinates and row numbers. A centroid and a box have one column an axis."""
    summary = ruler.in_unit({name: to_host(column) for name, column in model.clusters_.summary().items()})
    if rows is not None:
        summary["center"] = np.flatnonzero(rows)[summary["center"]]
    table = {"label": np.arange(model.n_clusters_)}
    for name, values in summary.items():
        if values.ndim == 1:
            table[name] = values
        else:
            parts = zip(columns, ruler.as_in_file(values).T, strict=True)
            table |= {f"{name}_{axis}": part for axis, part in parts}
    return table
