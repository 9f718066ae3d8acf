"""From groups of basins to clusters of points: finer cuts, mended borders and centres."""

import math
from functools import partial

import numpy as np

from ...arrays import (
    Array,
    arange,
    asarray,
    cast,
    fold,
    indices_of,
    namespace,
    scatter,
    take,
)
from ...spaces.protocol import SomeLists
from ..labels import Partition, assign, best_of_each, largest_first
from .landscape import Landscape, strength

VOTES = 2


def mended(land: Landscape, label: Array, count: int, longest: float, min_rows: int) -> Array:
    """`mend_borders`, unless that would take a cluster across `min_rows`."""
    moved = mend_borders(land, label, count, longest)
    if min_rows == 1:
        return moved
    before, after = (land.space.rows_by_label(x, count) >= min_rows for x in (label, moved))
    return moved if bool(namespace(label).all(before == after)) else label


def split_basins(land: Landscape, tops: Array, count: int) -> Array:
    """Label more clusters than there are basins, by also cutting the climbs that are longest in radii."""
    xp, steepness = namespace(land.radius), cast(land.peaks.climb, land.radius.dtype) / land.radius
    steepness = xp.where(land.space.numbered(tops) >= 0, asarray(math.inf, steepness), steepness)
    return assign(land.peaks, land.peaks.top(steepness, np.array([count])))


def densest(land: Landscape, label: Array, count: int) -> Array:
    return best_of_each(land.space, land.peaks.rho, label, count)


def mend_borders(land: Landscape, label: Array, count: int, longest: float) -> Array:
    """Move each border point to the cluster that it is most strongly tied to. A cluster's densest stays."""
    if count == 1:
        return label
    stays = land.space.numbered(densest(land, label, count)) >= 0
    moved = cast(label, namespace(label).int32)
    for _ in range(VOTES):
        (moved,) = land.neighbours.map(partial(_vote, longest), moved, stays, land.weight, land.radius)
    return cast(moved, label.dtype)


def _vote(
    longest: float, lists: SomeLists, label: Array, stays: Array, weight: Array, radius: Array
) -> list[Array]:
    xp, own, seen = namespace(label), label[lists.own], take(label, lists.points)
    border = indices_of(xp.any(seen != own, axis=0) & ~stays[lists.own])
    if not border.shape[0]:
        return [own]
    near, seen = lists.among(border), take(seen, border)
    lengths = near.lengths
    ties = take(weight, near.points) * strength(lengths, radius[near.own], take(radius, near.points))
    ties = xp.where(lengths <= longest, ties, asarray(0, ties))
    winner, most, uncounted = own[border], xp.zeros_like(ties[0, :]), ties > 0
    while bool(xp.any(uncounted)):  # Each round adds up the ties to one more label, the nearest first.
        candidate = seen[xp.argmax(cast(uncounted, xp.int8), axis=0), arange(border.shape[0], border)]
        counted = uncounted & (seen == candidate)
        total = fold(xp.add, ties * cast(counted, ties.dtype))
        winner, most = xp.where(total > most, candidate, winner), xp.maximum(total, most)
        uncounted = uncounted ^ counted
    return [scatter("set", xp.asarray(own, copy=True), border, winner)]


def around_densest(land: Landscape, label: Array, count: int, min_size: int) -> Partition:
    """Number the clusters by falling size, and turn those of fewer than `min_size` rows into noise."""
    return largest_first(land.space, label, densest(land, label, count), min_size, land.peaks.rho)
