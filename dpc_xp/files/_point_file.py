"""What every format is read into: named columns of equal length."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import FileError
from ._names import axes_among

Array: TypeAlias = NDArray[Any]


@dataclass(eq=False, repr=False)
class PointFile:
    """A file's points, one to a row. Subclasses keep what their format needs to write them back."""

    path: Path
    columns: Mapping[str, Any]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def coordinate_columns(self, requested: Sequence[str] | None, exclude: Sequence[str] = ()) -> list[str]:
        """The names of the columns to cluster by.

        These are the `requested` names or 1-based numbers. Without any, they are x, y and z where the
        file has them, or else every numeric column but a row index and the results of an earlier run;
        both defaults leave out `exclude`.
        """
        excluded = {self._find(name) for name in exclude}
        if requested:
            chosen = [self._find(name) for name in requested]
            if len(set(chosen)) < len(chosen):
                raise FileError(self.path, "a column is chosen twice; name each once in --columns")
            return chosen
        if axes := axes_among(self.columns):
            chosen = [name for name in axes if name not in excluded]
        else:
            excluded |= {*self._index_columns(), *self._earlier_results()}
            chosen = [name for name in self.columns if name not in excluded and self._is_numeric(name)]
        if not chosen:
            raise FileError(self.path, f"no numeric columns to cluster by; {self._choices()} with --columns")
        return chosen

    def numbers(self, names: Sequence[str]) -> Array:
        """The columns as a finite, C-contiguous `(n, len(names))` array: float32 if all are, else float64."""
        names = [self._find(name) for name in names]
        matrix = self._matrix(names)
        finite = np.isfinite(matrix)
        if not finite.all():
            row, column = divmod(int(finite.argmin()), len(names))
            problem = "missing" if np.isnan(matrix[row, column]) else "infinite"
            raise self._bad_cell(row, names[column], f"the value is {problem}; correct it or remove the row")
        return matrix

    def attribute(self, name: str) -> Any:
        """A column as another format should store it: a NumPy array, or an Arrow one from a table."""
        return np.asarray(self.columns[name])

    def _is_numeric(self, name: str) -> bool:
        return np.asarray(self.columns[name]).dtype.kind in "iuf"

    def _values(self, name: str) -> Array:
        """A column as numbers, with NaN where one is missing."""
        values = np.asarray(self.columns[name])
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise self._not_numeric(name)
        return values

    def _matrix(self, names: list[str]) -> Array:
        columns = [self._values(name) for name in names]
        matrix = np.empty((len(self), len(names)), float_type(columns))
        return np.stack(columns, axis=1, out=matrix)

    def _index_columns(self) -> Collection[str]:
        return ()

    def _earlier_results(self) -> list[str]:
        # Without a label beside them, rho and delta are the user's own quantities.
        results = "label|rho|delta" if "label" in self.columns else "label"
        return [name for name in self.columns if re.fullmatch(rf"({results})(_\d+)?", name, re.IGNORECASE)]

    def _find(self, wanted: str) -> str:
        """The column with this name, or else with this name in another case, or else with this number."""
        if wanted in self.columns:
            return wanted
        alike = [name for name in self.columns if name.casefold() == wanted.strip().casefold()]
        if len(alike) == 1:
            return alike[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return list(self.columns)[int(wanted) - 1]
        raise FileError(self.path, f"has no column {wanted!r}; {self._choices()}")

    def _choices(self) -> str:
        names = list(self.columns)
        return "choose from " + ", ".join(names if len(names) <= 30 else [*names[:28], "...", names[-1]])

    def _bad_cell(self, row: int, name: str, problem: str) -> FileError:
        return FileError(self.path, f"data row {row + 1}, column {name!r}: {problem}")

    def _not_numeric(self, name: str) -> FileError:
        return FileError(self.path, f"column {name!r} does not hold one number per row; choose another")


def float_type(arrays: Sequence[Array]) -> type[np.floating[Any]]:
    return np.float32 if all(array.dtype.type is np.float32 for array in arrays) else np.float64
