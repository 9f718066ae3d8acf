"""Arrow columns with several numbers to a row: lists, structs of x and y, and points as WKB or WKT."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._axes import Axis, axis_of, positions_among
from ._point_file import Array, PointFile, Vector

_WKT_POINT = r"(?i)^\s*POINT\s*Z?\s*\(\s*(?P<x>\S+)\s+(?P<y>[^\s)]+)\s*(?P<z>[^\s)]*)\s*\)\s*$"
# WKB's codes for a point, as ISO and PostGIS write them, and its dimensions. A measure (M) is none.
_WKB_POINTS = {1: 2, 1001: 3, 2001: 2, 3001: 3, 0x80000001: 3, 0x40000001: 2, 0xC0000001: 3}
_WKB_HEAD = 5  # Bytes: the byte order, then the code.
_UNLIKE = "is not a point like those before it; remove the row, or choose other --columns"


def is_number(kind: Any) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def as_floats(column: Any) -> Array:
    """Numbers with NaN for null."""
    return np.asarray(column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False))


def vector_in(source: PointFile, name: str) -> Vector | None:
    """The column as a vector, if its type or its first cell shows it to be one."""
    column = source.columns[name]
    if pa.types.is_struct(column.type):
        return _struct(column, name)
    if _is_list(column.type) and is_number(column.type.value_type):
        return _list(source, name)
    if is_text(column):
        return _wkt(source, name)
    return None


def geometry_in(source: PointFile, name: str, axis: Callable[[str], Axis]) -> Vector:
    """A column that the file declares a geometry. If it holds other shapes than points, loading it fails."""
    column = source.columns[name]
    if (vector := vector_in(source, name)) is not None:
        return _point(name, len(vector.parts), vector.load, vector.is_whole and len(vector.parts) <= 3, axis)
    is_wkb = pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)
    first = (column.drop_null()[:1].to_pylist() or [b""])[0] if is_wkb else b""
    dimensions = _WKB_POINTS.get(
        int.from_bytes(first[1:_WKB_HEAD], "little" if first[:1] == b"\1" else "big")
    )
    if dimensions is None:
        return _point(name, 2, partial(_refuse_shapes, source, name), is_whole=False)
    load = partial(_wkb_points, source, name, len(first), dimensions)
    return _point(name, dimensions, load, len(first) == _WKB_HEAD + 8 * dimensions, axis)


def _point(
    name: str, size: int, load: Callable[[], Array], is_whole: bool, axis: Callable[[str], Axis] = Axis
) -> Vector:
    directions = "xyz"[:size]
    parts = [f"{name}.{direction}" for direction in directions]
    return Vector(
        parts, lambda: load()[:, : len(parts)], [axis(direction) for direction in directions], is_whole
    )


def _is_list(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _struct(column: Any, name: str) -> Vector | None:
    positions = positions_among(field.name for field in column.type if is_number(field.type))
    if len(positions) != 1:
        return None
    fields = dict(zip("xyz", positions[0], strict=False))

    def load() -> Array:
        return np.column_stack([as_floats(pc.struct_field(column, [field])) for field in fields.values()])

    is_whole = len(fields) == column.type.num_fields
    return _point(name, len(fields), load, is_whole, lambda direction: axis_of(fields[direction]))


def _list(source: PointFile, name: str) -> Vector | None:
    """Lists of varying length, such as tags, are no vectors. A few odd ones among vectors are errors."""
    column = source.columns[name]
    lengths = np.asarray(pc.list_value_length(column).fill_null(0))
    counts = np.bincount(lengths, minlength=2)
    size = 1 + int(counts[1:].argmax())
    if size < 2 or counts[size] < 0.9 * counts[1:].sum():
        return None

    def load() -> Array:
        if (odd := np.flatnonzero(lengths != size)).size:
            problem = (
                f"holds {lengths[odd[0]]} numbers, not {size} like the others; correct or remove the row"
            )
            raise source.bad_cell(int(odd[0]), name, problem)
        return as_floats(pc.list_flatten(column)).reshape(-1, size)

    return Vector.numbered(name, size, load)


def _wkt(source: PointFile, name: str) -> Vector | None:
    column = source.columns[name]
    if not len(column) or not (column[0].as_py() or "").lstrip().upper().startswith("POINT"):
        return None
    points = pc.extract_regex(column, _WKT_POINT)
    if (first := points[0].as_py()) is None:
        return None
    directions = [direction for direction in "xyz" if first[direction]]

    def load() -> Array:
        has_z = pc.not_equal(pc.struct_field(points, "z"), "")
        fits = np.asarray(pc.equal(has_z, "z" in directions).fill_null(False))
        if not fits.all():
            raise source.bad_cell(int(fits.argmin()), name, _UNLIKE)
        return np.column_stack([as_floats(pc.struct_field(points, direction)) for direction in directions])

    return _point(name, len(directions), load, is_whole=False)  # Later rows may be other shapes.


def _wkb_points(source: PointFile, name: str, length: int, dimensions: int) -> Array:
    """The coordinates, with NaN for null. Points of one kind have one `length`, so they form a matrix."""
    column = source.columns[name].cast(pa.large_binary()).combine_chunks()
    present = np.flatnonzero(np.asarray(column.is_valid()))
    cells = column.drop_null()
    fits = np.asarray(pc.binary_length(cells)) == length
    if fits.all():
        stored = np.frombuffer(cells.cast(pa.binary(length)).buffers()[1], np.uint8, len(cells) * length)
        stored = stored.reshape(-1, length)

        def unpacked(start: int, count: int, kind: str) -> Array:
            part = stored[:, start : start + count * np.dtype(kind).itemsize]
            return np.where(stored[:, :1] == 1, part.view(f"<{kind}"), part.view(f">{kind}"))

        codes = [code for code, size in _WKB_POINTS.items() if size == dimensions]
        fits = np.isin(unpacked(1, 1, "u4")[:, 0], codes)
    if not fits.all():
        raise source.bad_cell(int(present[fits.argmin()]), name, _UNLIKE)
    points = np.full((len(column), dimensions), np.nan)
    points[present] = unpacked(_WKB_HEAD, dimensions, "f8")
    return points


def _refuse_shapes(source: PointFile, name: str) -> Array:
    raise source.bad_cell(0, name, "the geometry is not a point; save centroids, or choose other --columns")
