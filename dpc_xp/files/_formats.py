"""Reading and writing by a path's extension."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from ._errors import FileError, explained
from ._paths import atomic, check_writable
from ._point_file import Array, PointFile

_TABLES = dict.fromkeys([".csv", ".tsv", ".txt", ".xyz", ".dat", ".data"], "_text") | {".parquet": "_parquet"}
_WRITTEN = _TABLES | {".npy": "_npy", ".las": "_las", ".laz": "_las", ".ply": "_ply", ".pcd": "_pcd"}
_READ_ONLY = {".pts": "_pts", ".bin": "_kitti"}  # They have no place for a label.


def read(path: str | Path) -> PointFile:
    """Read a whole file of points."""
    path = Path(path)
    if path.is_dir():
        raise FileError(path, "is a folder; give a file of points")
    # Programs such as PLUMED give their tables no extension.
    reader = _format(path, _WRITTEN | _READ_ONLY | {"": "_text"})
    with explained(
        path, f"cannot be read as {path.suffix or 'text'}", "check that it is whole and of that format"
    ):
        if path.stat().st_size == 0:
            raise FileError(path, "is empty; export or copy it again")
        source: PointFile = reader.read(path)
    if len(source) == 0:
        raise FileError(path, "holds no points; export or copy it again")
    return source


def check_output(
    path: str | Path, source: PointFile, coordinates: Sequence[str] = (), added: Sequence[str] = ("label",)
) -> None:
    """Refuse, before the work starts, whatever keeps `write` from adding the columns named `added`.

    Given `coordinates`, this also finds that there are too many for LAS, PLY or PCD.
    """
    path = Path(path)
    writer = _writer(path, source)
    with explained(path, f"cannot hold the columns of {source.path}", "choose another format"):
        writer.check(path, source, dict.fromkeys(added, np.zeros(len(source), np.int32)), coordinates)


def write(
    path: str | Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    """Write the rows of `source` with the columns `added`; a .npy file holds `added["label"]` alone.

    An input column with the name of an added one is kept as `name_1`. For LAS, PLY and PCD,
    `coordinates` give the position of points that have no x and y.
    """
    path = Path(path)
    if any(len(values) != len(source) for values in added.values()):
        raise FileError(path, f"every added column needs one value for each of the {len(source)} rows")
    writer = _writer(path, source)
    with atomic(path) as temporary, temporary.open("wb") as stream:
        writer.write(stream, path, source, added, coordinates)


def check_table_output(path: str | Path) -> None:
    """Refuse, before the work starts, what `write_table` would refuse after it."""
    check_writable(path)
    _format(Path(path), _TABLES)


def write_table(path: str | Path, columns: Mapping[str, Array]) -> None:
    """Write one-dimensional `columns` as delimited text or Parquet."""
    check_table_output(path)
    write(path, PointFile(Path(), columns), added={}, coordinates=())


def _writer(path: Path, source: PointFile) -> ModuleType:
    check_writable(path, [source.path])
    if path.suffix.lower() != ".npy":
        source.check_copyable()
    return _format(path, _WRITTEN)


def _format(path: Path, formats: Mapping[str, str]) -> ModuleType:
    suffix = path.suffix.lower()
    if suffix not in formats:
        problem = f"unsupported extension {path.suffix!r}"
        if suffix in _READ_ONLY:
            problem = f"{suffix} files are read but not written"
        raise FileError(path, f"{problem}; use one of {' '.join(formats).strip()}")
    try:
        return importlib.import_module(f".{formats[suffix]}", __package__)
    except ModuleNotFoundError as error:
        remedy = 'run `pip install ".[cli]"` in a clone of dpc_xp'
        raise ImportError(f"{path}: {suffix} files need {error.name}; {remedy}") from error
