"""Noise: the points that are much sparser than the body of their cluster."""

import math

from ...arrays import Array, arange, asarray, cast, count_by, full, indices_of, namespace, scatter
from ...geometry.elementwise import maximum
from ..fixed_point import repeatable_totals
from ..forest import follow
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
    xp, count = namespace(land.level), clusters.centers.shape[0] + 1
    group = (_foothills_joined(land, clusters) if whole_clusters else clusters.label) + 1

    def mean(values: Array, among: Array | None = None) -> Array:
        weight = land.weight if among is None else land.weight * cast(among, values.dtype)
        total, mass = (repeatable_totals(x, group, count) for x in (weight * values, weight))
        return (total / maximum(mass, FAINTEST))[group]

    body = scatter("max", full(count, -math.inf, land.level), group, land.level)[group]
    for _ in range(STEPS):
        body = mean(land.level, land.level >= body - NOISE_DROP)
    thin = land.level < body - NOISE_DROP
    background = mean(land.level, thin)
    in_band = abs(land.level - background) < EVEN_BAND / min(land.dimension, 2)
    is_even = mean(cast(in_band, body.dtype), thin) > EVEN_SHARE
    levels = xp.where(
        is_even, xp.minimum(body - NOISE_DROP, background + NOISE_DROP), mean(land.level) - NOISE_DROP
    )
    own = clusters.label + 1
    kept, everyone = (count_by(x, count) for x in (own[indices_of(land.level >= levels)], own))
    is_background = (group != own) & (2 * kept < everyone)[own]
    return xp.where(is_background | (clusters.label < 0), asarray(math.inf, levels), levels)


def _foothills_joined(land: Landscape, clusters: Partition) -> Array:
    """Give a cluster that has no peak of its own, but rises straight into another, the label of that one."""
    xp, centers, label = namespace(land.level), clusters.centers, clusters.label
    parent = land.peaks.parent[centers]
    rising = indices_of(
        (cast(land.climb, land.radius.dtype) <= 2 * land.radius)[centers]
        & (parent >= 0)
        & (label[parent] >= 0)
    )
    into = follow(scatter("set", arange(centers.shape[0], label, label.dtype), rising, label[parent[rising]]))
    return xp.concat([into, full(1, -1, into)])[label]
