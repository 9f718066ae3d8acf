"""How much work a recall takes. A few probes' true neighbours show which of them would share a cell."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, arange, asarray, namespace, take, to_host
from ...arrays.workers import Workers
from ...geometry.products import lower_bounds
from .cells import Cells
from .tiles import Comparison, Found

PROBES = 256
PROMISE, AIM = 0.95, 0.965
"""The probes measure a recall to about 0.006."""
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

    def recall_of(self, found: Found) -> float:
        """Judge the lists of all points, which begin with the point itself. Of tied neighbours, any will do."""
        lengths = namespace(self.lengths).sqrt(take(found.measures, self.points, axis=0)[:, 1:])
        return _share(lengths <= self.lengths[:, lengths.shape[1] - 1, None] * (1 + 2**-14))

    def overlap_for(self, cells: Cells, k: int) -> float:
        """Return the least overlap at which enough of the k nearest share a cell with their probe; or ∞."""
        xp, ends = namespace(self.points), (self.points[:, None], self.neighbours[:, :k])
        own, theirs = (take(cells.nearest, x, axis=0) for x in ends)
        mine, yours = (take(cells.reluctance, x, axis=0) for x in ends)
        both = xp.maximum(mine[..., :, None], yours[..., None, :])
        needed = xp.min(
            xp.where(own[..., :, None] == theirs[..., None, :], both, asarray(math.inf, both)), axis=(2, 3)
        )
        return float(np.quantile(to_host(needed), AIM, method="higher"))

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
    overlap: float


def cheapest_plan(rows: Array, cells: Cells, probes: Probes, k: int, budget: float) -> Plan | None:
    """Return cells that find enough, or None if they would pass a budget of pairs a point."""
    while True:
        overlap = probes.overlap_for(cells, k)
        sizes = cells.members(overlap).sizes.astype(np.float64)
        if sizes @ sizes > budget * rows.shape[0]:
            return None
        if overlap < math.inf:
            return Plan(cells, overlap)
        if (count := len(sizes) // 4) < FEWEST_CENTRES:
            return None
        cells = Cells.over(rows, count, cells.centres.workers)  # No overlap is enough: make the cells larger.


def _share(marked: Array) -> float:
    return int(namespace(marked).count_nonzero(marked)) / np.prod(marked.shape).item()
