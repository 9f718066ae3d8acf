"""The method from landscape to clusters: merge the basins, weigh each merge, and undo those with evidence.

Each merge has a *bridge*, the strongest link between two of its basins. The bridges form a spanning tree, so any
merges can be undone without the others: a crumb that joined late stays with the basin that it is tied to.
"""

import math
from functools import cached_property

import numpy as np

from ...arrays import Array, HostArray, asarray, cast, count_by, indices_of, lexsort, namespace, to_host
from .. import constants, piles
from ..evidence import Signs, evidence
from ..fixed_point import repeatable_totals
from ..forest import cut_at, join_components
from ..labels import Partition, rows_by_label
from ..points import Points, regrouped
from . import refine
from .basins import Edges, describe_basins, find_basins, link_basins
from .landscape import Landscape, landscape_over, sample_of, survey, typical_weight
from .merges import Merges
from .merging import LAST, merge, on_host
from .signs import signs_of

CERTAIN = 50.0
"""Evidence that no signs reach, either way."""
CRUMB_SHARE = 0.25
"""Among k clusters, a group is a crumb if it holds less than this share of 1/k of the data."""


class Hierarchy:
    """Basins and their merges.

    No cut leaves fewer than `min_rows` in a cluster. Piles marked as `lone` are never in one cluster, and neither
    are two islands; then no climb is longer than `longest`, and `more_edges` hold each island together.
    """

    def __init__(
        self,
        land: Landscape,
        min_rows: int = 1,
        *,
        lone: Array | None = None,
        longest: float = math.inf,
        island: Array | None = None,
        more_edges: list[Edges] | None = None,
    ) -> None:
        self.land, self.min_rows, self.lone, self.longest = land, min_rows, lone, longest
        self.basin, self.tops = find_basins(land, longest)
        basins = describe_basins(land, self.basin, self.tops, island)
        self.merges, self.necks = merge(
            basins, link_basins(land, self.basin, more_edges or []), land.dimension
        )
        self._basins = on_host(basins)

    def signs(self) -> Signs:
        return signs_of(self.land, self.basin, self.tops, self._basins, self.merges, self.necks)

    @cached_property
    def evidence(self) -> HostArray:
        """For each merge, the log odds that it joins two clusters."""
        found = self.merges.height - 2 * CERTAIN
        if found.size:
            judged = evidence(self.signs(), constants.MERGE_BORDER, constants.MERGE_STRUCTURE)
            found[-judged.size :] = np.clip(judged, -CERTAIN, CERTAIN)
        if self.lone is not None:
            found[self.on_lesser_side(self.lone) > 0] += 2 * CERTAIN
        if self.min_rows > 1:
            found[self.merges.sides(self.rows).min(axis=1) < self.min_rows] = -math.inf
        return np.where(self.merges.height > LAST / 2, math.inf, found)

    @cached_property
    def height(self) -> HostArray:
        """Evidence as users see it: from 0, and 1 where the odds are even."""
        return np.logaddexp2(0, self.evidence / math.log(2))

    @cached_property
    def rows(self) -> HostArray:
        return to_host(rows_by_label(self.land.points, self.basin, self.tops.shape[0])).astype(np.int64)

    def by_evidence(self) -> Merges:
        """Return the merges in the order of their `height`."""
        return Merges.along(self.necks.a, self.necks.b, self.height)

    def on_lesser_side(self, values: Array) -> HostArray:
        """Add up the points' values on both sides of each merge, and return the lesser sum."""
        totals = repeatable_totals(cast(values, self.land.weight.dtype), self.basin, self.tops.shape[0])
        return self.merges.sides(to_host(totals)).min(axis=1)

    def cut_above(self, height: float) -> Partition:
        return self._undo(self.height > height)

    def cut_into(self, count: int) -> Partition:
        if count > self.tops.shape[0]:
            label = refine.split_basins(self.land, self.tops, count)
            return refine.largest_first(self.land, label, count, self.min_rows)
        weight = self.land.points.weight
        share = self.on_lesser_side(weight) / float(namespace(weight).sum(weight))
        return self._undo(
            likeliest(
                self.evidence,
                share,
                share * weight.shape[0],
                count,
                constants.CRUMB_MASS,
                constants.CRUMB_EVIDENCE,
            )
        )

    def groups(self, undone: HostArray) -> HostArray:
        """Number each basin's group from 0, when all merges but the marked ones are made."""
        everyone = np.arange(len(undone) + 1)
        first = join_components(everyone, self.necks.a[~undone], self.necks.b[~undone])
        return (np.cumsum(first == everyone) - 1)[first]

    def _undo(self, undone: HostArray) -> Partition:
        land, count = self.land, 1 + int(undone.sum())
        label = asarray(self.groups(undone), self.basin)[self.basin]
        mended = refine.mend_borders(land, label, count, self.longest)
        if self.min_rows > 1:
            before, after = (rows_by_label(land.points, x, count) >= self.min_rows for x in (label, mended))
            mended = mended if bool(namespace(label).all(before == after)) else label
        return refine.largest_first(land, mended, count, self.min_rows)


def likeliest(
    found: HostArray, share: HostArray, mass: HostArray, count: int, crumb_mass: float, crumb_evidence: float
) -> HostArray:
    """Mark the merges to undo for `count` clusters. If the automatic choice has so many, it stands.

    Otherwise they are those of most evidence. But if the lesser side, of the given `share` and `mass`, is a crumb,
    the odds count as at most (mass / `crumb_mass`)², and the evidence as at most `crumb_evidence`.
    """
    if 1 + (found > 0).sum() == count:
        return found > 0
    most = np.minimum(2 * np.log(np.maximum(mass, 1) / crumb_mass), crumb_evidence)
    is_crumb = (share * count < CRUMB_SHARE) & (found < math.inf)
    undone = np.zeros(len(found), bool)
    undone[lexsort(np.where(is_crumb, np.minimum(found, most), found), mass)[len(found) + 1 - count :]] = True
    return undone


def hierarchy_of(land: Landscape, n_neighbors: int | None, min_rows: int) -> Hierarchy:
    """Return the hierarchy at the right one of two scales, if piles give the data a second."""
    coarse, standing, handfuls = find_piles(land, n_neighbors)
    if standing is None:
        return Hierarchy(coarse, min_rows)
    whole = Hierarchy(coarse)
    if (whole.evidence[whole.on_lesser_side(standing) > piles.FEW_PILES] > piles.CLEAR_EVIDENCE).any():
        return whole if min_rows == 1 else Hierarchy(coarse, min_rows)
    if handfuls:
        return Hierarchy(land, min_rows)
    return Hierarchy(landscape_over(coarse.points, coarse.neighbours, standing), min_rows, lone=standing)


def find_piles(land: Landscape, n_neighbors: int | None) -> tuple[Landscape, Array | None, bool]:
    """Return the landscape with near-copies merged; piles that may be clusters; whether they are visible."""
    merged, visible = _without_near_copies(land)
    coarse = land if merged is None else survey(merged, n_neighbors)
    if merged is not None and visible and piles.are_handfuls(to_host(merged.copies), merged.size):
        return coarse, namespace(merged.row).asarray(merged.copies) >= 3, True
    return coarse, _dominant_piles(coarse.points), False


def _without_near_copies(land: Landscape) -> tuple[Points | None, bool]:
    """Return the points with near-copies merged, if there are such, and whether their groups are visible."""
    found = piles.find_near_copies(to_host(land.climb[sample_of(land.points)])[None, :].astype(np.float64))
    if not found.length[0]:
        return None, False
    stand_in = cut_at(land.peaks.parent, land.climb >= float(found.length[0]))
    sizes = count_by(stand_in, land.points.size)
    sizes = to_host(sizes[indices_of(sizes > 1)])
    if not piles.are_many(sizes, land.points.size):
        return None, False
    return regrouped(land.points, stand_in), bool(found.visible[0])


def _dominant_piles(points: Points) -> Array | None:
    if points.copies is None:
        return None
    xp = namespace(points.weight)
    rows = points.weight / piles.unit_of_rows(
        typical_weight(points), points.size, points.rows.weight is not None
    )
    total = float(xp.sum(rows))
    heaviest = to_host(xp.sort(rows, stable=False)[max(points.size - piles.MOST_PILES, 0) :])
    least = piles.least_dominant(heaviest, total, points.size)
    return rows >= least if least < math.inf else None
