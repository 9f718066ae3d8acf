"""From a neighbour graph or sparse rows to a space. Each row is indexed by its number, which copies share."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from ...arrays import Array, cast, count_by, indices_of, namespace, widest
from ...arrays.devices import Origin, move
from ...engines import choose_engine
from ...engines.listed import ListingMetric
from ...options import SearchOptions
from .. import inputs
from ..indexed.build import indexed_space, workers_for
from ..indexed.space import IndexedSpace
from ..indexed.taking_part import mask_of
from ..protocol import LocalSpace
from .given import GivenEdges, NeighborGraph, checked, edges_of
from .known_pairs import KnownPairs
from .space import GraphSpace
from .sparse_rows import SparseRows


def graph_space(X: Any, options: SearchOptions, sample_weight: Any, rho: Any, where: Any) -> GraphSpace:
    if options.period is not None:
        raise ValueError(
            f"period={options.period!r} needs coordinates, which a neighbour graph lacks; leave it out."
        )
    given = edges_of(X)
    origin = Origin.of(given.distance, given.shape[:1])
    distance = choose_engine(given.distance, options.engine, "precomputed")[1]
    given = GivenEdges(move(given.row, distance), move(given.column, distance), distance, given.shape)
    if (taking_part := mask_of(where, distance, origin.shape)) is not None:
        given = given.only(taking_part[given.row] & taking_part[given.column])
    cosine = "cosine" in (options.metric, getattr(X, "metric", None))
    metric = KnownPairs.of(checked(given, has_diagonal=True), cosine)
    if (weight := inputs.per_row("sample_weight", sample_weight, distance, origin.shape)) is not None:
        taking_part = namespace(weight).ones_like(weight > 0) if taking_part is None else taking_part
        if bool(namespace(weight).any(weighted := (weight > 0) & taking_part)):
            taking_part = taking_part & ((weight != 0) | _is_beside(metric, weighted))
    space = _over_numbers(metric.number, metric, options, weight, rho, taking_part)
    assert isinstance(space, IndexedSpace)
    parts: dict[str, Any] = {field.name: getattr(space, field.name) for field in fields(space) if field.init}
    parts["origin"] = origin
    return GraphSpace(**parts, given_recall=X.recall if isinstance(X, NeighborGraph) else None)


def sparse_space(
    X: Any,
    options: SearchOptions,
    sample_weight: Any,
    rho: Any,
    where: Any,
    min_max: bool = False,
    merge: bool = True,
) -> LocalSpace:
    if options.period is not None:
        raise ValueError(f"X is sparse, which period={options.period!r} does not take; pass X.toarray().")
    inputs.check_shape(X, batches=False)
    like = choose_engine(np.empty((0, 1)), options.engine, "precomputed")[1]
    taking_part = mask_of(where, like, X.shape[:1])
    metric = SparseRows.of(X, options.metric, taking_part, min_max)
    number = metric.first_copies(workers_for(like, options))
    return _over_numbers(number, metric, options, sample_weight, rho, taking_part, merge)


def _over_numbers(
    number: Array,
    metric: ListingMetric,
    options: SearchOptions,
    weight: Any,
    rho: Any,
    where: Any,
    merge: bool = True,
) -> LocalSpace:
    options = replace(options, metric="euclidean", engine="portable")
    return indexed_space(
        cast(number, widest("float", number))[:, None],
        options,
        weight,
        rho,
        where,
        metric=metric,
        merge=merge,
    )


def _is_beside(metric: KnownPairs, marked: Array) -> Array:
    """Mark the rows that have an edge to a marked one. A row of weight 0 that has none cannot take a label."""
    n, edges = metric.columns, metric.edges
    is_marked = count_by(metric.number[indices_of(marked)], n) > 0
    return (count_by(edges.source[indices_of(is_marked[edges.target])], n) > 0)[metric.number]
