"""Clusters whose number is fixed before any value is read, so that they can be traced."""

from ..arrays import Array, asarray, namespace
from .clusters import PeakClusters


class FixedClusters(PeakClusters):
    """Every cloud has `n_clusters` entries. Those of a cloud that could not be clustered are all padding."""

    def _within_cloud(self, label: Array) -> Array:
        return label % (self._clusters.n_clusters // self._space.clouds.count)

    def _per_cluster(self, values: Array, padding: float = 0) -> Array:
        xp, origin, rest = namespace(values), self._space.origin, values.shape[1:]
        has_rows = xp.reshape(self._whole.sizes > 0, (-1, *[1] * len(rest)))
        values = xp.where(has_rows, values, asarray(padding, values))
        return origin.give(xp.reshape(values, (*origin.shape[:-1], -1, *rest)))
