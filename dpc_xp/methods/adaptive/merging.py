"""The merge tree of the basins. Their graph is small, and is processed on the host."""

from typing import NamedTuple

import numpy as np

from ...arrays import HostArray, argsort, run_starts
from ..forest import follow

SIZE_POWER, VALLEY_WEIGHT = 1.25, 3.0
PRIORITY = 1e4
"""Exceeds any separation: puts merges of small groups first, and merges across a gap last."""


class Basins(NamedTuple):
    """Sums over the points of each basin, or group of basins."""

    mass: HostArray
    level_sum: HostArray
    top: HostArray
    """The peak's level."""
    rows: HostArray


class Links(NamedTuple):
    """Sums over the edges between two groups."""

    a: HostArray
    b: HostArray
    cut: HostArray
    """The edges' total strength."""
    level_sum: HostArray
    """Their levels, weighted by strength."""
    saddle: HostArray
    """Their highest level."""

    def pooled(self) -> "Links":
        """Return one link for each pair of different groups, with a < b."""
        between = np.flatnonzero(self.a != self.b)
        pair = (np.minimum(self.a, self.b) << 31 | np.maximum(self.a, self.b))[between]
        order = argsort(pair)
        pair, order = pair[order], between[order]
        starts = np.flatnonzero(run_starts(pair))
        cut, level_sum = (np.add.reduceat(x[order], starts) for x in (self.cut, self.level_sum))
        saddle = np.maximum.reduceat(self.saddle[order], starts)
        return Links(pair[starts] >> 31, pair[starts] & (2**31 - 1), cut, level_sum, saddle)


class Merges(NamedTuple):
    """In order of height. A group goes by the number of one of its basins: `gone` joins `kept`."""

    kept: HostArray
    gone: HostArray
    height: HostArray
    cut: HostArray

    def groups(self, count: int) -> HostArray:
        """Number each basin's group from 0, when all but the `count` − 1 highest merges are made."""
        link, made = np.arange(len(self.height) + 1), len(self.height) + 1 - count
        link[self.gone[:made]] = self.kept[:made]
        return (np.cumsum(link == np.arange(len(link))) - 1)[follow(link)]

    def linkage(self, leaf_mass: HostArray) -> HostArray:
        """Return SciPy's linkage matrix, whose last column adds up `leaf_mass`."""
        node, mass, table = list(range(len(leaf_mass))), leaf_mass.tolist(), []
        for new, (kept, gone) in enumerate(
            zip(self.kept.tolist(), self.gone.tolist(), strict=True), len(node)
        ):
            mass[kept] += mass[gone]
            table.append((node[kept], node[gone], mass[kept]))
            node[kept] = new
        return np.insert(np.array(table, np.float64).reshape(-1, 3), 2, self.height, axis=1)


def merge(basins: Basins, links: Links, min_rows: int = 1, island: HostArray | None = None) -> Merges:
    """In rounds, join every two groups that are each other's least separated neighbour.

    Groups of fewer than `min_rows` merge first, at height 0. Basins of different islands merge last.
    """
    mass, level_sum, top, rows = (column.copy() for column in basins)
    count = len(mass)
    height, rounds = np.zeros(count), [Merges(*[np.zeros(0, np.int64)] * 2, *[np.zeros(0)] * 2)]
    while len(links.a):
        a, b = links.a, links.b
        # Large groups, narrow necks and deep valleys all keep groups apart.
        size = mass[a] * mass[b] / (mass[a] + mass[b])
        mean_drop = (level_sum[a] / mass[a] + level_sum[b] / mass[b]) / 2 - links.level_sum / links.cut
        valley = (mean_drop + np.minimum(top[a], top[b]) - links.saddle) / 2
        separation = SIZE_POWER * np.log(size) - np.log(links.cut) + VALLEY_WEIGHT * valley
        if min_rows > 1:
            separation -= PRIORITY * (np.minimum(rows[a], rows[b]) < min_rows)
        if island is not None and (across := island[a] != island[b]).any():
            separation += 3 * PRIORITY * across
        chooser, link = _choices(a, b, separation, count)
        chosen = a[link] + b[link] - chooser
        mutual = np.bincount(link)[link] == 2
        if island is not None and not across[link].all():
            mutual &= ~across[link]

        into, paired, pairs = np.arange(count), np.zeros(count, bool), mutual & (chosen < chooser)
        paired[chooser[mutual]], into[chooser[pairs]] = True, chosen[pairs]
        height[chosen[pairs]] = np.max(
            [separation[link[pairs]], height[chosen[pairs]], height[chooser[pairs]]], axis=0
        )
        # A group that chose one of a new pair, and would not raise its height, joins at once. That saves rounds.
        joins = (
            ~mutual & paired[chosen] & (np.maximum(separation[link], height[chooser]) <= height[into[chosen]])
        )
        joins &= (rows[chooser] < min_rows) | (rows[chosen] >= min_rows)  # A small group is no bridge.
        merging = np.concatenate([np.flatnonzero(pairs), np.flatnonzero(joins)])
        gone, kept, link = chooser[merging], into[chosen[merging]], link[merging]
        rounds.append(Merges(kept, gone, height[kept], links.cut[link]))
        for total in mass, level_sum, rows:
            np.add.at(total, kept, total[gone])
        np.maximum.at(top, kept, top[gone])
        into[gone] = kept
        links = links._replace(a=into[a], b=into[b]).pooled()
    merges = Merges(*(np.concatenate(column) for column in zip(*rounds, strict=True)))
    order = argsort(merges.height)
    return Merges(*(column[order] for column in merges))


def _choices(a: HostArray, b: HostArray, separation: HostArray, count: int) -> tuple[HostArray, HostArray]:
    """Return the groups that have links, and the least separated link of each."""
    # Near-ties go by a hash. On a grid, going by number would allow only one merge a round.
    key = separation + (np.arange(len(a)) * 2654435761 % 2**32) * 2.0**-60
    least, choice = np.full(count, np.inf), np.full(count, -1)
    for end in a, b:
        np.minimum.at(least, end, key)
    for end in a, b:
        best = np.flatnonzero(key == least[end])
        np.maximum.at(choice, end[best], best)
    chooser = np.flatnonzero(choice >= 0)
    return chooser, choice[chooser]
