"""LAS and LAZ, COPC included, through laspy. Added columns are extra bytes."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import lazrs  # noqa: F401  (without it laspy fails only at the first compressed point, and obscurely)
import numpy as np
from laspy.vlrs.vlrlist import VLRList

from ._cloud import as_cloud
from ._errors import FileError
from ._names import distinct
from ._point_file import Array, PointFile


@dataclass(eq=False, repr=False)
class LasFile(PointFile):
    las: Any

    def attribute(self, name: str) -> Array:
        values = np.asarray(self.columns[name])
        if name in ("x", "y", "z"):
            # Scaling leaves noise such as 637012.2400000001 beyond the digits that the file has.
            header, axis = self.las.header, "xyz".index(name)
            digits = max(_decimals(header.scales[axis]), _decimals(header.offsets[axis]))
            return values.round(digits) if digits <= 9 else values
        return values

    def _values(self, name: str) -> Array:
        values = super()._values(name)
        for description in _extra_descriptions(self.las.header):
            if (
                description.data_type
                and description.format_name() == name
                and description.no_data is not None
            ):
                return np.where(self.las.points.array[name] == description.no_data, np.nan, values)
        return values


def read(path: Path) -> PointFile:
    with laspy.open(path, read_evlrs=False) as reader:
        if _is_truncated(path, reader.header):
            raise FileError(path, "ends sooner than its header says; export or copy it again")
        reader.read_evlrs()
        las = reader.read()
    columns = {axis: las[axis] for axis in "xyz"}
    for dimension in las.point_format.dimensions[3:]:
        values = las[dimension.name]
        if dimension.num_elements == 1:
            columns[dimension.name] = values
        else:
            columns |= {f"{dimension.name}_{i + 1}": values[:, i] for i in range(dimension.num_elements)}
    return LasFile(path, columns, las)


def _is_truncated(path: Path, header: Any) -> bool:
    """laspy returns what there is of uncompressed points and of extended records, without an error."""
    size = path.stat().st_size
    point_bytes = 0 if header.are_points_compressed else header.point_count * header.point_format.size
    end = header.start_of_first_evlr
    with path.open("rb") as stream:
        for _ in range(header.number_of_evlrs):
            stream.seek(end + 20)  # Where the 60 bytes that head a record give the length of the rest.
            end += 60 + int.from_bytes(stream.read(8), "little")
            if end > size:
                return True
    return bool(header.offset_to_point_data + point_bytes > size)


def check(path: Path, source: PointFile, coordinates: Sequence[str]) -> None:
    if not isinstance(source, LasFile):
        _converted(path, source, coordinates)


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    las = source.las if isinstance(source, LasFile) else _converted(path, source, coordinates)
    header = _extended_header(las.header, added)
    points = laspy.PackedPointRecord.zeros(len(las), header.point_format)
    # New extra bytes follow the old record, so copying its bytes keeps every attribute exactly.
    _bytes(points)[:, : las.point_format.size] = _bytes(las.points)
    for name, values in added.items():
        points[name] = values
    compress = path.suffix.lower() == ".laz"
    # Real headers hold text that is not ASCII, which laspy would refuse to write back.
    with laspy.LasWriter(stream, header, compress, closefd=False, encoding_errors="ignore") as writer:
        writer.write_points(points)
        if header.evlrs:
            writer.write_evlrs(header.evlrs)


def _extended_header(original: Any, added: Mapping[str, Array]) -> Any:
    header = copy.deepcopy(original)
    if header.version.minor == 0:
        header.version = laspy.header.Version(1, 1)  # laspy cannot write 1.0, whose records are the same.
    dimensions = header.point_format.dimensions
    names = distinct((dimension.name for dimension in dimensions), reserved=added)
    dimensions[:] = [dimension._replace(name=name) for dimension, name in zip(dimensions, names, strict=True)]
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in added.items()])

    # COPC's index points into the old file, so the output is plain LAS or LAZ.
    header.vlrs[:] = [record for record in header.vlrs if record.user_id != "copc"]
    header.evlrs = VLRList(record for record in header.evlrs or () if record.user_id != "copc")

    # laspy has just described the extra bytes anew, without their no-data values, and it would take
    # their range from the first point alone. Type 0 is raw bytes, which have neither.
    descriptions = _extra_descriptions(header)
    for old, new in zip(_extra_descriptions(original), descriptions, strict=False):
        if old.data_type:
            new.no_data = old.no_data
    for new in descriptions:
        if new.data_type:
            new.options &= ~(new.MIN_BIT_MASK | new.MAX_BIT_MASK)
    return header


def _converted(path: Path, source: PointFile, coordinates: Sequence[str]) -> Any:
    """Another format as LAS 1.4. A column fills the standard field of its name if its values fit."""
    position, attributes = as_cloud(path, source, coordinates)
    header = laspy.LasHeader(version="1.4", point_format=7 if "red" in attributes else 6)
    header.global_encoding.wkt = True  # Required of these point formats.
    header.offsets, header.scales = np.transpose([_grid(values) for values in position.values()])
    standard = {dimension.name: dimension for dimension in header.point_format.dimensions}
    fields = {name: v for name, v in attributes.items() if name in standard and _fits(v, standard[name])}
    others = [name for name in attributes if name not in fields]
    names = distinct(others, reserved=[*standard, *header.point_format.dtype().names])
    extra = {name: attributes[other] for name, other in zip(names, others, strict=True)}
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in extra.items()])

    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(source), header=header))
    las.x, las.y, las.z = (values.astype(np.float64) for values in position.values())
    for name, values in (fields | extra).items():
        las[name] = values
    return las


def _grid(values: Array) -> tuple[float, float]:
    """An offset, and the finest power of ten with which 32-bit integers reach every value from it."""
    low, high = float(values.min()), float(values.max())
    digits = math.floor(math.log10(1e9 / ((high - low) or 1)))
    return round(low, digits), 10.0**-digits


def _fits(values: Array, field: Any) -> bool:
    if field.kind == laspy.DimensionKind.FloatingPoint:
        return values.dtype.kind == "f"
    return values.dtype.kind in "iu" and bool(field.min <= values.min() and values.max() <= field.max)


def _extra_descriptions(header: Any) -> list[Any]:
    return [field for record in header.vlrs.get("ExtraBytesVlr") for field in record.extra_bytes_structs]


def _bytes(points: Any) -> Array:
    return np.frombuffer(points.array, np.uint8).reshape(len(points), -1)


def _decimals(value: float) -> int:
    return len(np.format_float_positional(value).partition(".")[2])
