"""From chunks of rows to parts of distinct points."""

import math
from dataclasses import replace
from typing import Any

import dask

from ...arrays import Array, arange, cast, full, indices_of, namespace, scatter, take
from ...arrays.devices import Origin
from ...options import SearchOptions, check_count
from ..clouds import Clouds
from ..indexed.build import distinct_points
from ..indexed.quantile import in_sample
from ..inputs import Rows
from . import chunks
from .routes import Route, ids_of
from .setup import Setup
from .splits import Split, divide, split_up
from .tables import Picks, Table, join, only, select, size_of
from .tasks import Tasks, beside, each, fetch, item, keep, keep_items, once

PART_ROWS = 2**19
"""The default of the Dask setting "dpc_xp.part_rows"."""
SAMPLED_ROWS_A_PART = 1024
MOST_COLUMNS = 8
"""With more, nearly every point of a part of any practical size has neighbours outside it."""


class Parts:
    """The distinct points of positive weight, in parts that the workers hold.

    Attributes
    ----------
    tables : an indexed table for each part (see `setup`), with each point's "id", and its "rho" if given
    boxes : one table of the parts' corners, "low" and "high"
    points : for each chunk, the "id" of each row's point, or −1
    weightless : for each chunk, the "coordinates" of the rows of weight 0 and where they are, "at"; or None
    """

    def __init__(self, X: Any, options: SearchOptions, weight: Any, rho: Any, where: Any) -> None:
        """The arrays come from `chunks.as_rows` and `chunks.column_beside`."""
        if X.shape[1] > MOST_COLUMNS:
            raise ValueError(
                f"X has {X.shape[1]} columns, but with over {MOST_COLUMNS} a part's edge is nearly "
                "everything, so Dask cannot share the work out; reduce the dimensions, or pass X.compute()."
            )
        rows, figures = chunks.read(X, options.metric, weight, rho, where)
        weightless = sum(chunk.weightless for chunk in figures if chunk)
        used = sum(chunk.rows for chunk in figures if chunk)
        # Dask runs a task on each core, and has its own dashboard.
        in_tasks = replace(options, n_threads=options.n_threads or 1, progress=False)
        setup = Setup(chunks.metric_of(rows, figures, options), in_tasks, options.engine, (used, X.shape[1]))
        filled = next(table for table, chunk in zip(rows, figures, strict=True) if chunk)
        (engine,) = fetch([once(_engine, filled, setup=setup)])
        self.setup = setup = replace(setup, options=replace(in_tasks, engine=engine))

        self.weightless = None
        if weightless:
            rows, self.weightless = keep_items(
                each(_set_weightless_aside, rows, chunks.starts_of(X), setup=setup), 2
            )

        self.splits, self.count = _choose_splits(rows, used - weightless, setup)
        sent = keep([item(table, "row") for table in rows]) if used - weightless < X.shape[0] else None
        route = Route(each(_divide, rows, splits=self.splits, setup=setup), self.count)
        merged = each(_merge, route.send(rows), range(self.count), setup=setup)
        tables, masses, points, boxes, counts = keep_items(merged, 5)
        del rows, filled, merged  # The workers can now drop each chunk once it is sent.

        sizes, weights, weighted = zip(*fetch(counts), strict=True)
        self.sizes: tuple[int, ...] = sizes
        self.weight, self.is_weighted = sum(weights), any(weighted)
        self.tables: Tasks = beside(tables, masses) if self.is_weighted else tables
        points = route.answer(points)
        self.points = keep(
            each(_with_gaps, points, sent, chunks.starts_of(X), X.chunks[0]) if sent else points
        )
        (self.boxes,) = keep([once(join, boxes)])


def _choose_splits(rows: Tasks, n: int, setup: Setup) -> tuple[Split | int, int]:
    part_rows = dask.config.get("dpc_xp.part_rows", PART_ROWS)
    check_count("dpc_xp.part_rows", part_rows)
    # The parts must not depend on the chunks, as the order of some sums follows them.
    wanted = max(math.ceil(n / part_rows), 2)
    sample = each(_sample, rows, share=wanted * SAMPLED_ROWS_A_PART / n, setup=setup)
    return fetch([once(_split_up, sample, wanted)])[0]


def _engine(chunk: Table, setup: Setup) -> str:
    """Return the engine that runs on the workers. Only a search shows whether they can compile."""
    search = setup.search_over(setup.metric.embed(chunk["X"][:, :1].T))
    search.nearest(1, search.index.order)
    return search.engine.name


def _places(columns: Array, setup: Setup) -> Array:
    """Return the coordinates by which rows go to parts. They are equal for any rows that can merge."""
    return setup.metric.cells(setup.metric.embed(columns.T))


def _sample(chunk: Table, share: float, setup: Setup) -> Array:
    return _places(take(chunk["X"], indices_of(in_sample(chunks.serial_of(chunk), share))), setup)


def _split_up(samples: list[Array], wanted: int) -> tuple[Split | int, int]:
    return split_up(namespace(samples[0]).concat(samples, axis=1), wanted)


def _divide(chunk: Table, splits: Split | int, setup: Setup) -> Picks:
    return divide(splits, _places(chunk["X"], setup))


def _set_weightless_aside(chunk: Table, start: int, setup: Setup) -> list[Table]:
    at = indices_of(chunk["weight"] == 0)
    weightless = {"at": chunk["row"][at] - start, "coordinates": setup.metric.embed(take(chunk["X"], at).T)}
    return [select(chunk, indices_of(chunk["weight"] > 0)), weightless]


def _with_gaps(points: Table, rows: Array, start: int, size: int) -> Table:
    return {"id": scatter("set", full(size, -1, points["id"]), rows - start, points["id"])}


def _merge(inbox: list[Table], number: int, setup: Setup) -> list[Any]:
    """Make a part of the rows sent to it. They come in global order, and those that merge come together."""
    table = join(inbox)
    xp, rows = namespace(table["X"]), Rows(table["X"].T, table.get("weight"), table.get("rho"))
    points = distinct_points(rows, Origin(rows.X, ()), Clouds(1, size_of(table)), *setup.means(rows.X))
    slots = arange(points.size, rows.X)
    coordinates = points.search.coordinates(slots)
    part = select(only(table, "row", "serial", "rho"), points.row) | {
        "coordinates": coordinates,
        "id": ids_of(number, slots),
        "place": cast(points.search.index.order, xp.int32),
    }
    weighted, ones = points.copies is not None, xp.broadcast_to(xp.ones_like(slots[:1]), slots.shape)
    mass = {"weight": points.weight, "copies": points.copies if weighted else ones}
    box = {"low": xp.min(coordinates, axis=1)[:, None], "high": xp.max(coordinates, axis=1)[:, None]}
    counts = points.size, float(xp.sum(points.weight)), weighted
    return [part, mass, {"id": ids_of(number, points.point_of_row)}, box, counts]
