"""From rows to points: identical rows merge, weightless rows drop out, and the rest are indexed."""

from dataclasses import dataclass
from functools import cached_property, partial

from ..arrays import (
    Array,
    arange,
    asarray,
    cast,
    count_by,
    full,
    indices_of,
    invert,
    lexsort,
    namespace,
    run_starts,
    scatter,
    take,
    widest,
)
from ..arrays.workers import Workers
from ..engines.seam import Engine
from ..geometry.metrics import Metric, Precomputed
from ..neighbours.search import Search
from .clouds import Clouds
from .coincident import first_at_no_distance, first_on_one_place
from .duplicates import first_copies
from .fixed_point import exact_totals


@dataclass(frozen=True, eq=False)
class Rows:
    """Checked input. The rows of a batch's clouds follow each other."""

    X: Array
    n_clouds: int
    weight: Array | None
    rho: Array | None

    @property
    def per_cloud(self) -> int:
        return self.X.shape[0] // self.n_clouds

    @property
    def counted(self) -> Array:
        """The numbers of the rows that have weight."""
        return arange(self.X.shape[0], self.X) if self.weight is None else indices_of(self.weight > 0)

    @cached_property
    def cloud(self) -> Array | None:
        return None if self.n_clouds == 1 else arange(self.X.shape[0], self.X) // self.per_cloud

    def coordinates(self, metric: Metric, chosen: Array) -> Array:
        return metric.embed(take(self.X, chosen, axis=0), None if self.cloud is None else self.cloud[chosen])


@dataclass(frozen=True, eq=False)
class Points:
    """The distinct points of positive weight, numbered in the index's order. All methods work on these."""

    rows: Rows
    search: Search
    clouds: Clouds
    row: Array
    """The row that stands for each point."""
    by_row: Array
    """The points in the order of those rows."""
    of_row: Array
    """Each row's point; −1 for a row of weight 0."""
    weight: Array
    copies: Array | None
    """The number of rows of each point, unless each has one row of weight 1."""

    @property
    def size(self) -> int:
        return self.row.shape[0]

    @property
    def row_in_cloud(self) -> Array:
        return self.row if self.clouds.count == 1 else self.row % self.rows.per_cloud

    @property
    def dimensions(self) -> int:
        """The number of columns. Distances alone are taken to be a plane's."""
        return 2 if isinstance(self.metric, Precomputed) else self.rows.X.shape[1]

    @property
    def metric(self) -> Metric:
        return self.search.metric

    @property
    def workers(self) -> Workers:
        return self.search.workers


def distinct_points(rows: Rows, metric: Metric, engine: Engine, workers: Workers) -> Points:
    X, xp = rows.X, namespace(rows.X)
    if isinstance(metric, Precomputed):
        first: Array | None = first_at_no_distance(metric, rows.counted, workers)
    elif metric.wraps:
        first = first_on_one_place(X, rows.cloud, rows.counted, metric, workers)
    else:
        # Parallel rows are one direction. As separate points at distance 0 they would be false peaks.
        first = first_copies(metric.embed(X).T if metric.on_sphere else X, rows.cloud, workers)
    search_over = partial(Search.over, metric=metric, engine=engine, workers=workers, batch=rows.n_clouds > 1)
    one = asarray(1, X, widest("float", X))

    if first is None and rows.weight is None:
        search = search_over(metric.embed(X, rows.cloud))
        index = search.index
        row, weight, copies = index.order, xp.broadcast_to(one, (index.size,)), None
        of_row = by_row = invert(row)
    else:
        stand_in = _stand_ins(arange(X.shape[0], X) if first is None else first, rows)
        chosen = indices_of(stand_in == arange(X.shape[0], X))
        search = search_over(rows.coordinates(metric, chosen))
        index = search.index
        row, by_row = chosen[index.order], invert(index.order)
        # The extra last entry serves the rows whose stand-in is −1.
        of_row = scatter("set", full(X.shape[0] + 1, -1, row), chosen, by_row)[stand_in]
        counted = indices_of(of_row >= 0)
        copies = count_by(of_row[counted], index.size)
        if rows.weight is None:
            weight = cast(copies, one.dtype)
        else:
            weight = exact_totals(rows.weight[counted], of_row[counted], index.size)

    clouds = Clouds(rows.n_clouds, index.size, None if rows.cloud is None else rows.cloud[row])
    return Points(rows, search, clouds, row, by_row, of_row, weight, copies)


def _stand_ins(first: Array, rows: Rows) -> Array:
    """Return the row that stands for each: the densest of its copies that have weight, else the first."""
    if rows.weight is None and rows.rho is None:
        return first
    counted = rows.counted
    group = first[counted]
    order = lexsort(group) if rows.rho is None else lexsort(group, -rows.rho[counted])
    best = order[indices_of(run_starts(group[order]))]
    of_group = scatter("set", full(first.shape, -1, first), group[best], counted[best])
    return scatter("set", full(first.shape, -1, first), counted, of_group[group])


def regrouped(points: Points, stand_in: Array) -> Points:
    """Merge the points of one cloud that share a stand-in, as if their rows were identical."""
    xp, old = namespace(stand_in), points.search
    kept = points.by_row[indices_of((stand_in == arange(points.size, stand_in))[points.by_row])]
    search = Search.over(old.coordinates(kept), old.metric, old.engine, old.workers, batch=False)
    size, by_row = kept.shape[0], invert(search.index.order)
    merged = scatter("set", full(points.size, -1, by_row), kept, by_row)[stand_in]
    of_row = xp.concat([merged, full(1, -1, merged)])[points.of_row]
    copies = count_by(of_row + 1, size + 1)[1:]
    weight = exact_totals(points.weight, merged, size)
    row = points.row[kept][search.index.order]
    return Points(points.rows, search, Clouds(1, size), row, by_row, of_row, weight, copies)
