"""From a user's arrays to the space: identical rows merge, weightless ones drop out, and the rest are indexed."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import array_api_extra as xpx
from array_api_compat import is_numpy_array
from joblib import cpu_count  # It heeds affinity and a container's quota.

from ...arrays import (
    Array,
    arange,
    asarray,
    cast,
    count_by,
    empty,
    full,
    indices_of,
    invert,
    lexsort,
    namespace,
    pad,
    run_starts,
    scatter,
    take,
    to_host,
    widest,
)
from ...arrays.devices import Origin, free_memory, memory_of, move
from ...arrays.fixed_point import exact_totals
from ...arrays.workers import Workers
from ...engines import choose_engine
from ...engines.seam import Engine
from ...geometry.index import GROUP
from ...geometry.metrics import ON_SPHERE, Metric, Precomputed, metric_for, min_max_metric
from ...options import SearchOptions
from .. import dynamic_range, inputs
from ..approximate.search import may_approximate, search_among
from ..clouds import Clouds
from ..distance_matrix import as_distances, count_rows, read_among, read_matrix
from ..protocol import LocalSpace
from .coincident import first_at_no_distance, first_on_one_place
from .duplicates import first_copies
from .search import Search
from .space import IndexedSpace
from .taking_part import among_all_rows, mask_of, placeholders

CPU_MEMORY = 2**29


def indexed_space(
    X: Any,
    options: SearchOptions,
    sample_weight: Any = None,
    rho: Any = None,
    where: Any = None,
    *,
    batches: bool = False,
    may_be_empty: bool = False,
    min_max: bool = False,
    metric: Metric | None = None,
    merge: bool = True,
    arrange: Callable[..., LocalSpace] | None = None,
) -> LocalSpace:
    """Check the input, choose the engine, and merge and index the rows. A given `metric` replaces the options'.

    A space that needs no engine and no index brings its own way to `arrange` them, in place of `distinct_points`.
    """
    precomputed = options.metric == "precomputed"
    X = as_distances(X) if precomputed else inputs.as_floats("X", X)
    if not precomputed:
        inputs.check_shape(X, batches, may_be_empty)
    origin = Origin.of(X, (count_rows(X),) if precomputed else tuple(X.shape[:-1]))
    shape, n_clouds = origin.shape, math.prod(origin.shape[:-1])
    taking_part = mask_of(where, X, shape)
    if not shape[-1]:  # Placeholders need a row to stand in.
        shape, sample_weight = (*shape[:-1], 1), None
        X, taking_part = full((*shape, X.shape[-1]), 0, X), full(n_clouds, False, X, namespace(X).bool)
    used = math.prod(shape) if taking_part is None else int(namespace(X).count_nonzero(taking_part))
    if arrange is None:
        axes = X.shape[-1] + (n_clouds > 1)  # One more keeps the clouds apart.
        engine, X = choose_engine(X, options.engine, options.metric, (used, axes))
        arrange = partial(distinct_points, engine=engine, how=options.search, merge=merge)
    elif options.engine == "auto" and memory_of(X) == "cpu":
        X = to_host(X)
    workers, matrix = workers_for(X, options), X

    X = arange(shape[0], X)[:, None] if precomputed else namespace(X).reshape(X, (-1, X.shape[-1]))
    rows = inputs.Rows(
        X, inputs.per_row("sample_weight", sample_weight, X, shape), inputs.per_row("rho", rho, X, shape)
    )
    if taking_part is not None:
        taking_part = move(taking_part, X)
        standing_in = placeholders(taking_part, n_clouds)
        rows = rows.only(taking_part | standing_in)
        if rows.X.shape[0] > used:
            rows = rows.with_placeholders(standing_in[rows.row], options.metric)
    row_name = inputs.RowNames(shape, rows.row)
    rows, magnitude = inputs.check_rows(rows, options.metric, row_name)
    cloud = None if n_clouds == 1 else (arange(X.shape[0], X) if rows.row is None else rows.row) // shape[-1]
    clouds = Clouds(n_clouds, rows.X.shape[0], cloud)
    if rows.weight is not None:
        inputs.check_heaviest(clouds.largest(rows.weight), origin.batched)
    if not precomputed:
        metric = metric or _metric_of(rows.X, magnitude, options, min_max, row_name)
    elif rows.row is None:
        metric = read_matrix(matrix, workers)
    else:
        metric = read_among(matrix if used else full((1, 1), 0, matrix), rows.row, workers)
        rows = rows._replace(
            X=arange(rows.X.shape[0], X)[:, None]
        )  # A point's coordinate is its place in that matrix.
        X = scatter("set", arange(shape[0], X), rows.row, rows.X[:, 0])[:, None]
    space = arrange(rows, origin, clouds, metric, workers=workers)
    return space if taking_part is None else among_all_rows(space, X, taking_part, rows.row)


def workers_for(X: Array, options: SearchOptions) -> Workers:
    # Other libraries bring their own threads, and keep their current device and stream per thread.
    threads = int(options.n_threads or cpu_count()) if is_numpy_array(X) else 1
    on_cpu = memory_of(X) == "cpu"
    if options.working_memory is not None:
        memory = int(float(options.working_memory) * 2**20)
    else:
        memory = CPU_MEMORY if on_cpu else free_memory(X) // 4
    return Workers(threads, memory, on_cpu, options.progress)


def distinct_points(
    rows: inputs.Rows,
    origin: Origin,
    clouds: Clouds,
    metric: Metric,
    engine: Engine,
    workers: Workers,
    how: str = "exact",
    merge: bool = True,
) -> IndexedSpace:
    """`clouds` are those of the rows."""
    X, n, cloud = rows.X, rows.X.shape[0], clouds.of
    in_rows = cloud is None and may_approximate(how, metric, *X.shape)
    embedded = _embedded_rows(X, arange(n, X), metric, workers) if in_rows else None
    first = (
        find_copies(rows, cloud, metric, workers, None if embedded is None else embedded[:n, :])
        if merge
        else None
    )
    stand_in = find_stand_ins(first, rows)
    means, batch = (metric, engine, workers), clouds.count > 1

    if stand_in is None:
        search = (
            search_among(embedded, n, how, *means)
            if in_rows
            else Search.over(metric.embed(X, cloud), *means, batch)
        )
        row = search.index.order
        point_of_row = by_row = invert(row)
    else:
        chosen = indices_of(stand_in == arange(n, X))
        if in_rows:
            del embedded
            search = search_among(_embedded_rows(X, chosen, metric, workers), chosen.shape[0], how, *means)
        else:
            search = Search.over(
                metric.embed(take(X, chosen, axis=0), None if cloud is None else cloud[chosen]), *means, batch
            )
        row, by_row = chosen[search.index.order], invert(search.index.order)
        # The extra last entry serves the rows whose stand-in is −1.
        point_of_row = scatter("set", full(n + 1, -1, row), chosen, by_row)[stand_in]
    weight, copies = weigh(rows, None if stand_in is None else point_of_row, row.shape[0])
    given = rows.weight is not None, None if rows.rho is None else rows.rho[row]
    return IndexedSpace(
        X, origin, clouds.subset(row), row, point_of_row, weight, copies, *given, search=search, by_row=by_row
    )


def find_copies(
    rows: inputs.Rows, cloud: Array | None, metric: Metric, workers: Workers, embedded: Array = None
) -> Array | None:
    """As `first_copies`, for whatever the metric makes one point. The rows may have been `embedded` already."""
    X = rows.X
    if isinstance(metric, Precomputed):
        return first_at_no_distance(metric, rows.counted, workers)
    if metric.wraps:
        return first_on_one_place(X, cloud, rows.counted, metric, workers)
    if metric.on_sphere:  # Parallel rows are one direction. As separate points they would be false peaks.
        X = metric.embed(X).T if embedded is None else embedded
    return first_copies(X, cloud, workers)


def weigh(rows: inputs.Rows, point_of_row: Array | None, size: int) -> tuple[Array, Array | None]:
    """Return the points' `weight` and `copies`. Without a map, each row is a point of weight 1."""
    real = widest("float", rows.X)
    if point_of_row is None:
        return namespace(rows.X).broadcast_to(asarray(1, rows.X, real), (size,)), None
    counted = indices_of(point_of_row >= 0)
    copies = count_by(point_of_row[counted], size)
    if rows.weight is None:
        return cast(copies, real), copies
    return exact_totals(rows.weight[counted], point_of_row[counted], size), copies


def _embedded_rows(X: Array, chosen: Array, metric: Metric, workers: Workers) -> Array:
    """Return the coordinates of some rows, padded, as `(points, axes)`. In slices, it takes only one copy."""
    chosen = pad(chosen, GROUP)
    total, length = chosen.shape[0], workers.slice_length(chosen.shape[0], X.shape[1])
    parts = [slice(start, min(start + length, total)) for start in range(0, total, length)]
    whole = empty((total, X.shape[1]), X)

    def fill(part: slice) -> None:
        nonlocal whole  # Only NumPy gets threads, and it writes in place.
        whole = xpx.at(whole)[part, :].set(metric.embed(take(X, chosen[part], axis=0)).T)

    list(workers.map(fill, parts))
    return whole


def find_stand_ins(first: Array | None, rows: inputs.Rows) -> Array | None:
    """Return the row that stands for each: the densest of its copies that have weight, else the first.

    It is −1 for a row of weight 0. None says that each row is a point of weight 1.
    """
    if rows.weight is None and (first is None or rows.rho is None):
        return first
    first = arange(rows.X.shape[0], rows.X) if first is None else first
    counted = rows.counted
    group = first[counted]
    order = lexsort(group) if rows.rho is None else lexsort(group, -rows.rho[counted])
    best = order[indices_of(run_starts(group[order]))]
    of_group = scatter("set", full(first.shape, -1, first), group[best], counted[best])
    return scatter("set", full(first.shape, -1, first), counted, of_group[group])


def _metric_of(
    X: Array, magnitude: float, options: SearchOptions, min_max: bool, row_name: inputs.RowNames
) -> Metric:
    typical = X[:: dynamic_range.typical_step(X.shape[0]), :]
    marked = dynamic_range.may_be_marker(magnitude, X)
    counts = [dynamic_range.count_beside_markers(X, magnitude, typical)] if marked else []
    dynamic_range.check(X, magnitude, typical, counts, not (min_max or options.metric in ON_SPHERE), row_name)
    if min_max:
        return min_max_metric(options.metric, X)
    return metric_for(options.metric, X, magnitude, inputs.periods(options.period, X.shape[1]))
