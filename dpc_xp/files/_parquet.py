"""Parquet, through pyarrow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ._names import distinct, output_names
from ._point_file import Array, PointFile
from ._table import TableFile, to_arrow


@dataclass(eq=False, repr=False)
class ParquetFile(TableFile):
    table: Any


def read(path: Path) -> PointFile:
    with pq.ParquetFile(path) as file:
        table = file.read()
    columns = dict(zip(distinct(table.column_names), table.columns, strict=True))
    # pandas names each index that it stored, and describes a range, which has no column, by a dict.
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return ParquetFile(path, columns, [name for name in indexes if isinstance(name, str)], ".", table)


def check(path: Path, source: PointFile, coordinates: Sequence[str]) -> None:
    """Parquet holds any column."""


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    if isinstance(source, ParquetFile):
        # The metadata holds GeoParquet's coordinate system and pandas' index.
        schema = source.table.schema
        names = distinct(schema.names, reserved=added)
        fields = [field.with_name(name) for field, name in zip(schema, names, strict=True)]
        metadata = dict(schema.metadata or {})
        if names != schema.names:
            metadata.pop(b"pandas", None)  # It would give the new label the type of the old one.
        table = pa.table(source.table.columns, schema=pa.schema(fields, metadata))
    else:
        names = output_names(source.columns, added)
        table = to_arrow(dict(zip(names, map(source.attribute, source.columns), strict=True)))
    for name, values in added.items():
        table = table.append_column(name, pa.array(values))
    pq.write_table(table, stream)
