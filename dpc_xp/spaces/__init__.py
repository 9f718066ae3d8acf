"""The one place that chooses a space for an input. `protocol` says what a space is.

Dask arrays take the Dask space. The dense space takes what is traced, what `need_not_wait` and what `suits_dense`.
All else is indexed. The limits on a CPU are where the two took about as long, in `benchmarks/speed.py spaces`.
"""

import math
from typing import Any

from array_api_compat import is_jax_array

from ..arrays import Array, is_traced, namespace
from ..arrays.devices import memory_of
from ..arrays.tracing import as_jax_array, untraceable
from ..engines import SMALL_WORK
from ..options import SearchOptions
from . import inputs
from .dense.build import dense_points
from .dense.measures import WIDE
from .dense.unchecked import unchecked_space
from .indexed.build import indexed_space
from .inputs import is_dask
from .protocol import LocalSpace, Space

FEW_PAIRS, FEW_PAIRS_WITH_DC = 2**18, 2**20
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
        _check_traceable(options, with_dc)
        return unchecked_space(inputs.as_floats("X", as_jax_array(X)), options, sample_weight, rho, where)
    if traceable and not with_dc and options.metric != "precomputed":
        X = inputs.as_floats("X", X)
        if need_not_wait(X, options):
            return unchecked_space(X, options, sample_weight, rho, where)
    return _checked_space(
        X, options, sample_weight, rho, where, with_dc, batches=batches, may_be_empty=may_be_empty
    )


def local_space_for(
    X: Any, options: SearchOptions, sample_weight: Any = None, where: Any = None, *, min_max: bool = False
) -> LocalSpace:
    """With `min_max`, distances are measured after each column has been scaled to [0, 1]."""
    return _checked_space(X, options, sample_weight, None, where, with_dc=False, min_max=min_max)


def need_not_wait(X: Array, options: SearchOptions) -> bool:
    """Whether `X` is on an accelerator, and small enough to take all its pairs there."""
    is_small = X.ndim > 1 and math.prod(X.shape) * X.shape[-2] <= ACCELERATOR_WORK
    is_plain = options.engine == "auto" and options.search != "approximate" and options.period is None
    return is_small and is_plain and memory_of(X) != "cpu"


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
    return pairs <= (FEW_PAIRS_WITH_DC if with_dc else FEW_PAIRS) and (
        has_products or pairs * columns <= SMALL_WORK
    )


def _checked_space(
    X: Any, options: SearchOptions, sample_weight: Any, rho: Any, where: Any, with_dc: bool, **kinds: bool
) -> LocalSpace:
    if any(map(is_traced, (X, sample_weight, rho, where))):
        raise untraceable("An estimator, gap_clusters or dc_sweep")
    is_dense = False
    if options.metric != "precomputed":
        X = inputs.as_floats("X", X)
        inputs.check_shape(X, kinds.get("batches", False), kinds.get("may_be_empty", False))
        is_dense = suits_dense(X, _most_taking_part(X, where), options, with_dc)
    return indexed_space(
        X, options, sample_weight, rho, where, arrange=dense_points if is_dense else None, **kinds
    )


def _most_taking_part(X: Array, where: Any) -> int:
    """Only these rows count, so that they get the space that they would get alone."""
    if where is None:
        return X.shape[-2]
    mask = inputs.as_mask(where)
    inputs.check_one_a_row("where", tuple(mask.shape), tuple(X.shape[:-1]))
    return int(namespace(mask).max(namespace(mask).count_nonzero(mask, axis=-1)))


def _check_traceable(options: SearchOptions, with_dc: bool) -> None:
    if with_dc:
        raise untraceable("A density that has a dc, as the default may,")
    if options.metric == "precomputed":
        raise untraceable("metric='precomputed'")
    if options.engine == "compiled":
        raise untraceable("engine='compiled'")
