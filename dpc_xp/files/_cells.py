"""Numbers in columns of text, which are Arrow arrays of strings."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._point_file import Array

# These patterns serve both `re` and Arrow's RE2.
MISSING = r"(?i)^\s*(|-|\?|-?nan|na|#?n/a|null|none)\s*$"
NUMBER = r"(?i)^\s*[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)\s*$"
# Also 1,234.5 or (12) or a typographic minus: taking such a column for text would lose a dimension.
MEANT_AS_NUMBER = NUMBER + "|^\\s*[-+(\u2212]?\\d[\\d.,' \u00a0\u202f]*([de][-+]\\d+)?[-)]?\\s*$"
_SAMPLE_SIZE = 1000


def matches(cells: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def joined(lines: Any) -> Any:
    """Lines of type `large_string` as one scalar, with a newline between each two."""
    return pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("\n", lines.type))[
        0
    ]


def may_hold(cells: Any, marks: str) -> bool:
    """Whether the bytes of a `large_string` array hold one of some ASCII marks. A pattern is far slower."""
    _, offsets, content = cells.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    stored = np.frombuffer(content, np.uint8)[start:stop]
    return any((stored == mark).any() for mark in marks.encode())


def is_numeric(cells: Any) -> bool:
    """Whether at least half of the cells that hold anything are meant as numbers."""
    sample = _sample(cells)
    if _count(sample, MISSING) == len(sample):  # A sparse column can slip through the sample.
        sample = _sample(cells.filter(pc.invert(pc.match_substring_regex(cells, MISSING))))
    return 2 * _count(sample, MEANT_AS_NUMBER) >= len(sample) - _count(sample, MISSING) > 0


def decimal_mark(columns: Iterable[Any]) -> str:
    """The mark that most numbers use, not counting those like 1,234 where it may mark thousands."""
    votes = {".": 0, ",": 0}
    for sample in map(_sample, columns):
        for mark in votes:
            votes[mark] += _count(sample, rf"^\s*[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?\s*$")
            votes[mark] -= _count(sample, rf"^\s*[-+]?[1-9]\d?\d?[{mark}]\d\d\d\s*$")
    return "," if votes[","] > votes["."] else "."


def with_nulls(cells: Any) -> Any:
    """The cells, with a null for each that says that its value is missing."""
    return pc.if_else(matches(cells, MISSING), None, cells)


def to_floats(cells: Any, decimal: str) -> Any:
    """The cells as float64, or None if any is not a plain number."""
    if decimal == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return pc.utf8_trim_whitespace(cells).cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def first_bad_row(cells: Any, decimal: str) -> int:
    """The cell that made `to_floats` fail, found by bisection because Arrow does not say."""
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if to_floats(cells[low:middle], decimal) is None else (middle, high)
    return low


def typed(cells: Any, decimal: str) -> Any:
    """The cells as int64 or float64 where that loses nothing, such as the zeros of 007; else unchanged."""
    if not is_numeric(cells) or _count(cells, r"^\s*[-+]?0\d"):
        return cells
    present = pc.utf8_trim_whitespace(with_nulls(cells))
    floats = to_floats(present, decimal)
    if floats is None:
        return cells
    if not _count(_sample(present), r"[.,]"):  # A cast that fails in every row is slow.
        with suppress(pa.ArrowInvalid):
            return present.cast(pa.int64())
    beyond_float64 = _count(present, r"^[-+]?\d{16,}$")
    return cells if beyond_float64 else floats


def _sample(cells: Any) -> Any:
    rows = np.linspace(0, len(cells) - 1, min(len(cells), _SAMPLE_SIZE), dtype=np.int64)
    # Not `take`, which first joins all the column's chunks.
    return pa.array([cells[row].as_py() or "" for row in rows.tolist()], pa.string())


def _count(cells: Any, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py())
