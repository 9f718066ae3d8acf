"""Rows that are one point without being equal: they wrap onto one place, or nothing lies between them."""

import math

from ...arrays import (
    Array,
    arange,
    argsort,
    cast,
    count_by,
    full,
    indices_of,
    lexsort,
    namespace,
    run_starts,
    running_count,
    scatter,
    take,
)
from ...arrays.workers import Workers
from ...geometry.elementwise import maximum
from ...geometry.metrics import Metric, Precomputed
from .duplicates import first_copies


def first_on_one_place(
    X: Array, cloud: Array | None, counted: Array, metric: Metric, workers: Workers
) -> Array | None:
    """As `first_copies`, for the `counted` rows after wrapping, which rounds each by its own amount.

    Only rows of one of the metric's cells can merge, so a part that holds whole cells finds the same.
    """
    xp, everyone, placed = namespace(X), arange(X.shape[0], X), metric.embed(X)
    group = first_copies(metric.cells(placed).T, cloud, workers)
    if group is None:
        return None
    given = metric.scaled(X)
    error = metric.wrap_error(given)
    rows, group = _sharing(counted, group[counted], X.shape[0])
    for axis in metric.periodic_axes:
        if rows.shape[0]:
            rows, group = _split_at_gaps(rows, group, placed[axis, :], error[axis, :])
    if not rows.shape[0]:
        return None

    # A run of near rows is one place only if a single place is within the rounding of all of them.
    order = argsort(rows)
    rows, group, count = rows[order], group[order], int(xp.max(group)) + 1
    placed, error = take(placed, rows), take(error, rows)
    is_pile = count_by(group[indices_of(xp.any(placed != take(given, rows), axis=0))], count) > 0
    for axis in metric.periodic_axes:
        low = scatter("max", full(count, -math.inf, placed), group, placed[axis, :] - error[axis, :])
        high = scatter("min", full(count, math.inf, placed), group, placed[axis, :] + error[axis, :])
        is_pile = is_pile & (low <= high)
    own = arange(rows.shape[0], rows)
    placed = take(placed, xp.where(is_pile[group], _least_by(group, own, count), own))
    first = first_copies(placed.T, None if cloud is None else cloud[rows], workers)
    return None if first is None else scatter("set", everyone, rows, rows[first])


def first_at_no_distance(metric: Precomputed, counted: Array, workers: Workers) -> Array:
    """As `first_copies`, for `counted` rows that are no farther from another than from themselves."""
    xp, count = namespace(counted), counted.shape[0]
    nothing = maximum(abs(metric.stored(counted, counted)), metric.resolution)

    def first_near(part: slice) -> Array:
        near = metric.stored(counted[part][:, None], counted[None, :]) <= nothing[part][:, None]
        return xp.argmax(cast(near, xp.int8), axis=1)

    # Following these links any further could join a whole cluster of rows that are each near the next.
    partner = counted[workers.each(first_near, count, count)]
    if (copies := indices_of(partner != counted)).shape[0]:
        _check_copies(counted[copies], partner[copies], nothing[copies], counted, metric, workers)
    return scatter("set", arange(metric.size, counted), counted, _least_by(partner, counted, metric.size))


def _check_copies(
    rows: Array, partners: Array, nothing: Array, others: Array, metric: Precomputed, workers: Workers
) -> None:
    """Refuse rows that are at distance 0 from each other, but differ in their distance to a third."""
    xp = namespace(rows)

    def differ(part: slice) -> Array:
        own, theirs = (metric.stored(x[part][:, None], others[None, :]) for x in (rows, partners))
        larger = maximum(xp.maximum(own, theirs), 0)
        # Cosine distances are squares, so a step too short to show moves a long one by their geometric mean.
        hidden = 4 * xp.sqrt(nothing[part][:, None]) * xp.sqrt(larger)
        return abs(own - theirs) > metric.between_copies + larger * 2.0**-10 + hidden

    flawed = workers.each(lambda part: xp.any(differ(part), axis=1), rows.shape[0], others.shape[0])
    if bool(xp.any(flawed)):
        at = int(indices_of(flawed)[0])
        pair = xp.stack([partners[at], rows[at]])
        third = others[indices_of(differ(slice(at, at + 1)))[:1]]
        lengths = metric.stored(pair, third)
        raise ValueError(
            f"Rows {int(pair[0])} and {int(pair[1])} of X are at distance 0, and so one point, but are "
            f"{float(lengths[0]):g} and {float(lengths[1]):g} from row {int(third[0])}; if 0 stands for an "
            "unknown distance, give the true one or a large one."
        )


def _least_by(group: Array, values: Array, count: int) -> Array:
    """Give each entry the least of the whole numbers in its group."""
    return scatter("min", full(count, namespace(values).iinfo(values.dtype).max, values), group, values)[
        group
    ]


def _sharing(rows: Array, group: Array, count: int) -> tuple[Array, Array]:
    """Drop the rows that are alone in their groups."""
    kept = indices_of(count_by(group, count)[group] > 1)
    return rows[kept], group[kept]


def _split_at_gaps(rows: Array, group: Array, values: Array, error: Array) -> tuple[Array, Array]:
    """Split groups where values are further apart than their errors, and drop the rows left alone."""
    xp, order = namespace(rows), lexsort(group, values[rows])
    rows = rows[order]
    values, error = values[rows], error[rows]
    starts = run_starts(group[order]) | (values - error > xp.roll(values + error, 1))
    return _sharing(rows, cast(running_count(starts) - 1, rows.dtype), rows.shape[0])
