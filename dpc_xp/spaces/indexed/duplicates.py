"""Finding identical rows, by sorting a fingerprint of each."""

import math

import numpy as np

from ...arrays import (
    Array,
    arange,
    argsort,
    asarray,
    cast,
    contiguous,
    fold,
    indices_of,
    lexsort,
    namespace,
    run_starts,
    running_count,
    scatter,
    take,
    widest,
)
from ...arrays.workers import Workers

FEW_COLUMNS = 4


def first_copies(X: Array, cloud: Array | None, workers: Workers) -> Array | None:
    """Return, for each row, the first row of its cloud that equals it; or None if all rows differ."""
    xp, (n, d) = namespace(X), X.shape
    # Most wide rows differ in a few of their columns already.
    if d > 8 * FEW_COLUMNS and first_copies(X[:, :FEW_COLUMNS], cloud, workers) is None:
        return None
    prints = _fingerprints(X, cloud, workers)
    ordered = xp.sort(prints, stable=False)
    if not bool(xp.any(ordered[1:] == ordered[:-1])):
        return None

    def differ(rows: Array, others: Array) -> Array:
        def compare(part: slice) -> Array:
            return xp.any(take(X, rows[part], axis=0) != take(X, others[part], axis=0), axis=1)

        unequal = workers.each(compare, rows.shape[0], d)
        return unequal if cloud is None else unequal | (cloud[rows] != cloud[others])

    order = argsort(prints)
    starts = run_starts(ordered)
    repeats = indices_of(~starts)
    rows, leaders = order[repeats], _leaders(order, starts)[repeats]
    first = scatter("set", arange(n, order), rows, leaders)
    # Rows that only share their leader's fingerprint can still equal each other.
    collided = rows[indices_of(differ(rows, leaders))]
    if collided.shape[0]:
        columns = [X[:, axis][collided] for axis in range(d)] + ([] if cloud is None else [cloud[collided]])
        collided = collided[lexsort(*columns)]
        starts = differ(collided, xp.roll(collided, 1)) | (arange(collided.shape[0], collided) == 0)
        first = scatter("set", first, collided, _leaders(collided, starts))
    return first


def _leaders(rows: Array, starts: Array) -> Array:
    return rows[indices_of(starts)][running_count(starts) - 1]


def _fingerprints(X: Array, cloud: Array | None, workers: Workers) -> Array:
    """Project the rows on a fixed direction that no grid lines up with."""
    xp, (n, d), real = namespace(X), X.shape, widest("float", X)
    # The factors add up to less than a half, so that no sum overflows.
    factors = asarray(np.random.default_rng(0).uniform(1, 2, (d, 1)) / (8 * d), X, real)
    origin = cast(X[:1, :], real).T * factors

    def project(part: slice) -> Array:
        prints = fold(xp.add, cast(contiguous(X[part, :].T), real) * factors - origin)
        return prints if cloud is None else prints * (1 + cast(cloud[part], real) / (math.pi * n)) / 2

    return workers.each(project, n, -(-d // 4))
