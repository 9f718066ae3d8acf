"""What S-DPC and FKNN-DPC each make of the neighbour lists. Numbers in brackets are the S-DPC paper's formulas."""

from collections.abc import Callable
from typing import NamedTuple

from ...arrays import Array, arange, cast, flat, fold, indices_of, namespace, take
from ...geometry.elementwise import maximum
from ...spaces.protocol import LocalLists, LocalSpace
from .similar import most_similar
from .spreading import Votes


class Nearest(NamedTuple):
    space: LocalSpace
    neighbours: LocalLists
    distances: Array

    @classmethod
    def of(cls, space: LocalSpace, n_neighbors: int) -> "Nearest":
        neighbours = space.neighbours(space.clouds.list_length(n_neighbors))
        lengths = (
            neighbours.lengths if space.size > 1 else namespace(space.row).zeros_like(neighbours.lengths)
        )
        return cls(space, neighbours, space.metric.distance(cast(lengths, space.weight.dtype)))


class Formulas(NamedTuple):
    density: Callable[[Nearest], Array]
    lists: Callable[[Nearest, Array], tuple[Array, Array]]
    votes: Callable[[Nearest, Array, Array, Array], Votes]


def fknn_density(near: Nearest) -> Array:
    """ρ₁ = Σ exp(−d) over the neighbours (6)."""
    xp = namespace(near.distances)
    return maximum(fold(xp.add, xp.exp(-near.distances)), xp.finfo(near.distances.dtype).smallest_normal)


def fknn_lists(near: Nearest, rho: Array) -> tuple[Array, Array]:
    lists, reach = near.neighbours.points, near.distances[-1, :]
    is_inner = take(reach <= namespace(reach).mean(reach), lists)
    return lists, is_inner & (near.distances <= take(_mean(near.distances), lists))


def fknn_votes(near: Nearest, rho: Array, lists: Array, label: Array) -> Votes:
    nearness, (listed, lister, pair) = 1 / (1 + near.distances), _entries(lists, label)
    return Votes(listed, lister, flat(nearness)[pair] ** 2 / fold(namespace(rho).add, nearness)[listed])


def sdpc_density(near: Nearest) -> Array:
    """ρ = ρ₁ + Σ ρ₁(i) / (ρ₁(j) + d) (7, 8)."""
    first = fknn_density(near)
    return first + fold(namespace(first).add, first / (take(first, near.neighbours.points) + near.distances))


def sdpc_lists(near: Nearest, rho: Array) -> tuple[Array, Array]:
    """The most similar points (12–18), and those of them that a core takes in (20–22)."""
    similar, score = most_similar(near.space, near.neighbours, 1 / (1 + near.distances), rho)
    cohesion = 1 / (1 + _mean(near.distances))
    return similar, take(cohesion >= namespace(rho).mean(cohesion), similar) & (
        score >= take(_mean(score), similar)
    )


def sdpc_votes(near: Nearest, rho: Array, lists: Array, label: Array) -> Votes:
    """A point first gathers from its own list. Points labelled after that push their votes to theirs (19)."""
    xp, space, (listed, lister, pair) = namespace(rho), near.space, _entries(lists, label)
    nearness = 1 / (1 + space.metric.distance(cast(space.lengths_to(lists), rho.dtype)))
    gathers = label[listed] >= 0
    source, target = xp.where(gathers, listed, lister), xp.where(gathers, lister, listed)
    value = flat(nearness)[pair] ** 2 / fold(xp.add, nearness)[source]
    return Votes(source, target, value / (1 + abs(rho[source] - rho[target])))


VARIANTS = {
    "sdpc": Formulas(sdpc_density, sdpc_lists, sdpc_votes),
    "fknn": Formulas(fknn_density, fknn_lists, fknn_votes),
}


def _mean(values: Array) -> Array:
    return fold(namespace(values).add, values) / values.shape[0]


def _entries(lists: Array, label: Array) -> tuple[Array, Array, Array]:
    """Return the entries of the unlabelled points' lists: whom they name, whose they are, and where."""
    unlabelled, (k, n) = indices_of(label < 0), lists.shape
    pair = flat(arange(k, label)[:, None] * n + unlabelled)
    return cast(flat(lists)[pair], label.dtype), pair % n, pair
