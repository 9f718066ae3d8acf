"""What S-DPC and FKNN-DPC each make of the neighbour lists."""

from collections.abc import Callable
from dataclasses import dataclass

from ...arrays import Array, arange, cast, count_by, flat, fold, full, indices_of, namespace, take
from ...geometry.elementwise import maximum
from ..knn import Neighbours
from ..points import Points
from .similar import most_similar
from .spreading import Votes, grow_cores, label_leftovers, spread_by_votes


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    points: Points
    neighbours: Neighbours
    distances: Array

    @classmethod
    def of(cls, points: Points, neighbours: Neighbours) -> "Neighbourhoods":
        lengths = (
            neighbours.lengths if points.size > 1 else namespace(points.row).zeros_like(neighbours.lengths)
        )
        return cls(points, neighbours, points.metric.distance(cast(lengths, points.weight.dtype)))

    def mean(self, values: Array) -> Array:
        return fold(namespace(values).add, values) / values.shape[0]


def fknn_density(near: Neighbourhoods) -> Array:
    """ρ₁ = Σ exp(−d) over the neighbours (6)."""
    xp = namespace(near.distances)
    return maximum(fold(xp.add, xp.exp(-near.distances)), xp.finfo(near.distances.dtype).smallest_normal)


def sdpc_density(near: Neighbourhoods) -> Array:
    """ρ = ρ₁ + Σ ρ₁(i) / (ρ₁(j) + d) (7, 8)."""
    first = fknn_density(near)
    return first + fold(namespace(first).add, first / (take(first, near.neighbours.points) + near.distances))


def sdpc_labels(near: Neighbourhoods, rho: Array, centers: Array) -> Array:
    xp, points = namespace(rho), near.points
    similar, score = most_similar(points, near.neighbours, 1 / (1 + near.distances), rho)
    cohesion = 1 / (1 + near.mean(near.distances))  # (20–22)
    accepted = take(cohesion >= xp.mean(cohesion), similar) & (score >= take(near.mean(score), similar))
    label = grow_cores(centers, similar, accepted)

    def measure(part: slice) -> Array:
        here, there = (
            points.search.index.coordinates[:, None, part],
            points.search.coordinates(similar[:, part]),
        )
        return points.metric.distance(cast(points.metric.length(here, there), rho.dtype))

    nearness = 1 / (
        1 + points.workers.each(measure, points.size, similar.shape[0] * points.search.index.axes)
    )
    # A point first gathers from its own list. Points labelled after that push their votes to theirs.
    listed, lister, pair = _entries(similar, label)
    gathers = label[listed] >= 0
    source, target = xp.where(gathers, listed, lister), xp.where(gathers, lister, listed)
    value = (
        flat(nearness)[pair] ** 2 / fold(xp.add, nearness)[source] / (1 + abs(rho[source] - rho[target]))
    )  # (19)
    return label_leftovers(points, spread_by_votes(label, Votes(source, target, value)))


def fknn_labels(near: Neighbourhoods, rho: Array, centers: Array) -> Array:
    xp, lists, reach = namespace(rho), near.neighbours.points, near.distances[-1, :]
    accepted = take(reach <= xp.mean(reach), lists) & (
        near.distances <= take(near.mean(near.distances), lists)
    )
    label = grow_cores(centers, lists, accepted)
    nearness, (listed, lister, pair) = 1 / (1 + near.distances), _entries(lists, label)
    value = flat(nearness)[pair] ** 2 / fold(xp.add, nearness)[listed]
    return label_leftovers(near.points, spread_by_votes(label, Votes(listed, lister, value)))


def _entries(lists: Array, label: Array) -> tuple[Array, Array, Array]:
    """Return the entries of the unlabelled points' lists: whom they name, whose they are, and where."""
    unlabelled, (k, n) = indices_of(label < 0), lists.shape
    pair = flat(arange(k, label)[:, None] * n + unlabelled)
    return cast(flat(lists)[pair], label.dtype), pair % n, pair


def labels_around(
    centers: Array, spread: Callable[[Array], Array], near: Neighbourhoods, by_parent: Array | None
) -> Array:
    """Spread the centres' labels. Given the labels `by_parent`, clusters too small to fill a list keep those.

    The lists of a pile or a handful reach into other clusters, which its label would flood.
    """
    xp, (k, n) = namespace(centers), near.neighbours.points.shape
    if by_parent is None:
        return spread(centers) if centers.shape[0] > 1 else full(n, 0, centers)
    is_large = count_by(by_parent, centers.shape[0]) > k
    large = cast(indices_of(is_large), by_parent.dtype)
    if large.shape[0] < 2:
        return by_parent
    return xp.where(is_large[by_parent], large[spread(centers[large])], by_parent)
