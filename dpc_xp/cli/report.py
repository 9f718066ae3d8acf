"""What the command says about a fit: a few lines for the terminal, and a table of the clusters."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import HostArray, to_host

SHOWN_SIZES = 10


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


def describe_fit(model: Any, args: argparse.Namespace, sizes: HostArray, noise: int) -> dict[str, str]:
    lines = {"method": args.method}
    if args.method == "classic":
        lines["density"] = model.graph_.density
        lines["dc"] = "none" if model.dc_ is None else f"{model.dc_:.6g}"
    lines["clusters"] = describe_sizes(sizes)
    if noise:
        lines["noise"] = f"{noise:,} points, labelled -1"
    if args.method == "adaptive" and args.n_clusters is None and args.max_gap is None:
        others = ", ".join(map(str, model.tree_.levels[1:5]))
        lines["next best"] = (
            f"{others} clusters (-k K); " * bool(others) + "to separate by a length, use --max-gap LENGTH"
        )
    return lines | {"engine": model.engine_}


def print_lines(lines: dict[str, str]) -> None:
    for name, text in lines.items():
        print(f"{name:<10} {text}")


def cluster_table(model: Any, columns: Sequence[str], in_degrees: bool) -> dict[str, HostArray]:
    """Flatten the summary: a centroid and a box have one column an axis."""
    table = {"label": np.arange(model.n_clusters_)}
    for name, column in model.clusters_.summary().items():
        values = to_host(column)
        if values.ndim == 1:
            table[name] = values
        else:
            values = np.degrees(values) if in_degrees else values
            table |= {f"{name}_{axis}": values[:, at] for at, axis in enumerate(columns)}
    return table
