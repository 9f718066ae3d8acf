"""The one place that chooses a space for an input. `protocol` says what a space is."""

from typing import Any

from ..options import SearchOptions
from .graph.build import graph_space, sparse_space
from .graph.given import is_graph
from .indexed.build import indexed_space
from .inputs import is_dask, is_scipy_sparse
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
    return local_space_for(
        X, options, sample_weight, where, rho=rho, batches=batches, may_be_empty=may_be_empty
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
    min_max: bool = False,
    merge: bool = True,
) -> LocalSpace:
    """With `min_max`, each column is first scaled to [0, 1]. Without `merge`, identical rows stay apart."""
    if is_graph(X, options.metric):
        return graph_space(X, options, sample_weight, rho, where)
    if is_scipy_sparse(X):
        return sparse_space(X, options, sample_weight, rho, where, min_max, merge)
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
    )
