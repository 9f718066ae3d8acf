"""What GeoParquet, pandas and Spark say of a table in a Parquet file's footer."""

import json
from collections.abc import Mapping
from typing import Any

import pyproj

_GEO, _PANDAS, _SPARK = b"geo", b"pandas", b"org.apache.spark.sql.parquet.row.metadata"
# Further copies of the schema, which would hide added columns. Without them, readers use the file's own.
_OTHER_SCHEMAS = b"parquet.avro.schema", b"avro.schema", b"iceberg.schema"
_SPARK_TYPES = {"int32": "integer", "int64": "long", "float": "float", "double": "double"}
_DEFAULT_CRS = "OGC:CRS84"  # Longitude and latitude.


def index_columns(schema: Any) -> list[str]:
    # pandas names each index that it stored, and describes a range, which has no column, by a dict.
    return [name for name in _json(schema, _PANDAS).get("index_columns", []) if isinstance(name, str)]


def geometries(schema: Any) -> dict[str, Any]:
    """The coordinate system of each geometry column, or None if it is unknown. The primary one is first."""
    geo = _json(schema, _GEO)
    found = {name: column.get("crs", _DEFAULT_CRS) for name, column in geo.get("columns", {}).items()}
    for field in schema:
        stated = field.metadata or {}
        if stated.get(b"ARROW:extension:name") in (b"geoarrow.point", b"geoarrow.wkb"):
            found.setdefault(
                field.name, json.loads(stated.get(b"ARROW:extension:metadata") or "{}").get("crs")
            )
    names = sorted(
        found.keys() & set(schema.names), key=lambda name: (name != geo.get("primary_column"), name)
    )
    return {name: found[name] for name in names}


def with_geometries(schema: Any, logical_types: Mapping[str, Any]) -> dict[bytes, Any]:
    """The schema's metadata, in which GeoParquet's also describes the columns of these Parquet types."""
    stated = dict(schema.metadata or {})
    geo: dict[str, Any] = {"version": "1.1.0", "primary_column": next(iter(logical_types)), "columns": {}}
    geo |= _json(schema, _GEO)
    for name, kind in logical_types.items():
        column: dict[str, Any] = {"encoding": "WKB", "geometry_types": []}
        if kind["Type"] == "Geography":
            column["edges"] = "spherical"
        if crs := kind.get("crs"):
            column["crs"] = _projjson(crs, stated)
        geo["columns"].setdefault(name, column)
    return stated | {_GEO: json.dumps(geo)}


def _projjson(crs: Any, stated: Mapping[bytes, Any]) -> Any:
    """Parquet gives a system in place, as srid:CODE, or as projjson:KEY of the footer."""
    if isinstance(crs, str) and crs.startswith("projjson:"):
        crs = stated.get(crs.removeprefix("projjson:").encode(), b"").decode()
    try:
        return pyproj.CRS(crs.removeprefix("srid:") if isinstance(crs, str) else crs).to_json_dict()
    except pyproj.exceptions.CRSError:
        return None


def for_output(schema: Any, names: list[str], added: Any) -> dict[bytes, Any]:
    """The metadata for a copy whose columns are called `names`, and are followed by the fields `added`."""
    stated = {key: value for key, value in (schema.metadata or {}).items() if key not in _OTHER_SCHEMAS}
    renamed = {old: new for old, new in zip(schema.names, names, strict=True) if old in added.names}
    if spark := _json(schema, _SPARK):
        for field in spark["fields"]:
            field["name"] = renamed.get(field["name"], field["name"])
        spark["fields"] += [
            {"name": field.name, "type": _SPARK_TYPES[str(field.type)], "nullable": True, "metadata": {}}
            for field in added
        ]
        stated[_SPARK] = json.dumps(spark)
    if renamed and (pandas := _json(schema, _PANDAS)):  # Or the new label would get the old one's type.
        for column in pandas.get("columns", []):
            if column.get("field_name") in renamed:
                column["name"] = column["field_name"] = renamed[column["field_name"]]
        indexes = pandas.get("index_columns", [])
        pandas["index_columns"] = [
            renamed.get(name, name) if isinstance(name, str) else name for name in indexes
        ]
        stated[_PANDAS] = json.dumps(pandas)
    return stated


def _json(schema: Any, key: bytes) -> dict[str, Any]:
    return json.loads((schema.metadata or {}).get(key, "{}"))
