"""Each point's K nearest neighbours. At equal distance, the lower row comes first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..arrays import Array, arange, cast, namespace, take
from ..engines.seam import NO_KEY
from ..geometry.elementwise import minimum
from .points import Points


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Lists of shape `(K, points)`, nearest first. A small cloud's end in the point itself, infinitely far."""

    lengths: Array
    points: Array


def condense_neighbours(
    points: Points, k: int, condense: Callable[[slice, Array, Array], Sequence[Array]], identify: bool = True
) -> list[Array]:
    """Join what `condense` makes of each slice's lengths and neighbours, so that the lists need not be kept.

    Unless asked to `identify` the neighbours, it is given None for them.
    """
    xp, ragged = namespace(points.row), points.clouds.sizes.min() <= k

    def finish(part: slice, lengths: Array, rows: Array = None) -> Sequence[Array]:
        if rows is None or not ragged:
            return condense(part, lengths, None if rows is None else take(points.of_row, rows))
        found = take(points.of_row, minimum(rows, points.of_row.shape[0] - 1))
        return condense(
            part, lengths, xp.where(rows == NO_KEY, arange(rows.shape[1], found) + part.start, found)
        )

    return points.search.nearest(k, points.row, keyed=identify, finish=finish)


def nearest_neighbours(points: Points, k: int) -> Neighbours:
    int32 = namespace(points.row).int32
    return Neighbours(
        *condense_neighbours(points, k, lambda _, lengths, found: (lengths, cast(found, int32)))
    )


def usable(points: Points, n_neighbors: int) -> int:
    return list_length(n_neighbors, int(points.clouds.sizes.max()))


def list_length(n_neighbors: int, n_points: int) -> int:
    """Return the length of the lists: no more than the other points, and at least 1."""
    return max(1, min(int(n_neighbors), n_points - 1))
