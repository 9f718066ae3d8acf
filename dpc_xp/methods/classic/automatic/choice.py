"""Choosing centres among the heads, on the host, for all clouds at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....arrays import HostArray
from ....arrays.forest import first_marked, subtree_totals
from ... import constants, piles
from ...evidence import evidence
from .shortlist import Heads, Measures, Scales, Totals
from .signs import Contenders, contenders_among
from .valleys import Probe


@dataclass(frozen=True)
class Shortlist:
    """All that the choice is made from."""

    heads: Heads
    sample: Measures
    scales: Scales
    totals: Totals
    visible: HostArray
    """For each cloud, whether it has groups of near points that the eye would see."""
    probe: Probe

    @classmethod
    def of(
        cls, heads: Heads, sample: Measures, add_up: Callable[[Scales], Totals], probe: Probe
    ) -> "Shortlist":
        """`add_up` goes through the points that are no heads: once, or twice if copies prove to be clusters."""
        near = piles.find_near_copies(np.nan_to_num(np.exp(sample.length)))

        def with_copies_below(copy_length: HostArray) -> "Shortlist":
            with np.errstate(divide="ignore"):
                shortest = np.log(copy_length)
            spots = np.where(sample.length >= shortest[:, None], sample.length, np.nan)
            scales = Scales(_median(spots), _median(sample.weight), shortest)
            return cls(heads, sample, scales, add_up(scales), near.visible & (copy_length > 0), probe)

        shortlist, are_copies = with_copies_below(near.length), near.length > 0
        points = shortlist.on_spots(shortlist.totals.copies + 1)
        for cloud in np.flatnonzero(are_copies):
            own = heads.cloud == cloud
            are_copies[cloud] = piles.are_many(
                points[own], points[own].sum() + shortlist.totals.spots[own].sum()
            )
        if (are_copies == (near.length > 0)).all():
            return shortlist
        return with_copies_below(near.length * are_copies)

    def contenders(self) -> Contenders:
        return contenders_among(self.heads, self.sample, self.scales, self.totals, self.probe)

    def on_spots(self, values: HostArray) -> HostArray:
        """Move the values of heads that are near-copies to the heads that they copy."""
        spot = first_marked(self.heads.parent, self.heads.length >= self.scales.copy_length[self.heads.cloud])
        return np.bincount(spot, values, len(values))

    def standing_piles(self, weights_given: bool) -> HostArray:
        """Mark the heads of the piles that are clusters, unless they form clusters."""
        heads, totals, standing = self.heads, self.totals, np.zeros(len(self.heads.cloud), bool)
        typical = self.scales.weight[heads.cloud]
        points = self.on_spots(totals.copies + 1)
        weight = self.on_spots(heads.weight + totals.copy_weight * typical)
        for cloud in np.unique(heads.cloud[(weight >= 3) | (weight >= 3 * typical)]):
            own = np.flatnonzero((heads.cloud == cloud) & (points > 0))
            others = int(totals.spots[own].sum())
            if self.visible[cloud] and piles.are_handfuls(points[own], len(own) + others):
                standing[own] = points[own] >= 3
            else:
                standing[own] = _dominant(
                    weight[own], others, float(self.scales.weight[cloud]), weights_given
                )
        return standing


def _dominant(weight: HostArray, others: int, typical: float, weights_given: bool) -> HostArray:
    """Mark the dominant piles among one cloud's heads. Its other spots are taken to be of typical weight."""
    unit = piles.unit_of_rows(typical, len(weight) + others, weights_given)
    heaviest, total = np.append(weight, np.full(min(others, 2), typical)), weight.sum() + others * typical
    return weight / unit >= piles.least_dominant(heaviest / unit, total / unit, len(weight) + others)


def choose(shortlist: Shortlist, weights_given: bool) -> HostArray:
    """Mark the heads that are centres."""
    heads, contenders = shortlist.heads, shortlist.contenders()
    found = np.full(len(heads.cloud), -math.inf)
    found[contenders.heads] = evidence(contenders.signs, constants.PEAK_BORDER, constants.PEAK_STRUCTURE)
    standing = shortlist.standing_piles(weights_given)
    led = subtree_totals(contenders.leader, standing)
    lesser = np.minimum(led, np.bincount(heads.cloud, standing)[heads.cloud] - led)
    form_clusters = np.bincount(heads.cloud, (lesser > piles.FEW_PILES) & (found > piles.CLEAR_EVIDENCE)) > 0
    return (heads.parent < 0) | (found > 0) | (standing & ~form_clusters[heads.cloud])


def _median(table: HostArray) -> HostArray:
    """Return each row's middle value, leaving out NaN. NumPy's `nanmedian` is slow on many short rows."""
    return np.sort(table, axis=1)[np.arange(len(table)), (~np.isnan(table)).sum(axis=1) // 2]
