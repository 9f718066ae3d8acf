"""Reading delimited text. Every cell is kept as text, so that it can be written back as it was."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from . import _cells, _plumed
from ._cells import joined, matches, may_hold
from ._errors import FileError
from ._layout import Layout, find_layout
from ._lines import COMMENT, ERROR_CELL, is_comment
from ._names import distinct
from ._point_file import Array
from ._table import TableFile

_HEAD_ROWS = 1000
_TOTAL = r"(?i)^\s*((grand |sub)?totals?|sum(me)?|gesamt|mean|average)\W*$"


@dataclass(eq=False, repr=False)
class TextFile(TableFile):
    delimiter: str

    def attribute(self, name: str) -> Any:
        return _cells.typed(self.columns[name], self.decimal)


def read(path: Path) -> TextFile:
    return table_of(path, read_lines(path))


def table_of(path: Path, lines: Any) -> TextFile:
    """The table in `lines`, whatever its delimiter, and with or without a header."""
    lines = _without_ragged_tabs(lines)
    is_remark = matches(lines, COMMENT + r"|^\s*$")
    head = np.searchsorted(np.cumsum(~is_remark), _HEAD_ROWS)
    layout = find_layout(path, lines[: head + 1].to_pylist())
    plumed = _plumed.header(path, lines.filter(pc.starts_with(lines, "#! ")).to_pylist(), len(layout.names))
    lines = _data_lines(lines[layout.start :], is_remark[layout.start :], layout)
    cells = _parse(path, _single_spaced(lines) if layout.delimiter == " " else lines, layout).columns

    names = list(plumed or layout.names)
    while not names[-1] and pc.all(pc.equal(cells[-1], "")).as_py():  # Each row ends in a delimiter.
        del names[-1], cells[-1]
    # pandas and R leave the column of row numbers without a name.
    index = ["1"] if len(names) > 1 and not names[0] and all(names[1:]) else ["time"] * ("time" in plumed)
    names = distinct(name or str(number) for number, name in enumerate(names, 1))
    columns = dict(zip(names, cells, strict=True))
    _check_last_row(path, cells)
    return TextFile(path, columns, index, _cells.decimal_mark(cells), layout.delimiter, periods=plumed)


def spaced_cells(path: Path, lines: Any, width: int) -> list[Any]:
    """The columns of `lines` that are all known to be data, with `width` cells between spaces."""
    return _parse(path, _single_spaced(lines), Layout(" ", 0, [""] * width, True)).columns


def read_lines(path: Path) -> Any:
    try:
        return lines_of(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FileError(path, f"is not UTF-8 text (at byte {error.start}); save it as UTF-8") from error


def lines_of(text: str) -> Any:
    return pc.split_pattern(pa.scalar(text, pa.large_string()), "\n").values


def _data_lines(lines: Any, is_remark: Array, layout: Layout) -> Any:
    """Leave out blank lines, comments, and the rows of bare delimiters that spreadsheets put at the end."""
    remarks, kept = lines.filter(is_remark), ~is_remark
    # Between tabs there are cells, so a line of them is a row of missing values.
    skipped = matches(remarks, "^ *$" if layout.delimiter == "\t" else r"^\s*$")
    if layout.starts_with_number:
        skipped = skipped | (matches(remarks, COMMENT) & ~matches(remarks, ERROR_CELL))
    kept[is_remark] = ~skipped
    if may_hold(lines, '"'):
        quotes = np.asarray(pc.count_substring(lines, '"'))
        kept |= (np.cumsum(quotes) - quotes) % 2 == 1  # These lie within a cell.
    lines = lines.filter(kept)
    end = len(lines)
    while end and not lines[end - 1].as_py().strip(" \t" + layout.delimiter):
        end -= 1
    return lines[:end]


def _without_ragged_tabs(lines: Any) -> Any:
    """Tabs only line the columns up if rows differ in their number of tabs but not in that of words."""
    if not may_hold(lines, "\t"):
        return lines
    rows = lines.filter(matches(lines, r"^[^#%/]*\t *[-+.]?\d|^[-+.,\d][-+.,\deE \t]*$"))
    if len(pc.unique(pc.count_substring(rows, "\t"))) < 2:
        return lines
    words = pc.list_value_length(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(rows)))
    return pc.replace_substring(lines, "\t", " ") if len(pc.unique(words)) == 1 else lines


def _single_spaced(lines: Any) -> Any:
    lines = pc.ascii_trim_whitespace(lines)
    if may_hold(lines, '"'):
        spaced = pc.replace_substring_regex(lines, r'((?:"[^"]*"|[^ \t])+)(?:[ \t]+|$)', r"\1 ")
        return pc.ascii_rtrim_whitespace(spaced)
    return pc.binary_join(pc.ascii_split_whitespace(lines), pa.scalar(" ", lines.type))


def _parse(path: Path, lines: Any, layout: Layout) -> Any:
    """An Arrow table of text. A line with too few or too many cells is an error, unless it is a comment."""
    skipped, uneven = [], []

    def on_uneven_row(row: Any) -> str:
        if not row.text.strip() or is_comment(row.text):
            skipped.append(row)
            return "skip"
        uneven.append(row)
        return "error"

    text = joined(lines)
    # Arrow takes quotes after padding for text.
    if may_hold(lines, '"') and matches(lines, f'(^|[{layout.delimiter}]) +"').any():
        text = pc.replace_substring_regex(text, rf'(?m)(?:(^|[{layout.delimiter}]) +)?("[^"]*")', r"\1\2")
    keys = [str(column) for column in range(len(layout.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.as_buffer()),
            # Arrow numbers the rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=on_uneven_row
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise
        where = f"data row {uneven[0].number - len(skipped)}, {uneven[0].text[:80]!r},"
        problem = f"should have {len(keys)} cells like the others, not {uneven[0].actual_columns}"
        raise FileError(path, f"{where} {problem}; correct it or remove the row") from error
    if len(table) + len(skipped) < len(lines):
        _check_quotes(path, table, lines, layout.delimiter)
    return table


def _check_last_row(path: Path, columns: list[Any]) -> None:
    for cells in columns:
        if re.match(_TOTAL, last := cells[-1].as_py()) and matches(cells, _TOTAL).sum() == 1:
            raise FileError(path, f"the last row, {last!r}, looks like a summary of the others; remove it")


def _check_quotes(path: Path, table: Any, lines: Any, delimiter: str) -> None:
    """Cells span lines. Arrow does not mind if that is a stray quote swallowing the rows below it."""
    unpaired = pc.sum(pc.count_substring(lines, '"')).as_py() % 2
    swallowed = r"\n" if unpaired else rf"\n.*\d[{delimiter}] *-?\d"
    for cells in table.columns:
        if (rows := np.flatnonzero(matches(cells, swallowed))).size:
            raise FileError(path, f"data row {rows[0] + 1} opens a quote that it does not close; remove it")
