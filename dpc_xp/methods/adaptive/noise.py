"""Noise: the points that are much sparser than the body of their cluster."""

import math
from functools import partial

from ...arrays import Array, arange, asarray, cast, computed, namespace, take
from ...arrays.forest import follow
from ...geometry.elementwise import maximum
from ...spaces.protocol import SomeLists
from ..labels import Partition
from .landscape import Landscape
from .merging import FAINTEST

NOISE_DROP = math.log(2)
"""Noise has a neighbourhood over twice as wide as is typical of its cluster."""
EVEN_BAND, EVEN_SHARE = 0.4, 0.55
"""A background is even if this share of it lies within so much of its mean log density. A bell's flank is not."""
STEPS = 4


def noise_levels(land: Landscape, clusters: Partition, whole_clusters: bool) -> Array:
    """Return, for each point, the level below which it would be noise.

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
