"""The functions that `rules` may call, for arrays. A compiled engine binds these names to its own."""

from ..arrays import Array, asarray, namespace


def minimum(x: Array, y: Array) -> Array:
    return namespace(x).minimum(x, asarray(y, x))


def maximum(x: Array, y: Array) -> Array:
    return namespace(x).maximum(x, asarray(y, x))


def sqrt(x: Array) -> Array:
    return namespace(x).sqrt(x)


def exp(x: Array) -> Array:
    return namespace(x).exp(x)


def asin(x: Array) -> Array:
    return namespace(x).asin(x)
