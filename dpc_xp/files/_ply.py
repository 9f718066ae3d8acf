"""PLY, through plyfile. The points are the vertices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import plyfile

from ._cloud import as_cloud
from ._errors import FileError
from ._names import distinct
from ._point_file import Array, PointFile


@dataclass(eq=False, repr=False)
class PlyFile(PointFile):
    ply: Any


def read(path: Path) -> PointFile:
    ply = plyfile.PlyData.read(str(path))
    if "vertex" not in ply:
        raise FileError(path, "has no element called 'vertex'; export the points as vertices")
    vertices = ply["vertex"].data
    return PlyFile(path, {name: vertices[name] for name in vertices.dtype.names}, ply)


def check(path: Path, source: PointFile, coordinates: Sequence[str]) -> None:
    if not isinstance(source, PlyFile):
        _converted(path, source, {}, coordinates)


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    if isinstance(source, PlyFile):
        _extended(path, source, added).write(stream)
    else:
        _converted(path, source, added, coordinates).write(stream)


def _extended(path: Path, source: PlyFile, added: Mapping[str, Array]) -> Any:
    """The source with more vertex properties: its faces, comments and encoding stay."""
    ply, old = source.ply, source.ply["vertex"]
    names = distinct(source.columns, reserved=added)
    lists = {
        name: declared
        for name, declared in zip(names, old.properties, strict=True)
        if isinstance(declared, plyfile.PlyListProperty)
    }
    vertex = plyfile.PlyElement.describe(
        _records(path, {**dict(zip(names, source.columns.values(), strict=True)), **added}),
        "vertex",
        len_types={name: declared.len_dtype for name, declared in lists.items()},
        val_types={name: declared.val_dtype for name, declared in lists.items()},
        comments=old.comments,
    )
    elements = [vertex if element is old else element for element in ply]
    return plyfile.PlyData(elements, ply.text, ply.byte_order, ply.comments, ply.obj_info)


def _converted(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> Any:
    position, attributes = as_cloud(path, source, coordinates, reserved=added)
    vertex = plyfile.PlyElement.describe(_records(path, {**position, **attributes, **added}), "vertex")
    return plyfile.PlyData([vertex], byte_order="<")


def _records(path: Path, columns: Mapping[str, Array]) -> Array:
    types = [(name, _storage_type(path, name, values)) for name, values in columns.items()]
    return np.rec.fromarrays(list(columns.values()), dtype=types)


def _storage_type(path: Path, name: str, values: Array) -> np.dtype[Any]:
    """PLY has no 64-bit integers, so they go in a type that holds them exactly."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return values.dtype
    largest = max(-int(values.min()), int(values.max()))
    if largest > 2**53:
        raise FileError(
            path, f"the integers in column {name!r} are too large for PLY; write .parquet or .laz"
        )
    return np.dtype(np.int32 if largest < 2**31 else np.float64)
