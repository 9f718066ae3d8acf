"""Which cloud of a batch each point belongs to. A plain input is a batch of one cloud."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array, HostArray, arange, asarray, count_by, full, lexsort, namespace, scatter, to_host


@dataclass(frozen=True, eq=False)
class Clouds:
    """Reductions and broadcasts between points, on the device, and one number a cloud, on the host."""

    count: int
    n_points: int
    of: Array | None = None
    """Each point's cloud, if there are several."""
    empty: HostArray | bool = False
    """Whether no row of each takes part. Such a cloud holds one point of no rows, which is in no cluster."""
    most_neighbours: float = math.inf
    """In a neighbour graph, as many as the typical point has."""
    unchecked: ClassVar[bool] = False
    """Whether no value has been read. Then `sizes` and `empty` wait for the device, and cannot be traced."""

    @cached_property
    def sizes(self) -> HostArray:
        sizes = np.array([self.n_points]) if self.of is None else to_host(count_by(self.of, self.count))
        return sizes.astype(np.int64)

    @property
    def starts(self) -> HostArray:
        """Where each cloud begins in an `order`."""
        return np.cumsum(self.sizes) - self.sizes

    def attainable(self, n_clusters: int | None) -> int | None:
        """Refuse more clusters than a cloud has points. If no row takes part, no number is asked for."""
        if n_clusters is None or np.all(self.empty):
            return None
        if n_clusters > (fewest := np.where(self.empty, n_clusters, self.sizes).min()):
            raise ValueError(
                f"n_clusters={n_clusters} is more than the distinct points of positive weight "
                f"(n_samples={fewest}); ask for at most {fewest}."
            )
        return int(n_clusters)

    def subset(self, points: Array) -> "Clouds":
        return Clouds(
            self.count, points.shape[0], None if self.of is None else self.of[asarray(points, self.of)]
        )

    def numbers(self, points: Array) -> HostArray:
        """Return the cloud of each of a few points."""
        of = self.subset(points).of
        return np.zeros(points.shape, np.int64) if of is None else to_host(of).astype(np.int64)

    def within(self, rows: Array, n_rows: int) -> Array:
        """Count rows of the whole input from the start of their clouds. −1 stays."""
        return (
            rows if self.count == 1 else namespace(rows).where(rows < 0, rows, rows % (n_rows // self.count))
        )

    def list_length(self, n_neighbors: int) -> int:
        """Return how many neighbours to list: no more than the other points, and at least 1."""
        return max(1, int(min(n_neighbors, self.sizes.max() - 1, self.most_neighbours)))

    def spread(self, values: Any, like: Array) -> Array:
        """Give each point its cloud's value, in the dtype of `like`. One cloud's is a plain number."""
        if self.of is None:
            return np.asarray(values).item()
        return asarray(np.broadcast_to(values, (self.count,)).copy(), like)[self.of]

    def total(self, values: Array) -> HostArray:
        if self.of is None:
            return to_host(namespace(values).sum(values, keepdims=True))
        return to_host(scatter("add", full(self.count, 0, values), self.of, values))

    def largest(self, values: Array) -> HostArray:
        xp = namespace(values)
        if self.of is None:
            return to_host(xp.max(values, keepdims=True))
        return to_host(scatter("max", full(self.count, 0, values) + xp.min(values), self.of, values))

    def smallest(self, values: Array) -> HostArray:
        return (
            to_host(namespace(values).min(values, keepdims=True))
            if self.of is None
            else -self.largest(-values)
        )

    def above_smallest(self, values: Array) -> Array:
        return values - self.spread(self.smallest(values), values)

    def order(self, *keys: Array) -> Array:
        """Sort by cloud, then by the keys."""
        return lexsort(*keys) if self.of is None else lexsort(self.of, *keys)

    def places(self, like: Array) -> Array:
        """Number the points from 0 in each cloud. They must be in order of cloud."""
        places = arange(self.n_points, like)
        return places - self.spread(self.starts, places)

    def table(self, values: Array, padding: float) -> HostArray:
        """Bring values to the host as one padded row a cloud. They must be in order of cloud."""
        filled = np.arange(self.sizes.max()) < self.sizes[:, None]
        table = np.full(filled.shape, float(padding))
        table[filled] = to_host(values)
        return table
