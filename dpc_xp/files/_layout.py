"""Where the table is in a text file, judged from its first lines.

Rows of points hold numbers, and titles and headers do not, which tells where the data starts.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ._axes import positions_among
from ._cells import MISSING
from ._delimiter import find_delimiter
from ._errors import FileError
from ._lines import COMMENT, header_cells, is_comment, is_number, split

_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 50_000


@dataclass(frozen=True)
class Layout:
    delimiter: str  # A space stands for any run of spaces and tabs.
    start: int  # The first line of data, from 0.
    names: list[str]  # One for each column; empty where it has none.
    starts_with_number: bool  # If not, a full row that starts with # is data.


def find_layout(path: Path, lines: Sequence[str]) -> Layout:
    sample = _sample(lines)
    delimiter = find_delimiter(path, lines, sample)
    rows = [split(line, delimiter) for line in sample]
    width, numeric = _shape(rows)
    if not numeric:
        raise FileError(path, "has no rows of numbers; write one point to a line, like 1.5,2.5")

    start = _first_data_line(lines, delimiter, width, numeric)
    above = [line for line in lines[:start] if any(split(line, delimiter))]
    first = split(lines[start], delimiter)
    if not above and _is_pandas_header(path, first, rows):
        return Layout(delimiter, start + 1, [name and f"column_{name}" for name in first], 0 in numeric)
    body = [row for row in rows if len(row) == width]
    return Layout(delimiter, start, _header(path, above, delimiter, first, body), 0 in numeric)


def _sample(lines: Sequence[str]) -> list[str]:
    """Lines that are likely to be data: the last ones that hold a digit and are not plainly comments."""
    likely = [line for line in lines if re.search(r"\d", line) and not re.match(COMMENT + r"+\s", line)]
    uncommented = [line for line in likely if not is_comment(line)]
    likely = uncommented if len(uncommented) > 2 else likely  # Rows may all start with a colour like #f00.
    affordable = _SAMPLE_CHARACTERS // len(likely[-1]) if likely else 0
    return likely[-max(3, min(_SAMPLE_LINES, affordable)) :]


def _shape(rows: list[list[str]]) -> tuple[int, set[int]]:
    """The usual number of cells in a row, and the columns that hold numbers."""
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0] if rows else 0
    numeric = set()
    for number, column in enumerate(zip(*(row for row in rows if len(row) == width), strict=True)):
        present = [cell for cell in column if not re.match(MISSING, cell)]
        if 2 * sum(map(is_number, present)) >= len(present) > 0:
            numeric.add(number)
    return width, numeric


def _first_data_line(lines: Sequence[str], delimiter: str, width: int, numeric: set[int]) -> int:
    """A damaged row counts as data too, so that it is reported rather than skipped as a title."""

    def is_data(line: str) -> bool:
        cells = split(line, delimiter)
        values = [cells[column] for column in numeric if column < len(cells)]
        if not any(values) or (is_comment(line) and (0 in numeric or len(cells) != width)):
            return False
        if is_number(cells[0]) or (len(cells) == width and any(map(is_number, values))):
            return True
        return all(is_number(cell) or re.match(MISSING, cell) for cell in values)

    def lacks_its_numbers(line: str) -> bool:
        cells = split(line, delimiter)
        return len(cells) == width and not any(cells[column] for column in numeric)

    start = earlier = next((number for number, line in enumerate(lines) if is_data(line)), 0)
    while earlier and lacks_its_numbers(lines[earlier - 1]):
        earlier -= 1
    spacing_below_title = earlier and _filled_width(split(lines[earlier - 1], delimiter)) == 1
    return start if spacing_below_title else earlier


def _header(
    path: Path, above: list[str], delimiter: str, first: list[str], body: list[list[str]]
) -> list[str]:
    """The column names among the lines `above` the `first` row of data."""
    width = len(body[0])
    filled = max(_filled_width(row) for row in body)

    def fits(cells: list[str]) -> bool:
        return len(cells) >= filled and _filled_width(cells) <= width

    plain = [line for line in above if not is_comment(line)]
    before, last = (split(line, delimiter) for line in ["", "", *plain][-2:])
    commented = [header_cells(line, delimiter) for line in above[-1:]]
    names = next(filter(fits, [last, *commented]), None)
    if names is None:
        if len(last) == width - 1 and first[0] == "1" and last and above[-1].startswith('"'):
            return ["", *last]  # R leaves its row numbers out of the header.
        # One name, perhaps with a unit, over lines like 1,5 may head one column of decimal commas.
        one_column = delimiter == "," and width == 2 and all(map(str.isdigit, (row[1] for row in body)))
        one_name = one_column and re.fullmatch(r"\S+( [\[(].*)?", "".join(last))
        if positions_among(last) or one_name or (delimiter != " " and _filled_width(last) > 1):
            problem = f"the header {delimiter.join(last)!r} does not match the rows, which have {width} cells"
            raise FileError(path, f"{problem}; name every column, or start the line with # if it is a title")
        return [""] * width
    if not positions_among(names) and (positions_among(before) or (fits(before) and all(before[1:filled]))):
        both = " and ".join(repr(delimiter.join(cells)) for cells in (before, last))
        raise FileError(path, f"both {both} could be the header; keep only the row of column names")
    return [*names, *[""] * width][:width]


def _is_pandas_header(path: Path, first: list[str], rows: list[list[str]]) -> bool:
    """Whether the first row is the 0, 1, 2, ... by which pandas heads a frame without column names."""
    counted = [str(number) for number in range(len(first))]
    if len(first) > 1 and first == ["", *counted[:-1]]:
        return True
    others = [row for row in rows if row != first]
    if first == counted and others and not any(cell.lstrip("-").isdigit() for row in others for cell in row):
        remedy = "name the columns if it is a header, or write its 0 as 0.0 if it is a point"
        raise FileError(path, f"the first row counts 0, 1, ... like the default header of pandas; {remedy}")
    return False


def _filled_width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)
