"""The delimiter of a table of points: the mark that sets its numbers apart."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low, mode

from ._cells import NUMBER
from ._errors import FileError
from ._lines import COMMENT, header_cells, is_number

_PROSE = COMMENT + r".*\w \w"  # A comment that is no header.
# In "1,5 2,5" the commas split as evenly as the spaces do, but they are decimal.
_DECIMAL_COMMAS = re.compile(r"^-?\d+,\d+[ \t;|]|[ \t;|]-?\d+,\d+([ \t;|]|$)")


def find_delimiter(path: Path, head: Sequence[str], sample: list[str]) -> str:
    """Judge from the `head` of the file and a `sample` of its rows."""
    # Padding would count for the space, and quoted text for the marks within it.
    rows = [re.sub(r" ?([,;|\t]) ?", r"\1", re.sub(" +", " ", line.strip())) for line in sample]
    rows = [re.sub('"([^"]*)"', lambda cell: "0" if is_number(cell[1]) else "text", row) for row in rows]

    def numbers_apart(mark: str) -> int:
        return median_low([sum(map(is_number, row.split(mark))) if mark in row else 0 for row in rows])

    def fits_a_header(mark: str) -> bool:
        headers = (header_cells(line, mark) for line in head if mark in line and not re.match(_PROSE, line))
        return any(len(row) - 1 == rows[-1].count(mark) and not any(map(is_number, row)) for row in headers)

    def leaves_only_decimal_commas(mark: str) -> bool:
        mixed = (cell for row in rows for cell in row.split(mark) if any(other in cell for other in rivals))
        return all(re.match(NUMBER, cell) for cell in mixed)

    def splits_evenly(mark: str) -> bool:
        counts = [row.count(mark) for row in rows]
        return counts.count(mode(counts)) > 0.75 * len(rows)

    marks = [mark for mark in "\t|;, " if any(mark in row for row in rows)]
    if 2 * sum(bool(_DECIMAL_COMMAS.search(row)) for row in rows) > len(rows) and not fits_a_header(","):
        marks = [mark for mark in marks if mark != ","]
    # Text such as "plot 3" makes no rival of the space, and cells do not hold tabs.
    rivals = [mark for mark in marks if numbers_apart(mark) > (mark == " ")]
    if not rivals or "\t" in rivals:
        return next(filter(numbers_apart, marks), ",")
    for speaks_for in leaves_only_decimal_commas, fits_a_header, splits_evenly:  # As in 1.5,2.5,7;8;9.
        rivals = list(filter(speaks_for, rivals)) or rivals
    if len(rivals) > 1:
        problem = f"both {rivals[0]!r} and {rivals[1]!r} could separate the columns of {rows[-1][:80]!r}"
        raise FileError(path, f"{problem}; add a header, or quote the cells that hold lists")
    return rivals[0]
