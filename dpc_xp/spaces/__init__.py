"""The one place that chooses a space for an input. `protocol` says what a space is."""

from typing import Any

from ..options import SearchOptions
from .indexed.build import indexed_space
from .inputs import is_dask
from .protocol import LocalSpace, Space


def space_for(
    X: Any,
    options: SearchOptions,
    sample_weight: Any = None,
    rho: Any = None,
    where: Any = None,
    *,
    batches: bool = False,
    may_be_empty: bool = False,
) -> Space:
    if is_dask(X):
        from .dask.space import DaskSpace

        return DaskSpace(X, options, sample_weight, rho, where, may_be_empty)
    return indexed_space(X, options, sample_weight, rho, where, batches=batches, may_be_empty=may_be_empty)


def local_space_for(
    X: Any, options: SearchOptions, sample_weight: Any = None, where: Any = None, *, min_max: bool = False
) -> LocalSpace:
    """With `min_max`, distances are measured after each column has been scaled to [0, 1]."""
    return indexed_space(X, options, sample_weight, where=where, min_max=min_max)
