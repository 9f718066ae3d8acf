"""Each point's most similar points: by distance, by shared neighbours and by likeness of density."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...arrays import (
    Array,
    arange,
    argsort,
    asarray,
    cast,
    count_by,
    flat,
    indices_of,
    lexsort,
    namespace,
    ranges,
    run_starts,
    scatter,
    take,
    to_host,
    widest,
)
from ...geometry import rules
from ...geometry.elementwise import maximum
from ...spaces.protocol import LocalLists, LocalSpace

ELEMENTS_A_POINT = 128
"""About so many candidates, so a slice need not hold more points than the workers' elements allow."""


@dataclass(frozen=True, eq=False)
class Grouped:
    """Entries sorted by a key from 0 to n − 1."""

    order: Array
    starts: Array
    counts: Array

    @classmethod
    def by(cls, key: Array, n: int) -> "Grouped":
        counts = cast(count_by(key, n), widest("int", key))
        return cls(argsort(key), namespace(key).cumulative_sum(counts) - counts, counts)

    def of(self, keys: Array) -> tuple[Array, Array]:
        """Return the entries of the given keys, and the place among `keys` that each belongs to."""
        places, owner = ranges(self.starts[keys], self.counts[keys])
        return self.order[places], owner


def most_similar(space: LocalSpace, neighbours: LocalLists, nearness: Array, rho: Array) -> list[Array]:
    """Return the K points of largest S for each point, and those S, as `(K, n)` arrays (12–18).

    S(i, j) = (a·w + s/K)·r, where w is the `nearness`, s the number of shared neighbours, r the ratio of the
    densities, and a is 2 for mutual neighbours, 1 for other neighbours and 0 for the rest.
    """
    xp, (k, n) = namespace(rho), neighbours.points.shape
    # A pair is numbered by one integer. Narrow ones sort faster, but allow only short slices.
    integer = xp.int32 if n * space.workers.elements // ELEMENTS_A_POINT < 2**31 else widest("int", rho)
    reverse = Grouped.by(flat(neighbours.points), n)
    reverse = Grouped(cast(reverse.order % n, integer), reverse.starts, reverse.counts)
    lengths = neighbours.lengths
    last_length, last_row = lengths[-1, :], space.row[neighbours.points[-1, :]]

    def task(part: slice) -> list[Array]:
        near, size = cast(neighbours.points[:, part], integer), part.stop - part.start
        # Point j is listed once for each neighbour that it shares with i, and once more if it is one itself.
        sharing, through = reverse.of(flat(near))
        base = xp.broadcast_to(arange(size, near, integer) * n, near.shape)
        own_pairs = base + near
        pairs = xp.sort(xp.concat([take(flat(base), through) + sharing, flat(own_pairs)]), stable=False)
        first = indices_of(run_starts(pairs))
        listed = cast(xp.concat([first[1:], asarray([pairs.shape[0]], first)]) - first, rho.dtype)
        pairs = take(pairs, first)
        own = xp.searchsorted(pairs, flat(own_pairs))

        one_way = rules.closer(
            take(last_length, near), take(last_row, near), lengths[:, part], space.row[part]
        )
        bonus = flat(xp.where(one_way, nearness[:, part], 2 * nearness[:, part]))
        score = scatter("set", listed / k, own, bonus + (listed[own] - 1) / k)
        i = pairs // n
        j = pairs - i * n
        mine, theirs = take(rho[part], i), take(rho, j)
        score = score * (xp.minimum(mine, theirs) / xp.maximum(mine, theirs))

        # The neighbours are K candidates, so nothing below the least of them can be among the best.
        # A list that a graph leaves short ends in the point itself, which therefore comes last.
        score = xp.where(j == i + part.start, asarray(-1, score), score)
        least = xp.min(xp.reshape(score[own], (k, size)), axis=0)
        kept = indices_of(score >= take(least, i))
        kept = kept[lexsort(i[kept], -score[kept], space.row[j[kept]])]
        starts = indices_of(run_starts(i[kept]))
        ends = xp.concat([starts[1:], asarray([kept.shape[0]], starts)]) - 1
        best = take(kept, xp.minimum(starts + arange(k, kept)[:, None], ends))
        return [cast(take(j, best), best.dtype), maximum(take(score, best), 0)]

    # Hubs make some points far dearer than others, so slices go by their number of candidates.
    load = space.workers.each(
        lambda part: xp.sum(take(reverse.counts, neighbours.points[:, part]), axis=0), n, k
    )
    share = xp.floor(xp.cumulative_sum(cast(load, rho.dtype)) / (4 * space.workers.elements))
    longest = max(1, xp.iinfo(integer).max // n - 1)
    edges = np.union1d(to_host(indices_of(run_starts(share))), [*range(0, n, min(longest, n)), n]).tolist()
    parts = list(space.workers.map(task, [slice(*edge) for edge in pairwise(edges)], "similarity"))
    return [xp.concat(column, axis=1) for column in zip(*parts, strict=True)]
