"""The input's chunks as tables, checked as on one machine."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.base import optimize

from ...arrays import Array, HostArray, arange, contiguous, indices_of, namespace, to_host
from ...arrays.devices import move
from ...geometry.metrics import ON_SPHERE, Metric, metric_for
from ...options import SearchOptions
from .. import dynamic_range, inputs
from .columns import blocks_of
from .tables import Table, only, select
from .tasks import Tasks, each, fetch, keep, keep_items, once


class Figures(NamedTuple):
    """What the client learns of a chunk in which rows take part."""

    rows: int
    magnitude: float
    corners: HostArray
    """Two rows: the least value of each column, and the greatest."""
    weightless: int
    heaviest: float


def as_rows(X: Any, may_be_empty: bool = False) -> da.Array:
    """Check the shape and type of `X`, and return it as floats, in chunks of whole rows of known number."""
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X is a {type(X).__name__}; pass a Dask array, such as X.to_dask_array(lengths=True)."
        )
    if X.ndim == 3:
        raise ValueError(f"X has shape {X.shape}, but Dask takes no batch of clouds; pass one at a time.")
    X = _with_known_chunks(X)
    if X.ndim != 2 or not X.size:
        inputs.check_shape(X, False, may_be_empty)
    as_floats = partial(inputs.as_floats, "X")
    return _optimised(X.map_blocks(as_floats, meta=as_floats(meta_from_array(X))).rechunk({1: -1}))


def column_beside(X: da.Array, name: str, values: Any, convert: Callable[[Any], Array] | None = None) -> Any:
    """Check that there is one value a row, and return them in the chunks of `X`: as floats, by default."""
    if values is None:
        return None
    convert = convert or partial(inputs.as_floats, name)
    if isinstance(values, da.Array):
        convert(np.ones(1, values.dtype))  # A wrong type is refused here, and not by a worker.
    values = _with_known_chunks(da.asarray(values if inputs.is_dask(values) else convert(values)))
    inputs.check_one_a_row(name, values.shape, X.shape[:1])
    return _optimised(values.rechunk(X.chunks[:1]))


def read(
    X: da.Array, metric: str, weight: Any = None, rho: Any = None, where: Any = None
) -> tuple[Tasks, list[Figures | None]]:
    """Return a table of each chunk's rows that take part: "X" transposed, the global "row", any "weight" and "rho".

    The arrays come from `column_beside`. With `where`, "serial" numbers the rows as if the others were not there,
    and if no row takes part, the first is a placeholder.
    """
    nothing, starts = [None] * X.numblocks[0], starts_of(X)
    columns = [nothing if x is None else blocks_of(x) for x in (weight, rho, where)]
    counts = [1] if where is None else fetch(each(_count_marked, columns[-1]))
    serials = nothing if where is None else accumulate(counts[:-1], initial=0)
    results = each(_read, blocks_of(X), *columns, starts, serials, metric=metric, empty=not any(counts))
    tables, reports = keep_items(results, 2)
    figures = fetch(reports)
    for report in figures:  # The first bad row is named, whichever chunk was read first.
        if isinstance(report, Exception):
            raise report
    inputs.check_heaviest(np.array([max(chunk.heaviest for chunk in figures if chunk)]))
    return tables, figures


def serial_of(table: Table) -> Array:
    return table.get("serial", table["row"])


def metric_of(tables: Tasks, figures: Sequence[Figures | None], options: SearchOptions) -> Metric:
    """Set the metric up for the whole input."""
    magnitudes = [chunk.magnitude if chunk else -1.0 for chunk in figures]
    at = int(np.argmax(magnitudes))
    magnitude, corners = magnitudes[at], np.concatenate([chunk.corners for chunk in figures if chunk])
    step = dynamic_range.typical_step(sum(chunk.rows for chunk in figures if chunk))
    (typical,) = keep([once(_join_rows, each(_typical, tables, step=step))])
    marked = dynamic_range.may_be_marker(magnitude, corners)
    counts = each(_count_beside_markers, tables, magnitude=magnitude, typical=typical) if marked else []
    spans = options.metric not in ON_SPHERE
    fetch([once(_check_range, tables[at], magnitude, typical, counts, spans)])
    return metric_for(options.metric, corners, magnitude, inputs.periods(options.period, corners.shape[1]))


def starts_of(X: da.Array) -> list[int]:
    return list(accumulate(X.chunks[0][:-1], initial=0))


def _optimised(x: da.Array) -> da.Array:
    """Once and for all, as a key must stand for the same task in every graph that the scheduler is given."""
    return optimize(x)[0]


def _with_known_chunks(x: da.Array) -> da.Array:
    return x.copy().compute_chunk_sizes() if np.isnan(x.size) else x


def _count_marked(mask: Array) -> int:
    return int(namespace(mask).count_nonzero(mask))


def _read(
    X: Array,
    weight: Array,
    rho: Array,
    where: Array,
    start: int,
    serial: int | None,
    metric: str,
    empty: bool,
) -> list[Any]:
    xp, shape, figures = namespace(X), X.shape[:1], None
    given = inputs.per_row("sample_weight", weight, X, shape), inputs.per_row("rho", rho, X, shape)
    rows = inputs.Rows(X, *given, arange(X.shape[0], X, xp.int64) + start)
    if empty:
        rows = rows.only(rows.row == 0)
        rows = rows.with_placeholders(rows.row == 0, metric)
    elif where is not None:
        rows = rows.only(move(where, X))
    if size := rows.X.shape[0]:
        try:
            rows, magnitude = inputs.check_rows(rows, metric, inputs.RowNames(rows=rows.row))
        except ValueError as error:
            return [None, error]
    table = {name: x for name, x in rows._asdict().items() if x is not None} | {"X": contiguous(rows.X.T)}
    if serial is not None:
        table["serial"] = arange(size, X, xp.int64) + serial
    if size:
        corners = np.stack([to_host(end(table["X"], axis=1)) for end in (xp.min, xp.max)])
        weight = rows.weight
        weights = (0, 1.0) if weight is None else (_count_marked(weight == 0), float(xp.max(weight)))
        figures = Figures(size, magnitude, corners, *weights)
    return [table, figures]


def _typical(chunk: Table, step: int) -> Array:
    return select(only(chunk, "X"), indices_of(serial_of(chunk) % step == 0))["X"].T


def _join_rows(parts: list[Array]) -> Array:
    return namespace(parts[0]).concat(parts)


def _count_beside_markers(chunk: Table, magnitude: float, typical: Array) -> tuple[int, int]:
    return dynamic_range.count_beside_markers(chunk["X"].T, magnitude, typical)


def _check_range(
    chunk: Table, magnitude: float, typical: Array, counts: list[tuple[int, int]], spans: bool
) -> None:
    dynamic_range.check(chunk["X"].T, magnitude, typical, counts, spans, inputs.RowNames(rows=chunk["row"]))
