"""The density over the neighbour graph, its basins, and what links two basins."""

import math
from dataclasses import dataclass

from ...arrays import (
    Array,
    arange,
    cast,
    flat,
    fold,
    indices_of,
    namespace,
    take,
)
from ...geometry.elementwise import maximum
from ..delta import Peaks, find_peaks
from ..fixed_point import exact_totals
from ..knn import Neighbours, nearest_neighbours, usable
from ..labels import assign, rows_by_label
from ..points import Points
from .merging import Groups, Links

CLIMB_SHARE = 5
"""A peak is denser than the nearest fifth of its neighbours."""
REACH = 1.3
"""An edge longer than this many radii crosses ground that is thinner than its ends."""
MOST_DIMENSIONS = 30
FAINTEST = 1e-30

Edges = tuple[Array, Array, Array]
"""The points at the two ends of each edge, and its length."""


@dataclass(frozen=True, eq=False)
class Landscape:
    points: Points
    neighbours: Neighbours
    peaks: Peaks
    weight: Array
    """Scaled to a mean of 1."""
    radius: Array
    """The root mean square length to the neighbours."""
    level: Array
    """Minus the log of a length: times `dimension`, it is a log density."""
    dimension: float
    """The data's intrinsic dimension."""
    climb: Array
    """The length to the parent."""

    def strength(self, a: Array, b: Array, length: Array) -> Array:
        """How firmly edges tie their ends: 1 when short, and falling with the cube of the length in radii."""
        xp = namespace(length)
        in_radii = cast(length, self.radius.dtype) / xp.minimum(take(self.radius, a), take(self.radius, b))
        nearness = 1 / maximum(in_radii, 1e-6)  # Its cube can only underflow.
        cube = nearness * nearness * nearness
        return cube / (1 + cube)


def default_neighbors(n: int) -> int:
    return max(1, min(round(3 + math.log2(n)), n - 1))


def survey(points: Points, n_neighbors: int | None) -> Landscape:
    xp, n, real = namespace(points.weight), points.size, points.weight.dtype
    k = usable(points, n_neighbors or default_neighbors(n))
    neighbours = nearest_neighbours(points, k)
    if n == 1:
        neighbours = Neighbours(xp.ones_like(neighbours.lengths), neighbours.points)
    weight = points.weight / float(xp.mean(points.weight))
    shortest = float(xp.finfo(neighbours.lengths.dtype).smallest_normal) ** 0.5

    def describe(part: slice) -> list[Array]:
        lengths = maximum(cast(neighbours.lengths[:, part], real), shortest)
        mass = weight[part]
        if points.copies is not None:
            mass = (mass + fold(xp.add, take(weight, neighbours.points[:, part]))) / (k + 1)
        return [
            xp.sqrt(fold(xp.add, lengths * lengths) / k),
            fold(xp.add, xp.log(lengths[-1, :] / lengths)),
            mass,
        ]

    radius, spread, mass = points.workers.in_slices(describe, n, points.workers.slice_length(n, k))
    # Levina and Bickel's maximum-likelihood estimate, pooled over the points.
    dimension = 1 / min(max(float(xp.mean(spread)) / max(k - 1, 1), 1 / MOST_DIMENSIONS), 1)
    rho = mass ** (1 / dimension) / radius
    peaks = find_peaks(points, rho * points.metric.scale, neighbours)

    def climb(part: slice) -> Array:
        here, parents = (
            points.search.index.coordinates[:, part],
            points.search.coordinates(maximum(peaks.parent[part], 0)),
        )
        return points.metric.length(here, parents)

    level = xp.log(rho * float(xp.max(radius)))
    return Landscape(
        points,
        neighbours,
        peaks,
        weight,
        radius,
        level,
        dimension,
        points.workers.each(climb, n, points.search.index.axes),
    )


def find_basins(land: Landscape, longest: float = math.inf) -> tuple[Array, Array]:
    """Return each point's basin, and the basins' peaks, densest first. No climb is longer than `longest`."""
    lengths, order = land.neighbours.lengths, land.peaks.order
    near = lengths[min(max(2, lengths.shape[0] // CLIMB_SHARE), lengths.shape[0]) - 1, :]
    # The margin keeps rounding from making peaks on a grid, where many neighbours are equally near.
    is_peak = (land.climb > near * (1 + 2**-16)) | (land.climb > longest) | (land.peaks.parent < 0)
    tops = order[indices_of(is_peak[order])]
    return assign(land.peaks.parent, tops), tops


def describe_basins(land: Landscape, basin: Array, tops: Array, island: Array | None) -> Groups:
    xp, count = namespace(tops), tops.shape[0]
    mass, level_sum = (exact_totals(x, basin, count) for x in (land.weight, land.weight * land.level))
    return Groups(
        name=arange(count, tops),
        island=xp.zeros_like(tops) if island is None else island[tops],
        mass=mass,
        level_sum=level_sum,
        rows=rows_by_label(land.points, basin, count),
        top=land.level[tops],
        height=xp.zeros_like(mass),
    )


def link_basins(land: Landscape, basin: Array, more_edges: list[Edges]) -> Links:
    """Pool the edges between basins. Parent links that leave the neighbourhood keep the graph connected."""
    points, neighbours, k = land.points, land.neighbours, land.neighbours.lengths.shape[0]
    # The length of a slice decides the order of some sums, so it must not follow the working memory.
    step = 2**13 if points.workers.on_cpu else 2**20

    def from_neighbours(start: int) -> Links:
        part = slice(start, min(start + step, points.size))
        others = neighbours.points[:, part]
        crossing = indices_of(take(basin, others) != basin[part])
        a, b = crossing % others.shape[1] + start, cast(flat(others)[crossing], crossing.dtype)
        return _pool(land, basin, k, a, b, flat(neighbours.lengths[:, part])[crossing])

    far = indices_of((land.climb * (1 + 2**-16) >= neighbours.lengths[-1, :]) & (land.peaks.parent >= 0))
    more_edges = [(far, land.peaks.parent[far], land.climb[far]), *more_edges]
    parts = [*points.workers.map(from_neighbours, range(0, points.size, step), "links")]
    parts += [_pool(land, basin, k, *edges) for edges in more_edges]
    return Links(*(namespace(basin).concat(column) for column in zip(*parts, strict=True))).pooled()


def _pool(land: Landscape, basin: Array, k: int, a: Array, b: Array, length: Array) -> Links:
    xp = namespace(length)
    cut = maximum(land.weight[a] * land.strength(a, b, length) / k, FAINTEST)
    stretch = cast(length, cut.dtype) / (REACH * xp.maximum(land.radius[a], land.radius[b]))
    level = xp.minimum(land.level[a], land.level[b]) - xp.log(maximum(stretch, 1))
    return Links(basin[a], basin[b], cut, cut * level, level).pooled()
