"""The signs by which a likely centre is judged. None has a unit, and none depends on the number of columns."""

from typing import NamedTuple

import numpy as np

from ...arrays import HostArray
from ..evidence import Signs, largest_in_cloud
from ..forest import subtree_totals
from .shortlist import HEAVIEST, Heads, Sample, Scales, Totals

LEAST_MASS = 2.5
"""A centre leads at least three typical points."""


class Candidates(NamedTuple):
    heads: HostArray
    signs: Signs
    leader: HostArray
    """For every head, the one to whose group it belongs."""


def candidates_among(heads: Heads, sample: Sample, scales: Scales, totals: Totals) -> Candidates:
    cloud, is_root = heads.cloud, heads.parent < 0
    length, is_spot = heads.length - scales.length[cloud], (heads.length >= scales.copy_length[cloud]) | is_root

    def in_cloud(values: HostArray) -> HostArray:
        return np.bincount(cloud, values)[cloud]

    spots = in_cloud(totals.spots + is_spot)
    own_mass = totals.mass + np.minimum(heads.weight / scales.weight[cloud], HEAVIEST)
    own_mass *= spots / in_cloud(totals.spots + totals.copies + 1)
    dimension = _dimension(totals, cloud, spots, -scales.length[cloud])
    leader = _leaders(heads.parent, length, 1 / dimension)

    def over_group(of_followers: HostArray | float, of_head: HostArray) -> HostArray:
        """Add up over each group, without what its own head adds to the group above."""
        return subtree_totals(leader, of_followers + of_head) - of_head

    mass, n = subtree_totals(leader, own_mass), in_cloud(own_mass)
    links = over_group(totals.spots, is_spot * 1.0)
    spacing = over_group(totals.length, length * is_spot) / (links + 0.5)
    mean_level = subtree_totals(leader, totals.level + heads.level * is_spot) / (links + 1)
    # The mean path from a member to the head stands for the group's radius. In many dimensions, its squares do.
    path, squares = (
        np.log(np.exp(power * spacing) + np.maximum(over_group(0, mass * _growth(power * length, is_root)), 0) / mass) / power
        for power in (1, 2)
    )

    score = length + heads.level
    found = np.flatnonzero(~is_root & is_spot & (mass >= LEAST_MASS))
    found = found[np.lexsort((-score[found], cloud[found]))]
    first, after = (np.searchsorted(cloud[found], cloud[found], side) for side in ("left", "right"))
    place = np.arange(len(found))
    rank, ranked = place - first + 1, score[found]
    sharp, variation = np.minimum(dimension, 20), np.nanstd(sample.level, axis=1)[cloud]

    def excess(values: HostArray) -> HostArray:
        return np.arcsinh(values * sharp[found] / 2)

    isolation = length - (path + squares) / 2
    values = {
        "constant": np.ones(len(cloud)),
        "dimension": 1 / dimension,
        "points": np.log(n),
        "mass": np.log(mass),
        "few_points": mass**-0.5,
        "share": np.sqrt(mass / n),
        "beyond_spacing": np.arcsinh((length - spacing) * sharp / 2),
        "beyond_path": np.arcsinh((length - path) * sharp / 2),
        "beyond_squares": np.arcsinh((length - squares) * sharp / 2),
        "beyond_parent": np.arcsinh((length - spacing[heads.parent]) * sharp / 2),
        "far": np.minimum(np.maximum(length - squares - 1, 0), 3),
        "hill": np.arcsinh((heads.level - mean_level) * sharp),
        "variation": np.log(variation * sharp + 0.05),
        "denser": np.log((heads.denser + 1) / (in_cloud(totals.spots + totals.copies + 1))),
    }
    values = {name: column[found] for name, column in values.items()} | {
        "rank": np.log(rank),
        "fair_share": np.minimum(np.log((mass / n)[found] * (rank + 1)), 0),
        "below_highest": excess(ranked[first] - ranked),
        "above_later": excess(ranked - ranked[np.minimum(place + rank, after - 1)]),
        "below_most_isolated": excess(largest_in_cloud(isolation[found], cloud[found]) - isolation[found]),
    }
    return Candidates(found, Signs(values, dimension[found], cloud[found]), leader)


def _growth(exponent: HostArray, is_root: HostArray) -> HostArray:
    return np.where(is_root, 0, np.exp(exponent))


def _dimension(totals: Totals, cloud: HostArray, spots: HostArray, diameter: HostArray) -> HostArray:
    """Measure each head's cloud in two ways, and take the lower.

    In more dimensions, the links under one head differ less in length. But on a grid they do not differ at all,
    so it also counts how many points the cloud holds for its diameter.
    """
    within = totals.squared_length - totals.length**2 / np.maximum(totals.spots, 1)
    variance = (np.bincount(cloud, within) + 0.25) / (np.bincount(cloud, np.maximum(totals.spots - 1, 0)) + 1)
    filled = 2 * np.log(spots + 1) / np.maximum(diameter, 1e-3)
    return np.clip(np.minimum(np.maximum(variance, 1e-6)[cloud] ** -0.5, filled), 1, 30)


def _leaders(parent: HostArray, length: HostArray, margin: HostArray) -> HostArray:
    """Return each head's first ancestor whose link is longer than its own by a margin, or else the root.

    So a head's *group* holds what hangs from it by clearly shorter links, and not the next cluster.
    """
    length, longer = np.where(parent < 0, np.inf, length), parent.copy()
    live = np.flatnonzero(parent >= 0)
    while (live := live[length[longer[live]] <= length[live]]).size:
        longer[live] = longer[longer[live]]
    leader, live = longer.copy(), np.flatnonzero(parent >= 0)
    while (live := live[length[leader[live]] <= (length + margin)[live]]).size:
        leader[live] = longer[leader[live]]
    return leader
