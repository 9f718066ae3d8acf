"""Overlapping cells: each point joins the cells of its few nearest centres, and so meets most of its neighbours."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, arange, asarray, cast, namespace, take
from ...arrays.workers import Workers
from ...geometry.elementwise import maximum, minimum
from .tiles import Comparison, Found, Grouping

MOST_OVERLAP = 10
K_MEANS_ROUNDS, SAMPLED_A_CENTRE = 2, 16
FEW_CENTRES = 2048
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
    reluctance: Array
    """A point joins the cells for which this is at most the *overlap*, and so about that many.

    It is the centre's place, plus up to 1 the farther that is: points near a border join one more cell sooner.
    """
    measure: Array
    """From each point to its nearest centre."""

    @classmethod
    def over(cls, rows: Array, count: int, workers: Workers) -> "Cells":
        return cls.around(_k_means(rows, count, workers), rows)

    @classmethod
    def around(cls, centres: Centres, rows: Array) -> "Cells":
        xp, (measures, nearest) = (
            namespace(rows),
            centres.nearest_to(rows, min(MOST_OVERLAP, centres.rows.shape[0])),
        )
        beyond = minimum(measures, xp.finfo(rows.dtype).max) - measures[:, :1]
        farness = maximum(beyond, 0) / maximum(
            xp.max(beyond, axis=1, keepdims=True), xp.finfo(rows.dtype).smallest_normal
        )
        return cls(
            centres,
            nearest,
            farness + arange(nearest.shape[1], rows, rows.dtype),
            xp.asarray(measures[:, 0], copy=True),
        )

    def members(self, overlap: float) -> Grouping:
        return Grouping.by(self.nearest, self.centres.rows.shape[0], self.reluctance <= overlap)

    def of(self, others: Array, overlap: float) -> Grouping:
        """Group other points by the cells that they would join."""
        return Cells.around(self.centres, others).members(overlap)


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
