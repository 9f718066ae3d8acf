"""PLY, through plyfile. The points are the vertices."""

import io
import mmap
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote, unquote_to_bytes

import numpy as np
import plyfile

from ._cloud import as_cloud, narrowed
from ._errors import FileError, truncated, uncounted
from ._names import distinct, header_words
from ._point_file import Array, PointFile

_HEADER = re.compile(
    rb"(?s)(?:\xef\xbb\xbf)?ply[ \t]*(\r\n|\r|\n).*?[\r\n][ \t]*end_header[ \t]*(?:\1|\r?\n)"
)
# plyfile takes only ASCII, so other bytes of a header pass through it percent-encoded.
_UNQUOTED = string.punctuation.replace("%", "") + " \t"
# CloudCompare loads a property as a scalar field only by its name, drops this prefix, and shows the first.
_SCALAR, _LOADED_AS_SCALAR = "scalar_", re.compile(r"(?i)scal|intensity|gr[ae]y")


@dataclass(eq=False, repr=False)
class PlyFile(PointFile):
    ply: Any
    properties: list[str]  # What the file calls the `columns`.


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
        counts = _check_counts(path, lines, len(content) - start)
        ply, promised = _without_rows(lines), f"{sum(counts):,} elements"
        if ply.text:
            rows = sum(1 for _ in re.compile(rb"[^\s\0\x1a][^\r\n]*").finditer(content, start))
            if rows != sum(counts):
                raise (uncounted if rows > sum(counts) else truncated)(path, promised)
        if _is_flat_text(ply, counts):
            file.seek(start)
            _fill_from_text(ply, counts, file)
        else:
            with _WithHeader(path, "\n".join([*lines, ""]).encode(), start) as stream:
                ply = plyfile.PlyData.read(stream)
                if not ply.text and re.compile(rb"[^\s\0]").search(content, stream.tell()):
                    raise uncounted(path, promised)
    if "vertex" not in ply:
        raise FileError(path, "has no element called 'vertex'; export the points as vertices")
    vertices = ply["vertex"].data
    properties = [name for name in vertices.dtype.names if not _is_our_copy(vertices, name)]
    columns = dict(
        zip(distinct(map(unquote, properties)), (vertices[name] for name in properties), strict=True)
    )
    return PlyFile(path, columns, ply, properties)


def _without_rows(header: list[str]) -> Any:
    emptied = (re.sub(r"^(element\s+\S+)\s+\S+$", r"\1 0", line) + "\n" for line in header)
    return plyfile.PlyData.read(io.BytesIO("".join(emptied).encode()))


def _is_flat_text(ply: Any, counts: Sequence[int]) -> bool:
    """Whether its rows are text without lists. plyfile would take them one by one, and far longer."""
    return ply.text and not any(
        count and element.dtype().hasobject for element, count in zip(ply, counts, strict=True)
    )


def _fill_from_text(ply: Any, counts: Sequence[int], body: BinaryIO) -> None:
    with io.TextIOWrapper(body, "ascii") as text:
        for element, count in zip(ply, counts, strict=True):
            if count:
                lines = islice(filter(str.strip, text), count)
                element.data = np.loadtxt(lines, element.dtype(), comments=None, ndmin=1)


def _is_our_copy(vertices: Array, name: str) -> bool:
    original = name.removeprefix(_SCALAR)
    if original == name or original not in {"label", "rho", "delta"} & {*(vertices.dtype.names or ())}:
        return False
    return vertices[name].tobytes() == vertices[original].tobytes()


def _check_counts(path: Path, header: list[str], body_size: int) -> list[int]:
    """Each element's rows, for which plyfile would set memory aside. Each property takes a byte or more."""
    counts, least_size = list[int](), 0
    for keyword, *words in map(str.split, header):
        if keyword == "element":
            counts.append(int(words[-1]))
        elif keyword == "property" and counts:
            least_size += counts[-1]
    if max(sum(counts), least_size) > body_size:
        raise truncated(path, f"{sum(counts):,} elements")
    return counts


def check(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> None:
    if not isinstance(source, PlyFile):
        _converted(path, source, added, coordinates)


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    if not isinstance(source, PlyFile):
        _converted(path, source, added, coordinates).write(stream)
        return
    ply = _extended(path, source, added)
    stream.write(unquote_to_bytes(ply.header) + b"\n")
    if _is_flat_text(ply, [element.count for element in ply]):
        from ._text import write_spaced  # Binary files need not wait for Arrow.

        for element in filter(len, ply):
            write_spaced(stream, (element.data[name] for name in element.data.dtype.names))
    else:
        ply.write(written := io.BytesIO())
        stream.write(written.getbuffer()[len(ply.header) + 1 :])


def _extended(path: Path, source: PlyFile, added: Mapping[str, Array]) -> Any:
    """The source with more vertex properties: its faces, comments and encoding stay."""
    ply, old = source.ply, source.ply["vertex"]
    names = distinct(source.properties, reserved=_taken_by(added))
    lists = {
        name: declared
        for name, declared in zip(names, map(old.ply_property, source.properties), strict=True)
        if isinstance(declared, plyfile.PlyListProperty)
    }
    vertex = plyfile.PlyElement.describe(
        _records(path, _with_added(dict(zip(names, source.columns.values(), strict=True)), added)),
        "vertex",
        len_types={name: declared.len_dtype for name, declared in lists.items()},
        val_types={name: declared.val_dtype for name, declared in lists.items()},
        comments=old.comments,
    )
    elements = [vertex if element is old else element for element in ply]
    return plyfile.PlyData(elements, ply.text, ply.byte_order, ply.comments, ply.obj_info)


def _converted(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> Any:
    position, attributes = as_cloud(path, source, coordinates)
    names = header_words(attributes, reserved=[*"xyzXYZ", *_taken_by(added)])
    columns = _with_added(position | dict(zip(names, attributes.values(), strict=True)), added)
    return plyfile.PlyData([plyfile.PlyElement.describe(_records(path, columns), "vertex")], byte_order="<")


def _taken_by(added: Mapping[str, Array]) -> list[str]:
    return [*added, *(_SCALAR + name for name in added)]


def _with_added(columns: Mapping[str, Array], added: Mapping[str, Array]) -> dict[str, Array]:
    """The `added` columns come last, and copies of them for CloudCompare before any other scalar field."""
    items = [*columns.items(), *added.items()]
    at = next((at for at, name in enumerate(columns) if _LOADED_AS_SCALAR.search(name)), len(items))
    copies = [(_SCALAR + name, values) for name, values in added.items()]
    return dict(items[:at] + copies + items[at:])


def _records(path: Path, columns: Mapping[str, Array]) -> Array:
    stored = [narrowed(path, name, values) for name, values in columns.items()]
    return np.rec.fromarrays(
        stored, dtype=[(name, values.dtype) for name, values in zip(columns, stored, strict=True)]
    )
