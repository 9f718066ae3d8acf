"""From groups of basins to clusters of points: finer cuts, mended borders and centres."""

import math

from ...arrays import (
    Array,
    arange,
    asarray,
    cast,
    fold,
    full,
    indices_of,
    invert,
    lexsort,
    namespace,
    scatter,
    take,
)
from ..labels import Partition, assign, without_small
from .landscape import Landscape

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
    steepness = scatter(
        "set",
        cast(land.climb, land.radius.dtype) / land.radius,
        tops,
        full(tops.shape, math.inf, land.radius),
    )
    return assign(land.peaks, lexsort(-steepness, land.peaks.rank)[:count])


def densest(land: Landscape, label: Array, count: int) -> Array:
    rank = land.peaks.rank
    return land.peaks.order[scatter("min", full(count, land.space.size - 1, rank), label, rank)]


def mend_borders(land: Landscape, label: Array, count: int, longest: float) -> Array:
    """Move each border point to the cluster that it is most strongly tied to. A cluster's densest stays."""
    xp, lists, workers, n = namespace(label), land.neighbours, land.space.workers, land.space.size
    k, centers = lists.lengths.shape[0], densest(land, label, count)

    def vote(part: slice) -> Array:
        seen = take(label, lists.points[:, part])
        border = indices_of(xp.any(seen != label[part], axis=0))
        seen, others, lengths = (
            take(x, border) for x in (seen, lists.points[:, part], lists.lengths[:, part])
        )
        ties = take(land.weight, others) * land.strength(border + part.start, others, lengths)
        ties = xp.where(lengths <= longest, ties, asarray(0, ties))
        totals = xp.stack([fold(xp.add, ties * cast(seen == seen[at, :], ties.dtype)) for at in range(k)])
        winner = seen[xp.argmax(totals, axis=0), arange(border.shape[0], border)]
        winner = xp.where(xp.max(totals, axis=0) > 0, winner, label[part][border])
        return scatter("set", xp.asarray(label[part], copy=True), border, winner)

    for _ in range(VOTES if count > 1 else 0):
        label = scatter("set", workers.each(vote, n, k // 2), centers, label[centers])
    return label


def largest_first(land: Landscape, label: Array, count: int, min_size: int) -> Partition:
    """Number the clusters by falling size, and turn those of fewer than `min_size` rows into noise."""
    return by_falling_size(land, label, densest(land, label, count), min_size)


def by_falling_size(land: Landscape, label: Array, centers: Array, min_size: int) -> Partition:
    sizes = land.space.rows_by_label(label, centers.shape[0])
    order = lexsort(-sizes, land.peaks.rank[centers])
    number = namespace(order).concat([invert(order), full(1, -1, order)])
    return without_small(land.space, Partition(number[label], centers[order], sizes[order]), min_size)
