"""The functions that `rules` may call, for arrays. A compiled engine binds these names to its own."""

import numpy as np

from ..arrays import Array, asarray, namespace


def minimum(x: Array, y: Array) -> Array:
    return namespace(x).minimum(x, asarray(y, x))


def maximum(x: Array, y: Array) -> Array:
    return namespace(x).maximum(x, asarray(y, x))


def sqrt(x: Array) -> Array:
    return namespace(x).sqrt(x)


def exp(x: Array) -> Array:
    return exp_by_series(x) if namespace(x) is np else namespace(x).exp(x)


def exp_by_series(x: Array) -> Array:
    """exp on [−16, 0], within 1e-11, as the 32nd power of a short series.

    Numba does not vectorise the C library's. NumPy takes this one too, so that both give the same bits.
    """
    x = x * (1 / 32)
    square = x * x  # Taking the terms in pairs lets a processor work on several at once.
    y = (x * (1 / 5040) + 1 / 720) * square + (x * (1 / 120) + 1 / 24)
    y = (y * square + (x * (1 / 6) + 1 / 2)) * square + (x + 1.0)
    for _ in range(5):
        y = y * y
    return y


def asin(x: Array) -> Array:
    return namespace(x).asin(x)
