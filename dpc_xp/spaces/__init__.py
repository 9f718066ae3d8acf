"""The one place that chooses a space for an input. `protocol` says what a space is.

Dask arrays, neighbour graphs and sparse rows have their own. The dense space takes what is traced, what
`need_not_wait` and what `suits_dense`. All else is indexed. The limits on a CPU lie where these two take about
as long, which `benchmarks/speed.py spaces` shows.
"""

import math
from typing import Any

from array_api_compat import is_array_api_obj, is_jax_array

from ..arrays import Array, is_traced, namespace
from ..arrays.devices import memory_of
from ..arrays.tracing import as_jax_array, untraceable
from ..engines import SMALL_WORK
from ..options import SearchOptions
from . import inputs
from .dense.build import dense_points
from .dense.measures import WIDE
from .dense.unchecked import unchecked_space
from .graph.build import graph_space, sparse_space
from .graph.given import is_graph
from .indexed.build import indexed_space
from .inputs import is_dask, is_scipy_sparse
from .protocol import LocalSpace, Space

FEW_PAIRS, FEW_WIDE_PAIRS = 2**15, 2**20
"""Few wide rows never get the compiled engine, and so are longer in reaching the point where an index pays."""
SCREENED_ROWS, SCREENED_ROWS_A_COLUMN = 4096, 16
JAX_ROWS = 10_000
"""Beyond this, dc is defined by a sample."""
ACCELERATOR_WORK = 2**30
"""In pairs times columns."""


def space_for(
    X: Any,
    options: SearchOptions,
    sample_weight: Any = None,
    rho: Any = None,
    where: Any = None,
    *,
    batches: bool = False,
    may_be_empty: bool = False,
    with_dc: bool = False,
    traceable: bool = False,
) -> Space:
    """`with_dc` says that the density may have one. Otherwise, a `traceable` caller reads no value."""
    if is_dask(X):
        from .dask.space import DaskSpace

        return DaskSpace(X, options, sample_weight, rho, where, may_be_empty)
    if traceable and any(map(is_traced, (X, sample_weight, rho, where))):
        _check_traceable(X, options, with_dc)
        return unchecked_space(as_jax_array(X), options, sample_weight, rho, where)
    if traceable and not with_dc and need_not_wait(X, options):
        return unchecked_space(X, options, sample_weight, rho, where)
    return local_space_for(
        X, options, sample_weight, where, rho=rho, batches=batches, may_be_empty=may_be_empty, with_dc=with_dc
    )


def local_space_for(
    X: Any,
    options: SearchOptions,
    sample_weight: Any = None,
    where: Any = None,
    *,
    rho: Any = None,
    batches: bool = False,
    may_be_empty: bool = False,
    with_dc: bool = False,
    min_max: bool = False,
    merge: bool = True,
) -> LocalSpace:
    """With `min_max`, each column is first scaled to [0, 1]. Without `merge`, identical rows stay apart."""
    if any(map(is_traced, (X, sample_weight, rho, where))):
        raise untraceable("An estimator, or any function but decision_graph,")
    if is_graph(X, options.metric):
        return graph_space(X, options, sample_weight, rho, where)
    if is_scipy_sparse(X):
        return sparse_space(X, options, sample_weight, rho, where, min_max, merge)
    is_dense = False
    if merge and options.metric != "precomputed":
        X = inputs.as_floats("X", X)
        inputs.check_shape(X, batches, may_be_empty)
        is_dense = suits_dense(X, _most_taking_part(X, where), options, with_dc)
    return indexed_space(
        X,
        options,
        sample_weight,
        rho,
        where,
        batches=batches,
        may_be_empty=may_be_empty,
        min_max=min_max,
        merge=merge,
        arrange=dense_points if is_dense else None,
    )


def need_not_wait(X: Any, options: SearchOptions) -> bool:
    """Whether `X` holds points on an accelerator, and few enough to take all their pairs there."""
    is_plain = options.metric != "precomputed" and options.period is None and options.search != "approximate"
    if not (is_plain and options.engine == "auto" and is_array_api_obj(X)) or inputs.is_sparse(X):
        return False
    return memory_of(X) != "cpu" and X.ndim > 1 and math.prod(X.shape) * X.shape[-2] <= ACCELERATOR_WORK


def suits_dense(X: Array, rows: int, options: SearchOptions, with_dc: bool) -> bool:
    """`rows` take part in the largest cloud. Naming an engine asks for the index, but not in JAX."""
    memory, columns = memory_of(X), X.shape[-1]
    if options.search == "approximate":
        return False
    if is_jax_array(X) and (options.engine == "portable" or (options.engine, memory) == ("auto", "other")):
        return rows <= JAX_ROWS  # It compiles anew for each shape, and an index has many.
    if options.engine != "auto" or memory != "cpu":
        return False
    has_products = columns > WIDE and options.metric in ("euclidean", "cosine") and options.period is None
    if has_products and not with_dc and rows <= min(SCREENED_ROWS, SCREENED_ROWS_A_COLUMN * columns):
        return True
    pairs = math.prod(X.shape[:-2]) * rows**2
    is_few = pairs <= (FEW_WIDE_PAIRS if columns > WIDE else FEW_PAIRS)
    return is_few and (has_products or pairs * columns <= SMALL_WORK)


def _most_taking_part(X: Array, where: Any) -> int:
    """Only these rows count, so that they get the space that they would get alone."""
    if where is None:
        return X.shape[-2]
    mask = inputs.as_mask(where)
    inputs.check_one_a_row("where", tuple(mask.shape), tuple(X.shape[:-1]))
    return int(namespace(mask).max(namespace(mask).count_nonzero(mask, axis=-1)))


def _check_traceable(X: Any, options: SearchOptions, with_dc: bool) -> None:
    if options.metric == "precomputed" or is_graph(X, options.metric) or is_scipy_sparse(X):
        raise untraceable("metric='precomputed', a neighbour graph or sparse input")
    if with_dc:
        raise untraceable("A density that has a dc, as the default may,")
    if options.engine == "compiled":
        raise untraceable("engine='compiled'")
