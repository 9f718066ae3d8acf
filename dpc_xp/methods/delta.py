"""δ and parent: the distance to the nearest denser point, and that point."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..arrays import Array, asarray, cast, full, indices_of, invert, namespace, scatter, take
from ..engines.seam import NO_KEY
from ..geometry.elementwise import minimum
from .clouds import Clouds
from .knn import Neighbours
from .points import Points


@dataclass(frozen=True, eq=False)
class Peaks:
    """The decision graph of the points."""

    rho: Array
    order: Array
    """The points of each cloud in turn, densest first."""
    rank: Array
    """Each point's place in that order."""
    roots: Array
    delta: Array
    parent: Array
    base: Array | float
    """The density that γ counts from."""

    @cached_property
    def gamma(self) -> Array:
        return gamma_of(self.rho - self.base, self.delta)


def gamma_of(height: Array, delta: Array) -> Array:
    return height * cast(delta, height.dtype)


def density_order(clouds: Clouds, by_row: Array, rho: Array) -> Array:
    """Larger ρ first; at equal ρ, the lower row."""
    return by_row[clouds.subset(by_row).order(-rho[by_row])]


def find_peaks(points: Points, rho: Array, neighbours: Neighbours | None = None) -> Peaks:
    """Link each point to the nearest denser one; among equally near ones, to the densest."""
    clouds = points.clouds
    order = density_order(clouds, points.by_row, rho)
    rank, roots = cast(invert(order), namespace(rho).int32), order[asarray(clouds.starts, order)]
    length, parent = nearest_denser(points, order, rank, neighbours)
    points.search.index.forget_copies()
    length = scatter("set", length, roots, farthest(points, points.search.coordinates(roots)))
    base = 0.0 if points.rows.rho is None else clouds.spread(clouds.smallest(rho), rho)
    return Peaks(rho, order, rank, roots, points.metric.distance(length), parent, base)


def nearest_denser(
    points: Points, order: Array, rank: Array, neighbours: Neighbours | None = None
) -> tuple[Array, Array]:
    """Return the length to each point's parent, and that parent. A root's are ∞ and −1."""
    search, roots = points.search, order[asarray(points.clouds.starts, order)]
    limit = scatter("set", namespace(rank).asarray(rank, copy=True), roots, full(roots.shape, 0, rank))

    # Most points have a denser one close by. The others, the local peaks, are regrouped for a wider search.
    if neighbours is None:
        length, above = (found[0, :] for found in search.nearest(1, rank, limit=limit, bound="nearby"))
    else:
        length, above = nearest_denser_neighbour(points, neighbours, rank)
    rest = indices_of((above == NO_KEY) & (limit > 0))
    if rest.shape[0]:
        far_length, far_above = search.nearest_to(search.coordinates(rest), rank, limit[rest])
        length, above = scatter("set", length, rest, far_length), scatter("set", above, rest, far_above)

    parent = scatter(
        "set",
        points.workers.gather(order, minimum(above, points.size - 1)),
        roots,
        full(roots.shape, -1, order),
    )
    return scatter("set", length, roots, full(roots.shape, math.inf, length)), parent


def nearest_denser_neighbour(points: Points, neighbours: Neighbours, rank: Array) -> list[Array]:
    """Return the length to each parent and its rank, or `NO_KEY` where the list does not settle them."""
    xp = namespace(rank)

    def settle(part: slice) -> list[Array]:
        lengths, ranks = neighbours.lengths[:, part], take(rank, neighbours.points[:, part])
        denser, none = ranks < rank[part], asarray(NO_KEY, rank)
        length = xp.min(xp.where(denser, lengths, lengths[-1, :]), axis=0)
        above = xp.min(xp.where(denser & (lengths == length), ranks, none), axis=0)
        # A point as far as the last of the list may tie with one that is not in it.
        return [length, xp.where(length < lengths[-1, :], above, none)]

    k = neighbours.lengths.shape[0]
    return points.workers.in_slices(settle, points.size, points.workers.slice_length(points.size, k))


def farthest(points: Points, origins: Array) -> Array:
    """Return the length from given coordinates, one column a cloud, to the farthest point of that cloud."""
    search, cloud = points.search, points.clouds.of

    def from_root(part: slice) -> Array:
        origin = origins if cloud is None else take(origins, cloud[part])
        return points.metric.length(origin, search.index.coordinates[:, part])

    lengths = points.workers.each(from_root, points.size, search.index.axes)
    return asarray(points.clouds.largest(lengths), lengths)
