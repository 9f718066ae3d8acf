"""Sums in fixed point. Integers add up alike in any order, so equal densities stay equal."""

import math
from collections.abc import Callable
from operator import getitem
from typing import Literal

import numpy as np

from .basics import Array, HostArray, asarray, cast, full, indices_of, lowest, namespace, widest
from .primitives import scatter


def unit_for(total: HostArray, like: Array) -> HostArray:
    """Return the power of two that represents 1 if sums up to `total` are to fill the widest integer."""
    bits = namespace(like).iinfo(widest("int", like)).bits
    # The factor moves the steps between powers away from round totals, whose last bit depends on the order.
    return np.ldexp(1.0, np.minimum(bits - 2 - np.frexp(total.astype(np.float64) * np.sqrt(2))[1], 1000))


def by_group(how: Literal["add", "max"], values: Array, group: Array, size: int) -> Array:
    """Combine values by group, to the same bits on every run. For "max", the `lowest` may be of any group."""
    if how == "max":
        counted = indices_of(values > lowest(values))
        if counted.shape[0] < values.shape[0]:
            values, group = values[counted], group[counted]
        return scatter("max", full(size, lowest(values), values), group, values)
    if namespace(values).isdtype(values.dtype, "integral"):
        return scatter("add", full(size, 0, values), group, values)
    return repeatable_totals(values, group, size)


def by_group_unread(how: Literal["add", "max"], values: Array, group: Array, size: int) -> Array:
    """As `by_group` for the steps of `exact_totals`, without waiting for a device. Every group must be valid."""
    return scatter(how, full(size, 0 if how == "add" else lowest(values), values), group, values)


def digits_for(n_terms: int, like: Array) -> tuple[int, float]:
    """Return how many integers hold a sum, and their base.

    Without 64-bit integers, further 32-bit digits keep what truncating each term would lose.
    """
    spare_bits = max(1, 30 - n_terms.bit_length())
    is_wide = namespace(like).iinfo(widest("int", like)).bits == 64
    return 1 if is_wide else 1 + math.ceil(32 / spare_bits), 2.0**spare_bits


def truncated_sums(terms: Array) -> Array:
    """Add up the last axis in fixed point. The terms have been multiplied by their unit."""
    xp, integer, real = namespace(terms), widest("int", terms), widest("float", terms)
    digits, base = digits_for(terms.shape[-1], terms)
    total = 0
    for place in range(digits):
        terms = (terms - xp.floor(terms)) * base if place else terms
        total = total + cast(xp.sum(cast(terms, integer), axis=-1), real) / base**place
    return total


def exact_totals(
    values: Array,
    group: Array,
    size: int,
    combine: Callable[..., Array] = by_group_unread,
    look_up: Callable[[Array, Array], Array] = getitem,
) -> Array:
    """Add up values by group, to the same bits in any order. Arrays that are in parts bring the last two steps.

    Each group has its own unit, so a value alone in one is kept.
    """
    xp, integer = namespace(values), widest("int", values)
    counts = combine("add", xp.ones_like(group, dtype=integer), group, size) + 1
    tiny = asarray(xp.finfo(values.dtype).smallest_normal, values)
    largest = xp.maximum(combine("max", abs(values), group, size), tiny)
    exponent = xp.ceil(xp.log2(largest)) + xp.ceil(xp.log2(cast(counts, values.dtype)))
    ceiling, unit = 2.0**exponent, 2.0 ** (xp.iinfo(integer).bits - 2)
    totals = combine("add", cast(xp.round(values / look_up(ceiling, group) * unit), integer), group, size)
    return cast(totals, values.dtype) / unit * ceiling


def repeatable_totals(values: Array, group: Array, size: int) -> Array:
    """Add up values by group, to the same bits on every run. NumPy's own order is fixed, but a GPU's is not."""
    if isinstance(values, np.ndarray):
        return np.bincount(group, values, size).astype(np.float64, copy=False)  # Of no values, it is integer.
    return exact_totals(values, group, size)
