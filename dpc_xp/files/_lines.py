"""Single lines of delimited text: their cells, and whether they are comments."""

import csv
import re

from ._cells import MEANT_AS_NUMBER

COMMENT = r"^\s*(#|%|//)"
# A spreadsheet's #N/A, #DIV/0! or ##### starts a row, not a comment.
ERROR_CELL = r"^\s*#(N/A|[A-Z/0]+[!?]|#*[,;\t])"


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def header_cells(line: str, delimiter: str) -> list[str]:
    """NumPy and CloudCompare write the header as a comment."""
    return split(re.sub(COMMENT + "+", "", line), delimiter)


def is_comment(line: str) -> bool:
    return bool(re.match(COMMENT, line)) and not re.match(ERROR_CELL, line)


def is_number(cell: str) -> bool:
    return bool(re.match(MEANT_AS_NUMBER, cell))
