"""Where to cut the merge tree, when the user does not say."""

import numpy as np

from ...arrays import HostArray
from .merging import Merges

JUMP_WEIGHT, CHANCE, SMALL_CHANCE, THIN_CHANCE = 0.6, 0.1, 2.0, 1.5
MARGIN, STABILITY_WEIGHT, LIFETIME_CAP = 0.3, 3.0, 4.0


def rank_levels(merges: Merges, mass: HostArray, dimension: float) -> HostArray:
    """Return cluster counts, best first. Counts that chance explains come after 1."""
    m, share = len(mass), mass / mass.sum()
    table = merges.linkage(share)
    child = table[:, :2].astype(int)
    lifetime = np.zeros(2 * m - 1)
    lifetime[child] = merges.height[:, None] - np.r_[np.zeros(m), merges.height][child]
    chance = CHANCE + SMALL_CHANCE / np.sqrt(merges.size) + THIN_CHANCE / dimension
    evidence = dimension * merges.valley + JUMP_WEIGHT * np.log1p(lifetime[child].min(axis=1)) - chance
    stability = np.r_[share, table[:, 3]] * np.minimum(lifetime, LIFETIME_CAP)
    support = np.cumsum(evidence[::-1])
    score = support + STABILITY_WEIGHT * np.cumsum((stability[child].sum(axis=1) - stability[m:])[::-1])
    order = np.argsort(-score, kind="stable")
    order = order[np.diff(merges.height, prepend=0)[::-1][order] > 0]
    real = support[order] > MARGIN
    return np.r_[order[real] + 2, 1, order[~real] + 2]
