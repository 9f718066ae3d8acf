"""A neighbour graph as a metric: an edge counts in both directions, and any other pair is far."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...arrays import (
    Array,
    arange,
    argsort,
    asarray,
    cast,
    count_by,
    full,
    indices_of,
    namespace,
    ranges,
    run_starts,
    running_count,
    scatter,
    take,
    to_host,
)
from ...arrays.devices import move
from ...arrays.forest import join_components
from ...engines.listed import Counts, ListingMetric
from ...engines.portable import Pairs
from ...geometry import rules
from .. import inputs
from .given import GivenEdges, checked, edges_of

FAR = 1024
"""In units of the longest edge: the length of a pair that is not known."""


class Adjacency(NamedTuple):
    """Edges in the order of their two numbers, each once. Those from number i begin at `starts[i]`."""

    starts: Array
    source: Array
    target: Array
    measure: Array

    @classmethod
    def of(cls, source: Array, target: Array, measure: Array, count: int) -> "Adjacency":
        """Of repeated edges, the shortest stays."""
        xp, order = namespace(source), argsort(target)
        order = order[argsort(source[order])]
        source, target, measure = source[order], target[order], measure[order]
        is_first = run_starts(source) | run_starts(target)
        first = indices_of(is_first)
        measure = scatter("min", measure[first], running_count(is_first) - 1, measure)
        starts = xp.cumulative_sum(count_by(source[first], count), include_initial=True)
        return cls(cast(starts, source.dtype), source[first], target[first], measure)

    @classmethod
    def both_ways(cls, a: Array, b: Array, measure: Array, count: int) -> "Adjacency":
        """Each number also gets an edge to itself."""
        xp, own = namespace(a), arange(count, a, a.dtype)
        return cls.of(
            xp.concat([a, b, own]),
            xp.concat([b, a, own]),
            xp.concat([measure, measure, full(count, 0, measure)]),
            count,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownPairs(ListingMetric):
    edges: Adjacency
    number: Array
    """Each row's. Rows at distance 0 share one."""
    reach: Array
    """For each number, the measure up to which its own list goes."""
    horizon: float
    """A length that most lists stay within. An absent neighbour is taken to be at least so far."""
    is_complete = False

    @classmethod
    def of(cls, given: GivenEdges, cosine: bool) -> "KnownPairs":
        xp, n, kind = namespace(given.row), given.shape[0], rules.COSINE if cosine else rules.PRECOMPUTED
        copies = given.only(given.distance == 0)
        number = join_components(arange(n, given.row, given.row.dtype), copies.row, copies.column)
        a, b, measure = number[given.row], number[given.column], _measures(given, kind)
        reach = scatter("max", full(n, 0, measure), a, measure)
        lengths = to_host(rules.length_of(reach[indices_of(reach > 0)], kind))
        horizon, longest = np.quantile(lengths, [0.9, 1]).tolist() if lengths.size else (1.0, 1.0)
        edges = Adjacency.both_ways(a, b, measure, n)
        return cls(
            kind,
            xp.finfo(measure.dtype).bits,
            2 * FAR * longest,
            columns=n,
            edges=edges,
            number=number,
            reach=reach,
            horizon=horizon,
        )

    @property
    def far(self) -> float:
        return self.ceiling / 2

    @property
    def only_connects(self) -> bool:
        xp, unit = namespace(self.reach), 2 if self.kind == rules.COSINE else 1
        return bool(xp.all((self.edges.measure == 0) | (self.edges.measure == unit)))

    def measure(self, a: Array, b: Array) -> Array:
        """Bisect each source's edges, all at once."""
        xp, edges = namespace(a), self.edges
        i, j = xp.broadcast_arrays(self.numbers(a), self.numbers(b))
        low, high = take(edges.starts, i), take(edges.starts, i + 1) - 1
        while bool(xp.any(low < high)):
            middle = (low + high) // 2
            before = (take(edges.target, middle) < j) & (low < high)
            low, high = xp.where(before, middle + 1, low), xp.where(before, high, middle)
        unknown = asarray(rules.measure_of(self.far, self.kind), edges.measure)
        return xp.where(take(edges.target, low) == j, take(edges.measure, low), unknown)

    def pairs(
        self, asking: Array, offered: Array, counts: Counts, k: int | None, elements: int
    ) -> Iterator[Pairs]:
        xp, edges = namespace(asking), self.edges
        place = scatter(
            "set", full(edges.starts.shape, -1, offered), offered, arange(offered.shape[0], offered)
        )
        first, degree = edges.starts[asking], edges.starts[asking + 1] - edges.starts[asking]
        runs = to_host(indices_of(run_starts(xp.cumulative_sum(degree) // elements))).tolist()
        for start, stop in pairwise([*runs, asking.shape[0]]):
            entries, query = ranges(first[start:stop], degree[start:stop])
            present = indices_of(place[edges.target[entries]] >= 0)
            entries, query = entries[present], query[present] + start
            candidate, measure = place[edges.target[entries]], edges.measure[entries]
            kept = indices_of(counts(query, candidate, measure))
            yield Pairs(query[kept], candidate[kept], measure[kept])

    def extended(self, X: Any, caller: str) -> tuple["KnownPairs", Array]:
        given = edges_of(X, self.columns)
        inputs.check_columns(np.empty((0, given.shape[1])), self.columns, caller)
        row, column, distance = (move(x, self.number) for x in checked(given, has_diagonal=False)[:3])
        n, count = self.columns, given.shape[0]
        measure = _measures(given._replace(distance=distance), self.kind)
        edges = Adjacency.of(row + n, self.number[column], measure, n + count)
        return replace(self, edges=edges), cast(arange(count, row) + n, distance.dtype)[None, :]

    def contracted(self, numbers: Array, into: Array) -> "KnownPairs":
        """Give the edges of some numbers to others."""
        renamed = scatter("set", arange(self.columns, numbers, numbers.dtype), numbers, into)
        edges = Adjacency.both_ways(
            renamed[self.edges.source], renamed[self.edges.target], self.edges.measure, self.columns
        )
        reach = scatter("max", full(self.columns, 0, self.reach), renamed, self.reach)
        return replace(self, edges=edges, number=renamed[self.number], reach=reach)


def _measures(given: GivenEdges, kind: int) -> Array:
    return 2 * given.distance if kind == rules.COSINE else given.distance
