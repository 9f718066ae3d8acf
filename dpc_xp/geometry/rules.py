"""The arithmetic of one pair of points: metrics, the density kernel and ties. Every engine runs this source.

The rules use operators and the few functions of `elementwise`, so they apply alike to whole arrays, to a
CPU's vector registers and to a CUDA thread's scalars.

Three quantities rise and fall together. The *measure* is what is cheapest to compare, such as a squared
distance. The *length* is its root. The *distance* is what users see: for the two metrics that live on a
sphere, it is a function of the chord's length.
"""

from ..arrays import Array
from .elementwise import asin, exp, maximum, minimum, sqrt

EUCLIDEAN, COSINE, HAVERSINE, MANHATTAN, CHEBYSHEV, PRECOMPUTED = range(6)


def is_squared(metric: int) -> bool:
    return metric <= HAVERSINE


def axis_measure(difference: Array, metric: int) -> Array:
    if is_squared(metric):
        return difference * difference
    return abs(difference)


def add_axis(measure: Array, term: Array, metric: int) -> Array:
    if metric == CHEBYSHEV:
        return maximum(measure, term)
    return measure + term


def interval_gap(low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
    """The least difference between a value of one interval and a value of the other."""
    return maximum(maximum(low - other_high, other_low - high), 0.0)


def interval_span(low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
    """The greatest such difference."""
    return maximum(high - other_low, other_high - low)


def around(gap: Array, span: Array, period: Array) -> Array:
    """The gap on a periodic axis, where the far ends may be nearer the other way round."""
    return minimum(gap, period - span)


def length_of(measure: Array, metric: int) -> Array:
    if is_squared(metric):
        return sqrt(measure)
    return measure


def measure_of(length: Array, metric: int) -> Array:
    """A measure no smaller than any that rounds to this length."""
    if is_squared(metric):
        return length * length * 1.000001
    return length


def distance_of(length: Array, metric: int) -> Array:
    if metric == COSINE:
        return length * length * 0.5
    if metric == HAVERSINE:
        return asin(minimum(length * 0.5, 1.0)) * 2.0
    return length


def gaussian(measure: Array, sharpness: Array, metric: int) -> Array:
    """exp(−(d/dc)²), where `sharpness` is 1/dc²."""
    if metric == EUCLIDEAN:
        return exp(measure * sharpness * -1.0)
    distance = distance_of(length_of(measure, metric), metric)
    return exp(distance * distance * sharpness * -1.0)


def admits(key: Array, own: Array, limit: Array) -> Array:
    """Whether a candidate's key lets it count for a query: not the query's own, and below its limit."""
    return (key != own) & (key < limit)


def closer(length: Array, key: Array, other_length: Array, other_key: Array) -> Array:
    """The order of neighbours: at equal length, the lower key comes first."""
    return (length < other_length) | ((length == other_length) & (key < other_key))
