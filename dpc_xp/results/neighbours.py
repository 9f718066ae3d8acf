"""Neighbour lists as a result, to keep, to pass on, or to cluster many times."""

import math
from functools import partial
from typing import Any

from ..arrays import Array, asarray, contiguous, namespace, take
from ..arrays.devices import on_device_of
from ..options import EngineName, MetricName, Period, SearchName, SearchOptions, check_count
from ..spaces import local_space_for
from ..spaces.graph.given import NeighborGraph, is_graph
from ..spaces.protocol import SomeLists, Space


def neighbor_graph(
    X: Any,
    n_neighbors: int,
    *,
    search: SearchName = "auto",
    metric: MetricName = "euclidean",
    period: Period = None,
    engine: EngineName = "auto",
    working_memory: float | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> NeighborGraph:
    """Return each row's nearest other rows: nearest first, and at equal distance the lower row.

    Copies of a row are its neighbours at distance 0. Where there are too few rows, lists end in −1 and infinity.

    Parameters
    ----------
    X : array of shape (n, d), or (B, n, d) for a batch of clouds; or a SciPy sparse matrix
    n_neighbors : int
    search : {"auto", "exact", "approximate"}, default="auto"
        An approximate search finds at least 95% of the neighbours, as measured on a sample, and is the same on
        every run. "auto" takes it only where the points fill so many dimensions that an exact one would take
        several times as long. Either is exact where that is quicker. The result's `recall` says which ran.
    metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`.

    Examples
    --------
    >>> neighbor_graph([[0.0], [1.0], [3.0]], 1).indices
    array([[1],
           [0],
           [1]])
    """
    check_count("n_neighbors", n_neighbors)
    options = SearchOptions(metric, period, engine, working_memory, n_threads, progress, search)
    if is_graph(X, options.metric):
        raise TypeError("X is a neighbour graph already; pass it to an estimator, or pass the points here.")
    with on_device_of(X):
        space = local_space_for(X, options, batches=True, merge=False)
        columns = space.neighbours(int(n_neighbors)).map(partial(_as_users_see, space))
        # A whole list is moved to its row at once, or each entry would be a trip to memory.
        by_row = (take(contiguous(columns.pop(0).T), space.point_of_row, axis=0) for _ in range(2))
        xp, shape = namespace(space.row), (*space.origin.shape, -1)
        indices, distances = (space.origin.give(xp.reshape(x, shape)) for x in by_row)
    kind = "cosine" if options.metric == "cosine" else "precomputed"
    return NeighborGraph(indices, distances, metric=kind, recall=space.recall)


def _as_users_see(space: Space, lists: SomeLists) -> list[Array]:
    """Return the neighbours' rows and distances."""
    xp, lengths = namespace(space.row), lists.lengths
    found, rows = xp.isfinite(lengths), space.clouds.within(take(space.row, lists.points), space.X.shape[0])
    return [
        xp.where(found, rows, asarray(-1, rows)),
        xp.where(found, space.metric.distance(lengths), asarray(math.inf, lengths)),
    ]
