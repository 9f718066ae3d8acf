"""The parts of a LAS file, as bytes: its header, its records and its points.

laspy parses the records that it knows and writes them back changed, so they are split off and joined here.
The layouts are those of the ASPRS specification, version 1.4.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._errors import FileError, truncated, uncounted
from .._point_file import Array
from . import laz

HEADER = np.dtype(
    [
        ("signature", "S4"),
        ("source", "<u2"),
        ("encoding", "<u2"),
        ("project", "V16"),
        ("major", "u1"),
        ("minor", "u1"),
        ("system", "S32"),
        ("software", "S32"),
        ("day_and_year", "<u2", 2),
        ("size", "<u2"),
        ("points_at", "<u4"),
        ("vlr_count", "<u4"),
        ("point_format", "u1"),
        ("point_size", "<u2"),
        ("legacy_count", "<u4"),
        ("legacy_returns", "<u4", 5),
        ("scales", "<f8", 3),
        ("offsets", "<f8", 3),
        ("high_and_low", "<f8", (3, 2)),
        ("waveforms_at", "<u8"),  # From version 1.3.
        ("evlrs_at", "<u8"),  # From version 1.4.
        ("evlr_count", "<u4"),
        ("count", "<u8"),
        ("returns", "<u8", 15),
    ]
)
INTERNAL_WAVEFORMS, EXTERNAL_WAVEFORMS, WKT = 2, 4, 16  # Bits of "encoding".
FIRST_MODERN_FORMAT = 6

_HEADER_SIZES = {0: 227, 1: 227, 2: 227, 3: 235, 4: 375, 5: 393}  # By minor version.
_COMPRESSED, _FORMAT_BITS = 0x80, 0x3F
_VLR_HEAD, _EVLR_HEAD = (
    np.dtype([("reserved", "<u2"), ("owner", "S16"), ("number", "<u2"), ("size", size), ("about", "S32")])
    for size in ("<u2", "<u8")
)


@dataclass(frozen=True)
class Record:
    """A VLR or, if `extended`, an EVLR."""

    owner: bytes
    number: int
    data: bytes | memoryview
    about: bytes = b""
    reserved: int = 0
    extended: bool = False

    @property
    def key(self) -> tuple[bytes, int]:
        return self.owner.partition(b"\0")[0], self.number

    @property
    def holds_waveforms(self) -> bool:
        # Leica's files spell the owner LAS_Spec.
        return self.extended and self.key in ((b"LASF_Spec", 65535), (b"LAS_Spec", 65535))

    def head(self) -> bytes:
        fields = self.reserved, self.owner, self.number, len(self.data), self.about
        return np.array(fields, _EVLR_HEAD if self.extended else _VLR_HEAD).tobytes()


@dataclass(frozen=True)
class Container:
    header: Any  # One `HEADER`. Fields that its version lacks are 0.
    records: list[Record]
    points: Array  # Uncompressed, one row of bytes a point.
    later_fields: bytes = b""  # The rest of a header of version 1.5.
    user_bytes: bytes = b""  # Whatever lay between the header and the points, but for the records.

    @property
    def point_format(self) -> int:
        return int(self.header["point_format"]) & _FORMAT_BITS

    def find(self, owner: bytes, number: int) -> list[Record]:
        return [record for record in self.records if record.key == (owner, number)]


def read(path: Path) -> Container:
    """Every count is checked against the file's size before memory or time is spent on it."""
    content = path.read_bytes()
    if not content.startswith(b"LASF") or len(content) < _HEADER_SIZES[0]:
        raise FileError(path, "does not start like a LAS file; check that it is whole and of that format")
    if content[25] not in _HEADER_SIZES:
        raise FileError(path, f"is LAS {content[24]}.{content[25]}; convert it to LAS 1.4")
    defined = _HEADER_SIZES[content[25]]
    header: Any = np.frombuffer(content[:defined].ljust(HEADER.itemsize, b"\0"), HEADER, 1).reshape(()).copy()
    size, points_at = int(header["size"]), int(header["points_at"])
    if not defined <= size <= points_at <= len(content):
        raise truncated(path, "header and records")

    view = memoryview(content)
    vlrs, vlrs_end = _records(path, view[:points_at], size, int(header["vlr_count"]), extended=False)
    evlrs, points_end = _extended_records(path, view, header)
    shape = _shape(header)
    if header["point_format"] & _COMPRESSED:
        recipes = [bytes(record.data) for record in vlrs if record.key == laz.RECORD]
        points = laz.decompress(path, content, points_at, recipes, shape)
    else:
        points = _plain_points(path, view[points_at:points_end], shape)
    records = [record for record in vlrs + evlrs if record.key != laz.RECORD]
    user_bytes = content[defined:size] + content[vlrs_end:points_at]
    return Container(header, records, points, content[HEADER.itemsize : defined], user_bytes)


def _shape(header: Any) -> tuple[int, int]:
    """The number of points, and the bytes of each. The specification prefers the older count."""
    return int(header["legacy_count"] or header["count"]), int(header["point_size"])


def _records(path: Path, view: memoryview, at: int, count: int, extended: bool) -> tuple[list[Record], int]:
    """The `count` records from byte `at` on, and where they end."""
    layout = _EVLR_HEAD if extended else _VLR_HEAD
    records = []
    for remaining in range(count, 0, -1):
        if at + remaining * layout.itemsize > len(view):
            raise truncated(path, f"{count:,} records")
        reserved, owner, number, size, about = np.frombuffer(view, layout, 1, at)[0].item()
        at += layout.itemsize + size
        if at > len(view):
            raise truncated(path, f"{count:,} records")
        records.append(Record(owner, number, view[at - size : at], about, reserved, extended))
    return records, at


def _extended_records(path: Path, view: memoryview, header: Any) -> tuple[list[Record], int]:
    """The records that follow the points, and where they start."""
    start = int(header["evlrs_at"]) if header["evlr_count"] else len(view)
    records, _ = _records(path, view, start, int(header["evlr_count"]), extended=True)
    # Version 1.3 has a single such record, the waveforms, and does not count it.
    at = int(header["waveforms_at"])
    if header["points_at"] < at <= start - _EVLR_HEAD.itemsize:
        reserved, owner, number, _, about = np.frombuffer(view, _EVLR_HEAD, 1, at)[0].item()
        # Points find their waveforms by offset, so all that follows is kept, whatever length is stated.
        waveforms = Record(owner, number, view[at + _EVLR_HEAD.itemsize : start], about, reserved, True)
        if waveforms.holds_waveforms:
            return [waveforms, *records], at
        if at + _EVLR_HEAD.itemsize < start and _follows_plain_points(header, at):
            return [replace(waveforms, owner=b"LASF_Spec", number=65535), *records], at
    return records, start


def _follows_plain_points(header: Any, at: int) -> bool:
    """Whether the header's word can be taken for waveforms whose record is mislabelled."""
    end = int(header["points_at"]) + math.prod(_shape(header))
    return bool(header["encoding"] & INTERNAL_WAVEFORMS) and at == end


def _plain_points(path: Path, view: memoryview, shape: tuple[int, int]) -> Array:
    count, point_size = shape
    stored = np.frombuffer(view, np.uint8)
    if count * point_size > len(stored):
        raise truncated(path, f"{count:,} points")
    rest = stored[count * point_size :]
    if rest.any() and len(rest) % point_size == 0:  # Anything else is padding.
        raise uncounted(path, f"{count:,} points")
    return stored[: count * point_size].reshape(shape)


def write(stream: BinaryIO, las: Container, compress: bool) -> None:
    """Write `las`, whose header is of version 1.4 or later, and fill in where each part lies."""
    header = las.header.copy()
    vlrs = [record for record in las.records if not record.extended]
    evlrs = [record for record in las.records if record.extended]
    if compress:
        recipe = laz.recipe_for(las.point_format, las.points.shape[1])
        vlrs.append(Record(*laz.RECORD, recipe, b"laszip"))
    before_points = b"".join(record.head() + record.data for record in vlrs) + las.user_bytes
    header["size"] = HEADER.itemsize + len(las.later_fields)
    header["points_at"] = int(header["size"]) + len(before_points)
    header["point_format"] = las.point_format | _COMPRESSED * compress
    header["point_size"] = las.points.shape[1]
    header["vlr_count"], header["evlr_count"] = len(vlrs), len(evlrs)

    stream.write(header.tobytes() + las.later_fields + before_points)
    stream.write(laz.compress(las.points, recipe, stream.tell()) if compress else las.points.data)
    header["evlrs_at"], header["waveforms_at"] = stream.tell() if evlrs else 0, 0
    for record in evlrs:
        if record.holds_waveforms:
            header["waveforms_at"] = stream.tell()
        stream.write(record.head())
        stream.write(record.data)
    stream.seek(0)
    stream.write(header.tobytes())
