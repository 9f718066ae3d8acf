"""Clouds of equally many slots, of which some may hold no point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Array, HostArray, arange, asarray, cast, flat, lowest, namespace, to_host
from ..clouds import Clouds


@dataclass(frozen=True, eq=False, kw_only=True)
class SlotClouds(Clouds):
    width: int
    """The slots of one cloud."""
    present: Array | None
    """Marks the slots that hold a point, unless all do."""

    @cached_property
    def sizes(self) -> HostArray:
        if self.present is None:
            return np.full(self.count, self.width)
        return self.total(cast(self.present, namespace(self.present).int32)).astype(np.int64)

    def by_cloud(self, column: Array) -> Array:
        return namespace(column).reshape(column, (self.count, self.width, *column.shape[1:]))

    def masked(self, column: Array, absent: float) -> Array:
        """Give the slots that hold no point a value."""
        if self.present is None:
            return column
        return namespace(column).where(self.present, column, asarray(absent, column))

    def total(self, values: Array) -> HostArray:
        return to_host(namespace(values).sum(self.by_cloud(self.masked(values, 0)), axis=1))

    def largest(self, values: Array) -> HostArray:
        return to_host(self.largest_on_device(values))

    def smallest(self, values: Array) -> HostArray:
        return -self.largest(-values)

    def largest_on_device(self, values: Array) -> Array:
        return namespace(values).max(self.by_cloud(self.masked(values, lowest(values))), axis=1)

    def above_smallest(self, values: Array) -> Array:
        return flat(self.by_cloud(values) + self.largest_on_device(-values)[:, None])

    def first_slots(self, like: Array) -> Array:
        """Return where each cloud begins, as `(clouds, 1)`."""
        return arange(self.count, like)[:, None] * self.width


class UncheckedClouds(SlotClouds):
    """All that is known without asking the device is the shape. `n_points` is a bound."""

    unchecked = True
    _clustered: Array

    def __init__(self, present: Array, clustered: Array) -> None:
        """`clustered` marks the clouds that are not `empty`."""
        size, count = present.shape[0], clustered.shape[0]
        of = None if count == 1 else arange(size, present) // (size // count)
        vars(self).update(
            count=count, n_points=size, of=of, width=size // count, present=present, _clustered=clustered
        )

    @cached_property
    def empty(self) -> HostArray:
        return ~to_host(self._clustered)

    def attainable(self, n_clusters: int | None) -> int | None:
        return Clouds(1, self.width).attainable(n_clusters)

    def list_length(self, n_neighbors: int) -> int:
        return Clouds(1, self.width).list_length(n_neighbors)


def side_by_side(clouds: Clouds, like: Array) -> tuple[Array, Array]:
    """Give entries that are in order of cloud equally many slots a cloud.

    Returns each slot's entry, and whether it is the slot's own. Spare slots repeat their cloud's last.
    """
    place, sizes = np.arange(clouds.sizes.max()), clouds.sizes[:, None]
    entry = np.maximum(clouds.starts[:, None] + np.minimum(place, sizes - 1), 0)
    return asarray(entry.ravel(), like), asarray((place < sizes).ravel(), like, namespace(like).bool)
