"""What the command takes from a file: the columns and the rows that are clustered."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import files
from ..arrays import HostArray


@dataclass(frozen=True)
class Outline:
    """What is known of a file's coordinates without holding them."""

    path: Path
    rows: int  # In the file.
    used: int  # The rows that take part.
    dtype: Any
    columns: list[str]
    axes: list[files.Axis]
    periods: list[float | None]
    has_heights: bool  # Whether the file's position has three axes, even if only two are clustered.
    bounds: HostArray | None  # Each column's lowest and highest value, if they are a position and have rows.


class Selection(NamedTuple):
    outline: Outline
    X: HostArray
    per_row: dict[str, HostArray]  # Further arguments of `fit`.


def named_columns(args: argparse.Namespace) -> dict[str, str]:
    """The arguments of `fit` that come from a column, and that column."""
    named = {"sample_weight": args.weight_column, "rho": args.rho_column}
    return {argument: name for argument, name in named.items() if name is not None}


def added_columns(args: argparse.Namespace) -> list[str]:
    return ["label", "rho", "delta"] if args.with_graph else ["label"]


def rows_taking_part(source: files.PointFile) -> HostArray | None:
    """A mask of the rows that are clustered, or None if all are."""
    return source.rows_in_use()


def select(source: files.PointFile, args: argparse.Namespace) -> Selection:
    named, rows = named_columns(args), rows_taking_part(source)
    per_row = {argument: source.numbers([name], rows)[:, 0] for argument, name in named.items()}
    columns = files.choose_columns(source, args.columns, list(named.values()), args.metric)
    axes = [source.axis(name) for name in columns]
    X = source.numbers(columns, rows)
    is_position = len(columns) <= 3 and any(axis.direction for axis in axes)
    bounds = (
        np.array([(column.min(), column.max()) for column in X.T], float) if is_position and len(X) else None
    )
    has_heights = any(len(position) == 3 and columns[0] in position for position in source.positions())
    periods = [source.periods.get(name) for name in columns]
    outline = Outline(source.path, len(source), len(X), X.dtype, columns, axes, periods, has_heights, bounds)
    return Selection(outline, X, per_row)


def for_every_row(results: dict[str, HostArray], rows: HostArray | None) -> dict[str, HostArray]:
    """Put results back among the file's rows. One that took no part has label −1, and NaN for the rest."""
    if rows is None:
        return results
    whole = {}
    for name, values in results.items():
        whole[name] = np.full(len(rows), -1 if name == "label" else np.nan, values.dtype)
        whole[name][rows] = values
    return whole
