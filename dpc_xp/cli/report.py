"""What the command says about its input and the fit, in a few lines for the terminal."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import HostArray
from .ruler import Ruler
from .selection import WholeCloud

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


def describe_unlabelled(count: int) -> str:
    return f"{count:,} point{'s' * (count != 1)}, labelled -1"


def describe_input(cloud: WholeCloud, ruler: Ruler, spacing: float | None) -> dict[str, str]:
    n_files = len(cloud.outlines)
    lines = {"points": f"{sum(cloud.sizes):,}" + f" in {n_files:,} files" * (n_files > 1)}
    if left_out := cloud.left_out:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        lines["left out"] = f"{describe_unlabelled(left_out.total())}: {reasons}"
    lines["columns"] = describe_columns(cloud.outlines[0].columns)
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
        smaller = f"a smaller {flag}, or leave out what joins them, such as the ground, by --where"
        remedy = smaller if flag else "a length or -k"
        share = "all" if sizes.max() == points else "nearly all"
        return f"one cluster holds {share} the points; to split it, try {remedy}"
    return None


def describe_fit(
    model: Any, args: argparse.Namespace, ruler: Ruler, sizes: HostArray, noise: int
) -> dict[str, str]:
    by_gap_alone = args.max_gap is not None and args.n_clusters is None
    lines = {"method": "groups by a gap" if by_gap_alone else args.method}
    if not (len(sizes) or noise):
        return lines | {"clusters": "0", "note": "no row takes part, so every label is -1"}
    if args.method == "classic":
        lines["density"] = model.graph_.density
        lines["dc"] = "none" if model.dc_ is None else f"{model.dc_ / ruler.length:.6g}"
    lines["clusters"] = describe_sizes(sizes)
    if noise:
        lines["noise"] = describe_unlabelled(noise)
    if remark := remark_on(args, sizes, noise):
        lines["note"] = remark
    if args.method == "adaptive" and args.n_clusters is None and args.max_gap is None:
        others = ", ".join(map(str, model.tree_.levels[1:5]))
        lines["next best"] = (
            f"{others} clusters (-k K); " * bool(others) + "to separate by a length, use --max-gap LENGTH"
        )
    if model.recall_ is not None and model.recall_ < 1:
        lines["search"] = f"approximate, finding {model.recall_:.1%} of the nearest neighbours"
    return lines | {"engine": model.engine_}


def print_lines(lines: dict[str, str]) -> None:
    for name, text in lines.items():
        print(f"{name:<10} {text}")
