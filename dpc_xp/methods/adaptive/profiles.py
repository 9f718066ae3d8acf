"""A second look at the highest merges: the two sides, projected on the line between their centroids.

Neighbours see a valley only through the few points in it. A projection adds up all of a cluster's width, and
so shows a faint one among a few hundred points.
"""

import numpy as np

from ...arrays import Array, HostArray, to_host
from ...arrays.workers import one_blas_thread
from ...geometry.products import lower_bounds
from .dendrogram import Dendrogram
from .landscape import Landscape

PROJECTED, SAMPLE, ANCHORS = 24, 1536, 128
"""So many merges are looked at, with so many points. The first few of those locate the centroids."""
BY_PRODUCTS_FROM = 64
"""With so many axes, a matrix product is much quicker than differences."""
NAMES = "projected", "apart", "dip", "dip_depth", "narrow_dip", "mingling"


def profile_signs(land: Landscape, basin: Array, merges: Dendrogram, count: int) -> dict[str, HostArray]:
    """Return the signs of the `count` highest merges. They are 0 for those that are not looked at."""
    space, signs = land.space, np.zeros((len(NAMES), count))
    places = np.random.default_rng(0).choice(space.size, min(space.size, SAMPLE), replace=False)
    sample = land.peaks.at(places)  # So the order of the rows does not matter.
    here, read = space.locate(sample), space.reader(sample)
    group, top = merges.top(min(count, PROJECTED))
    group, weight = group[to_host(read(basin))], to_host(read(land.weight)).astype(np.float64)
    anchors = np.bincount(group[:ANCHORS], minlength=len(top.kept) + 1)
    groups_on = _groups_on_sides(top)
    looked_at = np.flatnonzero((groups_on @ anchors).min(axis=0) >= 2)
    groups_on, in_group = groups_on[:, looked_at], np.arange(len(anchors))[:, None] == group[:ANCHORS]
    with one_blas_thread():
        squares = groups_on @ _squares_to_groups(land, here, in_group * 1.0)
    merge, point = np.nonzero(groups_on.sum(axis=0)[:, group])
    on_side = groups_on[:, merge, group[point]]
    # Mean squared lengths to two groups differ by a multiple of the projection. No anchor counts itself.
    others = (groups_on @ anchors)[:, merge] - on_side * (point < ANCHORS)
    along = np.subtract(*squares[:, merge, point] / others)
    signs[:, count - len(top.kept) + looked_at] = _profiles(merge, along, weight[point], on_side[1] > 0)
    return dict(zip(NAMES, signs, strict=True))


def _groups_on_sides(merges: Dendrogram) -> HostArray:
    """Return 1 for the leaves on either side of each merge, as `(2, merges, leaves)`."""
    members, sides = np.eye(len(merges.kept) + 1), []
    for kept, gone in zip(merges.kept.tolist(), merges.gone.tolist(), strict=True):
        sides.append(members[[kept, gone]])
        members[kept] += members[gone]
    return np.stack(sides, axis=1)


def _squares_to_groups(land: Landscape, here: Array, in_group: HostArray) -> HostArray:
    """Add up the squared lengths, in spacings, from each point to the anchors that are marked as in each group."""
    metric, (axes, count), anchors = land.space.metric, here.shape, here[:, : in_group.shape[1]]
    if axes >= BY_PRODUCTS_FROM and metric.takes_products:
        a, b = (to_host(x).T.astype(np.float64)[None] / land.spacing for x in (anchors, here))
        return in_group @ np.clip(lower_bounds(a, b, 0)[0][0], 0, 1e200)

    def squares(part: slice) -> HostArray:
        lengths = to_host(metric.length(anchors[:, :, None], here[:, None, part]))
        lengths = np.minimum(lengths, 1e100 * land.spacing, dtype=np.float64) * (1 / land.spacing)
        return lengths * lengths

    return in_group @ land.space.workers.each(squares, count, ANCHORS * axes)


def _profiles(merge: HostArray, along: HostArray, weight: HostArray, on_second: HostArray) -> HostArray:
    """Return the signs of some merges, from one entry for each point of each merge in turn."""
    starts, side = np.flatnonzero(np.diff(merge, prepend=-1)), 2 * merge + on_second
    mass = np.bincount(side, weight)

    def mean_on_sides(values: HostArray) -> HostArray:
        return (np.bincount(side, weight * values) / mass).reshape(-1, 2).T

    first, second = mean_on_sides(along)
    extent = np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts)
    coincide = second - first <= 1e-6 * extent
    along = (along - first[merge]) / np.where(coincide, np.inf, second - first)[merge]
    spread = np.sqrt(mean_on_sides((along - on_second) ** 2)) + 0.01
    border, squares = spread[0] / spread.sum(axis=0), (along - np.linspace(0, 1, 11)[:, None]) ** 2

    def dip(width: float) -> tuple[HostArray, HostArray]:
        # Far out, exp would take the slow way through numbers that are too small to matter.
        nearness = np.exp(np.maximum(squares * (-0.5 / width**2), -700))
        counts = np.add.reduceat(nearness * weight, starts, axis=1)
        rim = np.minimum(np.maximum.accumulate(counts)[:-2], np.maximum.accumulate(counts[::-1])[::-1][2:])
        sureness, depth = np.sqrt(rim) - np.sqrt(counts[1:-1]), np.log((rim + 1) / (counts[1:-1] + 1))
        return sureness.max(axis=0), depth.max(axis=0)

    (sureness, depth), (narrow, _) = dip(0.15), dip(0.06)
    mingling = mean_on_sides((along > border[merge]) != on_second).mean(axis=0)
    humps = np.arcsinh([1 / spread.sum(axis=0) - 1, 2 * sureness, 2 * depth, 2 * narrow])
    return np.where(coincide, [[1], [-1], [0], [0], [0], [1]], [np.ones(len(starts)), *humps, mingling**0.5])
