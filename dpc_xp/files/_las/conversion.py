"""Another format as LAS 1.4. A column fills the standard field of its name if its values fit."""

import datetime
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from .._cloud import as_cloud
from .._errors import FileError
from .._names import distinct
from .._point_file import Array, PointFile
from .container import HEADER, Container
from .extra_bytes import portable_name

_COLOURS = "red", "green", "blue"
_PLAIN, _COLOURED, _WITH_INFRARED = 6, 7, 8  # Point formats.
_DEGREES_PER_SCAN_STEP = 0.006
# What PDAL, CloudCompare and mesh tools call the standard fields, in the spelling of `_bare`.
_ALIASES = {"infrared": "nir", "nearinfrared": "nir", "scanchannel": "scanner_channel"} | {
    alias: colour for colour in _COLOURS for alias in (colour[0], f"diffuse{colour}")
}


def converted(
    path: Path, source: PointFile, coordinates: Sequence[str], added: Iterable[str]
) -> tuple[Container, dict[str, Array]]:
    """The points with their standard fields, and the columns that are left for extra bytes."""
    position, attributes = as_cloud(path, source, coordinates)
    _check_placed(path, source, position)
    fields, others = _standard_fields(attributes)
    point_format = _WITH_INFRARED if "nir" in fields else _COLOURED if "red" in fields else _PLAIN
    points = laspy.PackedPointRecord.zeros(len(source), laspy.PointFormat(point_format))

    header = _new_header(point_format)
    for axis, values in enumerate(position.values()):
        header["offsets"][axis], header["scales"][axis] = offset, scale = _grid(values)
        points["XYZ"[axis]] = np.round((values.astype(np.float64) - offset) / scale).astype(np.int32)
    # The specification asks for 1 of 1 where returns are not recorded.
    fields.setdefault("return_number", np.ones(len(source), np.uint8))
    fields.setdefault("number_of_returns", np.maximum(fields["return_number"], 1))
    for name, values in fields.items():
        points[name] = values

    # Under a standard field's name, in any spelling, readers would take an extra one for that field.
    taken = [*points.point_format.dimension_names, *points.array.dtype.names, "scan_angle_rank"]
    taken += ["class", "cls"] * ("classification" in fields)  # PDAL's other names for it.
    spellings = [name for name in map(portable_name, others) if _bare(name) in map(_bare, taken)]
    names = distinct(map(portable_name, others), reserved=[*spellings, *added])
    stored = points.array.view(np.uint8).reshape(len(source), -1)
    return Container(header, [], stored), dict(zip(names, others.values(), strict=True))


def _check_placed(path: Path, source: PointFile, position: dict[str, Array]) -> None:
    rows = np.flatnonzero(~np.isfinite(list(position.values())).all(axis=0))
    if rows.size:
        which = f"{rows.size:,} in {source.path}, first data row {rows[0] + 1}"
        problem = f"{path.suffix} cannot hold rows with a missing or infinite coordinate ({which})"
        raise FileError(path, f"{problem}; write .ply, .pcd, .parquet or .csv, which keep them")


def _standard_fields(attributes: dict[str, Array]) -> tuple[dict[str, Array], dict[str, Array]]:
    """Split `attributes` into the values of standard fields, by the field's name, and the others."""
    standard = {field.name: field for field in laspy.PointFormat(_WITH_INFRARED).dimensions[3:]}
    field_called = {_bare(name): name for name in standard} | _ALIASES | {"scananglerank": "scan_angle"}
    fields, origins = {}, {}
    for name, values in attributes.items():
        field = field_called.get(_bare(name))
        stored = _scan_steps(values) if _bare(name) == "scananglerank" else values
        if field and field not in fields and _fits(stored, standard[field]):
            fields[field], origins[field] = stored.astype(standard[field].dtype or np.uint8), name
    colours = [colour for colour in _COLOURS if colour in fields]
    if len(colours) < len(_COLOURS):  # A lone r is more likely a radius.
        fields = {field: values for field, values in fields.items() if field not in colours}
    elif all(attributes[origins[c]].dtype != np.uint16 and fields[c].max() < 256 for c in colours):
        fields |= {colour: fields[colour] * 256 for colour in colours}  # As the specification asks of 8 bits.
    used = {origins[field] for field in fields}
    return fields, {name: values for name, values in attributes.items() if name not in used}


def _bare(name: str) -> str:
    """One spelling for return_number, ReturnNumber and CloudCompare's scalar_Return_Number."""
    return re.sub(r"[\W_]", "", name.lower()).removeprefix("scalar")


def _scan_steps(degrees: Array) -> Array:
    """The older formats' angle in the newer ones' steps. Whole degrees survive the rounding."""
    steps = degrees / _DEGREES_PER_SCAN_STEP
    can_round = (degrees == np.round(degrees)) | (abs(steps - np.round(steps)) < 0.01)
    return np.round(steps) if can_round.all() else steps


def _fits(values: Array, field: Any) -> bool:
    if np.ma.is_masked(values):
        return False
    if field.kind == laspy.DimensionKind.FloatingPoint:
        return values.dtype.kind == "f" or -(2**53) <= int(values.min()) <= int(values.max()) <= 2**53
    return bool(field.min <= values.min() and values.max() <= field.max and (values == values.round()).all())


def _new_header(point_format: int) -> Any:
    header: Any = np.zeros((), HEADER)
    today = datetime.datetime.now(datetime.UTC).timetuple()
    header["signature"], header["major"], header["minor"] = b"LASF", 1, 4
    header["system"], header["software"] = b"OTHER", b"dpc_xp"
    header["day_and_year"], header["point_format"] = (today.tm_yday, today.tm_year), point_format
    return header


def _grid(values: Array) -> tuple[float, float]:
    """An offset, and the finest power of ten with which 32-bit integers reach every value from it."""
    low, high = float(values.min()), float(values.max())
    digits = math.floor(math.log10(1e9 / ((high - low) or 1)))
    return round(low, digits), 10.0**-digits
