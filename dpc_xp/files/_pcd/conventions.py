"""How PCL stores colours, labels and positions. It finds a field by its name and its type together."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from .._cloud import as_cloud, narrowed
from .._names import header_words
from .._point_file import Array, PointFile

_SHIFTS = {"red": 16, "green": 8, "blue": 0}
# How far rounding to float32 may move a point: a tenth of a millimetre, and a share of the cloud's extent.
_LARGEST_MOVE, _LARGEST_SHARE = 1e-4, 1e-6


def columns_of(fields: Mapping[str, Array]) -> dict[str, Array]:
    """The fields with a packed colour as its channels, and with -1 for the largest unsigned label."""
    columns: dict[str, Array] = {}
    for name, values in with_integer_colours(fields).items():
        if _is_packed_colour(name, values) and not _SHIFTS.keys() & map(str.lower, [*fields, *columns]):
            columns |= {colour: (values >> shift).astype(np.uint8) for colour, shift in _SHIFTS.items()}
            # Many writers leave it at 0, which would make every point invisible in a viewer.
            if name == "rgba" and "alpha" not in fields and (alpha := (values >> 24).astype(np.uint8)).any():
                columns["alpha"] = alpha
        elif re.fullmatch(r"label(_\d+)?", name) and values.dtype == "<u4" and values.view("<i4").min() == -1:
            columns[name] = values.view("<i4")
        else:
            columns[name] = values
    return columns


def with_integer_colours(fields: Mapping[str, Array]) -> dict[str, Array]:
    """As a float, an opaque colour may be a NaN, whose bits would be lost in text."""
    return {
        name: values.view("<u4") if _is_packed_colour(name, values) else values
        for name, values in fields.items()
    }


def added_fields(added: Mapping[str, Array]) -> dict[str, Array]:
    """PCL's labels are unsigned, so -1 wraps round to the largest."""
    return {name: values.astype(np.uint32) if name == "label" else values for name, values in added.items()}


def converted(
    path: Path, source: PointFile, coordinates: Sequence[str], added: Iterable[str]
) -> dict[str, Array]:
    """The fields for points from another format."""
    position, attributes = as_cloud(path, source, coordinates)
    is_geographic = any(source.axis(name).geographic for name in coordinates)
    if not is_geographic and _suits_float32(np.column_stack(list(position.values()))):
        position = {axis: values.astype(np.float32) for axis, values in position.items()}
    names = header_words(attributes, reserved=[*"xyzXYZ_", *added])
    fields = {
        name: narrowed(path, name, values, has_int64=True)
        for name, values in zip(names, attributes.values(), strict=True)
    }
    if "intensity" in fields and _are_whole(fields["intensity"], -(2**24), 2**24):
        fields["intensity"] = fields["intensity"].astype(np.float32)
    return position | _with_packed_colour(fields)


def _is_packed_colour(name: str, values: Array) -> bool:
    return name in ("rgb", "rgba") and values.ndim == 1 and values.itemsize == 4


def _suits_float32(xyz: Array) -> bool:
    """PCL's point types and Open3D's usual reader take no other type, but map coordinates need float64."""
    xyz = xyz[np.isfinite(xyz).all(axis=1)]
    if len(xyz) == 0:
        return True
    with np.errstate(over="ignore"):
        moved = np.abs(xyz.astype(np.float32) - xyz).max()
    return bool(moved <= min(_LARGEST_MOVE, _LARGEST_SHARE * np.ptp(xyz, axis=0).max()))


def _with_packed_colour(fields: dict[str, Array]) -> dict[str, Array]:
    """Channels of 8 bits become `rgb`. Those of 16 bits also stay, since `rgb` holds only their upper half."""
    spelled = {name.lower(): name for name in fields}
    names = [spelled[colour] for colour in _SHIFTS if colour in spelled]
    if (
        len(names) < 3
        or {"rgb", "rgba"} & {*fields}
        or not all(_are_whole(fields[n], 0, 65535) for n in names)
    ):
        return fields
    channels = np.array([fields[name] for name in names], np.uint32)
    if channels.max() > 255:
        channels >>= 8
    else:
        fields = {name: values for name, values in fields.items() if name not in names}
    packed = sum(channel << shift for channel, shift in zip(channels, _SHIFTS.values(), strict=True))
    return fields | {"rgb": np.asarray(packed | 0xFF000000, np.uint32).view(np.float32)}


def _are_whole(values: Array, low: int, high: int) -> bool:
    return bool(low <= values.min() and values.max() <= high and (values == values.round()).all())
