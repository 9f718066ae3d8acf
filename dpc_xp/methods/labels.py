"""Assignment: every point takes the label of the centre that it hangs from."""

from dataclasses import dataclass

from ..arrays import (
    Array,
    arange,
    asarray,
    cast,
    count_by,
    full,
    indices_of,
    namespace,
    running_count,
    scatter,
    widest,
)
from .centers import exceeds
from .delta import Peaks
from .forest import cut_at
from .points import Points


@dataclass(frozen=True, eq=False)
class Partition:
    """Clusters of points. They are numbered through all the clouds of a batch, cloud by cloud."""

    label: Array
    """Each point's cluster, or −1."""
    centers: Array
    sizes: Array
    """In rows."""


def assign(parent: Array, centers: Array) -> Array:
    """Number the centres in the given order, and give every other point its parent's label."""
    label = scatter("set", full(parent.shape, -1, parent), centers, arange(centers.shape[0], parent))
    return label[cut_at(parent, label >= 0)]


def partition(points: Points, label: Array, centers: Array, min_size: int = 1) -> Partition:
    return without_small(Partition(label, centers, rows_by_label(points, label, centers.shape[0])), min_size)


def without_small(clusters: Partition, min_size: int) -> Partition:
    """Turn clusters of fewer than `min_size` rows into −1, and number the rest without gaps."""
    xp, label, centers, sizes = namespace(clusters.label), clusters.label, clusters.centers, clusters.sizes
    large = sizes >= min_size
    if bool(xp.all(large)):
        return clusters
    none = full(1, -1, label)
    renumbered = xp.concat([xp.where(large, cast(running_count(large), label.dtype) - 1, none), none])
    return Partition(renumbered[label], centers[indices_of(large)], sizes[indices_of(large)])


def rows_by_label(points: Points, label: Array, n_labels: int) -> Array:
    """Count the rows of each label. Noise, labelled −1, is left out."""
    if points.copies is None:
        return count_by(label + 1, n_labels + 1)[1:]
    return scatter("add", full(n_labels + 1, 0, label), label + 1, points.copies)[1:]


def within_reach(label: Array, distance: Array, reach: Array | float) -> Array:
    """Turn the labels of rows that lie too far from their nearest points into −1."""
    beyond = cast(distance, widest("float", distance)) > reach
    return namespace(label).where(beyond, asarray(-1, label), label)


def outliers(peaks: Peaks, min_rho: float, min_delta: float) -> Array:
    """Mark the points that are isolated but not dense, and all that hang from them."""
    isolated, stray = strays(peaks.rho, peaks.delta, min_rho, min_delta)
    return stray[cut_at(peaks.parent, isolated)]


def strays(rho: Array, delta: Array, min_rho: float, min_delta: float) -> tuple[Array, Array]:
    """Mark the isolated points, and those of them that are not dense."""
    isolated = exceeds(delta, min_delta)
    return isolated, isolated & ~exceeds(rho, min_rho)
