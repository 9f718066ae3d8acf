"""Delimited text: writing it here, reading it in `_text_reader`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from . import _cells
from ._errors import FileError
from ._names import output_names
from ._point_file import Array, PointFile
from ._table import to_arrow
from ._text_reader import TextFile, read
from ._vectors import is_text

__all__ = ["check", "read", "write", "write_spaced"]

_ROWS_PER_WRITE = 65_536
_DELIMITERS = {".csv": ",", ".data": ",", ".tsv": "\t", ".txt": "\t", ".dat": "\t", ".xyz": " "}


def check(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> None:
    if isinstance(source, TextFile):
        return
    for name, column in source.attributes().items():
        try:
            to_arrow({name: column})[name].cast(pa.large_string())
        except pa.ArrowException as error:
            problem = f"text cannot hold column {name!r} of {source.path}"
            raise FileError(path, f"{problem}; write .parquet, or the labels alone to .npy") from error


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    from_text = source if isinstance(source, TextFile) else None
    columns = source.columns if from_text else source.attributes()
    names = [*output_names(columns, added), *added]
    table = to_arrow(dict(zip(names, [*columns.values(), *added.values()], strict=True)))
    if from_text and from_text.index == ["1"]:
        names[0] = ""
    delimiter, decimal = _output_dialect(path, source)
    if delimiter == " " and (not all(names) or any(map(_has_empty_cells, table.columns))):
        delimiter = "\t"  # Between spaces they would vanish.

    _write_rows(stream, [pa.array([name]) for name in names], delimiter, decimal)
    for batch in table.to_batches(_ROWS_PER_WRITE):
        _write_rows(stream, batch.columns, delimiter, decimal)


def write_spaced(stream: BinaryIO, columns: Iterable[Array]) -> None:
    """Write numbers between spaces, without a header."""
    for batch in to_arrow({str(at): column for at, column in enumerate(columns)}).to_batches(_ROWS_PER_WRITE):
        _write_rows(stream, batch.columns, " ", ".")


def _output_dialect(path: Path, source: PointFile) -> tuple[str, str]:
    """The delimiter and the decimal mark: the source's own where its cells and the extension allow."""
    suffix = path.suffix.lower()
    if not isinstance(source, TextFile):
        return _DELIMITERS[suffix], "."
    if suffix == source.path.suffix.lower():
        return source.delimiter, source.decimal
    return ";" if _DELIMITERS[suffix] == source.decimal else _DELIMITERS[suffix], source.decimal


def _has_empty_cells(column: Any) -> bool:
    return bool(column.null_count or (is_text(column) and _cells.matches(column, r"^\s*$|\t").any()))


def _write_rows(stream: BinaryIO, columns: list[Any], delimiter: str, decimal: str) -> None:
    """Arrow's own writer would quote all text, and so every cell that came from a text file."""
    cells = (_quoted(_as_cells(column, decimal), delimiter) for column in columns)
    lines = pc.binary_join_element_wise(
        *cells, pa.scalar(delimiter, pa.large_string()), null_handling="replace"
    )
    stream.write(_cells.joined(lines).as_buffer())
    stream.write(b"\n" * bool(len(lines)))


def _as_cells(column: Any, decimal: str) -> Any:
    cells = column.cast(pa.large_string())
    if pa.types.is_floating(column.type):
        return cells if decimal == "." else pc.replace_substring(cells, ".", decimal)
    if pa.types.is_integer(column.type):
        return cells
    # A spreadsheet runs a cell that starts with one of these signs; after an apostrophe it is text.
    signed = pc.match_substring_regex(cells, r"^\s*[-+=@].")
    formula = pc.and_not(signed, pc.match_substring_regex(cells, _cells.MEANT_AS_NUMBER))
    return pc.if_else(formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _quoted(cells: Any, delimiter: str) -> Any:
    marks = delimiter + '"\r\n'
    if not _cells.may_hold(cells, marks):
        return cells
    return pc.replace_substring_regex(pc.replace_substring(cells, '"', '""'), f"(?s)^.*[{marks}].*$", r'"\0"')
