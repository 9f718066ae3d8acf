"""The labelling that all methods and spaces share."""

from functools import partial
from typing import NamedTuple

from ..arrays import Array, asarray, cast, full, indices_of, namespace, running_count
from ..spaces.protocol import Peaks, Space


class Partition(NamedTuple):
    """Clusters of points, numbered from 0."""

    label: Array
    """Each point's cluster, or −1."""
    centers: Array
    sizes: Array
    """In rows."""

    @property
    def n_clusters(self) -> int:
        return self.centers.shape[0]


def assign(peaks: Peaks, centers: Array) -> Array:
    """Number the centres in the given order, and give every other point its parent's label."""
    return peaks.inherit(peaks.space.numbered(centers))


def partition(space: Space, label: Array, centers: Array, min_size: int = 1) -> Partition:
    return without_small(
        space, Partition(label, centers, space.rows_by_label(label, centers.shape[0])), min_size
    )


def without_small(space: Space, clusters: Partition, min_size: int) -> Partition:
    """Turn clusters of fewer than `min_size` rows into −1, and number the rest without gaps."""
    if bool(namespace(clusters.sizes).all(clusters.sizes >= min_size)):
        return clusters
    number, centers, sizes = space.on_tables(partial(_large, min_size), clusters.centers, clusters.sizes)
    return Partition(space.look_up(cast(number, clusters.label.dtype), clusters.label), centers, sizes)


def without_points(space: Space, clusters: Partition, noise: Array) -> Partition:
    """Turn the marked points into −1. The clusters keep their numbers."""
    label = namespace(noise).where(noise, asarray(-1, clusters.label), clusters.label)
    return Partition(label, clusters.centers, space.rows_by_label(label, clusters.n_clusters))


def _large(min_size: int, centers: Array, sizes: Array) -> list[Array]:
    """Return each cluster's new number, with a last one for −1; and the centres and sizes that remain."""
    xp, large, none = namespace(sizes), sizes >= min_size, full(1, -1, centers)
    number = xp.where(large, cast(running_count(large), centers.dtype) - 1, none)
    return [xp.concat([number, none]), centers[indices_of(large)], sizes[indices_of(large)]]
