"""Merging the basins, in rounds, until one group is left."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from ...arrays import (
    Array,
    arange,
    argsort,
    asarray,
    cast,
    full,
    indices_of,
    invert,
    lexsort,
    namespace,
    run_starts,
    running_count,
    scatter,
    to_host,
)
from ...arrays.fixed_point import repeatable_totals
from ...arrays.workers import Workers
from ...geometry.elementwise import maximum
from .dendrogram import Dendrogram

SIZE_POWER = 1.75
"""Less 1/dimension. A cut through a filled region grows with the mass to the power 1 − 1/dimension."""
VALLEY_WEIGHT, STEP_WEIGHT, CRACK_WEIGHT = 3.0, 3.0, 1.5
FEW_CLOSE = 0.15
"""The strength of about two short edges: too few for their lack to mean much."""
FAINTEST = 1e-30
LEAST_STEP, STEP_MASS = math.log(4 / 3), 20
"""Levels differ by a step if their spacings do by over a third. For groups of this mass it counts half."""
LAST = 1e4
"""Exceeds any separation, and so puts merges across a gap last."""
FEW_LINKS = 2**15
"""The host is through with so few before a device has launched a round."""
RUN, MOST_RUNS = 2**16, 64
"""The links that fit a cache; and how often each of many parts may be cut."""


class Groups(NamedTuple):
    """Basins, or the groups that they have merged into."""

    name: Array
    """The number of one of its basins."""
    island: Array
    mass: Array
    level_sum: Array
    top: Array
    """The peak's level."""
    height: Array
    """That of the last merge."""

    def merged(self, kept: Array, number: Array) -> "Groups":
        """Pool the groups by their new numbers. Those `kept` pass on their names."""
        mass, level_sum = (repeatable_totals(x, number, kept.shape[0]) for x in (self.mass, self.level_sum))
        top, height = (scatter("max", x[kept], number, x) for x in (self.top, self.height))
        return Groups(self.name[kept], self.island[kept], mass, level_sum, top, height)


class Links(NamedTuple):
    """What is known of the edges between two groups."""

    a: Array
    b: Array
    strength: Array
    """The edges' total strength."""
    close: Array
    """The same of the short edges alone."""
    level_sum: Array
    """Their levels, weighted by strength."""
    saddle: Array
    """Their highest level."""
    gap: Array
    """The length of the shortest, in radii."""
    bridge: Array = None
    """Once merging has begun: the strongest link between two basins, by its rank in strength."""

    @classmethod
    def joined(cls, parts: list["Links"]) -> "Links":
        """This empties the list, so that each column's parts are freed as soon as they are joined."""
        concat, columns = (
            namespace(parts[0].a).concat,
            list(zip(*(part.columns for part in parts), strict=True)),
        )
        parts.clear()
        return cls(*(concat(columns.pop(0)) for _ in range(len(columns))))

    @classmethod
    def pooled_from(cls, parts: list["Links"], workers: Workers) -> "Links":
        """Pool parts that are each pooled, and so in order. That spares the host a joined copy of them all."""
        count = min(sum(part.a.shape[0] for part in parts) // RUN, MOST_RUNS)
        if not isinstance(parts[0].a, np.ndarray) or count < 2:
            return cls.joined(parts).pooled()
        sample = np.sort(np.concatenate([part.a[::MOST_RUNS] for part in parts]))
        bounds = [0, *sample[np.arange(1, count) * len(sample) // count], np.iinfo(sample.dtype).max]
        cuts = [np.searchsorted(part.a, bounds) for part in parts]

        def pool(run: int) -> Links:
            pieces = zip(parts, (slice(*cut[run : run + 2]) for cut in cuts), strict=True)
            return cls.joined([part.only(piece) for part, piece in pieces]).pooled()

        runs = list(workers.map(pool, range(count)))
        parts.clear()
        return cls.joined(runs)

    def only(self, entries: Array | slice) -> "Links":
        return Links(*(x[entries] for x in self.columns))

    @property
    def columns(self) -> tuple[Array, ...]:
        return self[:-1] if self.bridge is None else self

    def pooled_in_runs(self, workers: Workers) -> "Links":
        """As `pooled`. On the host, it takes the links of a few groups at a time, which fit a cache."""
        if not isinstance(self.a, np.ndarray) or len(self.a) < 2 * RUN:
            return self.pooled()
        lower = np.minimum(self.a, self.b)
        run = (np.cumsum(np.bincount(lower)) // RUN).astype(np.uint16)[lower]  # NumPy sorts these by digits.
        del lower
        runs = [x for x in np.split(np.argsort(run, stable=True), np.cumsum(np.bincount(run))) if x.size]
        parts = workers.map(lambda some: self.only(some).pooled(), runs)
        return Links.joined(list(parts))

    def pooled(self) -> "Links":
        """Return one link for each pair of different groups, with a < b."""
        xp, between = namespace(self.a), indices_of(self.a != self.b)
        a, b = xp.minimum(self.a, self.b)[between], xp.maximum(self.a, self.b)[between]
        order = lexsort(a, b)
        starts = run_starts(a[order]) | run_starts(b[order])
        first, link = order[indices_of(starts)], running_count(starts) - 1
        one, every = between[first], between[order]
        strength, close, level_sum = (
            repeatable_totals(x[every], link, first.shape[0])
            for x in (self.strength, self.close, self.level_sum)
        )
        saddle = scatter("max", self.saddle[one], link, self.saddle[every])
        gap = scatter("min", self.gap[one], link, self.gap[every])
        bridge = None if self.bridge is None else scatter("max", self.bridge[one], link, self.bridge[every])
        return Links(a[first], b[first], strength, close, level_sum, saddle, gap, bridge)


class Necks(NamedTuple):
    """The link that each merge closed, on the host. `a` and `b` are the two basins of its bridge."""

    a: Array
    b: Array
    strength: Array
    crack: Array
    level_sum: Array
    saddle: Array
    gap: Array


def merge(groups: Groups, links: Links, dimension: float, workers: Workers) -> tuple[Dendrogram, Necks]:
    """Join every two groups that are each other's least separated neighbour, again and again.

    Groups of different islands merge last. The merges are returned by rising height.
    """
    xp, by_strength, basins = namespace(links.strength), argsort(links.strength), (links.a, links.b)
    close_share = float(xp.sum(links.close)) / max(float(xp.sum(links.strength)), FAINTEST)
    links = links._replace(bridge=invert(by_strength))
    none = arange(0, links.a)
    rounds = [(Dendrogram(none, none, links.strength[none]), links.only(none))]
    while count := links.a.shape[0]:
        # Priorities and tie-breaks need 64 bits, which the host has even if the device does not.
        if count <= FEW_LINKS or namespace(links.strength).finfo(links.strength.dtype).bits < 64:
            groups, links = on_host(groups), on_host(links)
        groups, links, made = _round(groups, links, dimension, close_share, workers)
        links = links.pooled_in_runs(workers)
        rounds.append(made)

    columns = zip(*((*on_host(merges), *on_host(closed)) for merges, closed in rounds), strict=True)
    kept, gone, height, _, _, strength, close, *rest, bridge = map(np.concatenate, columns)
    neck = strength, _crack(strength, close, close_share), *rest
    order = argsort(height)
    bridges = by_strength[asarray(bridge[order], by_strength)]
    ends = (to_host(end[bridges]).astype(np.int64) for end in basins)
    return Dendrogram(kept[order], gone[order], height[order]), Necks(*ends, *(x[order] for x in neck))


def _round(
    groups: Groups, links: Links, dimension: float, close_share: float, workers: Workers
) -> tuple[Groups, Links, tuple[Dendrogram, Links]]:
    """Return the new groups, their links, which are yet to be pooled, and the merges."""
    xp, group = namespace(links.a), arange(groups.name.shape[0], links.a)
    across = groups.island[links.a] != groups.island[links.b]
    level = groups.level_sum / groups.mass

    def separation_of(part: slice) -> Array:
        some = links.only(part)
        crack = _crack(some.strength, some.close, close_share)
        plain = _separation(groups, level, some, dimension)
        return plain + CRACK_WEIGHT * crack + LAST * cast(across[part], crack.dtype)

    separation = workers.each(separation_of, links.a.shape[0], 2)
    link = _least_separated(links, separation, group.shape[0])
    chosen, height = links.a[link] + links.b[link] - group, xp.maximum(separation[link], groups.height)
    paired = (link[chosen] == link) & (~across[link] | xp.all(across[link]))
    height = xp.where(paired, xp.maximum(height, height[chosen]), height)
    into = xp.where(paired, xp.minimum(group, chosen), group)

    # A group that chose one of a new pair, and would not raise its height, joins at once. That saves rounds.
    joins = ~paired & paired[chosen] & (height <= height[chosen])
    gone = xp.concat([indices_of(into != group), indices_of(joins)])
    into = xp.where(joins, into[chosen], into)
    merges = Dendrogram(groups.name[into[gone]], groups.name[gone], height[into[gone]])
    closed = links.only(link[gone])

    number = cast(running_count(into == group) - 1, group.dtype)[into]
    groups = groups._replace(height=xp.where(paired, height, groups.height))
    links = links._replace(a=number[links.a], b=number[links.b])
    return groups.merged(indices_of(into == group), number), links, (merges, closed)


def _separation(groups: Groups, level: Array, links: Links, dimension: float) -> Array:
    """Large groups, narrow necks, deep valleys and steps in density all keep groups apart."""
    xp, a, b = namespace(links.a), links.a, links.b
    mass_a, mass_b, level_a, level_b = groups.mass[a], groups.mass[b], level[a], level[b]
    size, lesser = mass_a * mass_b / (mass_a + mass_b), xp.minimum(mass_a, mass_b)
    mean_drop = (level_a + level_b) / 2 - links.level_sum / links.strength
    valley = (mean_drop + xp.minimum(groups.top[a], groups.top[b]) - links.saddle) / 2
    step = maximum(abs(level_a - level_b) - LEAST_STEP, 0) * lesser / (lesser + STEP_MASS)
    power = SIZE_POWER - 1 / max(dimension, 2)
    return power * xp.log(size) - xp.log(links.strength) + VALLEY_WEIGHT * valley + STEP_WEIGHT * step


def _crack(strength: Array, close: Array, close_share: float) -> Array:
    """How far the short edges fall short of their usual share. Only long ones reach over a thin gap."""
    return namespace(strength).log((strength * close_share + FEW_CLOSE) / (close + FEW_CLOSE))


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


Table = TypeVar("Table", Groups, Links, Dendrogram)


def on_host(table: Table) -> Table:
    columns = (to_host(column) for column in table)
    return type(table)(*(x.astype(f"{x.dtype.kind}8", copy=False) for x in columns))
