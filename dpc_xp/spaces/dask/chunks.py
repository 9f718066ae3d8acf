"""The input's chunks as tables, checked as on one machine."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from ...arrays import Array, HostArray, arange, contiguous, full, indices_of, namespace, to_host
from ...geometry.metrics import ON_SPHERE, Metric, metric_for
from ...options import SearchOptions
from .. import dynamic_range, inputs
from .tables import Table, only, select
from .tasks import Tasks, each, fetch, keep, keep_items, once


class Figures(NamedTuple):
    """What the client learns of a chunk that has rows."""

    magnitude: float
    corners: HostArray
    """Two rows: the least value of each column, and the greatest."""
    weightless: int
    heaviest: float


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
    inputs.check_heaviest(np.array([max(chunk.heaviest for chunk in figures if chunk)]))
    return tables, figures


def metric_of(
    X: da.Array, tables: Tasks, figures: Sequence[Figures | None], options: SearchOptions
) -> Metric:
    """Set the metric up for the whole input."""
    magnitudes = [chunk.magnitude if chunk else -1.0 for chunk in figures]
    at = int(np.argmax(magnitudes))
    magnitude, corners = magnitudes[at], np.concatenate([chunk.corners for chunk in figures if chunk])
    (typical,) = keep([once(_join_rows, each(_typical, tables, step=dynamic_range.typical_step(X.shape[0])))])
    marked = dynamic_range.may_be_marker(magnitude, corners)
    counts = each(_count_beside_markers, tables, magnitude=magnitude, typical=typical) if marked else []
    spans = options.metric not in ON_SPHERE
    fetch([once(_check_range, tables[at], starts_of(X)[at], magnitude, typical, counts, spans)])
    return metric_for(options.metric, corners, magnitude, inputs.periods(options.period, X.shape[1]))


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
    xp, size, figures = namespace(X), X.shape[0], None
    if size:
        try:
            with _rows_from(start):
                X, weight, rho, magnitude = inputs.check_rows(X, weight, rho, metric, (size,))
        except ValueError as error:
            return [None, error]
    else:
        weight, rho = (None if x is None else full(0, 0, X, xp.float64) for x in (weight, rho))
    table = {"X": contiguous(X.T), "row": arange(size, X, xp.int64) + start}
    if size:
        corners = np.stack([to_host(end(table["X"], axis=1)) for end in (xp.min, xp.max)])
        weights = (0, 1.0) if weight is None else (int(xp.count_nonzero(weight == 0)), float(xp.max(weight)))
        figures = Figures(magnitude, corners, *weights)
    return [table | {name: x for name, x in {"weight": weight, "rho": rho}.items() if x is not None}, figures]


def _typical(chunk: Table, step: int) -> Array:
    return select(only(chunk, "X"), indices_of(chunk["row"] % step == 0))["X"].T


def _join_rows(parts: list[Array]) -> Array:
    return namespace(parts[0]).concat(parts)


def _count_beside_markers(chunk: Table, magnitude: float, typical: Array) -> tuple[int, int]:
    return dynamic_range.count_beside_markers(chunk["X"].T, magnitude, typical)


def _check_range(chunk: Table, start: int, *arguments: Any) -> None:
    with _rows_from(start):
        dynamic_range.check(chunk["X"].T, *arguments)
