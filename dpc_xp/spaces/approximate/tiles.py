"""The nearest of some points to others, where only the members of one group are compared."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Array,
    HostArray,
    arange,
    argsort,
    asarray,
    cast,
    count_by,
    flat,
    full,
    indices_of,
    namespace,
    rough_smallest,
    run_starts,
    running_count,
    scatter,
    set_rows,
    take,
    to_host,
)
from ...arrays.workers import Workers, checkpoint
from ...geometry.elementwise import maximum, minimum
from ...geometry.products import squared_norms

SIDE = 2048
"""The most queries, or targets, of one product. Results depend on it, so it does not follow the memory."""
CANCELLING = 64
"""A measure this many times smaller than its norms is taken again, from differences."""
MERGED_AT_ONCE = 2**15


class Grouping(NamedTuple):
    """Points in the order of their groups. A point may be in several."""

    members: Array
    sizes: HostArray

    @classmethod
    def by(cls, groups: Array, count: int, joined: Array = None) -> "Grouping":
        """`groups` has a row of group numbers for each point, which joins them all, or the marked ones."""
        entries = arange(math.prod(groups.shape), groups) if joined is None else indices_of(joined)
        group = flat(groups)[entries]
        members = cast(entries[argsort(group)] // groups.shape[1], groups.dtype)
        return cls(members, to_host(count_by(group, count)).astype(np.int64))

    @classmethod
    def of(cls, members: Array) -> "Grouping":
        return cls(cast(members, namespace(members).int32), np.array([members.shape[0]]))

    def runs(self, group: int, start: int) -> list[tuple[int, int]]:
        """Cut the group that begins at `start` into runs of about equal length, as starts and stops."""
        size = int(self.sizes[group])
        count = -(-size // SIDE)
        return [(start + size * run // count, start + size * (run + 1) // count) for run in range(count)]


class Found(NamedTuple):
    """Each query's nearest so far, as `(queries, k)`. Where there is none, the measure is ∞."""

    measures: Array
    points: Array


@dataclass(frozen=True, eq=False)
class Comparison:
    """Points as `(points, axes)` rows. With `keys`, a target counts only if its key is below the query's limit."""

    queries: Array
    targets: Array
    k: int
    workers: Workers
    keys: Array = None
    limit: Array = None

    def among_all(self, asking: Array, offered: Array | None = None) -> Found:
        offered = arange(self.targets.shape[0], asking) if offered is None else offered
        return self.within(Grouping.of(asking), Grouping.of(offered))

    def within(self, asking: Grouping, offered: Grouping, title: str = "") -> Found:
        """Compare the queries of each group with its targets."""
        shape = self.queries.shape[0], self.k
        found = Found(full(shape, math.inf, self.queries), full(shape, -1, offered.members))
        waiting, count = list[tuple[Array, Found]](), 0

        def compare(runs: HostArray) -> tuple[Array, Found]:
            queries = _padded(asking.members, runs[:, :2], self._step)
            mirrored = (
                asking is offered and self.queries is self.targets and (runs[:, :2] == runs[:, 2:]).all()
            )
            return self._compare(
                queries, queries if mirrored else _padded(offered.members, runs[:, 2:], self._step)
            )

        with self.workers.own_blas_threads():
            for result in self.workers.map(compare, list(self._batches(asking, offered)), title):
                waiting.append(result)
                if (count := count + result[0].shape[0]) >= MERGED_AT_ONCE:
                    found, waiting, count = _merged(found, waiting), [], 0
        return _merged(found, waiting) if waiting else found

    @property
    def _step(self) -> int:
        """Runs are padded to multiples of this, so that tiles share shapes."""
        return 16 if self.workers.on_cpu else 256

    def _batches(self, asking: Grouping, offered: Grouping) -> Iterator[HostArray]:
        """Yield tiles of one padded shape, each as the start and stop of its queries and of its targets."""
        first_query, first_target = (np.cumsum(x.sizes) - x.sizes for x in (asking, offered))
        tiles = [
            (*queries, *targets)
            for group in np.flatnonzero(asking.sizes).tolist()
            for queries in asking.runs(group, first_query[group])
            for targets in offered.runs(group, first_target[group])
        ]

        def shape(tile: tuple[int, ...]) -> list[int]:
            return [-((tile[at] - tile[at + 1]) // self._step) * self._step for at in (0, 2)]

        elements, axes = 2**18 if self.workers.on_cpu else 2**27, self.targets.shape[1]
        for (rows, columns), alike in groupby(sorted(tiles, key=shape), shape):
            runs, count = (
                np.array(list(alike)),
                max(1, elements // (rows * columns + (rows + columns) * axes)),
            )
            yield from np.split(runs, range(count, len(runs), count))

    def _compare(self, queries: Array, targets: Array) -> tuple[Array, Found]:
        """Both are `(tiles, points)`, padded with −1. Returns the queries, flat, and what was found for them."""
        checkpoint()
        xp, far = namespace(targets), asarray(math.inf, self.targets)
        there = take(self.targets, maximum(targets, 0), axis=0)
        centre = _central(there)
        there -= centre
        here = there if queries is targets else take(self.queries, maximum(queries, 0), axis=0) - centre
        norms = squared_norms(here)[:, :, None]
        measures = here @ there.mT  # Of a matrix with itself, BLAS works out only half.
        measures *= -2
        measures += norms
        measures += xp.where(targets >= 0, norms[:, :, 0] if here is there else squared_norms(there), far)[
            :, None, :
        ]
        if self.keys is not None:
            keys, limit = take(self.keys, maximum(targets, 0)), take(self.limit, maximum(queries, 0))
            measures = xp.where(keys[:, None, :] < limit[:, :, None], measures, far)

        columns, k = targets.shape[1], min(self.k, targets.shape[1])
        places = rough_smallest(measures, k)
        nearest = take(
            flat(targets), places % columns + arange(places.shape[0], places)[:, None, None] * columns
        )
        measures = take(flat(measures), places)
        again = indices_of((measures * CANCELLING < norms) & (queries >= 0)[:, :, None])
        ends = (
            take(self.queries, flat(queries)[again // k], axis=0),
            take(self.targets, flat(nearest)[again], axis=0),
        )
        measures = scatter("set", flat(measures), again, squared_norms(ends[0] - ends[1]))
        real = indices_of(queries >= 0)
        found = (take(xp.reshape(x, (-1, k)), real, axis=0) for x in (measures, nearest))
        return flat(queries)[real], Found(
            *(_widened(x, self.k, filler) for x, filler in zip(found, (math.inf, -1), strict=True))
        )


def _padded(members: Array, runs: HostArray, step: int) -> Array:
    start, stop = (asarray(ends[:, None], members) for ends in runs.T)
    places = start + arange(-(-int(np.ptp(runs, axis=1).max()) // step) * step, members, members.dtype)
    return namespace(members).where(
        places < stop, take(members, minimum(places, members.shape[0] - 1)), asarray(-1, members)
    )


def _central(rows: Array) -> Array:
    """Return a place near most rows of each tile, around which their norms are small: the median of three."""
    xp, (a, b, c) = namespace(rows), (rows[:, at : at + 1, :] for at in range(3))
    return xp.maximum(xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c))


def _widened(x: Array, k: int, filler: float) -> Array:
    return (
        x
        if x.shape[1] == k
        else namespace(x).concat([x, full((x.shape[0], k - x.shape[1]), filler, x)], axis=1)
    )


def _merged(found: Found, results: list[tuple[Array, Found]]) -> Found:
    """Take the results in. Those of one query come in turn, and a point that it holds is passed over."""
    xp, k = namespace(found.points), found.points.shape[1]
    queries = xp.concat([own for own, _ in results])
    offered = Found(*map(xp.concat, zip(*(own for _, own in results), strict=True)))
    order = argsort(queries)
    starts = run_starts(queries[order])
    turn = arange(order.shape[0], order) - indices_of(starts)[running_count(starts) - 1]
    for number in range(int(xp.max(turn)) + 1):
        entries = order[indices_of(turn == number)]
        new = Found(*(take(x, entries, axis=0) for x in offered))
        held = Found(*(take(x, queries[entries], axis=0) for x in found))
        is_held = new.points == held.points[:, :1]
        for place in range(1, k):
            is_held |= new.points == held.points[:, place : place + 1]
        new = new._replace(measures=xp.where(is_held, asarray(math.inf, new.measures), new.measures))
        both = Found(*(xp.concat(pair, axis=1) for pair in zip(held, new, strict=True)))
        best = rough_smallest(both.measures, k)
        found = Found(
            *(
                set_rows(x, queries[entries], take(flat(own), best))
                for x, own in zip(found, both, strict=True)
            )
        )
    return found
