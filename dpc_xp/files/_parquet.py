"""Parquet and GeoParquet, through pyarrow."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from . import _parquet_metadata as metadata
from ._crs import units_of
from ._errors import FileError
from ._names import distinct, output_names
from ._point_file import Array, PointFile, Vector
from ._table import TableFile, to_arrow
from ._vectors import geometry_in


@dataclass(eq=False, repr=False)
class ParquetFile(TableFile):
    table: Any  # As stored, whereas `columns` are in their plainest types.
    geometries: dict[str, Any]  # The coordinate system of each geometry column, the primary one first.
    has_int96: bool  # Whether its timestamps are in the old layout, the only one for nanoseconds in Spark.
    rounded: list[str]  # The columns of timestamps that lost digits.

    @cached_property
    def vectors(self) -> dict[str, Vector]:
        points = {name: geometry_in(self, name, units_of(crs).axis) for name, crs in self.geometries.items()}
        return points | {name: vector for name, vector in super().vectors.items() if name not in points}

    def check_copyable(self) -> None:
        if self.rounded:
            problem = f"column {self.rounded[0]!r} has nanoseconds and dates outside the years 1677 to 2262"
            raise FileError(self.path, f"{problem}, so a copy would differ; write the labels alone to .npy")


def read(path: Path) -> PointFile:
    with pq.ParquetFile(path) as file:
        table, leaves = file.read(), [file.schema.column(at) for at in range(len(file.schema))]
    int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
    table, rounded = _with_far_dates(path, table, int96) if int96 else (table, [])
    has_int96 = bool(int96) and not any(leaf.logical_type.type == "TIMESTAMP" for leaf in leaves)
    table = _with_native_geometries(table, leaves)
    columns = dict(zip(distinct(table.column_names), map(_plain, table.columns), strict=True))
    index, geometries = metadata.index_columns(table.schema), metadata.geometries(table.schema)
    return ParquetFile(path, columns, index, ".", table, geometries, has_int96, rounded)


def _plain(column: Any) -> Any:
    """A column without the dictionary, view or extension in which it was stored."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    plainer = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return column.cast(plainer[column.type]) if column.type in plainer else column


def _with_far_dates(path: Path, table: Any, int96: list[str]) -> tuple[Any, list[str]]:
    """Arrow reads INT96 as nanoseconds, which wrap round outside 1677 to 2262. Such columns get microseconds."""
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        coarse = file.read([name for name in table.column_names if any(p.startswith(name) for p in int96)])
    rounded = []
    for field, column in zip(coarse.schema, coarse.columns, strict=True):
        micro, nano = _timestamps(column), _timestamps(table[field.name])
        if (micro != nano // 1000).any():
            if (nano != micro * 1000).any():  # The product wraps round just as the nanoseconds did.
                rounded.append(field.name)
            table = table.set_column(table.schema.get_field_index(field.name), field, column)
    return table, rounded


def _timestamps(column: Any) -> Array:
    """The timestamps in a column, however deeply they are nested, as integers."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_timestamp(column.type):
        return np.asarray(column.drop_null().cast(pa.int64()))
    inner = (
        column.flatten()
        if pa.types.is_struct(column.type)
        else [column.values]
        if column.type.num_fields
        else []
    )
    return np.concatenate([np.empty(0, np.int64), *map(_timestamps, inner)])


def _with_native_geometries(table: Any, leaves: list[Any]) -> Any:
    """Arrow reads Parquet's own geometry types as bare bytes, so GeoParquet's metadata takes their place."""
    top_level = set(table.column_names)
    types = {leaf.path: json.loads(leaf.logical_type.to_json()) for leaf in leaves if leaf.path in top_level}
    native = {name: kind for name, kind in types.items() if kind["Type"] in ("Geometry", "Geography")}
    return table.replace_schema_metadata(metadata.with_geometries(table.schema, native)) if native else table


def check(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> None:
    pq.write_table(_table(source, added)[:1], pa.BufferOutputStream())


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    as_int96 = isinstance(source, ParquetFile) and source.has_int96
    pq.write_table(_table(source, added), stream, use_deprecated_int96_timestamps=as_int96)


def _table(source: PointFile, added: Mapping[str, Array]) -> Any:
    if not isinstance(source, ParquetFile):
        names = output_names(source.columns, added)
        return to_arrow({**dict(zip(names, map(source.attribute, source.columns), strict=True)), **added})
    schema, new = source.table.schema, to_arrow(added)
    names = distinct(schema.names, reserved=added)
    fields = [field.with_name(name) for field, name in zip(schema, names, strict=True)]
    return pa.table(
        [*source.table.columns, *new.columns],
        schema=pa.schema([*fields, *new.schema], metadata.for_output(schema, names, new.schema)),
    )
