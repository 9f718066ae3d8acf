"""A PCD file's header."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from .._errors import FileError
from .._point_file import Array

_ENCODINGS = "ascii", "binary", "binary_compressed"
_KEYWORDS = (
    "VERSION",
    "FIELDS",
    "COLUMNS",
    "SIZE",
    "TYPE",
    "COUNT",
    "WIDTH",
    "HEIGHT",
    "VIEWPOINT",
    "POINTS",
    "DATA",
)
_TYPES = {"F4", "F8", *(f"{kind}{size}" for kind in "IU" for size in (1, 2, 4, 8))}


class PcdHeader(NamedTuple):
    """What a header says besides the fields."""

    width: int
    height: int = 1
    encoding: str = "binary"
    viewpoint: str = "0 0 0 1 0 0 0"
    comments: tuple[bytes, ...] = (b"# .PCD v0.7 - Point Cloud Data file format",)

    @property
    def points(self) -> int:
        return self.width * self.height


class PcdField(NamedTuple):
    name: str
    dtype: np.dtype[np.generic]
    length: int  # Its COUNT: how many numbers it has for each point.

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.length

    @property
    def is_padding(self) -> bool:
        return self.name == "_"


def read(path: Path, stream: BinaryIO) -> tuple[PcdHeader, list[PcdField]]:
    """Read up to the first byte of data. What old versions leave out gets PCL's default."""
    entries, comments = _entries(path, stream)
    if (encoding := " ".join(entries["DATA"]).lower()) not in _ENCODINGS:
        raise _damaged(path, f"DATA {encoding[:40]!r} is none of {', '.join(_ENCODINGS)}")
    header = PcdHeader(*_shape(path, entries), encoding, comments=tuple(comments))
    if viewpoint := entries.get("VIEWPOINT"):
        header = header._replace(viewpoint=" ".join(viewpoint))
    return header, _fields(path, entries)


def write(stream: BinaryIO, header: PcdHeader, fields: Mapping[str, Array]) -> None:
    entries = {
        "VERSION": "0.7",
        "FIELDS": " ".join(fields),
        "SIZE": " ".join(str(values.itemsize) for values in fields.values()),
        "TYPE": " ".join(values.dtype.kind.upper() for values in fields.values()),
        "COUNT": " ".join(str(values[0].size) for values in fields.values()),
        "WIDTH": header.width,
        "HEIGHT": header.height,
        "VIEWPOINT": header.viewpoint,
        "POINTS": header.points,
        "DATA": header.encoding,
    }
    lines = [*header.comments, *(f"{keyword} {value}".encode() for keyword, value in entries.items())]
    stream.writelines(line + b"\n" for line in lines)


def _entries(path: Path, stream: BinaryIO) -> tuple[dict[str, list[str]], list[bytes]]:
    """The words after each keyword, and the comments."""
    entries: dict[str, list[str]] = {}
    comments = []
    for line in stream:
        if not line.endswith(b"\n"):
            break
        line = line.removeprefix(codecs.BOM_UTF8).strip()
        if line.startswith(b"#"):
            comments.append(line)
        elif words := line.decode(errors="replace").split():
            if words[0].upper() not in _KEYWORDS:
                raise FileError(
                    path, f"has {words[0][:20]!r} in place of a PCD keyword; check that it is PCD"
                )
            entries[words[0].upper()] = words[1:]
            if "DATA" in entries:
                return entries, comments
    raise FileError(path, "ends before its header's DATA line does; check that it is whole and PCD")


def _shape(path: Path, entries: Mapping[str, list[str]]) -> tuple[int, int]:
    width, height, points = (
        _whole_number(path, keyword, " ".join(entries[keyword])) if keyword in entries else None
        for keyword in ("WIDTH", "HEIGHT", "POINTS")
    )
    if width is None:
        if points is None:
            raise _damaged(path, "it has neither WIDTH nor POINTS")
        return points, 1
    height = 1 if height is None else height
    if points not in (None, width * height):
        raise _damaged(path, f"WIDTH {width} times HEIGHT {height} is not POINTS {points}")
    return width, height


def _fields(path: Path, entries: Mapping[str, list[str]]) -> list[PcdField]:
    names = entries.get("FIELDS") or entries.get("COLUMNS") or []
    if not set(names) - {"_"}:
        raise _damaged(path, "it names no FIELDS")
    defaults = {"TYPE": "F", "SIZE": "4", "COUNT": "1"}
    described = {keyword: entries.get(keyword, [word] * len(names)) for keyword, word in defaults.items()}
    for keyword, words in described.items():
        if len(words) != len(names):
            raise _damaged(path, f"{keyword} has {len(words)} entries for {len(names)} FIELDS")
    fields = []
    for name, kind, size, count in zip(names, *described.values(), strict=True):
        if kind.upper() + size not in _TYPES or not (length := _whole_number(path, "COUNT", count)):
            raise _damaged(path, f"field {name!r} cannot have TYPE {kind}, SIZE {size} and COUNT {count}")
        fields.append(PcdField(name, np.dtype(f"<{kind.lower()}{size}"), length))
    return fields


def _whole_number(path: Path, keyword: str, word: str) -> int:
    if not word.isdecimal():
        raise _damaged(path, f"{keyword} {word[:40]!r} is not a whole number of 0 or more")
    return int(word)


def _damaged(path: Path, problem: str) -> FileError:
    return FileError(path, f"has a damaged header: {problem}; correct it or export the file again")
