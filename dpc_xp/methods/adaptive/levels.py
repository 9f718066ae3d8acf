"""Where to cut the merge tree, when the user does not say. docs/adaptive.md tells how the constants were set."""

from dataclasses import dataclass

import numpy as np

from ...arrays import HostArray
from ..forest import subtree_totals
from .merges import Merges, parents_of
from .merging import SIZE_POWER

STABILITY, BALANCE, LEFTOVER, COUNT = 4.0, 4.0, 3.0, 2.5
"""The weights of a level's score."""
LINE, PLANE = 1.2, 1.8
"""A line's measured dimension is below the first; a cloud in a plane has about the second, or more."""


@dataclass(frozen=True)
class Chance:
    """The heights that merges reach in data without clusters."""

    dimension: float
    sparseness: float
    """The default number of neighbours over the number used."""

    def usual(self, mass: HostArray | float) -> HostArray:
        return (0.55 + 0.8 / self.dimension**2) * np.log(np.maximum(mass, 1))

    def highest(self, mass: HostArray | float) -> HostArray:
        """The height that the last merge of so many points very rarely exceeds."""
        margin = (3 + 30 / np.sqrt(mass)) / self.dimension - 0.65
        return np.maximum(
            self.usual(mass) + margin + (0.6 + 5.4 / self.dimension) * (self.sparseness**0.5 - 1), 0
        )

    def along_tube(self, children: HostArray, mass: HostArray, cut: HostArray) -> HostArray:
        """The height that each merge would reach along an even tube as wide as its two sides.

        A side's width is the widest cut made within it. A long tube has more places to be thin by luck,
        and a wide one varies less.
        """
        widest = subtree_totals(parents_of(children), np.append(np.zeros(len(cut) + 1), cut), np.maximum)
        width = np.maximum(np.sqrt(np.maximum(widest[children], cut[:, None]).prod(axis=1)), 1)
        size = mass[children].prod(axis=1) / mass[children].sum(axis=1)
        luck = 1 / self.dimension + np.log(size / (20 * width)) / width**0.25
        return SIZE_POWER * np.log(size) - np.log(width) + luck


def rank_levels(merges: Merges, basin_mass: HostArray, chance: Chance) -> HostArray:
    """Return numbers of clusters, best first. 1 is first if chance explains the highest merge, else last."""
    basins, n = len(basin_mass), basin_mass.sum(dtype=np.float64)
    if basins == 1:
        return np.ones(1, np.int64)
    children = merges.children()
    mass = subtree_totals(parents_of(children), np.append(basin_mass, np.zeros(basins - 1)))
    birth = np.log1p(np.append(np.zeros(basins), merges.height))
    death = birth.copy()
    death[children] = birth[basins:, None]
    # Basins, and groups that a least size forced together, have no height of their own. Give them a usual one.
    unmeasured = birth == 0
    birth[unmeasured] = np.minimum(np.log1p(chance.usual(mass)), death)[unmeasured]

    worth = mass / n * (STABILITY * (death - birth) - BALANCE * mass / n)
    tube = chance.along_tube(children, mass, merges.cut)
    evidence = birth[basins:] - np.log1p(np.maximum(chance.highest(mass[basins:]), tube))
    gain = evidence + worth[children].sum(axis=1) - worth[basins:]
    # From here on, entry i is for undoing the i + 1 highest merges.
    count = np.arange(2, basins + 1)
    highest_left = np.maximum(birth[basins - 1 : -1][::-1], birth[unmeasured].max())
    score = np.cumsum(gain[::-1]) - LEFTOVER * highest_left - COUNT * np.log(count)
    possible = np.flatnonzero(np.diff(merges.height, prepend=0)[::-1] > 0)  # No cut parts equal heights.
    ranked = count[possible[np.argsort(-score[possible], stable=True)]]

    # Curves that wind through a plane are no chance arrangement of a line.
    whole = chance if chance.dimension < LINE else Chance(max(chance.dimension, PLANE), chance.sparseness)
    clustered = merges.height[-1] > max(whole.highest(n), tube[-1])
    return np.append(ranked, 1) if clustered else np.append(1, ranked)
