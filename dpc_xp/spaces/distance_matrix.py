"""Checking precomputed distances, and telling their rounding from their faults.

The shares below are judgement: wide enough for matrices that were computed in float32, whatever their type is now.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, HostArray, arange, asarray, cast, indices_of, namespace, take, widest
from ..arrays.workers import Workers
from ..geometry import rules
from ..geometry.metrics import Precomputed
from . import inputs

ROUNDING = 2.0**-10
"""The share of a typical distance, or of a larger one itself, by which rounding may have moved it."""
DIAGONAL_ROUNDING = 2.0**-8
"""The same on the diagonal, where the root of a rounded square is far from 0."""
COPIES_DIFFER = 2.0**-6
"""The same between the distances from two rows that are 0 apart, which may have been rounded down to it."""
AS_GOOD_AS_ZERO = 2.0**-18
"""The share of a short distance that is left between copies by |a|² − 2a·b + |b|² in float64."""


def as_distances(values: Any) -> Array:
    """As `inputs.as_floats`, but a NumPy array keeps its type, as it may be too large to convert."""
    if inputs.is_sparse(values):
        raise TypeError(
            "X is sparse, but the distances here must be dense, and its absent entries would then be 0. "
            "Sparse distances are taken as a SciPy matrix or a NeighborGraph, by fit and then by predict."
        )
    D = inputs.as_numbers("X", values)
    return D if isinstance(D, np.ndarray) else inputs.as_floats("X", D)


def read_among(D: Array, rows: Array, workers: Workers) -> Precomputed:
    """As `read_matrix`, for a copy of the distances among some rows. The others may hold anything."""
    whole, count = Precomputed(rules.PRECOMPUTED, 64, math.inf, matrix=D, size=count_rows(D)), rows.shape[0]
    real = inputs.float_for(D)
    among = workers.each(
        lambda part: cast(whole.stored(rows[:, None], rows[part][None, :]), real), count, count
    )
    try:
        return read_matrix(among, workers)
    except ValueError as error:
        raise ValueError(f"{error} (Only the rows that take part are counted here.)") from None


def read_matrix(D: Array, workers: Workers) -> Precomputed:
    """Check a square or condensed matrix, and return the metric that looks distances up in it."""
    xp, n = namespace(D), count_rows(D)
    low, high = inputs.finite_range("X", D) if D.shape[0] else (0.0, 0.0)
    bits = xp.finfo(widest("float", D)).bits
    metric = Precomputed(rules.PRECOMPUTED, bits, 4 * max(high, 0) or 1.0, matrix=D, size=n)
    sample = metric.draw_sample()
    absolute = _absolute_rounding(sample)
    short, typical, step = _scales(sample, absolute)

    rows = arange(n, D)
    diagonal = abs(metric.stored(rows, rows))
    not_zero = diagonal > max(DIAGONAL_ROUNDING * typical, absolute)
    seen = float(xp.max(xp.where(not_zero, xp.zeros_like(diagonal), diagonal)))
    metric = replace(
        metric,
        sample=sample,
        resolution=max(AS_GOOD_AS_ZERO * short, absolute),
        tolerance=max(ROUNDING * typical, absolute, 2 * seen),
        between_copies=max(COPIES_DIFFER * typical, absolute, step),
        rounded=low < 0 or seen > 0 or absolute > 0,
    )
    _check_sign(low, metric)
    if bool(xp.any(not_zero)):
        row = int(indices_of(not_zero)[0])
        raise ValueError(
            f"With metric='precomputed', X must have a zero diagonal, but row {row} is "
            f"{float(D[row, row]):g} from itself; pass distances, not similarities."
        )
    if D.ndim == 2:
        _check_symmetry(metric, workers)
    return metric


def nearest_given(
    X: Array, metric: Precomputed, rows: Array, delta: Array | None, workers: Workers
) -> tuple[Array, Array]:
    """Return the distance to the nearest of `rows`, the points in order with any δ, and its place."""
    xp, real = namespace(X), widest("float", X)
    _check_sign(inputs.finite_range("X", X)[0], metric)
    places = arange(rows.shape[0], rows)
    is_isolated = places < 0 if delta is None else delta > metric.between_copies

    def nearest(part: slice) -> list[Array]:
        distances = cast(take(X[part, :], rows), real)
        at_zero = distances <= 0
        place = xp.argmin(xp.where(at_zero, asarray(0, distances), distances), axis=1)
        # A further point at distance 0 is less dense than that one, and so at least its own δ from it.
        return [
            xp.min(distances, axis=1),
            place,
            xp.any(at_zero & is_isolated & (places > place[:, None]), axis=1),
        ]

    distance, place, contradicts = workers.in_slices(
        nearest, X.shape[0], workers.slice_length(X.shape[0], metric.size)
    )
    if bool(xp.any(contradicts)):
        raise ValueError(
            f"Row {int(indices_of(contradicts)[0])} of X is at distance 0 from fitted rows that are far apart; "
            "if 0 stands for an unknown distance, give the true one, or infinity."
        )
    return distance, place


def count_rows(D: Array) -> int:
    shape = tuple(D.shape)
    n = shape[0] if len(shape) == 2 else (1 + math.isqrt(1 + 8 * math.prod(shape))) // 2
    if shape not in ((n, n), (n * (n - 1) // 2,)) or not n:
        raise ValueError(
            f"With metric='precomputed', X must be a square distance matrix, or its upper triangle as "
            f"scipy's pdist returns it, but has shape {shape}."
        )
    return n


def _absolute_rounding(sample: HostArray) -> float:
    """Return the rounding that the shortest distances share with the longest, or 0.

    Distances made as 1 − x, like cosine and correlation ones, are off by a few epsilons of the type that they
    were computed in. They show it by being whole multiples of a fraction of that epsilon.
    """
    for epsilon in (float(np.finfo(dtype).eps) for dtype in (np.float32, np.float64)):
        rounding = 8 * epsilon
        if not (sample % (epsilon / 4)).any() and 2**8 * rounding < _scales(sample, rounding)[1] <= 2:
            return rounding
    return 0.0


def _scales(sample: HostArray, above: float) -> tuple[float, float, float]:
    """Return a short distance, a typical long one, and the unit that all seem to be rounded to.

    No single value can move them far, however often it comes, as one that stands for "far" may.
    """
    values = np.unique(sample[sample > above])
    if not values.size:
        return 0.0, 0.0, 0.0
    short, typical = np.quantile(values, [0.02, 0.9], method="lower").tolist()
    step = float(np.diff(values, prepend=0).min())
    # Among few values, the short distances may not have been drawn at all.
    return short if values.size >= 64 else 0.0, typical, step if 8 * step <= typical else 0.0


def _check_sign(low: float, metric: Precomputed) -> None:
    if low < -metric.tolerance:
        raise ValueError(
            f"Negative values in data: X holds the distance {low:g}; metric='precomputed' takes 0 or more."
        )


def _check_symmetry(metric: Precomputed, workers: Workers) -> None:
    D, n, xp = metric.matrix, metric.size, namespace(metric.matrix)
    real = D.dtype if D.dtype == xp.float32 else widest("float", D)

    def uneven(part: slice) -> Array:
        across, down = cast(D[part, :], real), cast(D[:, part].T, real)
        return abs(across - down) > metric.tolerance + ROUNDING * across

    if bool(xp.any(flawed := workers.each(lambda part: xp.any(uneven(part), axis=1), n, n // 8 + 1))):
        row = int(indices_of(flawed)[0])
        column = int(indices_of(uneven(slice(row, row + 1)))[0])
        raise ValueError(
            f"With metric='precomputed', X must be symmetric, but X[{row}, {column}] is "
            f"{float(D[row, column]):g} and X[{column}, {row}] is {float(D[column, row]):g}; add a triangle "
            "to its transpose, or average a full matrix with it."
        )
