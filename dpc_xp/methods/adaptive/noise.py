"""Noise: the points that are much sparser than the clusters around them.

A point can be so by the width of its neighbourhood, or by its density. The first decides in few dimensions.
In many, all widths are alike, but a small step in width is a large one in density.
"""

import math
from functools import partial
from typing import NamedTuple

from ...arrays import Array, arange, asarray, cast, computed, namespace, take
from ...arrays.forest import follow
from ...geometry.elementwise import maximum
from ...spaces.protocol import SomeLists
from .. import constants
from ..labels import Partition
from ..membership import expected_level
from .landscape import Landscape
from .merging import FAINTEST

NOISE_DROP = math.log(2)
"""A neighbourhood over twice as wide as is typical of its cluster is noise in any dimension."""
LEAST_DEVIATIONS = 1.65
"""However thin, a point within so many standard deviations is ordinary: 1 in 20 of a normal law lies below."""
EVEN_BAND, EVEN_SHARE = 0.4, 0.55
"""A background is even if this share of it lies within so much of its mean log density. A bell's flank is not."""
STEPS = 4
ROUNDING = 1e-4
"""More than a mean of levels can be off by."""


class Noise(NamedTuple):
    marked: Array
    reach: Array
    """The length from each point beyond which a new row, to which it is the nearest, is noise."""


def find_noise(
    land: Landscape,
    clusters: Partition,
    whole_clusters: bool,
    drop: float = constants.NOISE_DENSITY_DROP,
    lead: float = constants.NEAREST_DENSITY_LEAD,
) -> Noise:
    """Only with `whole_clusters` may all of a cluster be noise.

    In log density, noise lies `drop` below the clusters. A new row is measured by its nearest point alone, which
    makes it seem denser by `lead` than a whole neighbourhood would.
    """
    xp, too_wide = namespace(land.level), _too_wide(land, clusters, whole_clusters)
    too_thin = _too_thin(land, clusters, whole_clusters, drop)
    least_for_new_rows = xp.maximum(too_wide, too_thin + lead / land.dimension)
    return Noise(
        land.level < xp.maximum(too_wide, too_thin), land.radius * xp.exp(land.level - least_for_new_rows)
    )


def _too_thin(land: Landscape, clusters: Partition, whole_clusters: bool, drop: float) -> Array:
    """Return, for each point, the level below which its density would make it noise."""
    xp, level, clustered = namespace(land.level), land.level, clusters.label >= 0
    typical = _mean(land, clusters.label + 1, clusters.n_clusters + 1, level)
    # The denser half of each cluster shows how far levels scatter, and strays do not add to it.
    weight = land.weight * cast(clustered & (level >= typical), level.dtype)
    variance = float(xp.sum(weight * (level - typical) ** 2)) / max(float(xp.sum(weight)), FAINTEST)
    of_clusters = xp.where(clustered, typical, xp.min(level))
    expected = expected_level(land.neighbours, of_clusters, 2 * land.radius)
    levels = expected - max(drop / land.dimension, LEAST_DEVIATIONS * math.sqrt(variance))
    return levels if whole_clusters else xp.minimum(levels, typical - ROUNDING)


def _too_wide(land: Landscape, clusters: Partition, whole_clusters: bool) -> Array:
    """Return, for each point, the level below which its width would make it noise.

    What is typical of a cluster is its mean level, unless an even background drags that down: then it is the mean
    of its dense body. With `whole_clusters`, a background that became a cluster of its own is noise as well.
    """
    xp, count, own = namespace(land.level), clusters.n_clusters + 1, clusters.label + 1
    (plateau,) = land.neighbours.map(_plateaus, land.level)
    group = _foothills_joined(land, own, count, plateau) if whole_clusters else own
    mean = partial(_mean, land, group, count)
    body = _highest(land, plateau, group, count)
    for _ in range(STEPS):
        body = mean(land.level, land.level >= body - NOISE_DROP)
    thin = land.level < body - NOISE_DROP
    background = mean(land.level, thin)
    in_band = abs(land.level - background) < EVEN_BAND / min(land.dimension, 2)
    is_even = mean(cast(in_band, body.dtype), thin) > EVEN_SHARE
    levels = xp.where(
        is_even, xp.minimum(body - NOISE_DROP, background + NOISE_DROP), mean(land.level) - NOISE_DROP
    )
    kept_less_lost = land.space.by_label("add", 2 * cast(land.level >= levels, own.dtype) - 1, own, count)
    is_background = (group != own) & (land.space.look_up(kept_less_lost, own) < 0)
    return xp.where(is_background | (clusters.label < 0), asarray(math.inf, levels), levels)


def _plateaus(lists: SomeLists, level: Array) -> list[Array]:
    """Return the lowest level in each neighbourhood. A few points that are close by chance do not raise it."""
    xp = namespace(level)
    return [xp.minimum(xp.min(take(level, lists.points), axis=0), level[lists.own])]


def _foothills_joined(land: Landscape, label: Array, count: int, plateau: Array) -> Array:
    """Give a cluster that rises into a much denser one, with no valley between, that one's label. 0 is noise."""
    xp, space, peaks, top = namespace(label), land.space, land.peaks, _highest(land, plateau, label, count)
    at_parents = space.reader(peaks.parent)
    is_near = (peaks.parent >= 0) & (cast(peaks.climb, land.radius.dtype) <= 2 * land.radius)
    is_high = land.level >= _mean(land, label, count, land.level)
    rising = is_near & is_high & (label > 0) & (at_parents(top) > top + NOISE_DROP)
    into = computed(
        space.by_label("max", xp.where(rising, at_parents(label), asarray(0, label)), label, count)
    )
    return space.look_up(
        follow(namespace(into).where(into > 0, into, arange(count, into, into.dtype))), label
    )


def _highest(land: Landscape, values: Array, label: Array, count: int) -> Array:
    """Give each point the highest of its cluster's values."""
    return land.space.look_up(land.space.by_label("max", values, label, count), label)


def _mean(land: Landscape, label: Array, count: int, values: Array, among: Array = None) -> Array:
    """Give each point the mean of its cluster's values, or of the marked ones."""
    weight = land.weight if among is None else land.weight * cast(among, values.dtype)
    total, mass = (land.space.by_label("add", x, label, count) for x in (weight * values, weight))
    return land.space.look_up(total / maximum(mass, FAINTEST), label)
