"""Choosing centres among the heads, on the host, for all clouds at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...arrays import HostArray
from .. import constants, piles
from ..evidence import evidence
from ..forest import cut_at, subtree_totals
from .shortlist import Heads, Sample, Scales, Totals
from .signs import Candidates, candidates_among
from .valleys import Probe


@dataclass(frozen=True)
class Survey:
    """All that the choice is made from."""

    heads: Heads
    sample: Sample
    scales: Scales
    totals: Totals
    visible: HostArray
    """For each cloud, whether it has groups of near points that the eye would see."""
    probe: Probe

    @classmethod
    def of(cls, heads: Heads, sample: Sample, add_up: Callable[[Scales], Totals], probe: Probe) -> "Survey":
        """`add_up` goes through the points that are no heads: once, or twice if copies prove to be clusters."""
        near = piles.find_near_copies(np.nan_to_num(np.exp(sample.length)))

        def with_copies_below(copy_length: HostArray) -> "Survey":
            with np.errstate(divide="ignore"):
                shortest = np.log(copy_length)
            spots = np.where(sample.length >= shortest[:, None], sample.length, np.nan)
            scales = Scales(_median(spots), _median(sample.weight), shortest)
            return cls(heads, sample, scales, add_up(scales), near.visible & (copy_length > 0), probe)

        survey, are_copies = with_copies_below(near.length), near.length > 0
        points = survey.on_spots(survey.totals.copies + 1)
        for cloud in np.flatnonzero(are_copies):
            own = heads.cloud == cloud
            are_copies[cloud] = piles.are_many(
                points[own], points[own].sum() + survey.totals.spots[own].sum()
            )
        return (
            survey if (are_copies == (near.length > 0)).all() else with_copies_below(near.length * are_copies)
        )

    def candidates(self) -> Candidates:
        return candidates_among(self.heads, self.sample, self.scales, self.totals, self.probe)

    def on_spots(self, values: HostArray) -> HostArray:
        """Move the values of heads that are near-copies to the heads that they copy."""
        spot = cut_at(self.heads.parent, self.heads.length >= self.scales.copy_length[self.heads.cloud])
        return np.bincount(spot, values, len(values))

    def standing_piles(self, weights_given: bool) -> HostArray:
        """Mark the heads of the piles that are clusters, unless they form clusters."""
        heads, totals, standing = self.heads, self.totals, np.zeros(len(self.heads.cloud), bool)
        typical = self.scales.weight[heads.cloud]
        points, weight = (
            self.on_spots(totals.copies + 1),
            self.on_spots(heads.weight + totals.copy_weight * typical),
        )
        for cloud in np.unique(heads.cloud[(weight >= 3) | (weight >= 3 * typical)]):
            own = np.flatnonzero((heads.cloud == cloud) & (points > 0))
            spots = len(own) + int(totals.spots[own].sum())
            if self.visible[cloud] and piles.are_handfuls(points[own], spots):
                standing[own] = points[own] >= 3
            else:
                unit = piles.unit_of_rows(float(self.scales.weight[cloud]), spots, weights_given)
                rows = (
                    np.append(weight[own], np.full(min(spots - len(own), 2), self.scales.weight[cloud]))
                    / unit
                )
                total = (weight[own].sum() + (spots - len(own)) * self.scales.weight[cloud]) / unit
                standing[own] = weight[own] / unit >= piles.least_dominant(rows, total, spots)
        return standing


def choose(survey: Survey, weights_given: bool) -> HostArray:
    """Mark the heads that are centres."""
    heads, candidates = survey.heads, survey.candidates()
    found = np.full(len(heads.cloud), -math.inf)
    found[candidates.heads] = evidence(candidates.signs, constants.PEAK_BORDER, constants.PEAK_STRUCTURE)
    standing = survey.standing_piles(weights_given)
    led = subtree_totals(candidates.leader, standing)
    lesser = np.minimum(led, np.bincount(heads.cloud, standing)[heads.cloud] - led)
    form_clusters = np.bincount(heads.cloud, (lesser > piles.FEW_PILES) & (found > piles.CLEAR_EVIDENCE)) > 0
    return (heads.parent < 0) | (found > 0) | (standing & ~form_clusters[heads.cloud])


def _median(table: HostArray) -> HostArray:
    """Return each row's middle value, leaving out NaN. NumPy's `nanmedian` is slow on many short rows."""
    return np.sort(table, axis=1)[np.arange(len(table)), (~np.isnan(table)).sum(axis=1) // 2]
