"""The merges of the basins, the evidence against each, and which of them to undo.

Each merge has a *bridge*, the strongest link between two of its basins. The bridges form a spanning tree, so any
merges can be undone without the others: a crumb that joined late stays with the basin that it is tied to.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...arrays import Array, HostArray, asarray, cast, lexsort, namespace, to_host
from ...arrays.forest import join_components
from .. import constants
from ..evidence import BARELY, Signs, evidence
from .dendrogram import Dendrogram
from .landscape import Landscape
from .merging import LAST, Groups, Necks
from .signs import signs_of

CERTAIN = 50.0
"""Evidence that no signs reach, either way."""
CRUMB_SHARE = 0.25
"""Among k clusters, a group is a crumb if it holds less than this share of 1/k of the data."""
CHASM, MANY_ABOVE = 4.0, 20
"""A step in separation that sets the merges above it apart from all below; and how many make a kind."""


@dataclass(frozen=True, eq=False)
class Hierarchy:
    land: Landscape
    basin: Array
    """Each point's."""
    tops: Array
    basins: Groups
    merges: Dendrogram
    necks: Necks
    longest: float
    """No climb is longer."""
    evidence: HostArray = field(default_factory=lambda: np.zeros(0))
    """For each merge, the log odds that it joins two clusters; once `judged`."""
    min_rows: int = 1

    def signs(self) -> Signs:
        # Beside the heights that put merges across a gap last, every other would look too low to be a border.
        height = self.merges.height - LAST * (self.merges.height > LAST / 2)
        merges = self.merges._replace(height=np.maximum.accumulate(height))
        return signs_of(self.land, self.basin, self.tops, self.basins, merges, self.necks)

    def judged(self) -> "Hierarchy":
        """Weigh the signs of the merges. Those across a gap are certain, and low ones are not looked at."""
        found = self.merges.height - 2 * CERTAIN
        if found.size:
            rules = constants.MERGE_BORDER, constants.MERGE_STRUCTURE
            if not self.land.space.metric.is_complete:
                rules = constants.GRAPH_BORDER, constants.GRAPH_STRUCTURE
            highest = evidence(self.signs(), *rules)
            found[-highest.size :] = np.clip(highest, -CERTAIN, CERTAIN)
            found = _alike_above_chasm(found, self.merges, self.basins.mass)
        return replace(self, evidence=np.where(self.merges.height > LAST / 2, math.inf, found))

    def parting(self, piles: Array) -> "Hierarchy":
        """Make sure that no two of the marked points are in one cluster."""
        between = self.on_lesser_side(piles) > 0
        return replace(self, evidence=np.where(between, self.evidence + 2 * CERTAIN, self.evidence))

    def keeping(self, min_rows: int) -> "Hierarchy":
        """Rule out every cut, but across a gap, that would leave fewer than `min_rows` in a cluster."""
        if min_rows == 1:
            return self
        ruled_out = (self.merges.sides(self.rows).min(axis=1) < min_rows) & (self.evidence < math.inf)
        return replace(self, evidence=np.where(ruled_out, -math.inf, self.evidence), min_rows=min_rows)

    @cached_property
    def height(self) -> HostArray:
        """Evidence as users see it: from 0, and 1 where the odds are even."""
        return np.logaddexp2(0, self.evidence / math.log(2))

    @cached_property
    def rows(self) -> HostArray:
        return to_host(self.land.space.rows_by_label(self.basin, self.tops.shape[0])).astype(np.int64)

    def on_lesser_side(self, values: Array) -> HostArray:
        """Add up the points' values on both sides of each merge, and return the lesser sum."""
        totals = self.land.space.by_label(
            "add", cast(values, self.land.weight.dtype), self.basin, self.tops.shape[0]
        )
        return self.merges.sides(to_host(totals)).min(axis=1)

    def to_undo(self, count: int) -> HostArray:
        """Mark the merges to undo for so many clusters."""
        weight = self.land.space.weight
        share = self.on_lesser_side(weight) / float(namespace(weight).sum(weight))
        limits = constants.CRUMB_MASS, constants.CRUMB_EVIDENCE
        return likeliest(self.evidence, share, share * weight.shape[0], count, *limits)

    def labels(self, undone: HostArray) -> Array:
        """Number each point's cluster from 0, when all merges but the marked ones are made."""
        everyone = np.arange(len(undone) + 1)
        first = join_components(everyone, self.necks.a[~undone], self.necks.b[~undone])
        return self.land.space.look_up(
            asarray((np.cumsum(first == everyone) - 1)[first], self.tops), self.basin
        )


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


def _alike_above_chasm(found: HostArray, merges: Dendrogram, mass: HostArray) -> HostArray:
    """If most of the many merges above a chasm are borders, so are the others there that part as much.

    The rule judges each by itself, and among hundreds of equal borders its scatter alone would lose a few.
    """
    last = int(np.searchsorted(merges.height, LAST / 2))
    for first in np.flatnonzero(np.diff(merges.height[: max(last - MANY_ABOVE + 1, 0)]) > CHASM) + 1:
        if (is_border := found[first:last] > 0).mean() > 0.5:
            lesser = merges.sides(mass).min(axis=1)[first:last]
            alike = first + np.flatnonzero(lesser >= np.median(lesser[is_border]) / 2)
            found[alike] = np.maximum(found[alike], BARELY)
            break
    return found
