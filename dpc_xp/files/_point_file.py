"""What every format is read into: named columns of equal length."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._axes import Axis, axis_of, positions_among
from ._errors import FileError
from ._names import is_unnamed

Array: TypeAlias = NDArray[Any]


@dataclass(eq=False)
class Vector:
    """A column with several numbers to a row, such as an embedding or a point. Each part has a name."""

    parts: list[str]
    load: Callable[[], Array]
    axes: list[Axis] = field(default_factory=list)  # Only a point has them.
    is_whole: bool = True  # Whether the parts are all that the column holds, so that they can replace it.

    @cached_property
    def matrix(self) -> Array:
        return self.load()

    @classmethod
    def numbered(cls, name: str, size: int, load: Callable[[], Array]) -> "Vector":
        return cls([f"{name}[{number + 1}]" for number in range(size)], load)


@dataclass(eq=False, repr=False)
class PointFile:
    """A file's points, one to a row. Subclasses keep what their format needs to write them back."""

    path: Path
    columns: Mapping[str, Any]
    periods: Mapping[str, float | None] = field(default_factory=dict, kw_only=True)
    """Those that the file states, by column."""
    marks_missing: bool = field(default=False, kw_only=True)
    """Whether the format itself marks a ray without a return by NaN coordinates."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def numbers(self, names: Sequence[str], rows: Array | None = None, *, finite: bool = True) -> Array:
        """The columns as a C-contiguous `(n, len(names))` array: float32 if all are, else float64.

        `rows` is a mask of the rows to take. The others may hold anything. A missing or infinite value
        is refused; with `finite=False` it is returned, a missing one as NaN.
        """
        names = [self.find(name) for name in names]
        matrix = self._matrix(names) if rows is None else self._matrix(names)[rows]
        if finite and not (is_finite := np.isfinite(matrix)).all():
            row, column = divmod(int(is_finite.argmin()), len(names))
            problem = "missing" if np.isnan(matrix[row, column]) else "infinite"
            row = row if rows is None else int(np.flatnonzero(rows)[row])
            remedy = "correct it, or leave such rows out with --skip-missing"
            raise self.bad_cell(row, names[column], f"the value is {problem}; {remedy}")
        return matrix

    def first_values(self, name: str, count: int) -> Array:
        """The start of a column as numbers, without the cost of parsing all of it."""
        return replace(self, columns={name: self.columns[name][:count]})._values(name)

    def rows_in_use(self) -> Array | None:
        """A mask of the rows that the format does not mark as deleted, or None if it marks none."""
        return None

    def attribute(self, name: str) -> Any:
        """A column as another format should store it: a NumPy array, perhaps masked, or an Arrow one."""
        return np.asarray(self.columns[name])

    def attributes(self) -> dict[str, Any]:
        """Every `attribute`, with points as their coordinates."""
        found: dict[str, Any] = {}
        for name in self.columns:
            if (vector := self.vectors.get(name)) and vector.axes and vector.is_whole:
                found |= dict(zip(vector.parts, vector.matrix.T, strict=True))
            else:
                found[name] = self.attribute(name)
        return found

    def check_copyable(self) -> None:
        """Raise if some column could not be read exactly, so that a copy would lose data."""

    @cached_property
    def vectors(self) -> dict[str, Vector]:
        """The columns that hold vectors. Of several points, the first is the file's position."""
        arrays = {name: column for name, column in self.columns.items() if isinstance(column, np.ndarray)}
        return {
            name: Vector.numbered(name, array.shape[1], array.view)
            for name, array in arrays.items()
            if array.ndim == 2 and array.dtype.kind in "iuf"
        }

    def positions(self, geographic: bool = False) -> list[list[str]]:
        """The columns that the file names as x, y and perhaps z. Several such sets are rivals."""
        named = positions_among(self.columns, geographic)
        points = [vector.parts for vector in self.vectors.values() if vector.axes]
        if named and (self.axis(named[0][0]).geographic if geographic else len(named[0][0]) == 1):
            return named
        first = list(self.columns)[:3]
        if self.path.suffix.lower() == ".xyz" and not geographic:  # The extension names them.
            named = named or [first] * (
                sum(is_unnamed(name) and self.is_numeric(name) for name in first) == 3
            )
        return points[:1] or named

    def axis(self, name: str) -> Axis:
        if name not in self._parts:
            return axis_of(name)
        vector, at = self._parts[name]
        return vector.axes[at] if vector.axes else Axis()

    def index_columns(self) -> Collection[str]:
        """The columns that, by the format's conventions, only number the rows."""
        return ()

    def is_numeric(self, name: str) -> bool:
        column = np.asarray(self.columns[name])
        return column.dtype.kind in "iuf" and column.ndim == 1

    def find(self, wanted: str) -> str:
        """The column with this name; or in another case; or with this number; or x for `x [nm]`."""
        if wanted in self.columns or wanted in self._parts:
            return wanted
        folded = wanted.strip().casefold()
        if len(alike := [name for name in self.columns if name.casefold() == folded]) == 1:
            return alike[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return list(self.columns)[int(wanted) - 1]
        if len(positions := self.positions()) == 1 and folded in list("xyz")[: len(positions[0])]:
            return positions[0]["xyz".index(folded)]
        raise FileError(self.path, f"has no column {wanted!r}; choose from {self.listed(self.columns)}")

    @staticmethod
    def listed(names: Collection[str]) -> str:
        names = list(names)
        return ", ".join(names if len(names) <= 30 else [*names[:28], "...", names[-1]])

    def bad_cell(self, row: int, name: str, problem: str) -> FileError:
        return FileError(self.path, f"data row {row + 1}, column {name!r}: {problem}")

    @cached_property
    def _parts(self) -> dict[str, tuple[Vector, int]]:
        return {
            part: (vector, at) for vector in self.vectors.values() for at, part in enumerate(vector.parts)
        }

    def _values(self, name: str) -> Array:
        """A column as numbers, with NaN where one is missing."""
        values = np.asarray(self.columns[name])
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise self._not_numeric(name)
        return values

    def _matrix(self, names: list[str]) -> Array:
        for vector in self.vectors.values():
            if names == vector.parts:
                return np.ascontiguousarray(vector.matrix, float_type([vector.matrix]))
        columns = [self._part(name) if name in self._parts else self._values(name) for name in names]
        matrix = np.empty((len(self), len(names)), float_type(columns))
        return np.stack(columns, axis=1, out=matrix)

    def _part(self, name: str) -> Array:
        vector, at = self._parts[name]
        return vector.matrix[:, at]

    def _not_numeric(self, name: str) -> FileError:
        return FileError(self.path, f"column {name!r} does not hold one number per row; choose another")


def float_type(arrays: Sequence[Array]) -> type[np.floating[Any]]:
    return np.float32 if all(array.dtype.type in (np.float16, np.float32) for array in arrays) else np.float64
