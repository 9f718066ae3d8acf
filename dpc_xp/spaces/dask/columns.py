"""Between tasks and the Dask arrays that methods see. A column has one chunk a part, and a table one in all."""

import warnings
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import dask.array as da
from dask.array.utils import meta_from_array
from dask.highlevelgraph import HighLevelGraph

from ...arrays import Array, DType, asarray
from .tables import Table
from .tasks import Task, Tasks, each, fetch, item, keep, once


def as_dask(blocks: Tasks, sizes: Sequence[int], like: da.Array, dtype: DType, depth: int = 0) -> da.Array:
    """Return a Dask array of the given chunks, in the library of `like`. It is 1-D, or has `depth` rows."""
    name, rows = f"dpc-xp-{uuid4().hex}", [(depth,)] if depth else []
    keys: dict[Any, Any] = {(name, *[0] * len(rows), at): block.key for at, block in enumerate(blocks)}
    meta = meta_from_array(like, len(rows) + 1, dtype)
    return da.Array(
        HighLevelGraph.from_collections(name, keys, blocks), name, (*rows, tuple(sizes)), meta=meta
    )


def column_of(tables: Tasks, name: str, like: da.Array, dtype: DType, sizes: Sequence[int] = ()) -> da.Array:
    """Return the tables' arrays of one name, by default in the chunks of `like`."""
    return as_dask([item(table, name) for table in tables], sizes or like.chunks[0], like, dtype)


def kept_table(task: Task, like: da.Array) -> da.Array:
    """Compute a 1-D array of unknown length, and leave it with the workers: it may have millions of entries."""
    kept = keep([task])
    ((shape, dtype),) = fetch(each(_shape_and_type, kept))
    return as_dask(kept, shape, like, dtype)


def blocks_of(x: da.Array) -> Tasks:
    # Optimising would give a task another meaning in each graph that it is part of.
    return list(x.to_delayed(optimize_graph=False).ravel())


def tables_of(**columns: da.Array) -> Tasks:
    return [
        dict(zip(columns, own, strict=True)) for own in zip(*map(blocks_of, columns.values()), strict=True)
    ]


def block_of(table: Array, boxes: Task) -> Task:
    """Leave a table with the workers. One that is computed takes the library of the parts' `boxes`."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # The client computed it, so send it must.
        return keep(blocks_of(table) if isinstance(table, da.Array) else [once(_placed, table, boxes)])[0]


def id_tables(points: Array, boxes: Task) -> Tasks:
    """Return tables of "id" for a list of points."""
    return tables_of(id=points) if isinstance(points, da.Array) else [{"id": block_of(points, boxes)}]


def _shape_and_type(x: Array) -> tuple[tuple[int, ...], DType]:
    return x.shape, x.dtype


def _placed(table: Array, boxes: Table) -> Array:
    return asarray(table, boxes["low"], table.dtype)
