"""Measures from differences, for points that are stored one a row."""

from array_api_compat import is_numpy_array

from ...arrays import FOLDED_IN_ORDER, Array, contiguous, is_traced, namespace
from ...geometry import rules
from ...geometry.metrics import Metric
from ...geometry.products import squared_norms

WIDE = FOLDED_IN_ORDER
"""Up to so many axes, a measure has the same bits as in every engine."""


def are_dot_products(metric: Metric, coordinates: Array) -> bool:
    """Whether measures are long sums of squared differences."""
    return rules.is_squared(metric.kind) and metric.period is None and coordinates.shape[-1] > WIDE


def between_all(metric: Metric, asking: Array, offered: Array, elements: int) -> Array:
    """Return the measures between `(clouds, queries, axes)` and `(clouds, candidates, axes)`."""
    xp, (clouds, queries, axes), count = namespace(asking), asking.shape, offered.shape[1]
    if count > (step := max(1, elements // (clouds * queries * axes))):
        parts = (offered[:, start : min(start + step, count), :] for start in range(0, count, step))
        return xp.concat([between_all(metric, asking, part, elements) for part in parts], axis=2)
    if are_dot_products(metric, asking) and (is_numpy_array(asking) or is_traced(asking)):
        # These are several times as fast as a `fold`. The order of BLAS's sum depends on its length alone, and
        # a compiler keeps to no order anyway; but it may shorten the factors of a dot product.
        difference = asking[:, :, None, :] - offered[:, None, :, :]
        return xp.sum(difference * difference, axis=3) if is_traced(asking) else squared_norms(difference)
    here, there = (xp.permute_dims(x, (2, 0, 1)) for x in (asking, offered))
    if axes <= WIDE or not is_numpy_array(asking):  # NumPy by itself loops along many axes well.
        here, there = contiguous(here), contiguous(there)
    return metric.measure(here[:, :, :, None], there[:, :, None, :])
