"""A PCD file's values: as text, point after point in binary, or field after field and compressed."""

import struct
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import lzf
import numpy as np
import pyarrow as pa

from .._cells import matches
from .._errors import FileError, truncated, uncounted
from .._names import distinct
from .._point_file import Array
from .._table import TableFile
from .._text import write_spaced
from .._text_reader import lines_of, spaced_cells
from .header import PcdField, PcdHeader

_SIZES = struct.Struct("<II")  # Of compressed data, and of what it expands to.
_LZF_BEST_RATIO = 88  # Three bytes can stand for 264.
_FILLER = b"\0\r\n"  # PCL pads its files with zeros.


def read(path: Path, data: bytes, header: PcdHeader, declared: list[PcdField]) -> dict[str, Array]:
    """The fields other than padding, each of shape `(n,)` or `(n, count)`."""
    if header.points == 0:
        return {}
    decode = {"ascii": _from_text, "binary": _from_records, "binary_compressed": _from_lzf}[header.encoding]
    decoded = [pair for pair in decode(path, data, header.points, declared) if not pair[0].is_padding]
    arrays = (values[:, 0] if field.length == 1 else values for field, values in decoded)
    return dict(zip(distinct(field.name for field, _ in decoded), arrays, strict=True))


def check_size(path: Path, header: PcdHeader, fields: Mapping[str, Array]) -> None:
    size = sum(values.nbytes for values in fields.values())
    if header.encoding == "binary_compressed" and _room_for(size) >= 2**32:
        raise FileError(path, "would pass the 4 GB that compressed PCD can hold; write .ply or .parquet")


def write(stream: BinaryIO, header: PcdHeader, fields: Mapping[str, Array]) -> None:
    matrices = [
        values.astype(values.dtype.newbyteorder("<"), copy=False).reshape(header.points, -1)
        for values in fields.values()
    ]
    if header.encoding == "ascii":
        write_spaced(stream, (column for matrix in matrices for column in matrix.T))
    elif header.encoding == "binary":
        stream.write(np.hstack([np.ascontiguousarray(matrix).view(np.uint8) for matrix in matrices]).data)
    else:
        plain = b"".join(matrix.tobytes() for matrix in matrices)
        packed = lzf.compress(plain, _room_for(len(plain)))
        stream.writelines([_SIZES.pack(len(packed), len(plain)), packed])


def _room_for(size: int) -> int:
    """LZF adds a byte to every 32 that it cannot shorten."""
    return size + size // 32 + 16


def _from_records(
    path: Path, data: bytes, points: int, fields: list[PcdField]
) -> list[tuple[PcdField, Array]]:
    size = points * sum(field.size for field in fields)
    _check_end(path, data, size, points)
    records = np.frombuffer(data, np.uint8, size).reshape(points, -1)
    parts = np.split(records, np.cumsum([field.size for field in fields[:-1]], dtype=int), axis=1)
    return [(field, part.view(field.dtype)) for field, part in zip(fields, parts, strict=True)]


def _from_lzf(path: Path, data: bytes, points: int, fields: list[PcdField]) -> list[tuple[PcdField, Array]]:
    if len(data) < _SIZES.size:
        raise truncated(path, f"{points:,} points")
    packed_size, size = _SIZES.unpack_from(data)
    _check_end(path, data, _SIZES.size + packed_size, points)
    if size != points * sum(field.size for field in fields):  # Only some writers store the padding.
        fields = [field for field in fields if not field.is_padding]
    sizes = [points * field.size for field in fields]
    if size != sum(sizes):
        problem = f"its compressed data stand for {size:,} bytes, but {points:,} points take {sum(sizes):,}"
        raise FileError(path, f"{problem}; correct the header or export it again")
    plain = _expanded(path, data[_SIZES.size : _SIZES.size + packed_size], size)
    parts = np.split(np.frombuffer(plain, np.uint8), np.cumsum(sizes[:-1], dtype=int))
    return [
        (field, part.view(field.dtype).reshape(points, -1)) for field, part in zip(fields, parts, strict=True)
    ]


def _expanded(path: Path, packed: bytes, size: int) -> bytes:
    try:
        plain = lzf.decompress(packed, size) if size <= _LZF_BEST_RATIO * len(packed) else None
    except ValueError:
        plain = None
    if plain is None or len(plain) != size:
        raise FileError(path, "its compressed data are damaged; export or copy it again")
    return plain


def _check_end(path: Path, data: bytes, end: int, points: int) -> None:
    if len(data) < end:
        raise truncated(path, f"{points:,} points")
    if data[end:].strip(_FILLER):
        raise uncounted(path, f"{points:,} points")


def _from_text(path: Path, data: bytes, points: int, fields: list[PcdField]) -> list[tuple[PcdField, Array]]:
    lines = lines_of(data.rstrip(_FILLER).decode(errors="replace"))
    lines = lines.filter(~matches(lines, r"^\s*(#|$)"))
    width = sum(field.length for field in fields)
    if len(lines) < points or len(data) < points * width:
        raise truncated(path, f"{points:,} points of {width:,} numbers")
    if len(lines) > points:
        raise uncounted(path, f"{points:,} points")
    columns = iter(spaced_cells(path, lines, width))
    return [
        (field, np.column_stack([_parsed(path, field, cells) for cells in islice(columns, field.length)]))
        for field in fields
    ]


def _parsed(path: Path, field: PcdField, cells: Any) -> Array:
    try:
        return np.asarray(cells.cast(pa.from_numpy_dtype(field.dtype)))
    except pa.ArrowInvalid:  # Either a cell is at fault, or integers are spelled like 7.0.
        table = TableFile(path, {field.name: cells}, (), ".")
    values = table.numbers([field.name], finite=False)[:, 0]
    with np.errstate(invalid="ignore", over="ignore"):
        stored = values.astype(field.dtype)
    if field.dtype.kind != "f" and (rows := np.flatnonzero(stored != values)).size:
        problem = f"{cells[rows[0]].as_py()!r} does not fit the header's type, {field.dtype}; correct either"
        raise table.bad_cell(int(rows[0]), field.name, problem)
    return stored
