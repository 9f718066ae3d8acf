"""From checked rows to the dense space: each cloud's points take its first slots."""

from dataclasses import replace

from array_api_compat import is_jax_array

from ...arrays import Array, arange, contiguous, full, indices_of, namespace, scatter, take
from ...arrays.devices import Origin
from ...arrays.tracing import computed_once
from ...arrays.workers import Workers
from ...geometry.metrics import Metric
from .. import inputs
from ..clouds import Clouds
from ..indexed.build import find_copies, find_stand_ins, weigh
from .pairs import AllPairs
from .slots import SlotClouds, side_by_side
from .space import DenseSpace


def dense_points(
    rows: inputs.Rows, origin: Origin, clouds: Clouds, metric: Metric, workers: Workers
) -> DenseSpace:
    """`clouds` are those of the rows."""
    X, n = rows.X, rows.X.shape[0]
    stand_in = find_stand_ins(find_copies(rows, clouds.of, metric, workers), rows)
    chosen = arange(n, X) if stand_in is None else indices_of(stand_in == arange(n, X))
    places, present = side_by_side(clouds.subset(chosen), chosen)
    row, size = chosen[places], places.shape[0]
    # The extra last entry serves the rows whose stand-in is −1.
    point_of_row = scatter("set", full(n + 1, -1, row), chosen, indices_of(present))
    point_of_row = point_of_row[:n] if stand_in is None else point_of_row[stand_in]
    is_plain, width = stand_in is None and size == n, size // clouds.count
    slots = SlotClouds(
        clouds.count,
        chosen.shape[0],
        None if clouds.of is None else clouds.of[row],
        width=width,
        present=None if size == chosen.shape[0] else present,
    )
    pairs = pairs_among(X if is_plain else take(X, row, axis=0), clouds.count, metric, workers)
    weight, copies = weigh(rows, None if is_plain else point_of_row, size)
    given = rows.weight is not None, None if rows.rho is None else rows.rho[row]
    return DenseSpace(
        X, origin, slots, row, point_of_row, slots.masked(weight, 1), copies, *given, pairs=pairs
    )


def pairs_among(X: Array, n_clouds: int, metric: Metric, workers: Workers) -> AllPairs:
    """Return those of rows that come cloud after cloud."""
    if is_jax_array(X):  # Each of its steps costs too much to start for blocks that fit a cache.
        workers = replace(workers, on_cpu=False)
    coordinates = computed_once(contiguous(metric.embed(X).T))
    coordinates = namespace(X).reshape(coordinates, (n_clouds, -1, coordinates.shape[1]))
    return AllPairs(coordinates, coordinates, metric, workers)
