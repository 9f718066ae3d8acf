"""Sums in fixed point. Integers add up alike in any order, so equal densities stay equal."""

import numpy as np

from .basics import Array, HostArray, cast, full, namespace, widest
from .primitives import scatter


def unit_for(total: HostArray, like: Array) -> HostArray:
    """Return the power of two that represents 1 if sums up to `total` are to fill the widest integer."""
    bits = namespace(like).iinfo(widest("int", like)).bits
    # The factor moves the steps between powers away from round totals, whose last bit depends on the order.
    return np.ldexp(1.0, np.minimum(bits - 2 - np.frexp(total.astype(np.float64) * np.sqrt(2))[1], 1000))


def exact_totals(values: Array, group: Array, size: int) -> Array:
    """Add up values by group. Each group has its own unit, so a value alone in one is kept."""
    xp, integer = namespace(values), widest("int", values)
    counts = scatter("add", full(size, 1, values, integer), group, full(group.shape, 1, values, integer))
    largest = scatter("max", full(size, xp.finfo(values.dtype).smallest_normal, values), group, abs(values))
    exponent = xp.ceil(xp.log2(largest)) + xp.ceil(xp.log2(cast(counts, values.dtype)))
    ceiling, unit = 2.0**exponent, 2.0 ** (xp.iinfo(integer).bits - 2)
    totals = scatter("add", full(size, 0, values, integer), group, xp.round(values / ceiling[group] * unit))
    return cast(totals, values.dtype) / unit * ceiling


def repeatable_totals(values: Array, group: Array, size: int) -> Array:
    """Add up values by group, to the same bits on every run. NumPy's own order is fixed, but a GPU's is not."""
    if isinstance(values, np.ndarray):
        return np.bincount(group, values, size)
    return exact_totals(values, group, size)
