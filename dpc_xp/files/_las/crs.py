"""A LAS file's coordinate system, which is given as WKT or as GeoTIFF keys."""

import numpy as np

from .._axes import Unit
from .._crs import Units, unit_by_code, units_of
from .container import FIRST_MODERN_FORMAT, WKT, Container

_OWNER, _WKT_RECORD, _KEYS_RECORD = b"LASF_Projection", 2112, 34735

# GeoTIFF's keys, and the values of the first.
_MODEL, _GEODETIC_CRS, _GEOCENTRIC_UNIT, _ANGULAR_UNIT = 1024, 2048, 2052, 2054
_PROJECTED_CRS, _PROJECTED_UNIT, _VERTICAL_CRS, _VERTICAL_UNIT = 3072, 3076, 4096, 4099
_PROJECTED, _GEOGRAPHIC, _GEOCENTRIC = 1, 2, 3
_DEGREE = 9102


def units(las: Container) -> Units:
    """What the record in force leaves unsaid, the other kind may say."""
    from_wkt = [
        units_of(bytes(record.data).partition(b"\0")[0].decode(errors="replace"))
        for record in las.find(_OWNER, _WKT_RECORD) or las.find(b"liblas", _WKT_RECORD)
    ]
    from_keys = [_units_of_keys(bytes(record.data)) for record in las.find(_OWNER, _KEYS_RECORD)]
    stated = from_wkt + from_keys if uses_wkt(las) else from_keys + from_wkt
    return Units(_first(*(each.horizontal for each in stated)), _first(*(each.vertical for each in stated)))


def uses_wkt(las: Container) -> bool:
    """What the header's WKT bit must be for a reader of version 1.4 to find the coordinate system."""
    has_wkt, has_keys = (bool(las.find(_OWNER, number)) for number in (_WKT_RECORD, _KEYS_RECORD))
    if has_wkt != has_keys:
        return has_wkt
    stated = las.header["minor"] >= 4 and las.header["encoding"] & WKT
    return bool(stated) or las.point_format >= FIRST_MODERN_FORMAT


def _units_of_keys(directory: bytes) -> Units:
    entries = np.frombuffer(directory, "<u2", len(directory) // 8 * 4).reshape(-1, 4)[1:].tolist()
    keys = {key: value for key, stored_elsewhere, _, value in entries if not stored_elsewhere}

    def unit(key: int) -> Unit | None:
        return unit_by_code(keys[key]) if key in keys else None

    def system(key: int) -> Units:
        return units_of(f"EPSG:{keys[key]}") if key in keys else Units()

    # A unit's own key overrides the system's: files in feet often cite the system in metres.
    if keys.get(_MODEL) == _GEOCENTRIC:
        horizontal = _first(unit(_GEOCENTRIC_UNIT), system(_GEODETIC_CRS).horizontal)
    elif keys.get(_MODEL, _PROJECTED if _PROJECTED_CRS in keys else None) == _PROJECTED:
        horizontal = _first(unit(_PROJECTED_UNIT), system(_PROJECTED_CRS).horizontal)
    else:
        by_default = unit_by_code(_DEGREE) if keys.get(_MODEL) == _GEOGRAPHIC else None
        horizontal = _first(unit(_ANGULAR_UNIT), system(_GEODETIC_CRS).horizontal, by_default)
    vertical = _first(unit(_VERTICAL_UNIT), system(_VERTICAL_CRS).vertical, system(_PROJECTED_CRS).vertical)
    return Units(horizontal, vertical)


def _first(*candidates: Unit | None) -> Unit | None:
    return next(filter(None, candidates), None)
