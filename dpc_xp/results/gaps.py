"""Groups by a gap, which need no density."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from ..arrays import Array
from ..arrays.devices import on_device_of
from ..arrays.tracing import outside_torch_compile
from ..methods.gaps import groups_by_gap
from ..methods.summary import central_members
from ..options import EngineName, GapOptions, MetricName, Period, SearchOptions
from ..spaces import space_for
from .clusters import Clusters
from .peaks import PointSet, on_own_device


@outside_torch_compile
def gap_clusters(
    X: Any,
    max_gap: float,
    *,
    min_samples: int = 1,
    min_cluster_size: int = 1,
    where: Any = None,
    sample_weight: Any = None,
    metric: MetricName = "euclidean",
    period: Period = None,
    engine: EngineName = "auto",
    working_memory: float | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> "GapClusters":
    """Return the groups that steps of at most `max_gap` connect, largest first.

    This is Euclidean cluster extraction, and with `min_samples` it is DBSCAN. No list of pairs is kept, and in few
    dimensions a wider gap costs no more.

    Parameters
    ----------
    X : array of shape (n, d), or (B, n, d) for a batch of clouds
        As for `decision_graph`, but it may have no rows.
    max_gap : float
        A distance, in the units of `X`.
    min_samples : int, default=1
        Above 1, a point with less weight than this within `max_gap`, its own included, connects nothing. It takes
        the label of the nearest point that does, if one lies within `max_gap`, and else −1.
    min_cluster_size : int, default=1
        Groups of fewer rows are labelled −1.
    where, sample_weight, metric, period, engine, working_memory, n_threads, progress
        See `decision_graph`.

    Examples
    --------
    >>> gap_clusters([[0.0], [5.0], [5.4], [5.8], [0.3], [9.0]], 0.5, min_cluster_size=2).labels
    array([ 1,  0,  0,  0,  1, -1])
    """
    rule = GapOptions(max_gap, min_samples, min_cluster_size)
    search = SearchOptions(metric, period, engine, working_memory, n_threads, progress)
    with on_device_of(X):
        space = space_for(X, search, sample_weight, where=where, batches=True, may_be_empty=True)
        clusters = GapClusters(PointSet(space.by_rows()), rule)
        space.keep_rows()
    return clusters


class GapClusters(Clusters):
    """The groups by a gap. Among equally large ones, that of the lowest row comes first.

    A group's centre is its member nearest to the centroid; with precomputed distances, its first row.
    """

    def __init__(self, graph: PointSet, rule: GapOptions) -> None:
        super().__init__(graph, groups_by_gap(graph._space, rule))
        self._rule, self.max_gap = rule, float(rule.max_gap)
        self._reach = self.max_gap

    @on_own_device
    def regroup(self, max_gap: float) -> Self:
        """Return the groups by another gap, without indexing the points again."""
        return type(self)(self.graph, replace(self._rule, max_gap=max_gap))

    @cached_property
    def _centers(self) -> Array:
        return central_members(self._space, self._clusters)
