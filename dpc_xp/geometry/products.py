"""Bounds on squared distances from a matrix product, |a − b|² = |a|² − 2a·b + |b|², which rounds badly."""

import numpy as np

from ..arrays import Array, asarray, namespace


def squared_norms(rows: Array) -> Array:
    return namespace(rows).vecdot(rows, rows)


def product_error(like: Array, axes: int) -> float:
    """Return e such that the formula and the measure from differences agree within e·(|a|² + |b|²)."""
    xp, limits = namespace(like), namespace(like).finfo(like.dtype)
    # Some accelerators shorten the factors of a float32 product by default, to as few as 8 bits.
    factors = asarray(np.eye(128) * (1 + 2.0**-20), like)
    shortened = float(xp.min(xp.max(factors @ factors, axis=0))) == 1
    return (2 * axes + 16) * float(limits.eps) + (2.0**-6 if shortened else 0)


def lower_bounds(a: Array, b: Array, error: float) -> tuple[Array, Array, Array]:
    """Bound the measures between `(tiles, rows, axes)` and `(tiles, columns, axes)` from below.

    Adding the second result's entry for a row and the third's for a column gives a bound from above.
    """
    xp = namespace(a)
    # Near points have small norms around their own mean, wherever the origin lies.
    centre = xp.mean(a[:, ::16, :], axis=1, keepdims=True)
    a, b = a - centre, b - centre
    a_norms, b_norms = squared_norms(a), squared_norms(b)
    # Two more columns let the product add the norms too, which saves two passes over its result.
    a_terms, b_terms = (norms[:, :, None] * ((error - 1) / 2) for norms in (a_norms, b_norms))
    a = xp.concat([a, a_terms, xp.ones_like(a_terms)], axis=2)
    b = xp.concat([b, xp.ones_like(b_terms), b_terms], axis=2)
    a *= -2
    lower = a @ b.mT
    return lower, a_norms * (2 * error), b_norms * (2 * error)
