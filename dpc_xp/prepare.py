"""From a user's arrays and options to indexed points: the first step of every method."""

import math
from typing import Any

from array_api_compat import is_numpy_array
from joblib import cpu_count  # Comes with scikit-learn, and heeds affinity and a container's quota.

from . import inputs
from .arrays import Array, arange, asarray, namespace, widest
from .arrays.devices import Origin, free_memory, memory_of
from .arrays.workers import Workers
from .engines import choose_engine
from .geometry import rules
from .geometry.metrics import Metric, Precomputed, metric_for, min_max_metric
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
    X, precomputed = inputs.as_floats("X", X), options.metric == "precomputed"
    if not precomputed:
        inputs.check_shape(X, batches)
    origin = Origin.of(X, batched=X.ndim == 3)
    engine, X = choose_engine(X, options.engine, precomputed)
    workers = workers_for(X, options)
    if precomputed:
        X, metric = _read_matrix(X, workers)
    xp, shape = namespace(X), tuple(X.shape[:-1])
    X = xp.reshape(X, (-1, X.shape[-1]))
    weight = inputs.per_row("sample_weight", sample_weight, X, shape)
    if weight is not None:
        inputs.check_weights(weight, shape)
        if options.metric == "cosine":  # Zeros that only pad a cloud need no direction of their own.
            X = xp.where(((weight == 0) & xp.all(X == 0, axis=1))[:, None], asarray(1, X), X)
    if not precomputed:
        metric = _measure_rows(X, shape, options, min_max)
    rows = Rows(X, math.prod(shape[:-1]), weight, inputs.per_row("rho", rho, X, shape))
    return distinct_points(rows, metric, engine, workers), origin


def workers_for(X: Array, options: SearchOptions) -> Workers:
    # Other libraries bring their own threads, and keep their current device and stream per thread.
    threads = int(options.n_threads or cpu_count()) if is_numpy_array(X) else 1
    on_cpu = memory_of(X) == "cpu"
    if options.working_memory is not None:
        memory = int(float(options.working_memory) * 2**20)
    else:
        memory = CPU_MEMORY if on_cpu else free_memory(X) // 4
    return Workers(threads, memory, on_cpu, options.progress)


def _measure_rows(X: Array, shape: tuple[int, ...], options: SearchOptions, min_max: bool) -> Metric:
    magnitude = inputs.check_coordinates(X, options.metric, shape)
    if min_max:
        return min_max_metric(options.metric, X)
    if options.metric not in ("cosine", "haversine"):
        inputs.check_dynamic_range(X, magnitude, X[:: inputs.typical_step(X.shape[0]), :])
    return metric_for(options.metric, X, magnitude, inputs.periods(options.period, X.shape[1]))


def _read_matrix(D: Array, workers: Workers) -> tuple[Array, Metric]:
    """Return the points' numbers, which serve as their rows, and the metric that looks them up."""
    n, longest = inputs.check_matrix(D, workers)
    bits = namespace(D).finfo(widest("float", D)).bits
    return arange(n, D)[:, None], Precomputed(rules.PRECOMPUTED, bits, 4 * longest or 1.0, matrix=D, size=n)
