"""Tables, held in Arrow: what delimited text and Parquet share."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _cells, _vectors
from ._point_file import Array, PointFile, Vector
from ._vectors import is_text


@dataclass(eq=False, repr=False)
class TableFile(PointFile):
    """Columns are Arrow arrays. Those of text are parsed only when they are asked for as numbers."""

    index: Collection[str]
    decimal: str

    def attribute(self, name: str) -> Any:
        return self.columns[name]

    @cached_property
    def vectors(self) -> dict[str, Vector]:
        found = {name: _vectors.vector_in(self, name) for name in self.columns}
        return {name: vector for name, vector in found.items() if vector}

    def index_columns(self) -> Collection[str]:
        # "Unnamed: 0" is what pandas calls an index that it saved and then read as data.
        return [name for name in self.columns if name in self.index or name.startswith("Unnamed: 0")]

    def is_numeric(self, name: str) -> bool:
        column = self.columns[name]
        return _cells.is_numeric(column) if is_text(column) else _vectors.is_number(column.type)

    def _values(self, name: str) -> Array:
        column = self.columns[name]
        if is_text(column):
            column = self._parse(name)
        elif not (_vectors.is_number(column.type) or pa.types.is_boolean(column.type)):
            raise self._not_numeric(name)
        return _vectors.as_floats(column)

    def numbers(self, names: Sequence[str], rows: Array | None = None, *, finite: bool = True) -> Array:
        chosen = [name for name in map(self.find, names) if rows is not None and name in self.columns]
        blanked = {
            name: pc.if_else(rows, self.columns[name], None) for name in chosen if is_text(self.columns[name])
        }
        # The rows that are left out may hold what is no number.
        table = replace(self, columns={**self.columns, **blanked}) if blanked else self
        return PointFile.numbers(table, names, rows, finite=finite)

    def _parse(self, name: str) -> Any:
        cells = self.columns[name]
        if (floats := _cells.to_floats(cells, self.decimal)) is not None:
            return floats
        cells = _cells.with_nulls(cells)  # Only now, since it costs more than parsing.
        if (floats := _cells.to_floats(cells, self.decimal)) is not None:
            return floats
        row = _cells.first_bad_row(cells, self.decimal)
        cell = cells[row].as_py()
        if re.match(_cells.MEANT_AS_NUMBER, cell):
            example = f"-1234{self.decimal}5"
            problem = f"{cell!r} is ambiguous; write numbers like {example}, or choose other columns"
        else:
            problem = f"{cell[:60]!r} is not a number; correct it or choose other columns"
        raise self.bad_cell(row, name, problem)


def to_arrow(columns: Mapping[str, Any]) -> Any:
    """An Arrow table of Arrow or NumPy columns. Masked values become nulls."""
    return pa.table({name: _in_native_byte_order(column) for name, column in columns.items()})


def _in_native_byte_order(column: Any) -> Any:
    if not isinstance(column, np.ndarray):
        return column
    column = column.astype(column.dtype.newbyteorder("="), copy=False)
    return column if column.ndim == 1 else column.tolist()
