"""Overlapping cells: each point joins the cells of its few nearest centres, and so meets most of its neighbours."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, arange, asarray, cast, namespace, take
from ...arrays.workers import Workers
from ...geometry.elementwise import maximum, minimum
from .tiles import Comparison, Found, Grouping

MOST_OVERLAP = 10
K_MEANS_ROUNDS, SAMPLED_A_CENTRE = 2, 16
FEW_CENTRES = 3072
"""Beyond this number, the centres get cells of their own, so that no step grows with n²."""
CENTRES_A_CENTRE, OVERLAP_OF_CENTRES = 32, 3


@dataclass(frozen=True, eq=False)
class Centres:
    rows: Array
    cells: "Cells | None"
    workers: Workers

    @classmethod
    def at(cls, rows: Array, workers: Workers) -> "Centres":
        count = rows.shape[0]
        return cls(
            rows,
            Cells.over(rows, count // CENTRES_A_CENTRE, workers) if count > FEW_CENTRES else None,
            workers,
        )

    def nearest_to(self, queries: Array, k: int) -> Found:
        comparison = Comparison(queries, self.rows, k, self.workers)
        if self.cells is None:
            return comparison.among_all(arange(queries.shape[0], queries))
        found = comparison.within(
            self.cells.of(queries, OVERLAP_OF_CENTRES), self.cells.members(OVERLAP_OF_CENTRES)
        )
        return found._replace(points=maximum(found.points, 0))


@dataclass(frozen=True, eq=False)
class Cells:
    centres: Centres
    nearest: Array
    """Each point's nearest centres, nearest first."""
    measure: Array
    """From each point to the first of them."""

    @classmethod
    def over(cls, rows: Array, count: int, workers: Workers) -> "Cells":
        centres = _k_means(rows, count, workers)
        measures, nearest = centres.nearest_to(rows, min(MOST_OVERLAP, count))
        return cls(centres, nearest, namespace(measures).asarray(measures[:, 0], copy=True))

    def members(self, overlap: int) -> Grouping:
        return Grouping.by(self.nearest[:, :overlap], self.centres.rows.shape[0])

    def of(self, others: Array, overlap: int) -> Grouping:
        """Group other points by the cells that they would join."""
        return Grouping.by(self.centres.nearest_to(others, overlap).points, self.centres.rows.shape[0])


def _k_means(rows: Array, count: int, workers: Workers) -> Centres:
    """A few rounds of Lloyd's method, on a sample."""
    xp, n = namespace(rows), rows.shape[0]
    drawn = np.random.default_rng(0).choice(n, min(n, SAMPLED_A_CENTRE * count), replace=False)
    sample = take(rows, asarray(drawn, arange(1, rows)), axis=0)
    centres = Centres.at(sample[:count, :], workers)
    for _ in range(K_MEANS_ROUNDS):
        members, sizes = Grouping.by(centres.nearest_to(sample, 1).points, count)
        used = np.minimum(sizes, 2 * SAMPLED_A_CENTRE)
        first, size = (asarray(x, members) for x in (np.cumsum(sizes) - sizes, used))
        total = xp.zeros_like(centres.rows)
        for place in range(int(used.max())):  # Unlike a scatter, this adds in the same order on every device.
            member = take(sample, members[minimum(first + place, members.shape[0] - 1)], axis=0)
            total += member * cast(place < size, rows.dtype)[:, None]
        means = total / cast(maximum(size, 1), rows.dtype)[:, None]
        centres = Centres.at(xp.where(size[:, None] > 0, means, centres.rows), workers)
    return centres
