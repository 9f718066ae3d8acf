"""Refusing values, such as no-data markers, so large that the squares of all others vanish beside them.

The check is in steps, so that Dask can take the costly one chunk by chunk.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, indices_of, namespace, to_host
from .inputs import RowNames

MARKED_SHARE = 1 / 16
"""A huge value that comes in this share of the typical rows is taken for a marker."""


def typical_step(n_rows: int) -> int:
    """Return the step between the rows that are taken as typical."""
    return max(1, n_rows // 256)


def may_be_marker(magnitude: float, like: Array) -> bool:
    """Whether the largest absolute value is too large for its own type to square."""
    return magnitude > float(namespace(like).finfo(like.dtype).max) ** 0.5


def count_beside_markers(X: Array, magnitude: float, typical: Array) -> tuple[int, int]:
    """Leave the markers out, and count the rows of which something is left: those that vanish, and all."""
    xp, sizes = namespace(X), abs(X)
    values, counts = np.unique(abs(to_host(typical)), return_counts=True)
    repeated = values[counts >= max(2, MARKED_SHARE * typical.shape[0])].tolist()
    for marker in {magnitude, *(value for value in repeated if may_be_marker(value, X))}:
        sizes = xp.where(sizes == marker, xp.zeros_like(sizes), sizes)
    left = xp.max(sizes, axis=1)
    return _count_vanishing(left, magnitude), int(xp.count_nonzero(left))


def check(
    X: Array,
    magnitude: float,
    typical: Array,
    counts: Sequence[tuple[int, int]],
    spans: bool,
    row_name: RowNames,
) -> None:
    """Refuse if half of the rows vanish. `X` holds the magnitude, and `counts` are any beside markers.

    Unless the metric `spans` the input with one scale, only markers do harm.
    """
    xp = namespace(X)
    vanishing, rows = sum(count[0] for count in counts), sum(count[1] for count in counts)
    swamped = spans and 2 * _count_vanishing(xp.max(abs(typical), axis=1), magnitude) >= typical.shape[0]
    if swamped or 2 * vanishing >= max(rows, 1):
        row = row_name(int(indices_of(xp.any(abs(X) == magnitude, axis=1))[0]))
        raise ValueError(
            f"X reaches {magnitude:g} in {row}, too far from its other values to measure them in {X.dtype}; "
            "if it marks missing data, remove such rows or that column; else use a wider type."
        )


def _count_vanishing(sizes: Array, magnitude: float) -> int:
    xp = namespace(sizes)
    least = magnitude * float(xp.finfo(sizes.dtype).smallest_normal) ** 0.5
    return int(xp.count_nonzero((sizes > 0) & (sizes < least)))
