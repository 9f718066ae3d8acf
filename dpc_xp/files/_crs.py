"""The units of a coordinate reference system, through pyproj."""

from functools import cache
from typing import Any, NamedTuple

import pyproj

from ._axes import METRE, Axis, Unit


class Units(NamedTuple):
    horizontal: Unit | None = None
    vertical: Unit | None = None

    def axis(self, direction: str) -> Axis:
        """Unless they have a unit of their own, heights have that of the map or, beside angles, metres."""
        geographic = bool(self.horizontal and self.horizontal.radians)
        if direction == "z":
            return Axis("z", self.vertical or (METRE if geographic else self.horizontal))
        return Axis(direction, self.horizontal, geographic)


def units_of(description: Any) -> Units:
    """The units in WKT, PROJJSON or a code such as EPSG:2992; none if it cannot be understood."""
    try:
        crs = pyproj.CRS.from_user_input(description)
    except pyproj.exceptions.CRSError:
        return Units()
    horizontal = vertical = None
    for axis in crs.axis_info:
        if axis.direction in ("up", "down"):
            vertical = Unit(axis.unit_name, metres=axis.unit_conversion_factor)
        else:
            horizontal = _unit(axis.unit_name, axis.unit_conversion_factor, crs.is_geographic)
    return Units(horizontal, vertical)


@cache
def unit_by_code(code: int) -> Unit | None:
    """The length or angle that has this EPSG code."""
    for unit in pyproj.database.get_units_map("EPSG").values():
        if unit.code == str(code) and unit.category in ("linear", "angular") and unit.conv_factor:
            return _unit(unit.name, unit.conv_factor, unit.category == "angular")
    return None


def _unit(name: str, size: float, is_angle: bool) -> Unit:
    return Unit(name, radians=size) if is_angle else Unit(name, metres=size)
