"""LAS and LAZ, COPC included. Added columns are extra bytes; all else keeps the bytes that it had.

container, laz    a file as its header, records and points; their compression
extra_bytes, crs  the two kinds of record that we read
conversion        points from another format
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import numpy as np

from .._axes import Axis
from .._crs import Units
from .._errors import FileError
from .._names import plain_laz_name
from .._point_file import Array, PointFile
from . import container, crs, extra_bytes
from .container import EXTERNAL_WAVEFORMS, FIRST_MODERN_FORMAT, WKT, Container
from .conversion import converted
from .extra_bytes import Scaled

_COPC_OWNERS = b"copc", b"entwine"
_ENCODING_BITS = {0: 0, 1: 0, 2: 0b1, 3: 0b1111}  # Those in use before version 1.4, by minor version.


@dataclass(eq=False, repr=False)
class LasFile(PointFile):
    las: Container

    def attribute(self, name: str) -> Array:
        column = self.columns[name]
        return column.values(rounded=True) if isinstance(column, Scaled) else np.asarray(column)

    def axis(self, name: str) -> Axis:
        return self._units.axis(name) if name in ("x", "y", "z") else super().axis(name)

    def rows_in_use(self) -> Array | None:
        """The specification calls withheld points deleted. Version 1.0 has no such flag."""
        withheld = np.asarray(self.columns["withheld"], bool)
        return ~withheld if self.las.header["minor"] and withheld.any() else None

    def _values(self, name: str) -> Array:
        column = self.columns[name]
        values = column.values() if isinstance(column, Scaled) else np.asarray(column)
        return np.ma.filled(values.astype(np.float64), np.nan) if np.ma.is_masked(values) else values

    @cached_property
    def _units(self) -> Units:
        return crs.units(self.las)


def read(path: Path) -> PointFile:
    las = container.read(path)
    points = _standard_fields(las)
    grids = zip("xyz", las.header["scales"].tolist(), las.header["offsets"].tolist(), strict=True)
    columns: dict[str, Any] = {axis: Scaled(points[axis.upper()], *grid) for axis, *grid in grids}
    columns |= {field.name: points[field.name] for field in points.point_format.dimensions[3:]}
    return LasFile(path, columns | extra_bytes.columns(las, reserved=columns), las)


def check(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> None:
    las, columns = _points_and_new_columns(path, source, added, coordinates)
    extra_bytes.extended(path, replace(las, points=las.points[:0]), {n: v[:0] for n, v in columns.items()})


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    las, columns = _points_and_new_columns(path, source, added, coordinates)
    # COPC's index points into the old file, so the output is plain LAS or LAZ.
    records = [record for record in las.records if record.key[0] not in _COPC_OWNERS]
    las = extra_bytes.extended(path, replace(las, header=_header_for_output(las), records=records), columns)
    container.write(stream, las, compress=path.suffix.lower() == ".laz")


def _points_and_new_columns(
    path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> tuple[Container, dict[str, Array]]:
    if (plain := plain_laz_name(path.name)) != path.name:
        raise FileError(path, f"would be plain LAZ, which readers of COPC refuse by this name; use {plain}")
    if isinstance(source, LasFile):
        _check_waveforms(path, source)
        return source.las, dict(added)
    las, columns = converted(path, source, coordinates, added)
    return las, {**columns, **added}


def _check_waveforms(path: Path, source: LasFile) -> None:
    channels = source.columns.get("scanner_channel") if source.las.point_format in (9, 10) else None
    if path.suffix.lower() == ".laz" and channels is not None and np.ptp(np.asarray(channels)):
        problem = f"lazrs would corrupt the wave packets of {source.path}, which has several scanner channels"
        raise FileError(path, f"{problem}; write .las")
    if source.las.header["encoding"] & EXTERNAL_WAVEFORMS:
        for suffix in ".wdp", ".WDP", ".wdz", ".WDZ":
            old, new = source.path.with_suffix(suffix), path.with_suffix(suffix)
            if old.is_file() and not (new.is_file() and new.stat().st_size == old.stat().st_size):
                problem = f"would lose the waveforms in {old}, which readers find by the file's name"
                raise FileError(path, f"{problem}; first copy or link that file to {new}")


def _header_for_output(las: Container) -> Any:
    """At least version 1.4, below which readers such as PDAL ignore extra bytes, and true to the points."""
    header, points = las.header.copy(), _standard_fields(las)
    encoding = int(header["encoding"]) & _ENCODING_BITS.get(int(header["minor"]), ~WKT)
    header["encoding"], header["minor"] = encoding | WKT * crs.uses_wkt(las), max(header["minor"], 4)
    header["count"] = len(points)
    header["returns"] = np.bincount(points["return_number"], minlength=16)[1:]
    suits_old_readers = las.point_format < FIRST_MODERN_FORMAT and len(points) < 2**32
    header["legacy_count"] = header["count"] * suits_old_readers
    header["legacy_returns"] = header["returns"][:5] * suits_old_readers
    ends = np.array([(points[axis].max(), points[axis].min()) for axis in "XYZ"])
    header["high_and_low"] = ends * header["scales"][:, None] + header["offsets"][:, None]
    return header


def _standard_fields(las: Container) -> Any:
    """A view through which laspy names the fields and unpacks their bits."""
    if las.point_format not in laspy.supported_point_formats():
        raise ValueError(f"there is no point format {las.point_format}")
    point_format = laspy.PointFormat(las.point_format)
    if las.points.shape[1] < point_format.size:
        raise ValueError(f"points of format {las.point_format} cannot have only {las.points.shape[1]} bytes")
    fields = las.points[:, : point_format.size].view(point_format.dtype())[:, 0]
    return laspy.PackedPointRecord(fields, point_format)
