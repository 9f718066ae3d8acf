"""What the command takes from a file: the columns that are clustered, and the rows that take part."""

import argparse
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import files
from ..arrays import Array, HostArray
from .ground import HEIGHT, is_height, lacks_height, with_height
from .row_filter import RowFilter
from .runners import Arrays


@dataclass(frozen=True)
class Outline:
    """What is known of a file's coordinates without holding them."""

    path: Path
    rows: int
    left_out: Counter[str]  # By reason. A row counts under the first that applies.
    columns: list[str]
    axes: list[files.Axis]
    periods: list[float | None]
    bounds: HostArray | None  # Each column's lowest and highest value, if they are a position and have rows.
    has_heights: bool  # Whether the file's position has three axes, even if only two are clustered.
    position: dict[str, files.Axis]  # The file's own x, y and perhaps z, clustered or not.
    lacks_height: bool  # Whether the ground could give it a height that nothing has asked for yet.


@dataclass(frozen=True)
class WholeCloud:
    """All the inputs as one: their outlines, and the arrays of `select` joined."""

    outlines: list[Outline]
    arrays: dict[str, Array]

    @property
    def sizes(self) -> list[int]:
        return [outline.rows for outline in self.outlines]

    @property
    def left_out(self) -> Counter[str]:
        return sum((outline.left_out for outline in self.outlines), Counter())

    @property
    def position(self) -> dict[str, files.Axis]:
        """The columns of "position", if every file has it. A file that states no unit has that of the others."""
        positions = [outline.position for outline in self.outlines if "position" in self.arrays]
        return max(positions, key=lambda own: sum(bool(axis.unit) for axis in own.values()), default={})

    def for_fit(self, args: argparse.Namespace) -> dict[str, Array]:
        names = [*named_columns(args), *["where"] * bool(self.left_out)]
        return {name: self.arrays[name] for name in names}


def named_columns(args: argparse.Namespace) -> dict[str, str]:
    """The arguments of `fit` that come from a column, and that column."""
    named = {"sample_weight": args.weight_column, "rho": args.rho_column}
    return {argument: name for argument, name in named.items() if name is not None}


def names_height(args: argparse.Namespace) -> bool:
    tested = (condition.name for condition in args.where)
    return any(map(is_height, [*(args.columns or ()), *named_columns(args).values(), *tested]))


def select(
    source: files.PointFile, height: HostArray | None, args: argparse.Namespace
) -> tuple[Outline, Arrays]:
    """Return an outline, and arrays with an entry for every row.

    These are "X", "where" and the other arguments of `fit`; and for a table or a picture, any "position" and
    "height". `height` is given if it was computed.
    """
    source = source if height is None else with_height(source, height)
    position = _position(source)
    named = {argument: source.find(name) for argument, name in named_columns(args).items()}
    excluded = [*named.values(), *_held_constant(source, args, position)]
    if height is not None and named.get("rho") == HEIGHT:
        excluded.append("z")  # As the density, either stands for the other.
    columns = files.choose_columns(source, args.columns, excluded, args.metric)

    where, left_out = _rows_taking_part(source, position, args)
    wanted = {"X": columns} | {argument: [name] for argument, name in named.items()}
    finite = not (args.skip_missing or source.marks_missing)
    arrays = {argument: _numbers(source, names, where, finite) for argument, names in wanted.items()}
    for values in arrays.values():
        if (incomplete := _incomplete(values, where)).any():
            left_out["with a missing value"] += int(incomplete.sum())
            where = where & ~incomplete
    arrays |= {argument: arrays[argument][:, 0].astype(np.float64) for argument in named} | {"where": where}
    if args.summary or args.plot:
        arrays |= _description(source, position, where, arrays["X"] if columns == position else None)

    axes = [source.axis("z" if height is not None and name == HEIGHT else name) for name in columns]
    is_position = len(columns) <= 3 and any(axis.direction for axis in axes)
    outline = Outline(
        source.path,
        len(source),
        left_out,
        columns,
        axes,
        periods=[source.periods.get(name) for name in columns],
        bounds=_bounds(arrays["X"], where) if is_position and where.any() else None,
        has_heights=any(len(names) == 3 and columns[0] in names for names in source.positions()),
        position={name: source.axis(name) for name in position},
        lacks_height=lacks_height(source),
    )
    return outline, arrays


def _position(source: files.PointFile) -> list[str]:
    positions = source.positions()
    return sorted(positions[0], key=lambda name: source.axis(name).direction) if len(positions) == 1 else []


def _held_constant(source: files.PointFile, args: argparse.Namespace, position: list[str]) -> list[str]:
    """A column that is tested by == picks a class or a frame, and so is no measurement. A position stays whole."""
    tested = [source.find(condition.name) for condition in args.where if condition.comparison == "=="]
    return [name for name in tested if name in source.columns and name not in position]


def _rows_taking_part(
    source: files.PointFile, position: list[str], args: argparse.Namespace
) -> tuple[HostArray, Counter[str]]:
    in_use = source.rows_in_use()
    where = np.ones(len(source), bool) if in_use is None else in_use
    left_out = Counter(withheld=len(source) - int(np.count_nonzero(where)))
    if source.marks_missing and position:  # Before the conditions, which these rows would only seem to fail.
        before, where = where, where & np.isfinite(source.numbers(position, finite=False)).all(axis=1)
        left_out["without a return"] = int(np.count_nonzero(before & ~where))
    for condition in args.where:
        before, where = where, RowFilter(*condition).met_in(source, where)
        left_out[f'not "{condition}"'] += int(np.count_nonzero(before & ~where))
    return where, left_out


def _numbers(source: files.PointFile, names: list[str], where: HostArray, finite: bool = False) -> HostArray:
    """The rows that are left out become NaN, whatever they hold."""
    if where.all():
        return source.numbers(names, finite=finite)
    taken = source.numbers(names, where, finite=finite)
    whole = np.full((len(where), len(names)), np.nan, taken.dtype)
    whole[where] = taken
    return whole


def _incomplete(values: HostArray, where: HostArray) -> HostArray:
    finite = np.isfinite(values)
    return np.zeros(0, bool) if finite.all() else where & ~finite.all(axis=1)


def _bounds(X: HostArray, where: HostArray) -> HostArray:
    columns = X.T if where.all() else (column[where] for column in X.T)
    return np.array([(column.min(), column.max()) for column in columns], float)


def _description(
    source: files.PointFile, position: list[str], where: HostArray, xyz: HostArray | None
) -> Arrays:
    """The position, which may be known as `xyz`, and the height. If they hold no numbers, clusters do without."""
    found: Arrays = {}
    with suppress(ValueError):
        if position:
            found["position"] = _numbers(source, position, where) if xyz is None else xyz
        found |= {HEIGHT: _numbers(source, [HEIGHT], where)[:, 0]}
    return found
