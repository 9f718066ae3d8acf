"""From a user's arrays and options to indexed points: the first step of every method."""

import math
from typing import Any

from array_api_compat import is_numpy_array
from joblib import cpu_count  # Comes with scikit-learn, and heeds affinity and a container's quota.

from . import dynamic_range, inputs
from .arrays import Array, arange, namespace
from .arrays.devices import Origin, free_memory, memory_of
from .arrays.workers import Workers
from .distance_matrix import as_distances, read_matrix
from .engines import choose_engine
from .geometry.metrics import ON_SPHERE, Metric, metric_for, min_max_metric
from .methods.points import Points, Rows, distinct_points
from .options import SearchOptions

CPU_MEMORY = 2**29


def prepare(
    X: Any,
    options: SearchOptions,
    sample_weight: Any = None,
    rho: Any = None,
    *,
    batches: bool = False,
    min_max: bool = False,
) -> tuple[Points, Origin]:
    """Check the input, choose the engine, and merge and index the rows."""
    precomputed = options.metric == "precomputed"
    X = as_distances(X) if precomputed else inputs.as_floats("X", X)
    if not precomputed:
        inputs.check_shape(X, batches)
    origin = Origin.of(X, batched=X.ndim == 3)
    engine, X = choose_engine(X, options.engine, precomputed)
    workers = workers_for(X, options)
    if precomputed:
        matrix = read_matrix(X, workers)
        X = arange(matrix.size, X)[:, None]  # The points' numbers serve as their rows.
    xp, shape = namespace(X), tuple(X.shape[:-1])
    X, weight, rho, magnitude = inputs.check_rows(
        xp.reshape(X, (-1, X.shape[-1])), sample_weight, rho, options.metric, shape
    )
    if weight is not None:
        inputs.check_heaviest(xp.max(xp.reshape(weight, (-1, shape[-1])), axis=1), origin.batched)
    metric = matrix if precomputed else _measure_rows(X, magnitude, options, min_max)
    return distinct_points(Rows(X, math.prod(shape[:-1]), weight, rho), metric, engine, workers), origin


def workers_for(X: Array, options: SearchOptions) -> Workers:
    # Other libraries bring their own threads, and keep their current device and stream per thread.
    threads = int(options.n_threads or cpu_count()) if is_numpy_array(X) else 1
    on_cpu = memory_of(X) == "cpu"
    if options.working_memory is not None:
        memory = int(float(options.working_memory) * 2**20)
    else:
        memory = CPU_MEMORY if on_cpu else free_memory(X) // 4
    return Workers(threads, memory, on_cpu, options.progress)


def _measure_rows(X: Array, magnitude: float, options: SearchOptions, min_max: bool) -> Metric:
    typical = X[:: dynamic_range.typical_step(X.shape[0]), :]
    marked = dynamic_range.may_be_marker(magnitude, X)
    counts = [dynamic_range.count_beside_markers(X, magnitude, typical)] if marked else []
    dynamic_range.check(X, magnitude, typical, counts, spans=not (min_max or options.metric in ON_SPHERE))
    if min_max:
        return min_max_metric(options.metric, X)
    return metric_for(options.metric, X, magnitude, inputs.periods(options.period, X.shape[1]))
