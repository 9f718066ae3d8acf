"""The labelling that all methods and spaces share."""

from functools import partial
from typing import NamedTuple

from ..arrays import (
    Array,
    arange,
    asarray,
    cast,
    full,
    indices_of,
    lexsort,
    lowest,
    namespace,
    run_starts,
    scatter,
)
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
    """Turn clusters of fewer than `min_size` rows into −1, and number the rest without gaps."""
    clusters = Partition(label, centers, space.rows_by_label(label, centers.shape[0]))
    all_large = not min_size or bool(namespace(clusters.sizes).all(clusters.sizes >= min_size))
    return clusters if all_large else _renumbered(space, clusters, min_size)


def largest_first(space: Space, label: Array, centers: Array, min_size: int, rho: Array = None) -> Partition:
    """As `partition`, by falling size. Ties go by the centres: the denser first, if `rho` is given, then by row."""
    sizes, read = space.rows_by_label(label, centers.shape[0]), space.reader(centers)
    keys = [space.clouds.subset(centers).of, -sizes, None if rho is None else -read(rho), read(space.row)]
    return _renumbered(space, Partition(label, centers, sizes), min_size, *(x for x in keys if x is not None))


def best_of_each(space: Space, score: Array, label: Array, count: int) -> Array:
    """Return the point of the highest score in each cluster; in a tie, that of the lowest row."""
    xp, counted = namespace(score), label >= 0
    highest = space.by_label("max", xp.where(counted, score, asarray(lowest(score), score)), label, count + 1)
    tied = space.listed(counted & (score == space.look_up(highest, label)))
    read = space.reader(tied)
    return space.on_tables(_first_by_row, tied, read(label), read(space.row))[0]


def without_points(space: Space, clusters: Partition, noise: Array) -> Partition:
    """Turn the marked points into −1. The clusters keep their numbers."""
    label = namespace(noise).where(noise, asarray(-1, clusters.label), clusters.label)
    return Partition(label, clusters.centers, space.rows_by_label(label, clusters.n_clusters))


def _renumbered(space: Space, clusters: Partition, min_size: int, *keys: Array) -> Partition:
    number, centers, sizes = space.on_tables(
        partial(_large, min_size), clusters.centers, clusters.sizes, *keys
    )
    return Partition(space.look_up(cast(number, clusters.label.dtype), clusters.label), centers, sizes)


def _large(min_size: int, centers: Array, sizes: Array, *keys: Array) -> list[Array]:
    """Return each cluster's new number, with a last one for −1; and the centres and sizes that remain."""
    kept = indices_of(sizes >= min_size)
    kept = kept[lexsort(*(key[kept] for key in keys))] if keys else kept
    number = scatter("set", full(centers.shape[0] + 1, -1, kept), kept, arange(kept.shape[0], kept))
    return [number, centers[kept], sizes[kept]]


def _first_by_row(points: Array, label: Array, row: Array) -> list[Array]:
    order = lexsort(label, row)
    return [points[order[indices_of(run_starts(label[order]))]]]
