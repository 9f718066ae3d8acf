"""Noise: the points that are much sparser than the body of their cluster."""

import math
from functools import partial

from ...arrays import Array, arange, asarray, cast, count_by, full, indices_of, namespace, scatter, take
from ...arrays.fixed_point import repeatable_totals
from ...arrays.forest import follow
from ...geometry.elementwise import maximum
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
    plateau = _plateaus(land)
    group = _foothills_joined(land, own, count, plateau) if whole_clusters else own
    mean = partial(_mean, land, group, count)
    body = _highest(plateau, group, count)[group]
    for _ in range(STEPS):
        body = mean(land.level, land.level >= body - NOISE_DROP)
    thin = land.level < body - NOISE_DROP
    background = mean(land.level, thin)
    in_band = abs(land.level - background) < EVEN_BAND / min(land.dimension, 2)
    is_even = mean(cast(in_band, body.dtype), thin) > EVEN_SHARE
    levels = xp.where(
        is_even, xp.minimum(body - NOISE_DROP, background + NOISE_DROP), mean(land.level) - NOISE_DROP
    )
    kept, everyone = (count_by(x, count) for x in (own[indices_of(land.level >= levels)], own))
    is_background = (group != own) & (2 * kept < everyone)[own]
    return xp.where(is_background | (clusters.label < 0), asarray(math.inf, levels), levels)


def _plateaus(land: Landscape) -> Array:
    """Return the lowest level in each neighbourhood. A few points that are close by chance do not raise it."""
    xp, lists = namespace(land.level), land.neighbours.points

    def lowest(part: slice) -> Array:
        return xp.minimum(xp.min(take(land.level, lists[:, part]), axis=0), land.level[part])

    return land.space.workers.each(lowest, lists.shape[1], lists.shape[0])


def _foothills_joined(land: Landscape, label: Array, count: int, plateau: Array) -> Array:
    """Give a cluster that rises into a much denser one, with no valley between, that one's label. 0 is noise."""
    parent = land.peaks.parent
    top = _highest(plateau, label, count)
    above = label[namespace(label).where(parent < 0, arange(parent.shape[0], parent), parent)]
    is_near = cast(land.climb, land.radius.dtype) <= 2 * land.radius
    is_high = land.level >= _mean(land, label, count, land.level)
    rising = indices_of(
        is_near & is_high & (label > 0) & (above > 0) & (top[above] > top[label] + NOISE_DROP)
    )
    into = scatter("max", full(count, 0, label), label[rising], above[rising])
    return follow(namespace(into).where(into > 0, into, arange(count, into, into.dtype)))[label]


def _highest(values: Array, label: Array, count: int) -> Array:
    return scatter("max", full(count, -math.inf, values), label, values)


def _mean(land: Landscape, label: Array, count: int, values: Array, among: Array = None) -> Array:
    """Give each point the mean of its cluster's values, or of the marked ones."""
    weight = land.weight if among is None else land.weight * cast(among, values.dtype)
    total, mass = (repeatable_totals(x, label, count) for x in (weight * values, weight))
    return (total / maximum(mass, FAINTEST))[label]
