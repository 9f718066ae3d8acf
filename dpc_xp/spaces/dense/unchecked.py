"""The dense space of rows that are never read, so that it can be traced and no device is waited for.

Every row keeps its own slot. Nothing can be raised, so a cloud that the checks would refuse takes no part.
"""

import math
from typing import Any

from ...arrays import Array, arange, asarray, cast, flat, full, namespace, take, widest
from ...arrays.devices import Origin, move
from ...arrays.fixed_point import exact_totals
from ...arrays.forest import follow_unread
from ...geometry import rules
from ...geometry.metrics import unread_metric
from ...options import SearchOptions
from .. import inputs
from ..held import count_rows
from ..indexed.build import workers_for
from ..indexed.taking_part import placeholders
from .blocks import Block
from .build import pairs_among
from .pairs import AllPairs
from .slots import UncheckedClouds
from .space import DenseSpace


def unchecked_space(X: Any, options: SearchOptions, sample_weight: Any, rho: Any, where: Any) -> DenseSpace:
    """Whatever needs only shapes is checked."""
    X = inputs.as_floats("X", X)
    inputs.check_shape(X, batches=True)
    inputs.check_columns_for(X, options.metric)
    xp, shape, origin = namespace(X), tuple(X.shape[:-1]), Origin.of(X, tuple(X.shape[:-1]))
    count, X = math.prod(shape[:-1]), xp.reshape(X, (-1, X.shape[-1]))
    rows = inputs.Rows(
        X, inputs.per_row("sample_weight", sample_weight, X, shape), inputs.per_row("rho", rho, X, shape)
    )

    def in_any_row(marked: Array) -> Array:
        return xp.any(xp.reshape(marked, (count, -1)), axis=1)

    slot, taking_part = arange(X.shape[0], X), _taking_part(where, X, shape)
    cloud, counted = (
        slot // shape[-1],
        taking_part if rows.weight is None else taking_part & (rows.weight > 0),
    )
    clustered = in_any_row(counted) & ~in_any_row(taking_part & _flawed(rows, options.metric))
    rows = rows.with_placeholders(~(taking_part & clustered[cloud]), options.metric)
    X = inputs.with_directions(rows.X, rows.weight, options.metric)
    metric = unread_metric(options.metric, X, inputs.periods(options.period, X.shape[1]))
    pairs = pairs_among(X, count, metric, workers_for(X, options))
    pairs.keep_matrix()

    stand_in = _stand_ins(pairs, X, counted, rows.rho)
    if metric.only_scales:  # Beside a huge value, such as a no-data marker, rows that differ are 0 apart.
        clustered = clustered & ~in_any_row(counted & xp.any(take(X, stand_in, axis=0) != X, axis=1))
    taking_part, counted = taking_part & clustered[cloud], counted & clustered[cloud]
    standing_in = placeholders(taking_part, count)
    clouds = UncheckedClouds((counted & (stand_in == slot)) | standing_in, clustered)
    point_of_row = xp.where(counted, stand_in, asarray(-1, slot))
    copies, size = count_rows(point_of_row, slot.shape[0], xp.ones_like(slot)), slot.shape[0]
    weight = cast(copies, widest("float", X))
    if rows.weight is not None:
        weight = exact_totals(rows.weight, point_of_row + 1, size + 1)[1:]
    weight = xp.where(copies > 0, weight, asarray(1, weight))
    given = rows.weight is not None, rows.rho, taking_part
    return DenseSpace(X, origin, clouds, slot, point_of_row, weight, copies, *given, pairs=pairs)


def _taking_part(where: Any, X: Array, shape: tuple[int, ...]) -> Array:
    if where is None:
        return full(X.shape[0], True, X, namespace(X).bool)
    mask = inputs.as_mask(where)
    inputs.check_one_a_row("where", tuple(mask.shape), shape)
    return flat(move(mask, X))


def _flawed(rows: inputs.Rows, metric: str) -> Array:
    """Mark the rows that `inputs.check_rows` refuses, or whose weight is too large to add up."""
    xp, X = namespace(rows.X), inputs.with_directions(rows.X, rows.weight, metric)
    sound = xp.all(xp.isfinite(X), axis=1)
    if metric == "cosine":
        sound = sound & xp.any(X != 0, axis=1)
    if metric == "haversine":
        sound = sound & (abs(X[:, 0]) <= inputs.HIGHEST_LATITUDE)
    if rows.weight is not None:
        sound = sound & (rows.weight >= 0) & (rows.weight < float(xp.finfo(rows.weight.dtype).max) ** 0.5)
    return ~(sound if rows.rho is None else sound & xp.isfinite(rows.rho))


def _stand_ins(pairs: AllPairs, X: Array, counted: Array, rho: Array | None) -> Array:
    """Return, for each counted row, the densest counted row on its place, else the first."""
    xp, shape = namespace(X), pairs.asking.shape[:2]
    merit = xp.where(
        counted, asarray(0, X) if rho is None else rho, asarray(-math.inf, X if rho is None else rho)
    )
    merit, rounding = xp.reshape(merit, shape), xp.reshape(_rounding(pairs, X), shape)

    def best_copy(block: Block, measures: Array) -> list[Array]:
        apart = block.of_queries(rounding)[:, :, None] + block.of_clouds(rounding)[:, None, :]
        is_copy = rules.length_of(measures, pairs.metric.kind) <= apart
        offers = xp.where(is_copy, block.of_clouds(merit)[:, None, :], asarray(-math.inf, merit))
        return [xp.argmax(offers, axis=2)]

    best = flat(pairs.map(best_copy)[0] + arange(shape[0], X)[:, None] * shape[1])
    return best if pairs.metric.only_scales else follow_unread(best, shape[1])


def _rounding(pairs: AllPairs, X: Array) -> Array:
    """Return the length by which rounding may have moved each row from its place."""
    xp, metric, like = namespace(X), pairs.metric, pairs.asking
    limits = xp.finfo(like.dtype)
    least = float(limits.smallest_normal) ** 0.5 if rules.is_squared(metric.kind) else 0.0
    if metric.wraps:
        given = metric.scaled(X)
        moved = xp.any(given != xp.reshape(like, X.shape).T, axis=0)
        return xp.where(moved, 2 * xp.max(metric.wrap_error(given), axis=0), asarray(least, like))
    # A compiler may divide by multiplying, and then one direction comes out as several unit vectors.
    return full(X.shape[0], float(limits.eps) if metric.kind == rules.COSINE else least, like)
