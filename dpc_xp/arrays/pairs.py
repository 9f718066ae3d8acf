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

    def __init__(self, a: Array, b: Array, count: int) -> None:
        """`a` and `b` broadcast together, and are below `count`. Which is which does not matter."""
        xp, different = namespace(a), indices_of(a != b)
        low, high = flat(xp.minimum(a, b)), flat(xp.maximum(a, b))
        self.order, starts = _sort(low, high, different, count)
        """The entries' flat positions, but for those whose two numbers are equal."""
        self._first = indices_of(starts)
        self.low, self.high = (take(x, self.order[self._first]) for x in (low, high))
        """One entry a run."""
        is_long = xp is np and self.order.size > LONG_RUN * self._first.size
        self._run = None if is_long else cast(running_count(starts) - 1, self._first.dtype)

    def combine(self, how: Literal["add", "min", "max"], values: Array) -> Array:
        """Reduce each run of values that follow `order`, to the same bits every time."""
        if self._run is None:
            return {"add": np.add, "min": np.minimum, "max": np.maximum}[how].reduceat(values, self._first)
        if how == "add":
            return repeatable_totals(values, self._run, self._first.shape[0])
        return scatter(how, values[self._first], self._run, values)


def _sort(low: Array, high: Array, entries: Array, count: int) -> tuple[Array, Array]:
    """Return some entries by pair and then by position, and mark the first of each pair. One sort is quickest."""
    xp, integer, place_bits = namespace(low), widest("int", low), low.shape[0].bit_length()
    if count**2 > xp.iinfo(integer).max:
        order = entries[lexsort(low[entries], high[entries])]
        return order, run_starts(low[order]) | run_starts(high[order])
    key = (cast(low, integer) * count + high)[entries]
    if isinstance(key, np.ndarray) and count**2 << place_bits <= 2**63:  # NumPy sorts values far faster.
        key <<= place_bits
        key |= entries
        key.sort()
        return key & (2**place_bits - 1), run_starts(key >> place_bits)
    shuffle = argsort(key)
    return entries[shuffle], run_starts(key[shuffle])
