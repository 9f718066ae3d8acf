"""PLY, through plyfile. The points are the vertices."""

import io
import mmap
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote, unquote_to_bytes

import numpy as np
import plyfile

from ._cloud import as_cloud
from ._errors import FileError, truncated, uncounted
from ._names import distinct, output_names
from ._point_file import Array, PointFile

_HEADER = re.compile(
    rb"(?s)(?:\xef\xbb\xbf)?ply[ \t]*(\r\n|\r|\n).*?[\r\n][ \t]*end_header[ \t]*(?:\1|\r?\n)"
)
# plyfile takes only ASCII, so other bytes of a header pass through it percent-encoded.
_UNQUOTED = string.punctuation.replace("%", "") + " \t"


@dataclass(eq=False, repr=False)
class PlyFile(PointFile):
    ply: Any


class _WithHeader(io.BufferedReader):
    """A real file, which plyfile can map to memory, that gives `header` before what is at its position."""

    def __init__(self, path: Path, header: bytes, position: int) -> None:
        super().__init__(io.FileIO(path))
        self._header = io.BytesIO(header)
        self.seek(position)

    def read(self, size: int | None = -1, /) -> bytes:
        return self._header.read(size) or super().read(size)


def read(path: Path) -> PointFile:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (header := _HEADER.match(content)) is None:
            raise FileError(path, "has no header from 'ply' to 'end_header'; check that it is whole and PLY")
        start = header.end()
        lines = [
            "ply",
            *(quote(line.strip(), _UNQUOTED) for line in header[0].splitlines()[1:] if line.strip()),
        ]
        rows = _check_counts(path, lines, len(content) - start)
        with _WithHeader(path, "\n".join([*lines, ""]).encode(), start) as stream:
            ply = plyfile.PlyData.read(stream)
            if ply.text:
                has_more = sum(1 for _ in re.compile(rb"[^\s\0\x1a][^\r\n]*").finditer(content, start)) > rows
            else:
                has_more = bool(re.compile(rb"[^\s\0]").search(content, stream.tell()))
    if has_more:
        raise uncounted(path, f"{rows:,} elements")
    if "vertex" not in ply:
        raise FileError(path, "has no element called 'vertex'; export the points as vertices")
    vertices = ply["vertex"].data
    names = distinct(map(unquote, vertices.dtype.names))
    return PlyFile(
        path, {name: vertices[stored] for name, stored in zip(names, vertices.dtype.names, strict=True)}, ply
    )


def _check_counts(path: Path, header: list[str], body_size: int) -> int:
    """The number of elements, for which plyfile would set memory aside. Each property takes a byte or more."""
    rows = least_size = count = 0
    for keyword, *words in map(str.split, header):
        if keyword == "element":
            count = int(words[-1])
            rows += count
        least_size += count * (keyword == "property")
    if max(rows, least_size) > body_size:
        raise truncated(path, f"{rows:,} elements")
    return rows


def check(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> None:
    if not isinstance(source, PlyFile):
        _converted(path, source, added, coordinates)


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    if not isinstance(source, PlyFile):
        _converted(path, source, added, coordinates).write(stream)
        return
    ply, written = _extended(path, source, added), io.BytesIO()
    ply.write(written)
    stream.write(unquote_to_bytes(ply.header))
    stream.write(written.getbuffer()[len(ply.header) :])


def _extended(path: Path, source: PlyFile, added: Mapping[str, Array]) -> Any:
    """The source with more vertex properties: its faces, comments and encoding stay."""
    ply, old = source.ply, source.ply["vertex"]
    names = distinct(old.data.dtype.names, reserved=added)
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
    position, attributes = as_cloud(path, source, coordinates)
    names = output_names((re.sub(r"[^!-~]", "_", name) or "_" for name in attributes), [*"xyzXYZ", *added])
    columns = {**position, **dict(zip(names, attributes.values(), strict=True)), **added}
    return plyfile.PlyData([plyfile.PlyElement.describe(_records(path, columns), "vertex")], byte_order="<")


def _records(path: Path, columns: Mapping[str, Array]) -> Array:
    stored = [_storable(path, name, values) for name, values in columns.items()]
    return np.rec.fromarrays(
        stored, dtype=[(name, values.dtype) for name, values in zip(columns, stored, strict=True)]
    )


def _storable(path: Path, name: str, values: Array) -> Array:
    """PLY has no 64-bit integers and no missing ones, so those go in a type that holds them exactly."""
    has_gaps = np.ma.is_masked(values)
    if values.dtype.kind in "iu" and (has_gaps or values.dtype.itemsize == 8):
        present = np.ma.filled(values, 0)
        largest = max(-int(present.min()), int(present.max()))
        if largest > 2**53:
            raise FileError(
                path, f"the integers in column {name!r} are too large for PLY; write .parquet or .laz"
            )
        values = values.astype(np.int32 if largest < 2**31 and not has_gaps else np.float64)
    return np.ma.filled(values, np.nan) if has_gaps else values
