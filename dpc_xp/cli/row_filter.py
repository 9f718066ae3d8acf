"""The rows that meet a condition of `--where`, for each type of column."""

import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from ..arrays import HostArray
from ..files import PointFile
from .conditions import DATE, NUMBER, OPERATORS, Condition

_TRUTH = {"false": 0, "true": 1}
_EXACT_IN_FLOAT64 = 2**53


class RowFilter(Condition):
    def met_in(self, source: PointFile, rows: HostArray) -> HostArray:
        """Those of the marked `rows` for which this holds. It holds for no missing value."""
        name, met = source.find(self.name), np.zeros(len(source), bool)
        if name not in source.columns:  # A part of a vector.
            met[rows] = self._of_numbers(source, source.numbers([name], rows, finite=False)[:, 0])
        elif isinstance(column := source.attribute(name), np.ndarray):
            met = rows & ~np.ma.getmaskarray(column) & self._of_array(source, np.ma.getdata(column))
        else:
            met[rows] = self._of_arrow(source, name, column, rows)
        return met

    @property
    def _number(self) -> Decimal | None:
        if re.fullmatch(NUMBER, self.value):
            return Decimal(self.value)
        return Decimal(_TRUTH[self.value.lower()]) if self.value.lower() in _TRUTH else None

    def _compare(self, values: Any, other: Any) -> HostArray:
        return np.asarray(OPERATORS[self.comparison](values, other), bool)

    def _of_array(self, source: PointFile, values: HostArray) -> HostArray:
        if values.ndim == 1 and values.dtype.kind in "biuf":
            return self._of_numbers(source, values)
        if values.ndim == 1 and values.dtype.kind in "SU":
            text = np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values
            return self._of_text(source, np.strings.strip(text))
        if values.ndim == 1 and values.dtype.kind == "M":
            if not re.fullmatch(DATE, self.value):
                raise self._unfit(source, "holds dates; compare it with one like 2024-05-31")
            return self._compare(values, np.datetime64(self.value)) & ~np.isnat(values)
        raise self._unfit(source, "does not hold one number, date or text a row; choose another")

    def _of_numbers(self, source: PointFile, values: HostArray) -> HostArray:
        if (number := self._number) is None:
            raise self._unfit(source, f"holds numbers, but {self.value!r} is none; give one number, like 2.5")
        if values.dtype.kind == "f":
            # In the column's own precision: a float32 that was written as 0.1 equals 0.1.
            with np.errstate(over="ignore"):
                return self._compare(values, values.dtype.type(float(number))) & ~np.isnan(values)
        if abs(number) > 2**64:
            return self._compare(np.zeros(len(values)), float(number))
        # Integers are compared as integers, since float64 cannot tell large ids apart.
        below = math.floor(number)
        values = values.view(np.uint8) if values.dtype == bool else values
        side = np.where(values > below, 1, np.where(values == below, -(below != number), -1))
        return self._compare(side, 0)

    def _of_text(self, source: PointFile, text: HostArray) -> HostArray:
        if self.comparison not in ("==", "!="):
            raise self._unfit(source, "holds text; compare it by == or !=")
        return self._compare(text, self.value) & (text != "")

    def _of_arrow(self, source: PointFile, name: str, column: Any, rows: HostArray) -> HostArray:
        import pyarrow as pa
        import pyarrow.compute as pc

        column = column.filter(rows)
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_decimal(column.type):
            cells = column.to_pylist()
            if (number := self._number) is not None:
                return np.array([cell is not None and self._compare(cell, number) for cell in cells], bool)
            column = column.cast(pa.float64())
        if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
            met = np.array(column.is_valid(), bool)
            met[met] = self._of_array(source, np.asarray(column.drop_null()))
            return met
        cells = pc.utf8_trim_whitespace(column.cast(pa.large_string())).fill_null("")
        is_equality = self.comparison in ("==", "!=")
        if not (is_equality and (self.is_quoted or self._number is None)) and source.is_numeric(name):
            # Codes such as 7, 8 and 8a are mostly numbers, and can still be told apart as text.
            with suppress(*[ValueError] * is_equality):
                return self._of_numerals(source, cells, source.numbers([name], rows, finite=False)[:, 0])
        coded = cells.combine_chunks().dictionary_encode()
        distinct = np.array(coded.dictionary.to_pylist(), object)
        if not is_equality and re.fullmatch(DATE, self.value):
            with suppress(ValueError):
                return self._of_array(source, distinct.astype("M8[us]"))[np.asarray(coded.indices)]
        return self._of_text(source, distinct)[np.asarray(coded.indices)]

    def _of_numerals(self, source: PointFile, cells: Any, values: HostArray) -> HostArray:
        """Numbers that were written as text. Where float64 rounds them to the value, their digits decide."""
        met, number = self._of_numbers(source, values), self._number
        if number is not None and abs(number) >= _EXACT_IN_FLOAT64:
            close = np.flatnonzero(values == float(number))
            exact = [Decimal(cell.replace(",", ".")) for cell in cells.take(close).to_pylist()]
            met[close] = self._compare(np.array(exact, object), number)
        return met

    def _unfit(self, source: PointFile, problem: str) -> ValueError:
        return ValueError(f'{source.path}: --where "{self}": column {source.find(self.name)!r} {problem}')
