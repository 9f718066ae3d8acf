"""The one place that chooses a space for an input. `protocol` says what a space is.

The dense space takes what is traced, and clouds for which all pairs cost less than an index: see `suits_dense`.
"""

import math
from typing import Any

from array_api_compat import is_jax_array

from ..arrays import Array, is_traced, namespace
from ..arrays.devices import memory_of
from ..arrays.tracing import as_jax_array, untraceable
from ..options import SearchOptions
from . import inputs
from .dense.build import dense_points
from .dense.measures import WIDE
from .dense.unchecked import unchecked_space
from .indexed.build import indexed_space
from .inputs import is_dask
from .protocol import LocalSpace, Space

MOST_SCREENED_ROWS = 4096
MOST_JAX_ROWS = 10_000
"""Up to here, dc is exact in any space."""
FEW_ROWS, FEW_DIFFERENCES = 400, 2**30
"""The second counts one for each pair of rows and each column."""


def space_for(
    X: Any,
    options: SearchOptions,
    sample_weight: Any = None,
    rho: Any = None,
    where: Any = None,
    *,
    batches: bool = False,
    may_be_empty: bool = False,
    has_no_dc: bool = False,
    traceable: bool = False,
) -> Space:
    """A method that `has_no_dc` asks for nearest points only. A `traceable` caller then reads no value."""
    if is_dask(X):
        from .dask.space import DaskSpace

        return DaskSpace(X, options, sample_weight, rho, where, may_be_empty)
    if any(map(is_traced, (X, sample_weight, rho, where))):
        _check_traceable(options, has_no_dc, traceable)
        X = inputs.as_floats("X", as_jax_array(X))
        return unchecked_space(X, options, sample_weight, rho, where)
    arrange = None
    if options.metric != "precomputed":
        X = inputs.as_floats("X", X)
        inputs.check_shape(X, batches, may_be_empty)
        if traceable and has_no_dc and need_not_wait(X, options):
            return unchecked_space(X, options, sample_weight, rho, where)
        arrange = dense_points if suits_dense(X, options, where, has_no_dc) else None
    return indexed_space(
        X, options, sample_weight, rho, where, batches=batches, may_be_empty=may_be_empty, arrange=arrange
    )


def local_space_for(
    X: Any, options: SearchOptions, sample_weight: Any = None, where: Any = None, *, min_max: bool = False
) -> LocalSpace:
    """With `min_max`, distances are measured after each column has been scaled to [0, 1]."""
    arrange = None
    if any(map(is_traced, (X, sample_weight, where))):
        raise untraceable("An estimator, like dc_sweep,")
    if options.metric != "precomputed":
        X = inputs.as_floats("X", X)
        inputs.check_shape(X, batches=False)
        arrange = dense_points if suits_dense(X, options, where, True) else None
    return indexed_space(X, options, sample_weight, where=where, min_max=min_max, arrange=arrange)


def suits_dense(X: Array, options: SearchOptions, where: Any, has_no_dc: bool) -> bool:
    """Naming an engine asks for the index, except where the library would compile for each of its shapes."""
    rows, columns = _most_taking_part(X, where), X.shape[-1]
    if options.engine == "portable" or memory_of(X) != "cpu":
        keeps_own_arrays = options.engine == "portable" or (
            options.engine == "auto" and memory_of(X) == "other"
        )
        return is_jax_array(X) and keeps_own_arrays and rows <= MOST_JAX_ROWS
    if options.engine == "compiled":
        return False
    if columns <= WIDE:
        return math.prod(X.shape[:-2]) * rows <= FEW_ROWS
    is_screened = has_no_dc and options.metric in ("euclidean", "cosine") and options.period is None
    return rows <= (MOST_SCREENED_ROWS if is_screened else FEW_ROWS)


def need_not_wait(X: Array, options: SearchOptions) -> bool:
    """Whether `X` is on an accelerator that takes all its pairs in about the time of an index's round trips."""
    is_small = math.prod(X.shape) * X.shape[-2] <= FEW_DIFFERENCES
    return is_small and options.engine == "auto" and options.period is None and memory_of(X) != "cpu"


def _most_taking_part(X: Array, where: Any) -> int:
    """Only these rows count, so that they get the space that they would get alone."""
    if where is None:
        return X.shape[-2]
    mask = inputs.as_mask(where)
    inputs.check_one_a_row("where", tuple(mask.shape), tuple(X.shape[:-1]))
    return int(namespace(mask).max(namespace(mask).count_nonzero(mask, axis=-1)))


def _check_traceable(options: SearchOptions, has_no_dc: bool, traceable: bool) -> None:
    if not traceable:
        raise untraceable("An estimator, like gap_clusters,")
    if not has_no_dc:
        raise untraceable("A density that has a dc, as the default may,")
    if options.metric == "precomputed":
        raise untraceable("metric='precomputed'")
    if options.engine == "compiled":
        raise untraceable("engine='compiled'")
