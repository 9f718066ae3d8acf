"""Any source as a point cloud, for LAS and PLY: a position and numeric attributes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ._errors import FileError
from ._names import axes_among, output_names
from ._point_file import Array, PointFile

_LONGEST_NAME = 28  # LAS allows 32 bytes; the rest is room for a suffix that tells repeats apart.
_REMEDY = "write .csv or .parquet, or the labels alone to .npy"


def as_cloud(
    path: Path, source: PointFile, coordinates: Sequence[str], reserved: Iterable[str] = ()
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The x, y and z of `source`, and its other columns under plain names that are not `reserved`."""
    axes = axes_among(source.columns)
    placed_by = axes or coordinates
    if len(placed_by) > 3:
        problem = f"{path.suffix} holds three coordinates, not {len(placed_by)}"
        raise FileError(path, f"{problem}; choose up to three with --columns, or {_REMEDY}")
    xyz = source.numbers(placed_by) if placed_by else np.empty((len(source), 0))
    position = dict(zip("xyz", np.pad(xyz, [(0, 0), (0, 3 - len(placed_by))]).T, strict=True))

    others = [name for name in source.columns if name not in axes]
    plain = (re.sub(r"[^!-~]", "_", name)[:_LONGEST_NAME] or "_" for name in others)
    names = output_names(plain, [*"xyzXYZ", *reserved])
    return position, {new: _numbers(path, source, old) for new, old in zip(names, others, strict=True)}


def _numbers(path: Path, source: PointFile, name: str) -> Array:
    values = np.asarray(source.attribute(name))
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        problem = f"{path.suffix} holds only numbers, so column {name!r} of {source.path} would be lost"
        raise FileError(path, f"{problem}; {_REMEDY}")
    # Neither format has a type for these.
    return values.astype(
        {"bool": "u1", "float16": "f4"}.get(values.dtype.name, values.dtype.name), copy=False
    )
