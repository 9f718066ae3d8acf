"""The input's chunks as tables, checked as on one machine; and Dask arrays in those chunks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.highlevelgraph import HighLevelGraph

from .. import inputs
from ..arrays import Array, DType, HostArray, arange, contiguous, full, indices_of, namespace, to_host
from ..geometry.metrics import Metric, metric_for
from ..options import SearchOptions
from .tables import Table, only, select
from .tasks import Tasks, each, fetch, keep_items, once


class Figures(NamedTuple):
    """What the client learns of a chunk that has rows."""

    magnitude: float
    lowest: HostArray
    weightless: int


def as_rows(X: Any) -> da.Array:
    """Check the shape and type of `X`, and return it as floats, in chunks of whole rows of known number."""
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X is a {type(X).__name__}; pass a Dask array, such as X.to_dask_array(lengths=True)."
        )
    if X.ndim == 3:
        raise ValueError(f"X has shape {X.shape}, but Dask takes no batch of clouds; pass one at a time.")
    X = _with_known_chunks(X)
    if X.ndim != 2 or not X.size:
        inputs.check_shape(X, batches=False)
    as_floats = partial(inputs.as_floats, "X")
    return X.map_blocks(as_floats, meta=as_floats(meta_from_array(X))).rechunk({1: -1})


def read(X: da.Array, metric: str, weight: Any = None, rho: Any = None) -> tuple[Tasks, list[Figures | None]]:
    """Return a table for each chunk: "X" transposed, the global "row", and any "weight" and "rho"."""
    columns = _blocks_beside(X, "sample_weight", weight), _blocks_beside(X, "rho", rho)
    results = each(_read, X.to_delayed().ravel(), *columns, starts_of(X), metric=metric)
    tables, reports = keep_items(results, 2)
    figures = fetch(reports)
    for report in figures:  # The first bad row is named, whichever chunk was read first.
        if isinstance(report, Exception):
            raise report
    if sum(chunk.weightless for chunk in figures if chunk) == X.shape[0]:
        inputs.check_weights(np.zeros(1), (1,))  # Raises, in the usual words.
    return tables, figures


def metric_of(
    X: da.Array, tables: Tasks, figures: Sequence[Figures | None], options: SearchOptions
) -> Metric:
    """Set the metric up for the whole input."""
    magnitudes = [chunk.magnitude if chunk else -1.0 for chunk in figures]
    at = int(np.argmax(magnitudes))
    if options.metric not in ("cosine", "haversine"):
        typical = each(_typical, tables, step=inputs.typical_step(X.shape[0]))
        fetch([once(_check_range, tables[at], typical, magnitudes[at], starts_of(X)[at])])
    lowest = np.stack([chunk.lowest for chunk in figures if chunk])
    return metric_for(options.metric, lowest, magnitudes[at], inputs.periods(options.period, X.shape[1]))


def as_dask(blocks: Tasks, sizes: Sequence[int], like: da.Array, dtype: DType) -> da.Array:
    """Return a 1-D Dask array of the given chunks, in the library of `like`."""
    name = f"dpc-xp-{uuid4().hex}"
    graph = HighLevelGraph.from_collections(name, {(name, at): x.key for at, x in enumerate(blocks)}, blocks)
    return da.Array(graph, name, (tuple(sizes),), meta=meta_from_array(like, 1, dtype))


def starts_of(X: da.Array) -> list[int]:
    return list(accumulate(X.chunks[0][:-1], initial=0))


def _with_known_chunks(x: da.Array) -> da.Array:
    return x.copy().compute_chunk_sizes() if np.isnan(x.size) else x


def _blocks_beside(X: da.Array, name: str, values: Any) -> Tasks:
    if values is None:
        return [None] * X.numblocks[0]
    values = _with_known_chunks(
        da.asarray(values if inputs.is_dask(values) else inputs.as_floats(name, values))
    )
    if values.shape != X.shape[:1]:
        inputs.per_row(name, np.broadcast_to(0.0, values.shape), None, X.shape[:1])  # Raises.
    return list(values.rechunk(X.chunks[:1]).to_delayed())


@contextmanager
def _rows_from(start: int) -> Iterator[None]:
    """Make the checks, which see one chunk, name rows of the whole input."""
    try:
        yield
    except ValueError as error:
        raise ValueError(
            re.sub(r"(?<=\brow )\d+", lambda row: str(int(row[0]) + start), str(error))
        ) from None


def _read(X: Array, weight: Array, rho: Array, start: int, metric: str) -> list[Any]:
    xp, shape = namespace(X), (X.shape[0],)
    table = {"X": contiguous(X.T), "row": arange(shape[0], X, xp.int64) + start}
    given = {name: x for name, x in {"weight": weight, "rho": rho}.items() if x is not None}
    if not shape[0]:
        return [table | {name: full(0, 0, X, xp.float64) for name in given}, None]
    try:
        with _rows_from(start):
            magnitude, weightless = inputs.check_coordinates(X, metric, shape), 0
            if weight is not None:
                table["weight"] = inputs.per_row("sample_weight", weight, X, shape)
                if (weightless := int(xp.count_nonzero(table["weight"] == 0))) < shape[0]:
                    inputs.check_weights(table["weight"], shape)
            if rho is not None:
                table["rho"] = inputs.per_row("rho", rho, X, shape)
    except ValueError as error:
        return [None, error]
    return [table, Figures(magnitude, to_host(xp.min(table["X"], axis=1)), weightless)]


def _typical(chunk: Table, step: int) -> Array:
    return select(only(chunk, "X"), indices_of(chunk["row"] % step == 0))["X"].T


def _check_range(chunk: Table, typical: list[Array], magnitude: float, start: int) -> None:
    with _rows_from(start):
        inputs.check_dynamic_range(chunk["X"].T, magnitude, namespace(chunk["X"]).concat(typical))
