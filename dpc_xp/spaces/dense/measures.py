"""Measures from differences, for points that are stored one a row."""

from array_api_compat import is_numpy_array

from ...arrays import Array, contiguous, namespace
from ...geometry import rules
from ...geometry.metrics import Metric

WIDE = 32
"""Up to so many axes, a measure has the same bits as in every engine."""


def are_dot_products(metric: Metric, coordinates: Array) -> bool:
    """Whether measures are long sums of squares that BLAS adds up, in an order that only their length decides."""
    is_plain = rules.is_squared(metric.kind) and metric.period is None
    return is_plain and coordinates.shape[-1] > WIDE and is_numpy_array(coordinates)


def between_all(metric: Metric, asking: Array, offered: Array, elements: int) -> Array:
    """Return the measures between `(clouds, queries, axes)` and `(clouds, candidates, axes)`."""
    xp, (clouds, queries, axes), count = namespace(asking), asking.shape, offered.shape[1]
    if count > (step := max(1, elements // (clouds * queries * axes))):
        parts = (offered[:, start : min(start + step, count), :] for start in range(0, count, step))
        return xp.concat([between_all(metric, asking, part, elements) for part in parts], axis=2)
    if are_dot_products(metric, asking):
        difference = asking[:, :, None, :] - offered[:, None, :, :]
        return xp.vecdot(difference, difference)
    here, there = (xp.permute_dims(x, (2, 0, 1)) for x in (asking, offered))
    if axes <= WIDE:  # A few axes would make a short inner loop.
        here, there = contiguous(here), contiguous(there)
    return metric.measure(here[:, :, :, None], there[:, :, None, :])
