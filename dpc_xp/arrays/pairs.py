"""Grouping entries by the pair of numbers that each holds, and combining the values of each group."""

from typing import Literal

import numpy as np

from .basics import Array, cast, flat, indices_of, namespace, take, widest
from .fixed_point import repeatable_totals
from .primitives import argsort, lexsort, run_starts, running_count, scatter

LONG_RUN = 6
"""From this mean length on, NumPy is quicker to reduce each run by itself than to scatter all entries."""


class PairRuns:
    """Entries in the order of their pairs, so that those of one pair form a run."""

    order: Array
    """The entries' flat positions, but for those whose two numbers are equal."""
    low: Array
    high: Array
    """Each run's pair."""

    def __init__(self, a: Array, b: Array, count: int) -> None:
        """`a` and `b` broadcast together, and are below `count`. Which is which does not matter."""
        self.order, starts, self._first, self.low, self.high = _sort(a, b, count)
        is_long = namespace(a) is np and self.order.size > LONG_RUN * self._first.size
        self._run = None if is_long else running_count(starts) - 1

    def combine(self, how: Literal["add", "min", "max"], values: Array) -> Array:
        """Reduce each run of values that follow `order`, to the same bits every time."""
        if self._run is None:
            return {"add": np.add, "min": np.minimum, "max": np.maximum}[how].reduceat(values, self._first)
        if how == "add":
            return repeatable_totals(values, self._run, self._first.shape[0])
        return scatter(how, take(values, self._first), self._run, values)


def _sort(a: Array, b: Array, count: int) -> tuple[Array, ...]:
    """Return the order by pair, then position; where runs start in it, as marks and as places; their pairs."""
    xp, integer, entries = namespace(a), widest("int", a), indices_of(a != b)
    if count**2 > xp.iinfo(integer).max:
        low, high = flat(xp.minimum(a, b)), flat(xp.maximum(a, b))
        order = entries[lexsort(low[entries], high[entries])]
        first = indices_of(starts := run_starts(low[order]) | run_starts(high[order]))
        return order, starts, first, low[order[first]], high[order[first]]
    key = take(flat(cast(xp.minimum(a, b), integer) * count + xp.maximum(a, b)), entries)
    key, order = _sorted_with(key, entries, count**2)
    first = indices_of(starts := run_starts(key))
    key = take(key, first)
    low = key // count
    return order, starts, first, cast(low, a.dtype), cast(key - low * count, a.dtype)


def _sorted_with(key: Array, rising: Array, bound: int) -> tuple[Array, Array]:
    """Sort keys that are below a bound, and numbers along with them. Both may be overwritten."""
    bits = int(rising[-1]).bit_length() if isinstance(rising, np.ndarray) and rising.size else 64
    if bound << bits <= 2**63:
        key <<= bits  # NumPy sorts values far faster than it finds their order.
        key |= rising
        key.sort()
        np.bitwise_and(key, 2**bits - 1, out=rising)
        key >>= bits
        return key, rising
    order = argsort(key)
    return key[order], rising[order]
