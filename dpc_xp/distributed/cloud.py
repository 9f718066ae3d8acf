"""From chunks of rows to parts of distinct points."""

import math
from dataclasses import replace
from typing import Any

import dask

from ..arrays import Array, arange, cast, indices_of, namespace, take
from ..methods.knn import list_length
from ..methods.points import Rows, distinct_points
from ..options import SearchOptions, check_count
from . import chunks
from .cuts import Cut, cut_up, divide
from .routes import Route, ids_of
from .space import Space
from .tables import Picks, Table, join, only, select
from .tasks import Tasks, beside, each, fetch, keep, keep_items, once

PART_ROWS = 2**20
"""The default of the Dask setting "dpc_xp.part_rows"."""
SAMPLED_ROWS_A_PART = 1024
MOST_COLUMNS = 8
"""With more, nearly every point of a part of any practical size has neighbours outside it."""


class Cloud:
    """The distinct points of positive weight, in parts that the workers hold.

    Attributes
    ----------
    parts : an indexed table for each part (see `space`), with each point's "id", and its "rho" if given
    boxes : one table of the parts' corners, "low" and "high"
    hosts : for each chunk, the "id" of the point of each row that has weight
    weightless : for each chunk, the "coordinates" of the other rows and where they are, "at"; or None
    """

    def __init__(self, X: Any, options: SearchOptions, sample_weight: Any = None, rho: Any = None) -> None:
        if options.metric == "precomputed":
            raise ValueError("metric='precomputed' has no space to cut into parts; pass X.compute() instead.")
        self.X = X = chunks.as_rows(X)
        if X.shape[1] > MOST_COLUMNS:
            raise ValueError(
                f"X has {X.shape[1]} columns, but with over {MOST_COLUMNS} a part's edge is nearly "
                "everything, so Dask cannot share the work out; reduce the dimensions, or pass X.compute()."
            )
        self.has_rho, self.has_weight = rho is not None, sample_weight is not None
        rows, figures = chunks.read(X, options.metric, sample_weight, rho)
        weightless = sum(chunk.weightless for chunk in figures if chunk)
        # Dask runs a task on each core, and has its own dashboard.
        in_tasks = replace(options, n_threads=options.n_threads or 1, progress=False)
        space = Space(chunks.metric_of(X, rows, figures, options), in_tasks, options.engine, X.shape)
        filled = next(table for table, chunk in zip(rows, figures, strict=True) if chunk)
        (engine,) = fetch([once(_engine, filled, space=space)])
        self.space = space = replace(space, options=replace(in_tasks, engine=engine))

        self.weightless = None
        if weightless:
            rows, self.weightless = keep_items(each(_set_weightless_aside, rows, space=space), 2)

        self.cuts, self.n_parts = _choose_cuts(rows, X.shape[0] - weightless, space)
        route = Route(each(_divide, rows, cuts=self.cuts, space=space), self.n_parts)
        merged = each(_merge, route.send(rows), range(self.n_parts), space=space)
        parts, masses, hosts, boxes, counts = keep_items(merged, 5)
        del rows, filled, merged  # The workers can now drop each chunk once it is sent.

        sizes, weights, weighted = zip(*fetch(counts), strict=True)
        self.size: int = sum(sizes)
        self.weight: float = sum(weights)
        self.parts: Tasks = beside(parts, masses) if any(weighted) else parts
        self.hosts = keep(route.answer(hosts))
        (self.boxes,) = keep([once(join, boxes)])

    def usable(self, n_neighbors: int) -> int:
        return list_length(n_neighbors, self.size)


def _choose_cuts(rows: Tasks, n: int, space: Space) -> tuple[Cut | int, int]:
    part_rows = dask.config.get("dpc_xp.part_rows", PART_ROWS)
    check_count("dpc_xp.part_rows", part_rows)
    # What came in several chunks is never put into one part.
    wanted = max(math.ceil(n / part_rows), min(len(rows), 2))
    sample = each(_sample, rows, step=math.ceil(n / wanted / SAMPLED_ROWS_A_PART), space=space)
    return fetch([once(_cut_up, sample, wanted)])[0]


def _engine(chunk: Table, space: Space) -> str:
    """Return the engine that runs on the workers. Only a search shows whether they can compile."""
    search = space.search_over(space.metric.embed(chunk["X"][:, :1].T))
    search.nearest(1, search.index.order)
    return search.engine.name


def _places(columns: Array, space: Space) -> Array:
    """Return the coordinates by which rows go to parts. They are equal for any rows that can merge."""
    return space.metric.cells(space.metric.embed(columns.T))


def _sample(chunk: Table, step: int, space: Space) -> Array:
    return _places(chunk["X"][:, ::step], space)


def _cut_up(samples: list[Array], wanted: int) -> tuple[Cut | int, int]:
    return cut_up(namespace(samples[0]).concat(samples, axis=1), wanted)


def _divide(chunk: Table, cuts: Cut | int, space: Space) -> Picks:
    return divide(cuts, _places(chunk["X"], space))


def _set_weightless_aside(chunk: Table, space: Space) -> list[Table]:
    at = indices_of(chunk["weight"] == 0)
    weightless = {"at": at, "coordinates": space.metric.embed(take(chunk["X"], at).T)}
    return [select(chunk, indices_of(chunk["weight"] > 0)), weightless]


def _merge(inbox: list[Table], number: int, space: Space) -> list[Any]:
    """Make a part of the rows sent to it. They come in global order, and those that merge come together."""
    table = join(inbox)
    xp, rows = namespace(table["X"]), Rows(table["X"].T, 1, table.get("weight"), table.get("rho"))
    points = distinct_points(rows, *space.means(rows.X))
    slots = arange(points.size, rows.X)
    coordinates = points.search.coordinates(slots)
    part = select(only(table, "row", "rho"), points.row) | {
        "coordinates": coordinates,
        "id": ids_of(number, slots),
        "place": cast(points.search.index.order, xp.int32),
    }
    weighted, ones = points.copies is not None, xp.broadcast_to(xp.ones_like(slots[:1]), slots.shape)
    mass = {"weight": points.weight, "copies": points.copies if weighted else ones}
    box = {"low": xp.min(coordinates, axis=1)[:, None], "high": xp.max(coordinates, axis=1)[:, None]}
    counts = points.size, float(xp.sum(points.weight)), weighted
    return [part, mass, {"id": ids_of(number, points.of_row)}, box, counts]
