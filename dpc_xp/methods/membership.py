"""How firmly each point belongs to its cluster, and how far it is from fitting any.

Both compare the *width* of a point's neighbourhood, a distance, with what is typical of its cluster. A kernel's ρ
would not serve, as it is 0 for all that lie beyond dc; nor would a given one, whose ratios mean nothing.
"""

import math
from typing import NamedTuple

from ..arrays import Array, asarray, cast, namespace
from ..geometry.elementwise import maximum, minimum
from ..spaces.protocol import RowMap, Space
from .labels import Partition

FAINT = 1e-15
"""What a point of noise counts for in a mean: nothing, unless there are no others."""


class Widths(NamedTuple):
    """Distances, one for each point or each row."""

    own: Array
    of_cluster: Array
    """The geometric mean over the cluster's members."""
    expected: Array
    """The same; but a cluster too small to fill a neighbourhood cannot vouch for itself, and leans on its cloud's."""

    def of_rows(self, rows: RowMap) -> "Widths":
        """A row of weight 0 goes with the nearest point, but has no neighbour nearer than that."""
        own, of_cluster, expected = map(rows.read, self)
        if rows.distance is not None:
            own = namespace(own).maximum(own, cast(rows.distance, own.dtype))
        return Widths(own, of_cluster, expected)


def width_from_density(space: Space, knn_density: Array) -> Array:
    """Return the distance in which a point's neighbours lie, made narrower if they are heavier than usual."""
    return _usual_weight(space) / knn_density


def typical_widths(space: Space, width: Array, clusters: Partition, member: Array, k: int) -> Widths:
    """`clusters` still hold their noise, which `member` leaves out. A `width` is taken from `k` neighbours."""
    xp, clouds = namespace(width), space.clouds
    label, count = clusters.label + 1, clusters.n_clusters + 1

    def total(values: Array) -> Array:
        return space.look_up(space.by_label("add", values, label, count), label)

    limits = xp.finfo(width.dtype)
    width = minimum(maximum(width, float(limits.smallest_normal)), float(limits.max))
    log_width, mass = xp.log(width), space.weight / _usual_weight(space)
    # A pile counts as one point, or it would make all around it look sparse.
    say = xp.where(member, maximum(minimum(mass, 1.0), FAINT), asarray(FAINT, mass))
    of_cloud = clouds.spread(clouds.total(say * log_width) / clouds.total(say), width)
    of_cluster = total(say * log_width) / total(say)
    trust = minimum(maximum(total(mass * cast(member, mass.dtype)) - 1, 0.0) / k, 1.0)
    expected = xp.exp(trust * of_cluster + (1 - trust) * of_cloud)

    # Rounding must not leave a cluster without a member of probability 1.
    inverted = xp.where(member, -width, asarray(-math.inf, width))
    narrowest = xp.minimum(-space.look_up(space.by_label("max", inverted, label, count), label), width)
    return Widths(width, xp.maximum(xp.exp(of_cluster), narrowest), expected)


def probabilities(widths: Widths, member: Array) -> Array:
    """As HDBSCAN's, a ratio of lengths that is 1 in the body of a cluster, and falls towards its rim."""
    ratio = minimum(widths.of_cluster / widths.own, 1.0)
    return namespace(member).where(member, ratio, asarray(0, ratio))


def outlier_scores(widths: Widths) -> Array:
    return widths.own / widths.expected


def _usual_weight(space: Space) -> Array | float:
    """Return the geometric mean of each cloud's weights, which a few piles hardly move."""
    if space.copies is None:
        return 1.0
    clouds, xp = space.clouds, namespace(space.weight)
    return math.e ** clouds.spread(clouds.total(xp.log(space.weight)) / clouds.sizes, space.weight)
