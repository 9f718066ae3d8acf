"""How much work a recall takes. A few probes' true neighbours show which of them would share a cell."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, arange, asarray, count_by, namespace, take, to_host
from ...arrays.workers import Workers
from ...geometry.products import lower_bounds
from .cells import Cells
from .tiles import Comparison

PROBES = 256
AIM = 0.96
"""The promise is 0.95, and the probes measure it to about 0.005."""
POINTS_A_CENTRE = 160
FEWEST_CENTRES = 12


@dataclass(frozen=True, eq=False)
class Probes:
    points: Array
    neighbours: Array
    """`(probes, k)`, nearest first."""
    lengths: Array

    @classmethod
    def among(cls, rows: Array, k: int, workers: Workers) -> "Probes":
        n, numbers = rows.shape[0], arange(min(PROBES, rows.shape[0]), rows)
        points = asarray(np.random.default_rng(1).choice(n, numbers.shape[0], replace=False), numbers)
        found = Comparison(take(rows, points, axis=0), rows, k + 1, workers).among_all(numbers)
        return cls(points, found.points[:, 1:], namespace(rows).sqrt(found.measures[:, 1:]))

    def recall_of(self, lists: Array) -> float:
        """`lists` are those of the probes, as `(probes, k)`."""
        return _share(
            namespace(lists).any(self.neighbours[:, : lists.shape[1], None] == lists[:, None, :], axis=2)
        )

    def recall_in(self, cells: Cells, overlap: int, k: int) -> float:
        own, theirs = (
            take(cells.nearest, x, axis=0)[..., :overlap] for x in (self.points, self.neighbours[:, :k])
        )
        return _share(namespace(own).any(own[:, None, :, None] == theirs[:, :, None, :], axis=(2, 3)))

    def share_unpruned(self, cells: Cells) -> float:
        """Estimate the share of pairs that balls around tight groups of points leave to an exact search."""
        xp, centres = (
            namespace(self.lengths),
            take(cells.centres.rows, cells.nearest[:, 0][self.points], axis=0),
        )
        radius = xp.sqrt(cells.measure[self.points])
        reach = radius[:, None] + radius + self.lengths[:, -1:]
        return _share(lower_bounds(centres[None, ...], centres[None, ...], 0)[0][0, ...] <= reach * reach)


@dataclass(frozen=True, eq=False)
class Plan:
    cells: Cells
    overlap: int


def cheapest_plan(rows: Array, cells: Cells, probes: Probes, k: int, budget: float) -> Plan | None:
    """Join more cells, and then larger ones, until enough is found. None past a budget of pairs a point."""
    while True:
        sizes = np.zeros(cells.centres.rows.shape[0])
        for overlap in range(1, cells.nearest.shape[1] + 1):
            sizes = sizes + to_host(count_by(cells.nearest[:, overlap - 1], len(sizes)))
            if sizes @ sizes > budget * rows.shape[0]:
                return None
            if probes.recall_in(cells, overlap, k) >= AIM:
                return Plan(cells, overlap)
        if (count := len(sizes) // 4) < FEWEST_CENTRES:
            return None
        cells = Cells.over(rows, count, cells.centres.workers)


def _share(marked: Array) -> float:
    return int(namespace(marked).count_nonzero(marked)) / np.prod(marked.shape).item()
