"""A second look at the highest merges: the two sides, projected on the line between their centroids.

Neighbours see a valley only through the few points in it. A projection adds up all of a cluster's width, and
so shows a faint one among a few hundred points.
"""

import numpy as np

from ...arrays import Array, HostArray, to_host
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
    squares = _squared_lengths(land, here[:, : min(ANCHORS, len(places))], here)
    group, top = merges.top(min(count, PROJECTED))
    group, weight = group[to_host(read(basin))], to_host(read(land.weight)).astype(np.float64)
    to_group = (np.arange(len(top.kept) + 1)[:, None] == group[: len(squares)]).astype(np.float64) @ squares
    for at, (kept, gone) in enumerate(zip(top.kept, top.gone, strict=True), count - len(top.kept)):
        members = np.flatnonzero((group == kept) | (group == gone))
        sides = group[members] == [[kept], [gone]]
        signs[:, at] = _profile(to_group[[kept, gone]][:, members], weight[members], sides, members < ANCHORS)
        group[members], to_group[kept] = kept, to_group[kept] + to_group[gone]
    return dict(zip(NAMES, signs, strict=True))


def _squared_lengths(land: Landscape, anchors: Array, here: Array) -> HostArray:
    """Return those from each anchor to each point, in spacings."""
    metric, (axes, count) = land.space.metric, here.shape
    if axes >= BY_PRODUCTS_FROM and metric.takes_products:
        a, b = (to_host(x).T.astype(np.float64)[None] / land.spacing for x in (anchors, here))
        return np.clip(lower_bounds(a, b, 0)[0][0], 0, 1e200)
    lengths = land.space.workers.each(
        lambda part: metric.length(anchors[:, :, None], here[:, None, part]), count, ANCHORS * axes
    )
    return np.minimum(to_host(lengths).astype(np.float64) / land.spacing, 1e100) ** 2


def _profile(
    squares: HostArray, weight: HostArray, sides: HostArray, is_anchor: HostArray
) -> tuple[float, ...]:
    """`squares` adds up the squared lengths from each point to the anchors of either side."""
    anchors = sides & is_anchor
    count = anchors.sum(axis=1, keepdims=True)
    if count.min() < 2:
        return (0,) * len(NAMES)
    # Mean squared lengths to two groups differ by a multiple of the projection. No anchor counts itself.
    along = np.subtract(*squares / (count - anchors))
    mass = sides @ weight
    first, second = sides @ (weight * along) / mass
    if second - first <= 1e-6 * np.ptp(along):
        return 1, -1, 0, 0, 0, 1
    along = (along - first) / (second - first)
    spread = np.sqrt(sides @ (weight * (along - sides[1]) ** 2) / mass) + 0.01
    border = spread[0] / spread.sum()

    def near(middle: HostArray, width: float) -> HostArray:
        return np.exp(-0.5 * ((along - middle[:, None]) / width) ** 2) @ weight

    def dip(width: float) -> tuple[float, float]:
        counts = near(np.linspace(0, 1, 11), width)
        rim = np.minimum(np.maximum.accumulate(counts)[:-2], np.maximum.accumulate(counts[::-1])[::-1][2:])
        return (np.sqrt(rim) - np.sqrt(counts[1:-1])).max(), np.log((rim + 1) / (counts[1:-1] + 1)).max()

    (sureness, depth), (narrow, _) = dip(0.15), dip(0.06)
    mingling = (sides @ (weight * ((along > border) != sides[1])) / mass).mean()
    return 1, *np.arcsinh([1 / spread.sum() - 1, 2 * sureness, 2 * depth, 2 * narrow]), mingling**0.5
