"""Piles: rows that lie on one spot, exactly or nearly. These rules serve every automatic choice, on the host.

Piles put a second scale into the data. Where they form clusters, as repeated GPS fixes or rounded values do,
those clusters are the answer. Otherwise, piles that stand out are clusters themselves.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import HostArray

FEW_PILES = 8
"""So many are too few to form a cluster."""
CLEAR_EVIDENCE = 3.0
"""Piles that could be clusters themselves must form clusters with this much evidence."""
HEAVY = 4
"""A pile outweighs the typical point by this factor."""
NEAR, VISIBLE = 8, 1000
"""Groups this many times their own width apart are near-copies; but up to the second, the eye still sees groups."""
MOST_PILES = 2**16
"""More piles than this cannot each have more rows than there are piles."""
OCTAVES = 64


class NearCopies(NamedTuple):
    """One entry a cloud."""

    length: HostArray
    """A link shorter than this joins two near-copies. It is 0 where there are none."""
    visible: HostArray


def find_near_copies(links: HostArray) -> NearCopies:
    """Look for two scales in a sample of the lengths of parent links, `(clouds, places)`, padded with 0.

    The short links must be a tenth of all, and be parted from the long ones by two nearly empty octaves.
    """
    longest = np.maximum(links.max(axis=1, keepdims=True, initial=0), np.finfo(np.float64).tiny)
    cloud, place = np.nonzero(links > 0)
    octave = np.minimum(np.log2(longest[cloud, 0] / links[cloud, place]), OCTAVES - 1)
    bins, shape = cloud * OCTAVES + octave.astype(np.int64), (len(links), OCTAVES)
    count, total = (
        np.bincount(bins, x, math.prod(shape)).reshape(shape).cumsum(axis=1) for x in (None, octave)
    )

    # Column i is for a gap in octaves i + 1 and i + 2 below the longest link.
    long, short = count[:, :-2], count[:, -1:] - count[:, 2:]
    in_gap = (count[:, 2:] - long + 0.5) / np.maximum(np.minimum(long, short), 1)
    ratio = (total[:, -1:] - total[:, 2:]) / np.maximum(short, 1) - total[:, :-2] / np.maximum(long, 1)
    apart = 2**ratio / np.sqrt(np.maximum(count[:, -1:], 1) / np.maximum(long, 1))
    fits = (in_gap < 0.1) & (10 * short >= count[:, -1:]) & (long > FEW_PILES) & (apart > NEAR)
    best = np.arange(len(links)), np.where(fits, in_gap, np.inf).argmin(axis=1)
    return NearCopies(fits[best] * longest[:, 0] * 2.0 ** -(best[1] + 2), apart[best] < VISIBLE)


def are_many(points_in_group: HostArray, n_points: int) -> bool:
    """Whether the groups of near points are copies, and not a few narrow clusters."""
    sizes = points_in_group[points_in_group > 1].astype(np.float64)
    return len(sizes) > FEW_PILES and float((sizes**2).sum()) <= 10 * len(sizes) * n_points


def are_handfuls(points_in_group: HostArray, groups: int) -> bool:
    """Whether so few of the groups are single points or pairs that each may be a cluster."""
    return bool((points_in_group >= 3).sum() >= 0.9 * groups and (points_in_group >= 4).sum() >= 0.7 * groups)


def least_dominant(heaviest: HostArray, total: float, n_points: int) -> float:
    """Return the weight of the lightest of the piles that make up most of the data; or infinity.

    `heaviest` holds the largest weights, in rows. The piles must outweigh all other points, the more so the more
    they are: a bell of rounded values falls off too gently, and a cloud of repeated rows has too many.
    """
    weight = np.sort(heaviest)[::-1]
    count, following = np.arange(1, len(weight) + 1), np.append(weight[1:], 1 / HEAVY)
    if len(weight) < n_points:
        following[-1] = weight[-1]
    dominant = (weight >= np.maximum(HEAVY * count * following, 3)) & (weight.cumsum() >= 0.7 * total)
    return float(weight[dominant & (count > 1)].min(initial=math.inf))


def unit_of_rows(typical_weight: float, n_points: int, weights_given: bool) -> float:
    """Return the weight that counts as one row. Given weights have no unit, unless there are only a few points."""
    return typical_weight if weights_given and n_points > FEW_PILES else 1.0
