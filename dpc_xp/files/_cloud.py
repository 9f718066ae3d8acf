"""Any source as a point cloud, for LAS, PLY and PCD: a position and numeric attributes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import TABLE_REMEDY, FileError
from ._point_file import Array, PointFile


def as_cloud(
    path: Path, source: PointFile, coordinates: Sequence[str]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The x, y and z of `source`, NaN where missing, and its other columns, masked where missing."""
    placed_by = _position(source, coordinates)
    if len(placed_by) > 3:
        problem = f"{path.suffix} holds three coordinates, not {len(placed_by)}"
        raise FileError(path, f"{problem}; choose up to three with --columns, or {TABLE_REMEDY}")
    xyz = source.numbers(placed_by, finite=False) if placed_by else np.empty((len(source), 0))
    position = dict(zip("xyz", np.pad(xyz, [(0, 0), (0, 3 - len(placed_by))]).T, strict=True))

    # A column whose name says more than x, such as its unit, is also kept under that name.
    spent = {name for name in placed_by if name.lower() in position or name not in source.columns}
    spent |= {name for name, vector in source.vectors.items() if vector.is_whole and spent >= {*vector.parts}}
    others = {name: column for name, column in source.attributes().items() if name not in spent}
    return position, {name: _numbers(path, source, name, column) for name, column in others.items()}


def narrowed(path: Path, name: str, values: Array, has_int64: bool = False) -> Array:
    """A column with NaN for what is masked, and without 64-bit integers where another type holds them exactly."""
    has_gaps = np.ma.is_masked(values)
    if values.dtype.kind in "iu" and (has_gaps or values.dtype.itemsize == 8):
        present = np.ma.filled(values, 0)
        largest = max(-int(present.min()), int(present.max()))
        if largest < 2**31 and not has_gaps:
            values = values.astype(np.int32)
        elif has_gaps or not has_int64:
            if largest > 2**53:
                problem = f"the integers in column {name!r} are too large for {path.suffix[1:].upper()}"
                raise FileError(path, f"{problem}; write .parquet or .laz")
            values = values.astype(np.float64)
    return np.ma.filled(values, np.nan) if has_gaps else np.asarray(values)


def _position(source: PointFile, coordinates: Sequence[str]) -> list[str]:
    """The file's own position, unless the `coordinates` are one that has at least as many axes."""
    positions = source.positions()
    own = positions[0] if len(positions) == 1 else []
    directed = sorted(coordinates, key=lambda name: source.axis(name).direction)
    if [source.axis(name).direction for name in directed] in (["x", "y"], ["x", "y", "z"]):
        is_bare = bool(own) and own[0].lower() == "x"
        return own if is_bare or len(own) > len(directed) else directed
    return own or list(coordinates)


def _numbers(path: Path, source: PointFile, name: str, column: Any) -> Array:
    values = column
    if not isinstance(column, np.ndarray):  # Arrow would turn integers with a null into floats.
        values = np.asarray(column.drop_null())
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        problem = f"{path.suffix} holds only numbers, so column {name!r} of {source.path} would be lost"
        raise FileError(path, f"{problem}; {TABLE_REMEDY}")
    # None of the formats has a type for these.
    values = values.astype(
        {"bool": "u1", "float16": "f4"}.get(values.dtype.name, values.dtype.name), copy=False
    )
    if len(values) == len(column):
        return values
    with_gaps = np.ma.masked_array(np.zeros(len(column), values.dtype), True)
    with_gaps[np.asarray(column.is_valid())] = values
    return with_gaps
