"""The way back from the parts to the input's rows, in its order and chunks."""

from collections.abc import Callable

import dask.array as da
from joblib import wrap_non_picklable_objects

from ..arrays import Array, DType, arange, full, namespace
from ..methods.labels import within_reach
from . import chunks
from .cloud import Cloud
from .links import nearest_points
from .routes import Lookup
from .tables import Table, patch, size_of
from .tasks import Tasks, beside, each, item, keep


class Rows:
    """Gives each row of an array the values of its *host*: the point that it is, or that is nearest to it."""

    def __init__(self, X: da.Array, hosts: Tasks, n_parts: int) -> None:
        """`hosts` has, for each chunk, the hosts' "id", and the "distance" to them unless that is 0."""
        self.X, self.hosts = X, keep(hosts)
        self._lookup = Lookup(self.hosts, "id", n_parts)

    @classmethod
    def of(cls, cloud: Cloud, parts: Tasks) -> "Rows":
        """The rows of the input."""
        hosts = cloud.hosts
        if cloud.weightless is not None:
            hosts = each(_interleave, hosts, cloud.weightless, nearest_points(cloud, parts, cloud.weightless))
        return cls(cloud.X, hosts, cloud.n_parts)

    def per_row(self, parts: Tasks, name: str, dtype: DType) -> da.Array:
        """Give each row its host's value."""
        values = [item(host, name) for host in self._lookup.read(parts, name)]
        return chunks.as_dask(values, self.X.chunks[0], self.X, dtype)

    def labels_within(self, parts: Tasks, reach: float) -> da.Array:
        """Give each row its host's "label", or −1 if that is too far away."""
        labels = each(_within_reach, self._lookup.read(parts, "label"), self.hosts, reach=reach)
        return chunks.as_dask(labels, self.X.chunks[0], self.X, "int64")

    def from_links(
        self, parts: Tasks, column: Callable[[Table], Array], dtype: DType, *names: str
    ) -> da.Array:
        """Compute a column from the hosts' named ones. A row that is not its host's own hangs from it."""
        hosts = beside(self.hosts, self._lookup.read(parts, "row", *names))
        values = each(_from_links, hosts, chunks.starts_of(self.X), column=wrap_non_picklable_objects(column))
        return chunks.as_dask(values, self.X.chunks[0], self.X, dtype)


def _within_reach(labelled: Table, hosts: Table, reach: float) -> Array:
    return within_reach(labelled["label"], hosts["distance"], reach)


def _interleave(hosts: Table, weightless: Table, nearest: Table) -> Table:
    size = size_of(hosts) + size_of(weightless)
    blank = {"id": full(size, -1, hosts["id"]), "distance": full(size, 0, nearest["distance"])}
    table = patch(blank, weightless["at"], nearest)
    table["id"][table["id"] < 0] = hosts["id"]
    return table


def _from_links(host: Table, start: int, column: Callable[[Table], Array]) -> Array:
    row, xp = host["row"], namespace(host["row"])
    follows = row != arange(row.shape[0], row) + start
    hung = {"delta": host.get("distance", 0), "parent_row": row}
    return column(host | {name: xp.where(follows, x, host[name]) for name, x in hung.items() if name in host})
