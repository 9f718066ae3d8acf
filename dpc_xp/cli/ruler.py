"""One true length for all axes: how a file's coordinates become those that are clustered, and back."""

import argparse
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays import HostArray
from ..files import DEGREE, METRE, Axis, Unit
from .selection import Outline

LENGTH_FLAGS = "max_gap", "dc", "min_delta"

# WGS 84. Other ellipsoids differ by less than a ten-thousandth.
_EQUATORIAL_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438
_TOLERATED_DISTORTION = 0.01


@dataclass(frozen=True)
class Ruler:
    unit: str | None = None  # Of lengths in flags and results, in words.
    scales: tuple[float, ...] | None = None  # What each column is multiplied by.
    swapped: bool = False  # Whether the model gets the two columns in reverse order.
    options: dict[str, Any] = field(default_factory=dict)  # For the model, in place of the flags.
    length: float = 1.0  # One `unit`, as the model measures it.

    def measured(self, X: Any) -> Any:
        """The coordinates to cluster, from a NumPy or Dask array of the file's."""
        X = X if self.scales is None else X * np.array(self.scales, X.dtype)
        return X[:, ::-1] if self.swapped else X

    def in_order(self, per_column: list[Any]) -> list[Any]:
        """What belongs to each of the file's columns, in the order that the model gets them."""
        return per_column[::-1] if self.swapped else per_column

    def in_unit(self, results: dict[str, Any]) -> dict[str, Any]:
        """The `results`, with any "delta" in `unit`."""
        return {name: x / self.length if name == "delta" else x for name, x in results.items()}

    def as_in_file(self, X: HostArray) -> HostArray:
        X = X[:, ::-1] if self.swapped else X
        return X if self.scales is None else X / np.array(self.scales, X.dtype)


def ruler_for(args: argparse.Namespace, outlines: list[Outline]) -> Ruler:
    """The one ruler for all these files. Files that cannot be one cloud are refused."""
    outline = _joined(outlines)
    if args.metric in ("cosine", "precomputed"):
        return Ruler()
    if args.metric == "haversine":
        return _in_radians(outline, args.degrees)
    if args.period is None and any(outline.periods):
        return Ruler(options={"period": outline.periods})
    if args.method == "similarity" and args.scale is not False and args.period is None:
        return Ruler()  # It scales every column to [0, 1].
    if outline.bounds is None:
        return Ruler()
    if sorted(axis.direction for axis in outline.axes if axis.geographic) == ["x", "y"]:
        return _for_angles(args, outline)
    if not args.columns:
        _refuse_undeclared_degrees(outline)
    return _in_one_unit(outline)


def unit_of_area(position: list[Axis], y: HostArray) -> HostArray | float | None:
    """One of the file's x times one of its y, at each `y`: in square metres for angles, else in x's unit squared.

    Places on the globe that have no heights are no scan, and may lie all around it, so they have none.
    """
    x_unit, y_unit = position[0].unit, position[1].unit
    if not position[0].geographic:
        return y_unit.metres / x_unit.metres if x_unit and y_unit and x_unit.metres and y_unit.metres else 1.0
    radians = (x_unit or DEGREE).radians or math.nan
    if len(position) < 3 or not (abs(y) * radians <= math.pi / 2).all():
        return None
    return np.multiply(*_metres_per_radian(y * radians)) * radians**2


def _joined(outlines: list[Outline]) -> Outline:
    first = outlines[0]
    for other in outlines:
        if [name.casefold() for name in other.columns] != [name.casefold() for name in first.columns]:
            raise ValueError(
                f"{other.path}: has the columns {', '.join(other.columns)}, but {first.path} has "
                f"{', '.join(first.columns)}; choose the same ones with --columns"
            )
        if other.periods != first.periods:
            raise ValueError(f"{other.path}: states other periods than {first.path}; cluster them apart")
    # A tile that states no unit is taken to have that of the others.
    first = max(outlines, key=lambda outline: sum(bool(axis.unit) for axis in outline.axes))
    for other in outlines:
        for name, own, expected in zip(other.columns, other.axes, first.axes, strict=True):
            if own.unit and expected.unit and not _same(own.unit, expected.unit):
                raise ValueError(
                    f"{other.path}: the unit of {name} is the {own.unit.name}, but in {first.path} it is the "
                    f"{expected.unit.name}; reproject the files to one coordinate system"
                )
    bounds = np.array([outline.bounds for outline in outlines if outline.bounds is not None])
    if not len(bounds):
        return first
    return replace(first, bounds=np.column_stack([bounds[..., 0].min(axis=0), bounds[..., 1].max(axis=0)]))


def _same(one: Unit, other: Unit) -> bool:
    size, other_size = one.metres or one.radians, other.metres or other.radians
    return math.isclose(size, other_size) if size and other_size else one == other


def _in_radians(outline: Outline, in_degrees: bool) -> Ruler:
    """For haversine, which takes latitude first."""
    stated = outline.axes[0].unit
    if stated and stated.metres:
        problem = (
            f"--metric haversine takes angles, but the unit of {outline.columns[0]} is the {stated.name}"
        )
        raise ValueError(f"{outline.path}: {problem}; leave that flag out")
    size = DEGREE.radians if in_degrees else stated and stated.radians
    if not size and outline.bounds is not None and abs(outline.bounds).max() > 2 * math.tau:
        raise ValueError(f"{outline.path}: its coordinates are too large to be radians; give --degrees")
    scales = (size,) * len(outline.columns) if size else None
    return Ruler("radian (6,371 km on the Earth)", scales, _longitude_first(outline))


def _longitude_first(outline: Outline) -> bool:
    return len(outline.axes) == 2 and (outline.axes[0].direction == "x" or outline.axes[1].direction == "y")


def _for_angles(args: argparse.Namespace, outline: Outline) -> Ruler:
    """Longitude and latitude become metres beside heights, and otherwise lie on a sphere."""
    angle = next(axis.unit for axis in outline.axes if axis.geographic) or DEGREE
    size = angle.radians or math.nan
    longitudes, latitudes = (_bounds_of(outline, direction) * size for direction in "xy")
    if not (abs(longitudes).max() <= math.tau + 1e-6 and abs(latitudes).max() <= math.pi / 2 + 1e-6):
        return Ruler("unknown (the coordinates are no longitudes and latitudes, whatever the file says)")
    if outline.has_heights or any(axis.direction == "z" for axis in outline.axes):
        return _in_metres(outline, size, longitudes, latitudes)
    if args.metric or args.period is not None or len(outline.columns) > 2:
        return Ruler(f"{angle.name}, as on a flat map")
    lengths = {name: getattr(args, name) * size for name in LENGTH_FLAGS if getattr(args, name) is not None}
    unit = f"{angle.name} of a great circle ({size * 6371:,.0f} km on the Earth)"
    return Ruler(unit, (size, size), _longitude_first(outline), {"metric": "haversine", **lengths}, size)


def _in_metres(outline: Outline, radians: float, longitudes: HostArray, latitudes: HostArray) -> Ruler:
    """A scan covers so little of the globe that one scale for each axis is true throughout."""
    middle = float(latitudes.mean())
    distortion = abs(np.cos(latitudes) / math.cos(middle) - 1).max()
    if distortion > _TOLERATED_DISTORTION or np.ptp(longitudes) > math.pi:
        raise ValueError(
            f"{outline.path}: has degrees beside heights, and spans too much of the globe to be measured in "
            "metres; reproject it, or leave the heights out with --metric haversine"
        )
    metres = {
        axis: float(length) * radians for axis, length in zip("xy", _metres_per_radian(middle), strict=True)
    }
    scales = tuple(metres.get(axis.direction) or (axis.unit or METRE).metres or 1.0 for axis in outline.axes)
    return Ruler("metre, converted from longitude and latitude", scales)


def _metres_per_radian(latitude: Any) -> tuple[Any, Any]:
    """Along a parallel and along a meridian, from the ellipsoid's two radii of curvature."""
    shrinkage = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    across = _EQUATORIAL_RADIUS / np.sqrt(shrinkage)
    return across * np.cos(latitude), across * (1 - _ECCENTRICITY_SQUARED) / shrinkage


def _in_one_unit(outline: Outline) -> Ruler:
    """Every axis gets the unit of x, or of the first that has one."""
    axes = sorted(zip(outline.columns, outline.axes, strict=True), key=lambda pair: pair[1].direction)
    stated = {name: axis.unit for name, axis in axes if axis.unit}
    if not stated:
        return Ruler("not stated in the file")
    first, unit = next(iter(stated.items()))
    words = unit.name + (f" ({unit.metres:.7g} m)" if unit.metres not in (None, 1) else "")
    scales = dict.fromkeys(outline.columns, 1.0)
    for name, own in stated.items():
        if _same(own, unit):
            continue
        if not (own.metres and unit.metres):
            problem = f"the unit of {first!r} is the {unit.name}, but that of {name!r} is the {own.name}"
            raise ValueError(f"{outline.path}: {problem}; convert one, or choose other --columns")
        scales[name] = own.metres / unit.metres
        words += f"; {name} converted from {own.name}"
    return Ruler(words, tuple(scales.values()) if set(scales.values()) != {1} else None)


def _refuse_undeclared_degrees(outline: Outline) -> None:
    """Away from the origin, and a hundred times as tall as it is wide, a scan is all but surely in degrees."""
    if outline.axes != [Axis(direction) for direction in "xyz"]:
        return
    x, y, z = (_bounds_of(outline, direction) for direction in "xyz")
    width, furthest = max(np.ptp(x), np.ptp(y)), abs(np.array([x, y])).max()
    if 0 < width < 1 < furthest <= 180 and abs(y).max() <= 90 and np.ptp(z) > 100 * width:
        raise ValueError(
            f"{outline.path}: x and y look like degrees and z like a length, but no coordinate system says so; "
            "assign one, or give --columns x y z to cluster them as they are"
        )


def _bounds_of(outline: Outline, direction: str) -> HostArray:
    assert outline.bounds is not None
    return outline.bounds[[axis.direction for axis in outline.axes].index(direction)]
