"""The delimiter of a table of points. CleverCSV finds it, among the marks that set numbers apart."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low

import clevercsv

from ._cells import NUMBER
from ._errors import FileError
from ._lines import header_cells, is_number, spread

# In "1,5 2,5" the commas split as evenly as the spaces do, but they are decimal.
_DECIMAL_COMMAS = re.compile(r"(?m)(^|[ \t;])-?\d+(,\d+[ \t;]-?\d+(,\d+)?|[ \t;]-?\d+,\d+)([ \t;].*)?$")


def find_delimiter(path: Path, head: Sequence[str], sample: list[str]) -> str:
    """Judge from the `head` of the file and a `sample` of its rows."""
    # Padding, which differs from line to line, would count against the delimiter that it surrounds.
    text = "\n".join(re.sub(" +", " ", re.sub(r"\s*\t\s*", "\t", line.strip())) for line in sample)
    text = re.sub(" ?([,;|]) ?", r"\1", text).replace("\0", "")  # CleverCSV refuses NUL.
    unquoted = re.sub('"[^"]*"', "text", text).split("\n")
    marks = [mark for mark in "\t|;, " if mark in text]
    if 2 * len(_DECIMAL_COMMAS.findall(text)) > len(sample) and not _fits_a_header(",", head, unquoted):
        marks = [mark for mark in marks if mark != ","]
    # CleverCSV favours the mark that makes most cells, even if it only occurs within a column of text.
    marks = [mark for mark in marks if _numbers_apart(mark, text.split("\n"))] or marks
    if "\t" in marks:
        return "\t"  # Cells do not hold tabs.
    # Text such as "plot 3" makes no rival of the space.
    if len(rivals := [mark for mark in marks if _numbers_apart(mark, unquoted) > (mark == " ")]) > 1:
        return _among_rivals(path, rivals, head, unquoted)
    dialect = clevercsv.Sniffer().sniff(text, delimiters=marks) if marks else None
    return str(dialect.delimiter) if dialect and dialect.delimiter else next(iter(marks), ",")


def _among_rivals(path: Path, rivals: list[str], head: Sequence[str], rows: list[str]) -> str:
    """Choose where several marks set numbers apart, as in 1.5,2.5,7;8;9."""

    def leaves_only_decimal_commas(mark: str) -> bool:
        mixed = (cell for row in rows for cell in row.split(mark) if any(other in cell for other in rivals))
        return all(re.match(NUMBER, cell) for cell in mixed)

    def splits_evenly(mark: str) -> bool:
        return 4 * spread([row.count(mark) for row in rows]) < len(rows)

    for speaks_for in (
        leaves_only_decimal_commas,
        lambda mark: _fits_a_header(mark, head, rows),
        splits_evenly,
    ):
        rivals = list(filter(speaks_for, rivals)) or rivals
    if len(rivals) > 1:
        problem = f"both {rivals[0]!r} and {rivals[1]!r} could separate the columns of {rows[-1][:80]!r}"
        raise FileError(path, f"{problem}; add a header, or quote the cells that hold lists")
    return rivals[0]


def _numbers_apart(mark: str, rows: list[str]) -> int:
    """How many numbers a mark sets apart, in most rows."""
    return median_low([sum(map(is_number, row.split(mark))) if mark in row else 0 for row in rows])


def _fits_a_header(mark: str, head: Sequence[str], rows: list[str]) -> bool:
    headers = (header_cells(line, mark) for line in head)
    return any(
        1 < len(names) == rows[-1].count(mark) + 1 and not any(map(is_number, names)) for names in headers
    )
