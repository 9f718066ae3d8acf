"""The names that a compiled engine supplies to `kernel`, besides those of `geometry.elementwise`."""

import math
from collections.abc import Callable
from typing import Any

from ..arrays import Array

INFINITY = math.inf

# Constants of one compiled variant.
METRIC = 0
PERIODIC = False
AXES = 0
"""The number of axes, if it is small enough to unroll."""
SINGLE = False
"""Whether only the one nearest candidate is kept."""
LONG_LISTS = False
"""Whether candidates wait behind the lists of the nearest, to be sorted in together."""
KEYED = False
"""Whether the keys of the nearest are kept besides their lengths."""
QUOTA = False
"""Whether a sum stops at the job's quota."""

_supplied: Any = None

load: Callable[[Array, int], Array] = _supplied
"""Give lane i the element at an offset + i."""
store: Callable[[Array, int, Array], None] = _supplied
store_where: Callable[[Array, int, Array, Array], None] = _supplied
"""Store the lanes of a mask, and leave the other elements untouched."""
gather: Callable[[Array, Array], Array] = _supplied
"""Give each lane the element that it names."""
lower: Callable[[Array, int, int], int] = _supplied
"""Atomically lower one element to a value, unless it is lower. Return what it was."""
where: Callable[[Array, Array, Array], Array] = _supplied
to_integer: Callable[[Array], Array] = _supplied
"""Truncate to 64-bit integers."""
lane_min: Callable[[Array], Any] = _supplied
lane_max: Callable[[Array], Any] = _supplied
ballot: Callable[[Array], int] = _supplied
"""Set bit i if lane i is true."""
lanes_in: Callable[[int], Array] = _supplied
"""Make lane i true if bit i is set."""
first_lane: Callable[[int], int] = _supplied
"""Return the position of the lowest set bit."""
count_lanes: Callable[[int], int] = _supplied
"""Return the number of set bits."""
lane_at: Callable[[Array, int], Any] = _supplied
"""Give one lane's value to all."""
