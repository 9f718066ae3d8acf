"""What all parts share, and a table of points as an indexed space.

A table of points has their "coordinates" and global "row"; and their "weight" and "copies", unless all are 1.
An *indexed* one, such as a part, is in the order of its index, and has each point's "place" among its rows.
A part also has each point's "id" (see `routes`) and, once ρ is known, its "rank" by density in the part.
"""

from dataclasses import dataclass

from ...arrays import Array, argsort, asarray, cast, invert, namespace, pad
from ...arrays.devices import Origin
from ...arrays.workers import Workers
from ...engines import choose_engine
from ...engines.seam import Engine
from ...geometry.index import GROUP, Index
from ...geometry.metrics import Metric
from ...options import SearchOptions
from ..clouds import Clouds
from ..indexed.build import workers_for
from ..indexed.peaks import by_density
from ..indexed.search import Search
from ..indexed.space import IndexedSpace
from .tables import Table, by_row, select, size_of


@dataclass(frozen=True, eq=False)
class Setup:
    """The metric and the engine are those of the whole input."""

    metric: Metric
    options: SearchOptions
    """Their engine is the one that runs."""
    asked_engine: str
    shape: tuple[int, ...]

    def means(self, like: Array) -> tuple[Metric, Engine, Workers]:
        name = "portable" if self.options.engine == "portable" else self.asked_engine
        return (
            self.metric,
            choose_engine(like, name, self.metric.name, self.shape)[0],
            workers_for(like, self.options),
        )

    def search_over(self, coordinates: Array) -> Search:
        return Search.over(coordinates, *self.means(coordinates), batch=False)

    def indexed(self, table: Table) -> Table:
        """Index points, each once. Their places break ties as their rows do on one machine."""
        table = by_row({name: column for name, column in table.items() if name != "rank"})
        order = self.search_over(table["coordinates"]).index.order
        return select(table, order) | {"place": cast(order, namespace(order).int32)}

    def search(self, indexed: Table) -> Search:
        coordinates = indexed["coordinates"]
        return Search(Index(pad(coordinates, GROUP), indexed["place"], False), *self.means(coordinates))

    def space(self, indexed: Table) -> IndexedSpace:
        """This costs little, as the order is known. The points' rows are their places, and have no values."""
        size, place = size_of(indexed), indexed["place"]
        by_row, X = invert(place), indexed["coordinates"][:0, :].T
        rows = place, by_row, weight_of(indexed), indexed.get("copies")
        return IndexedSpace(
            X, Origin(X, (size,)), Clouds(1, size), *rows, search=self.search(indexed), by_row=by_row
        )


def weight_of(table: Table) -> Array:
    xp, row = namespace(table["row"]), table["row"]
    return table.get("weight", xp.broadcast_to(asarray(1, row, xp.float64), row.shape))


def ranked(table: Table) -> tuple[Array, Array]:
    """Return the order of a table's points, densest first, and each one's rank in it."""
    if "rank" in table:
        return invert(table["rank"]), table["rank"]
    rows = invert(table["place"]) if "place" in table else argsort(table["row"])
    return by_density(Clouds(1, size_of(table)), rows, table["rho"])
