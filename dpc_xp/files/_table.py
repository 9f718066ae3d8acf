"""Tables, held in Arrow: what delimited text and Parquet share."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from . import _cells
from ._point_file import Array, PointFile


@dataclass(eq=False, repr=False)
class TableFile(PointFile):
    """Columns are Arrow arrays. Those of text are parsed only when they are asked for as numbers."""

    index: Collection[str]
    decimal: str

    def attribute(self, name: str) -> Any:
        return self.columns[name]

    def _index_columns(self) -> Collection[str]:
        # "Unnamed: 0" is what pandas calls an index that it saved and then read as data.
        return [name for name in self.columns if name in self.index or name.startswith("Unnamed: 0")]

    def _is_numeric(self, name: str) -> bool:
        column = self.columns[name]
        return _cells.is_numeric(column) if is_text(column) else _holds_numbers(column)

    def _values(self, name: str) -> Array:
        column = self.columns[name]
        if is_text(column):
            column = self._parse(name)
        elif not (_holds_numbers(column) or pa.types.is_boolean(column.type)):
            raise self._not_numeric(name)
        elif not pa.types.is_floating(column.type):
            column = column.cast(pa.float64(), safe=False)
        return np.asarray(column)

    def _parse(self, name: str) -> Any:
        cells = self.columns[name]
        if (floats := _cells.to_floats(cells, self.decimal)) is not None:
            return floats
        row = _cells.first_bad_row(cells, self.decimal)
        cell = cells[row].as_py()
        if re.match(_cells.MISSING, cell):
            problem = "the value is missing; correct it or remove the row"
        elif re.match(_cells.MEANT_AS_NUMBER, cell):
            example = f"-1234{self.decimal}5"
            problem = f"{cell!r} is ambiguous; write numbers like {example}, or choose other columns"
        else:
            problem = f"{cell[:60]!r} is not a number; correct it or choose other columns"
        raise self._bad_cell(row, name, problem)


def is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def to_arrow(columns: Mapping[str, Any]) -> Any:
    """An Arrow table of Arrow or NumPy columns."""
    return pa.table({name: _in_native_byte_order(column) for name, column in columns.items()})


def _holds_numbers(column: Any) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(is_kind(column.type) for is_kind in kinds)


def _in_native_byte_order(column: Any) -> Any:
    if not isinstance(column, np.ndarray):
        return column
    column = column.astype(column.dtype.newbyteorder("="), copy=False)
    return column if column.ndim == 1 else column.tolist()
