"""Merging the basins, in rounds, until one group is left."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from ...arrays import (
    Array,
    arange,
    cast,
    full,
    indices_of,
    lexsort,
    namespace,
    run_starts,
    running_count,
    scatter,
    to_host,
)
from ..fixed_point import repeatable_totals
from .merges import Merges

SIZE_POWER, VALLEY_WEIGHT = 1.25, 3.0
PRIORITY = 1e4
"""Exceeds any separation: puts merges of small groups first, and merges across a gap last."""
FEW_LINKS = 2**15
"""The host is through with so few before a device has launched a round."""


class Groups(NamedTuple):
    """Basins, or the groups that they have merged into."""

    name: Array
    """The number of one of its basins."""
    island: Array
    mass: Array
    level_sum: Array
    rows: Array
    top: Array
    """The peak's level."""
    height: Array
    """That of the last merge."""

    def merged(self, kept: Array, number: Array) -> "Groups":
        """Pool the groups by their new numbers. Those `kept` pass on their names."""
        count = kept.shape[0]
        mass, level_sum = (repeatable_totals(x, number, count) for x in (self.mass, self.level_sum))
        rows = scatter("add", full(count, 0, self.rows), number, self.rows)
        top, height = (scatter("max", x[kept], number, x) for x in (self.top, self.height))
        return Groups(self.name[kept], self.island[kept], mass, level_sum, rows, top, height)


class Links(NamedTuple):
    """Sums over the edges between two groups."""

    a: Array
    b: Array
    cut: Array
    """The edges' total strength."""
    level_sum: Array
    """Their levels, weighted by strength."""
    saddle: Array
    """Their highest level."""

    def pooled(self) -> "Links":
        """Return one link for each pair of different groups, with a < b."""
        xp = namespace(self.a)
        a, b = xp.minimum(self.a, self.b), xp.maximum(self.a, self.b)
        order = lexsort(a, b)
        starts = run_starts(a[order]) | run_starts(b[order])
        first, link = order[indices_of(starts)], running_count(starts) - 1
        cut, level_sum = (
            repeatable_totals(x[order], link, first.shape[0]) for x in (self.cut, self.level_sum)
        )
        saddle = scatter("max", self.saddle[first], link, self.saddle[order])
        between = indices_of(a[first] != b[first])
        return Links(*(x[between] for x in (a[first], b[first], cut, level_sum, saddle)))


def merge(groups: Groups, links: Links, min_rows: int) -> Merges:
    """Join every two groups that are each other's least separated neighbour, again and again.

    Groups of fewer than `min_rows` merge first, at height 0. Groups of different islands merge last.
    """
    rounds = [Merges(*[np.zeros(0, np.int64)] * 2, *[np.zeros(0)] * 2)]
    while count := links.a.shape[0]:
        # Priorities and tie-breaks need 64 bits, which the host has even if the device does not.
        if count <= FEW_LINKS or namespace(links.cut).finfo(links.cut.dtype).bits < 64:
            groups, links = _on_host(groups), _on_host(links)
        groups, links, made = _round(groups, links, min_rows)
        rounds.append(_on_host(made))
    return Merges.by_height(rounds)


def _round(groups: Groups, links: Links, min_rows: int) -> tuple[Groups, Links, Merges]:
    xp, group, small = namespace(links.a), arange(groups.name.shape[0], links.a), groups.rows < min_rows
    across = groups.island[links.a] != groups.island[links.b]
    urgency = cast(small[links.a] | small[links.b], links.cut.dtype) - 3 * cast(across, links.cut.dtype)
    separation = _separation(groups, links) - PRIORITY * urgency
    link = _least_separated(links, separation, group.shape[0])
    chosen, height = links.a[link] + links.b[link] - group, xp.maximum(separation[link], groups.height)
    paired = (link[chosen] == link) & (~across[link] | xp.all(across[link]))
    height = xp.where(paired, xp.maximum(height, height[chosen]), height)
    into = xp.where(paired, xp.minimum(group, chosen), group)

    # A group that chose one of a new pair, and would not raise its height, joins at once. That saves rounds.
    # But a small group is no bridge.
    joins = ~paired & paired[chosen] & (height <= height[chosen]) & (small | ~small[chosen])
    gone = xp.concat([indices_of(into != group), indices_of(joins)])
    into = xp.where(joins, into[chosen], into)
    made = Merges(groups.name[into[gone]], groups.name[gone], height[into[gone]], links.cut[link[gone]])

    number = cast(running_count(into == group) - 1, group.dtype)[into]
    groups = groups._replace(height=xp.where(paired, height, groups.height))
    links = links._replace(a=number[links.a], b=number[links.b])
    return groups.merged(indices_of(into == group), number), links.pooled(), made


def _separation(groups: Groups, links: Links) -> Array:
    """Large groups, narrow necks and deep valleys all keep groups apart."""
    xp, a, b, mass, level = namespace(links.a), links.a, links.b, groups.mass, groups.level_sum / groups.mass
    size = mass[a] * mass[b] / (mass[a] + mass[b])
    mean_drop = (level[a] + level[b]) / 2 - links.level_sum / links.cut
    valley = (mean_drop + xp.minimum(groups.top[a], groups.top[b]) - links.saddle) / 2
    return SIZE_POWER * xp.log(size) - xp.log(links.cut) + VALLEY_WEIGHT * valley


def _least_separated(links: Links, separation: Array, count: int) -> Array:
    """Return each group's least separated link. The graph is connected, so all have one."""
    # Near-ties go by a hash. On a grid, going by number would allow only one merge a round.
    key = (
        separation + cast(arange(links.a.shape[0], links.a) * 2654435761 % 2**32, separation.dtype) * 2.0**-60
    )
    least, choice = full(count, math.inf, key), full(count, -1, links.a)
    for end in links.a, links.b:
        least = scatter("min", least, end, key)
    for end in links.a, links.b:
        best = indices_of(key == least[end])
        choice = scatter("max", choice, end[best], best)
    return choice


Table = TypeVar("Table", Groups, Links, Merges)


def _on_host(table: Table) -> Table:
    columns = (to_host(column) for column in table)
    return type(table)(*(x.astype(f"{x.dtype.kind}8", copy=False) for x in columns))
