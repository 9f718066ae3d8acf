"""Merging the basins, in rounds, until one group is left."""

import math
from typing import Literal, NamedTuple, TypeVar

from ...arrays import (
    Array,
    HostArray,
    arange,
    argsort,
    asarray,
    cast,
    full,
    indices_of,
    invert,
    namespace,
    running_count,
    scatter,
    take,
    to_host,
    widest,
)
from ...arrays.fixed_point import repeatable_totals
from ...arrays.pairs import PairRuns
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
POOLING: tuple[Literal["add", "min", "max"], ...] = "add", "add", "add", "max", "min", "max"
"""How each column of `Links` after the two ends is pooled."""


class Groups(NamedTuple):
    """Basins, or the groups that they have merged into."""

    name: Array
    """The number of one of its basins."""
    island: Array
    """None if there is but one."""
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
        island = None if self.island is None else self.island[kept]
        return Groups(self.name[kept], island, mass, level_sum, top, height)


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
    def of_edges(cls, runs: PairRuns, *columns: Array) -> "Links":
        """Pool columns that follow the order of the runs."""
        return cls(runs.low, runs.high, *map(runs.combine, POOLING, columns))

    @property
    def columns(self) -> list[Array]:
        return [x for x in self if x is not None]

    def only(self, entries: Array | slice) -> "Links":
        return Links(*(x[entries] for x in self.columns))


def pooled(columns: list[Array], count: int, workers: Workers) -> Links:
    """Make one link, with a < b, for each pair of `count` groups. It empties the list, to free columns early."""
    runs = PairRuns(columns.pop(0), columns.pop(0), count)

    def pool(at: int) -> None:
        columns[at] = runs.combine(POOLING[at], take(columns[at], runs.order))

    list(workers.for_light_steps(4 * runs.order.shape[0]).map(pool, range(len(columns))))
    return Links(runs.low, runs.high, *(columns.pop(0) for _ in range(len(columns))))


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
    xp, by_strength = namespace(links.strength), argsort(links.strength)
    basins = take(links.a, by_strength), take(links.b, by_strength)
    close_share = float(xp.sum(links.close)) / max(float(xp.sum(links.strength)), FAINTEST)
    links = links._replace(bridge=cast(invert(by_strength), xp.int32))
    del by_strength
    none = arange(0, links.a)
    rounds = [[none, none, links.strength[none], *links.only(none)[2:]]]
    # Priorities and tie-breaks need 64 bits, which the host has even if the device does not.
    host_from: float = FEW_LINKS if xp.finfo(links.strength.dtype).bits == 64 else math.inf
    while count := links.a.shape[0]:
        if count <= host_from:
            groups, links, rounds, host_from = on_host(groups), on_host(links), [_joined_on_host(rounds)], 0
        groups, number, made = _round(groups, links, dimension, close_share, workers)
        unpooled = [take(number, links.a), take(number, links.b), *links[2:]]
        del links
        links = pooled(unpooled, groups.name.shape[0], workers)
        rounds.append(made)

    kept, gone, height, strength, close, *rest, bridge = _joined_on_host(rounds)
    neck = strength, _crack(strength, close, close_share), *rest
    order = argsort(height)
    ends = (_wide(to_host(end[asarray(bridge[order], end)])) for end in basins)
    return Dendrogram(kept[order], gone[order], height[order]), Necks(*ends, *(x[order] for x in neck))


def _round(
    groups: Groups, links: Links, dimension: float, close_share: float, workers: Workers
) -> tuple[Groups, Array, list[Array]]:
    """Return the new groups, the number of each old one among them, and the merges' columns.

    Those are the columns of a `Dendrogram`, and then those of the closed links after their ends.
    """
    xp, group = namespace(links.a), arange(groups.name.shape[0], links.a)
    level = groups.level_sum / groups.mass

    def separation_of(part: slice) -> Array:
        some = links.only(part)
        crack = _crack(some.strength, some.close, close_share)
        return _separation(groups, level, some, dimension) + CRACK_WEIGHT * crack

    separation = workers.each(separation_of, links.a.shape[0], 4)
    if groups.island is not None:
        between_islands = groups.island[links.a] != groups.island[links.b]
        separation = separation + LAST * cast(between_islands, separation.dtype)
    link = _least_separated(links, separation, group.shape[0])
    chosen, height = links.a[link] + links.b[link] - group, xp.maximum(separation[link], groups.height)
    paired = link[chosen] == link
    if groups.island is not None:
        across = groups.island != groups.island[chosen]
        paired = paired & (~across | xp.all(across))
    height = xp.where(paired, xp.maximum(height, height[chosen]), height)
    into = xp.where(paired, xp.minimum(group, chosen), group)

    # A group that chose one of a new pair, and would not raise its height, joins at once. That saves rounds.
    joins = ~paired & paired[chosen] & (height <= height[chosen])
    gone = xp.concat([indices_of(into != group), indices_of(joins)])
    into = xp.where(joins, into[chosen], into)
    merges = Dendrogram(groups.name[into[gone]], groups.name[gone], height[into[gone]])
    closed = links.only(link[gone])

    number = cast(running_count(into == group) - 1, xp.int32)[into]
    groups = groups._replace(height=xp.where(paired, height, groups.height))
    return groups.merged(indices_of(into == group), number), number, [*merges, *closed[2:]]


def _separation(groups: Groups, level: Array, links: Links, dimension: float) -> Array:
    """Large groups, narrow necks, deep valleys and steps in density all keep groups apart."""
    xp, index = namespace(links.a), widest("int", links.a)
    a, b = cast(links.a, index), cast(links.b, index)  # Each gather would else widen them again.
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
    hashed = (arange(links.a.shape[0], links.a) * 2654435761) & (2**32 - 1)
    key = separation + cast(hashed, separation.dtype) * 2.0**-60
    least, choice = full(count, math.inf, key), full(count, -1, hashed)
    for end in links.a, links.b:
        least = scatter("min", least, end, key)
    for end in links.a, links.b:
        best = indices_of(key == take(least, end))
        choice = scatter("max", choice, end[best], best)
    return choice


Table = TypeVar("Table", Groups, Links)


def on_host(table: Table) -> Table:
    return type(table)(*(None if x is None else _wide(to_host(x)) for x in table))


def _joined_on_host(rounds: list[list[Array]]) -> list[HostArray]:
    """Each copy makes the host wait for the device, so a column is joined first."""
    return [_wide(to_host(namespace(x[0]).concat(x))) for x in zip(*rounds, strict=True)]


def _wide(column: HostArray) -> HostArray:
    return column.astype(f"{column.dtype.kind}8", copy=False)
