"""How firmly each point belongs to its cluster, and how far it is from fitting any.

Both compare the *width* of a point's neighbourhood, a distance, with what is typical of a cluster. A kernel's ρ
would not serve, as it is 0 for all that lie beyond dc; nor would a given one, whose ratios mean nothing.
A *level* is minus the log of a width.
"""

import math

from ..arrays import Array, asarray, cast, namespace, take
from ..geometry.elementwise import maximum, minimum
from ..spaces.protocol import NeighbourLists, RowMap, SomeLists, Space
from .labels import Partition

FAINT = 1e-15
"""What a point of noise counts for in a mean: nothing, unless there are no others."""
OTHER_SCALE = math.log(2)
"""Clusters twice as wide as others have a scale of their own, so none is held to a stricter measure than that."""
ALIKE_DEVIATIONS = 3


def width_from_density(space: Space, knn_density: Array) -> Array:
    """Return the distance at which a point's neighbours lie, made narrower if they are heavier than usual."""
    return _usual_weight(space) / knn_density


class Membership:
    """`clusters` still hold their noise, which `member` leaves out. Results have one entry a row."""

    def __init__(self, space: Space, rows: RowMap, width: Array, clusters: Partition, member: Array) -> None:
        self._xp = xp = namespace(width)
        self._space, self._rows, self._member = space, rows, member
        self._label, self._count = clusters.label + 1, clusters.n_clusters + 1
        self._level, self._mass = _level_of(width), space.weight / _usual_weight(space)
        # A pile counts as one point, or it would make all around it look sparse.
        self._say = xp.where(member, maximum(minimum(self._mass, 1.0), FAINT), asarray(FAINT, width))
        total_say = maximum(self._of_cluster(self._say), FAINT / 2)  # A column's spare entries have none.
        self._typical = self._of_cluster(self._say * self._level) / total_say

    def probabilities(self) -> Array:
        """As HDBSCAN's, a ratio of lengths that is 1 in the body of a cluster, and falls towards its rim."""
        xp, space, read = self._xp, self._space, self._rows.read
        of_members = xp.where(self._member, self._level, asarray(-math.inf, self._level))
        highest = space.look_up(space.by_label("max", of_members, self._label, self._count), self._label)
        body = xp.minimum(self._typical, highest)  # However the mean was rounded, some member has 1.
        ratio = xp.exp(minimum(self._level_of_rows() - read(body), 0.0))
        return xp.where(read(self._member), ratio, asarray(0, ratio))

    def outlier_scores(self, neighbours: NeighbourLists) -> Array:
        """Return each width, over the least that is typical of a cluster in its neighbourhood."""
        of_cloud = self._mean_of_cloud(self._level)
        offset = self._typical - of_cloud
        typical = of_cloud + offset * self._fullness(neighbours.k) * self._distinctness(offset)
        expected = expected_level(neighbours, typical, self._xp.full_like(typical, math.inf))
        return self._xp.exp(self._rows.read(expected) - self._level_of_rows())

    def _fullness(self, k: int) -> Array:
        """A cluster too small to fill a neighbourhood cannot vouch for itself, and is measured by its cloud."""
        clouds, mass = self._space.clouds, self._mass
        others = self._of_cluster(mass * cast(self._member, mass.dtype)) - 1
        return minimum(maximum(others, 0.0) / clouds.spread((clouds.sizes - 1).clip(1, k), mass), 1.0)

    def _distinctness(self, offset: Array) -> Array:
        """A cluster that differs from its cloud little more than members do among themselves goes halfway to it."""
        variance = self._mean_of_cloud((self._level - self._typical) ** 2)
        alike = minimum(maximum(ALIKE_DEVIATIONS**2 * variance, FAINT), OTHER_SCALE**2)
        return 1 - self._xp.exp(-(offset**2) / (2 * alike)) / 2

    def _mean_of_cloud(self, values: Array) -> Array:
        clouds = self._space.clouds
        means = clouds.total(self._say * values) / clouds.total(self._say)
        return self._xp.zeros_like(values) + clouds.spread(means, values)

    def _of_cluster(self, values: Array) -> Array:
        """Give each point its cluster's total."""
        return self._space.look_up(self._space.by_label("add", values, self._label, self._count), self._label)

    def _level_of_rows(self) -> Array:
        """A row of weight 0 goes with the nearest point, but has no neighbour nearer than that."""
        level, distance = self._rows.read(self._level), self._rows.distance
        return level if distance is None else self._xp.minimum(level, _level_of(cast(distance, level.dtype)))


def expected_level(neighbours: NeighbourLists, typical: Array, reach: Array) -> Array:
    """Raise the `typical` level of each point's cluster to that of any neighbour's, up to a length of `reach`.

    In many dimensions strays gather into thin clusters of their own, but their neighbours lie in true ones.
    """
    return neighbours.map(_highest_nearby, typical, reach)[0]


def _highest_nearby(lists: SomeLists, typical: Array, reach: Array) -> list[Array]:
    xp, own = namespace(typical), typical[lists.own]
    is_near = cast(lists.lengths, reach.dtype) <= reach[lists.own]
    highest = xp.max(xp.where(is_near, take(typical, lists.points), own), axis=0)
    return [xp.minimum(xp.maximum(own, highest), own + OTHER_SCALE)]


def _level_of(width: Array) -> Array:
    limits = namespace(width).finfo(width.dtype)
    return -namespace(width).log(minimum(maximum(width, float(limits.smallest_normal)), float(limits.max)))


def _usual_weight(space: Space) -> Array | float:
    """Return the geometric mean of each cloud's weights, which a few piles hardly move."""
    if space.copies is None:
        return 1.0
    clouds, xp = space.clouds, namespace(space.weight)
    return math.e ** clouds.spread(clouds.total(xp.log(space.weight)) / clouds.sizes, space.weight)
