"""The attributes that follow a point's standard fields, and the Extra Bytes record that describes them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from .._errors import TABLE_REMEDY, FileError
from .._names import distinct
from .._point_file import Array
from .container import Container, Record

_RECORD, _SUPERSEDED = (b"LASF_Spec", 4), 7
_DESCRIPTOR = np.dtype(
    [
        ("reserved", "<u2"),
        ("type", "u1"),  # 0 is raw bytes; 1 to 10 are `_TYPES`, 11 to 20 pairs of them, 21 to 30 triples.
        ("options", "u1"),  # For raw bytes, their number.
        ("name", "S32"),
        ("unused", "V4"),
        ("no_data", "V8", 3),
        ("range", "V48"),
        ("scale", "<f8", 3),
        ("offset", "<f8", 3),
        ("about", "S32"),
    ]
)
_TYPES = [np.dtype(f"<{code}") for code in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")]
_NO_DATA, _SCALE, _OFFSET = 1, 8, 16  # Bits of "options".
_MOST_DESCRIPTORS = 65535 // _DESCRIPTOR.itemsize  # What fits in a VLR, the one place where laspy looks.
_MOST_RAW_BYTES = 7  # In one descriptor. laspy takes a larger number for the bits of a scale, and fails.
_LONGEST_NAME = 28  # Of 32 bytes; the rest is room for a suffix that tells repeats apart.


@dataclass(frozen=True)
class Scaled:
    """A stored column and what turns it into values."""

    stored: Array
    scale: float = 1.0
    offset: float = 0.0
    no_data: Any = None

    def __len__(self) -> int:
        return len(self.stored)

    def values(self, rounded: bool = False) -> Array:
        """Masked where there is no data. `rounded` drops the noise of scaling, as in 637012.2400000001."""
        missing = None
        if self.no_data is not None:
            missing = np.isnan(self.stored) if np.isnan(self.no_data) else self.stored == self.no_data
        values = self.stored
        if (self.scale, self.offset) != (1, 0):
            values = (values if missing is None else np.where(missing, 0, values)).astype(np.float64)
            values *= self.scale
            values += self.offset
            digits = max(_decimals(self.scale), _decimals(self.offset))
            if rounded and digits <= 9 and self.stored.dtype.kind != "f":
                values = values.round(digits)
        return values if missing is None or not missing.any() else np.ma.masked_array(values, missing)


def columns(las: Container, reserved: Iterable[str]) -> dict[str, Scaled]:
    """Every extra attribute, under a name that is not `reserved`."""
    at = laspy.PointFormat(las.point_format).size
    names, found = [], []
    for descriptor in _descriptors(las)[0]:
        kind, count = _shape(descriptor)
        stored = las.points[:, at : at + count * kind.itemsize].view(kind)
        at += count * kind.itemsize
        name = _name(descriptor) or "ExtraBytes"
        names += [name] if count == 1 else [f"{name}_{part + 1}" for part in range(count)]
        found += [_scaled(stored[:, part], descriptor, part) for part in range(count)]
    undescribed = las.points[:, at:].T
    names += [f"ExtraBytes_{part + 1}" for part in range(len(undescribed))]
    return dict(zip(distinct(names, reserved), [*found, *map(Scaled, undescribed)], strict=True))


def extended(path: Path, las: Container, added: Mapping[str, Array]) -> Container:
    """`las` with the columns `added` behind each point's own bytes, and one record that describes all."""
    described, used = _descriptors(las)
    undescribed = _room(las) - _size(described)
    raw = [
        _descriptor(f"ExtraBytes{at or ''}", 0, min(_MOST_RAW_BYTES, undescribed - at))
        for at in range(0, undescribed, _MOST_RAW_BYTES)
    ]
    own = np.concatenate([described, *raw])
    readable = (_readable_by_pdal(descriptor) for descriptor in own)
    for descriptor, name in zip(own, distinct(readable, reserved=added), strict=True):
        if name != _name(descriptor):
            descriptor["name"] = _renamed(name)
    new = [_describe(name, values) for name, values in added.items()]
    descriptors = np.concatenate([own, *(descriptor for descriptor, _ in new)])
    if len(descriptors) > _MOST_DESCRIPTORS:
        problem = (
            f"{path.suffix} holds {_MOST_DESCRIPTORS} columns beside its own fields, not {len(descriptors)}"
        )
        raise FileError(path, f"{problem}; {TABLE_REMEDY}")

    records = [
        replace(record, number=_SUPERSEDED) if record.key == _RECORD else record
        for record in las.records
        if not any(record is other for other in used)
    ]
    if len(descriptors):
        records.append(Record(*_RECORD, descriptors.tobytes(), b"Extra Bytes Record"))
    points = np.hstack([las.points, *(stored[:, None].view(np.uint8) for _, stored in new)])
    return replace(las, records=records, points=points)


def portable_name(name: str) -> str:
    """`name` as PDAL takes it: a letter, then letters, digits and underscores, and not its keyword."""
    name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    return (name if _suits_pdal(name) else f"column_{name}".rstrip("_"))[:_LONGEST_NAME]


def _suits_pdal(name: str) -> bool:
    return bool(re.match("[A-Za-z]", name)) and name.lower() != "where"


def _readable_by_pdal(descriptor: Any) -> str:
    """PDAL mends other characters by itself, but refuses a whole file for the start of one name."""
    name = _name(descriptor)
    return name if _suits_pdal(name) or not descriptor["type"] else portable_name(name)


def _renamed(name: str) -> bytes:
    """A name of at most 32 bytes that keeps its end, where a suffix tells it from another."""
    encoded = name.encode("ascii", "replace")
    return encoded if len(encoded) <= 32 else encoded[:_LONGEST_NAME] + encoded[_LONGEST_NAME - 32 :]


def _descriptors(las: Container) -> tuple[Array, list[Record]]:
    """The descriptors of all valid records, and those records. One that describes too much is not valid."""
    descriptors, used = np.empty(0, _DESCRIPTOR), []
    for record in las.find(*_RECORD):
        if len(record.data) % _DESCRIPTOR.itemsize == 0:
            joined = np.concatenate([descriptors, np.frombuffer(record.data, _DESCRIPTOR)])
            if (joined["type"] <= 3 * len(_TYPES)).all() and _size(joined) <= _room(las):
                descriptors = joined
                used.append(record)
    return descriptors, used


def _room(las: Container) -> int:
    return las.points.shape[1] - laspy.PointFormat(las.point_format).size


def _size(descriptors: Array) -> int:
    return sum(kind.itemsize * count for kind, count in map(_shape, descriptors))


def _shape(descriptor: Any) -> tuple[np.dtype[Any], int]:
    if not descriptor["type"]:
        return np.dtype(np.uint8), int(descriptor["options"])
    more, kind = divmod(int(descriptor["type"]) - 1, len(_TYPES))
    return _TYPES[kind], more + 1


def _name(descriptor: Any) -> str:
    return descriptor["name"].partition(b"\0")[0].decode(errors="replace")


def _scaled(stored: Array, descriptor: Any, part: int) -> Scaled:
    options = descriptor["options"] if descriptor["type"] else 0
    no_data = None
    if options & _NO_DATA:
        no_data = descriptor["no_data"].view(_widened(stored.dtype))[part]
        if stored.dtype.kind == "f":
            with np.errstate(over="ignore"):  # Such as -9999.9, which float32 holds only roughly.
                no_data = stored.dtype.type(no_data)
    scale = float(descriptor["scale"][part]) if options & _SCALE else 1.0
    return Scaled(stored, scale, float(descriptor["offset"][part]) if options & _OFFSET else 0.0, no_data)


def _describe(name: str, values: Array) -> tuple[Array, Array]:
    """A descriptor for `values`, and what to store. Masked values become one that the others lack."""
    kind = values.dtype.newbyteorder("<")
    no_data = None
    if np.ma.is_masked(values):
        kind = kind if kind.kind == "f" else _widened(kind)
        no_data = np.nan if kind.kind == "f" else _unused_integer(np.ma.compressed(values), kind)
    descriptor = _descriptor(name, _TYPES.index(kind) + 1, 0 if no_data is None else _NO_DATA)
    if no_data is not None:
        descriptor["no_data"].view(_widened(kind))[0, 0] = no_data
    return descriptor, np.ascontiguousarray(np.ma.filled(values.astype(kind, copy=False), no_data))


def _unused_integer(values: Array, kind: np.dtype[Any]) -> int:
    # These stay exact in readers that hold every attribute as a double.
    first = -9999 if kind.kind == "i" else 2**32 - 1
    return int(np.setdiff1d(np.arange(first, first + len(values) + 1, dtype=kind), values)[0])


def _descriptor(name: str, type_number: int, options: int) -> Array:
    descriptor = np.zeros(1, _DESCRIPTOR)
    descriptor["name"], descriptor["type"], descriptor["options"] = name.encode(), type_number, options
    return descriptor


def _widened(kind: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"<{kind.kind}8")


def _decimals(value: float) -> int:
    return len(np.format_float_positional(value).partition(".")[2])
