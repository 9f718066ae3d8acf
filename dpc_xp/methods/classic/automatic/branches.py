"""Each head's *branch*: the points that hang from it by clearly shorter links, and so not the next cluster."""

from typing import NamedTuple

import numpy as np

from ....arrays import HostArray
from ....arrays.forest import subtree_totals
from .shortlist import HEAVIEST, Heads, Scales, Totals


class Branches(NamedTuple):
    """One entry a head. Lengths are logs, and count from the cloud's typical link."""

    leader: HostArray
    """The head of the branch that this one is part of."""
    link: HostArray
    is_spot: HostArray
    mass: HostArray
    """In typical points."""
    spacing: HostArray
    """The mean link within."""
    path: HostArray
    """The mean length of the way from a member to the head, which stands for the branch's radius."""
    squares: HostArray
    """The same if squares add up, as they do in many dimensions."""
    level: HostArray
    # The rest describes the head's cloud.
    cloud_mass: HostArray
    cloud_points: HostArray
    dimension: HostArray
    irregular: HostArray
    """1 for points that lie by chance, and 0 for a grid."""


def branches_of(heads: Heads, scales: Scales, totals: Totals) -> Branches:
    cloud, is_root = heads.cloud, heads.parent < 0
    link = heads.length - scales.length[cloud]
    is_spot = (heads.length >= scales.copy_length[cloud]) | is_root

    def in_cloud(values: HostArray) -> HostArray:
        return np.bincount(cloud, values)[cloud]

    spots, points = in_cloud(totals.spots + is_spot), in_cloud(totals.spots + totals.copies + 1)
    # In more dimensions, the links under one head differ less in length. But on a grid they do not differ
    # at all, so it also counts how many points the cloud holds for its diameter.
    deviations = in_cloud(totals.squared_length - totals.length**2 / np.maximum(totals.spots, 1))
    variance = (deviations + 0.25) / (in_cloud(np.maximum(totals.spots - 1, 0)) + 1)
    by_links = np.maximum(variance, 1e-6) ** -0.5
    by_volume = 2 * np.log(spots + 1) / np.maximum(-scales.length[cloud], 1e-3)
    dimension = np.clip(np.minimum(by_links, by_volume), 1, 30)
    leader = _leaders(heads.parent, link, margin=1 / dimension)

    def inside(of_followers: HostArray | float, of_head: HostArray) -> HostArray:
        """Add up over the links within each branch, which its head's own is not."""
        return subtree_totals(leader, of_followers + of_head) - of_head

    own_mass = (totals.mass + np.minimum(heads.weight / scales.weight[cloud], HEAVIEST)) * (spots / points)
    mass, links = subtree_totals(leader, own_mass), inside(totals.spots, is_spot * 1.0)
    spacing = inside(totals.length, link * is_spot) / (links + 0.5)

    def radius(power: int) -> HostArray:
        travelled = inside(0, mass * np.where(is_root, 0, np.exp(power * link)))
        return np.log(np.exp(power * spacing) + np.maximum(travelled, 0) / mass) / power

    return Branches(
        leader,
        link,
        is_spot,
        mass,
        spacing,
        path=radius(1),
        squares=radius(2),
        level=subtree_totals(leader, totals.level + heads.level * is_spot) / (links + 1),
        cloud_mass=in_cloud(own_mass),
        cloud_points=points,
        dimension=dimension,
        irregular=np.clip(3 - 2 * by_links / by_volume, 0, 1),
    )


def _leaders(parent: HostArray, link: HostArray, margin: HostArray) -> HostArray:
    """Return each head's first ancestor whose link is longer than its own by a margin, or else the root."""
    is_root = parent < 0
    link = np.where(is_root, np.inf, link)
    # jumps[i] takes 2ⁱ steps, each to the first ancestor of a longer link.
    jumps = [_first_longer(parent, link)]
    while not is_root[jumps[-1]].all():
        jumps.append(jumps[-1][jumps[-1]])
    # Links grow with every step, so a binary search finds the last one within the margin.
    last = np.arange(len(parent))
    for jump in reversed(jumps):
        last = np.where(link[jump[last]] <= link + margin, jump[last], last)
    return np.where(is_root, -1, jumps[0][last])


def _first_longer(parent: HostArray, link: HostArray) -> HostArray:
    """Return each head's first ancestor of a longer link. A root, whose link is infinite, gets itself."""
    ancestor, climbing = np.where(parent < 0, np.arange(len(parent)), parent), np.flatnonzero(parent >= 0)
    while (climbing := climbing[link[ancestor[climbing]] <= link[climbing]]).size:
        ancestor[climbing] = ancestor[
            ancestor[climbing]
        ]  # All that the ancestor has passed is shorter still.
    return ancestor
