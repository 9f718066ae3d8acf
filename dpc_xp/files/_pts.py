"""PTS, as laser scanners export it: one or more scans, each a count and then that many lines of text."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ._cells import matches
from ._errors import FileError, truncated, uncounted
from ._point_file import Array, PointFile
from ._text_reader import read_lines, table_of

_COLOURS = ["red", "green", "blue"]
_AFTER_POSITION = {4: ["intensity"], 6: _COLOURS, 7: ["intensity", *_COLOURS]}  # By the number of columns.
_JUDGED_ROWS = 1000


def read(path: Path) -> PointFile:
    lines = read_lines(path)
    is_count = matches(lines, r"^\s*\d+\s*$")
    promised = _check_counts(path, lines, is_count)
    if promised == 0:
        return PointFile(path, {})
    table = table_of(path, lines.filter(~is_count))
    if promised not in (None, len(table)):
        problem = f"its counts add up to {promised:,} points, but it has {len(table):,} rows"
        raise FileError(path, f"{problem}; remove the lines that are no points, or export it again")
    return replace(table, columns=dict(zip(_names(table), table.columns.values(), strict=True)))


def _check_counts(path: Path, lines: Any, is_count: Array) -> int | None:
    """The number of points in all scans, or None if the file does not say."""
    starts = np.flatnonzero(is_count)
    if starts.size == 0:
        return None
    is_point = ~is_count & matches(lines, r"^\s*[-+.]*\d|(?i)^\s*-?(nan|inf)")
    if is_point[: starts[0]].any():
        problem = f"line {starts[0] + 1} holds one number, but the points above it have no such count"
        raise FileError(path, f"{problem}; correct the line or remove it")
    found = np.add.reduceat(is_point, starts, dtype=np.int64)
    for start, rows in zip(starts.tolist(), found.tolist(), strict=True):
        if (count := int(lines[start].as_py())) != rows:
            error = uncounted if rows > count else truncated
            raise error(path, f"{count:,} points after line {start + 1:,}, where {rows:,} follow")
    return int(found.sum())


def _names(table: PointFile) -> list[str]:
    """The usual names, unless the file has its own. Columns that are something else keep their numbers."""
    names = list(table.columns)
    if len(names) < 3 or not all(map(str.isdecimal, names)):
        return names
    usual = _AFTER_POSITION.get(len(names), names[3:])
    if "blue" in usual:
        values = np.array([table.first_values(name, _JUDGED_ROWS) for name in names[-3:]])
        if (values < 0).any() or (values % 1 > 0).any():  # Such as normals.
            usual = names[3:]
    return [*"xyz", *usual]
