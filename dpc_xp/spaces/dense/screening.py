"""Ruling pairs out by a matrix product, so that few are left to measure from differences.

How many are left depends on the values, so this serves NumPy's arrays only.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, kth_smallest
from ...arrays.workers import Workers
from ...geometry.products import product_error, squared_norms
from .blocks import Block

FAR_OFF = 16
"""A cloud is moved to the origin if its squared norms are so many times its variance."""


@dataclass(frozen=True, eq=False)
class Factors:
    """Points as a product takes them. Both arrays start with `(clouds, points)`."""

    rows: Array
    norms: Array

    @classmethod
    def of(cls, coordinates: Array, centre: Array | None) -> "Factors":
        rows = coordinates if centre is None else coordinates - centre
        return cls(rows, squared_norms(rows))

    def only(self, places: Array) -> "Factors":
        cloud = np.arange(len(places))[:, None]
        return Factors(self.rows[cloud, places], self.norms[cloud, places])


@dataclass(frozen=True, eq=False)
class Screen:
    asking: Factors
    offered: Factors
    error: float

    @classmethod
    def between(cls, asking: Array, offered: Array) -> "Screen":
        # The error grows with the norms, so an origin far away would leave many pairs.
        sample = offered[:, :: max(1, offered.shape[1] // 8), :]
        mean = sample.mean(axis=1, keepdims=True)
        is_far_off = squared_norms(mean)[:, 0] > FAR_OFF * squared_norms(sample - mean).mean(axis=1)
        centre = mean if is_far_off.any() else None
        factors = Factors.of(offered, centre)
        error = product_error(offered, offered.shape[2])
        return cls(factors if asking is offered else Factors.of(asking, centre), factors, error)

    def survivors(self, block: Block, k: int, barred: Array | None) -> Array:
        """Mark the pairs that may be among each query's k nearest, ties included. `barred` ones are not."""
        e, limits, own = self.error, np.finfo(self.asking.rows.dtype), block.of_queries(self.asking.norms)
        # A measure is at least (1 − e)·|a|² + 2·score.
        score = block.of_queries(self.asking.rows) @ block.of_clouds(self.offered.rows).mT
        half_norms = block.of_clouds(self.offered.norms)[:, None, :] * ((1 - e) / 2)
        if barred is not None and barred.shape[1] == 1:
            half_norms, barred = np.where(barred, np.inf, half_norms), None
        np.subtract(half_norms, score, out=score)
        if barred is not None:
            np.copyto(score, np.inf, where=barred)
        kth = kth_smallest(score, min(k, score.shape[2]) - 1).astype(np.float64)
        # It exceeds that by at most 2e·(|a|² + |b|²), and |b|² is at most twice |a|² and the measure.
        most = (2 * kth + (1 + 6 * e) * own) / (1 - 5 * e) + float(limits.smallest_normal) / e
        bound = np.minimum((most - (1 - e) * own) / 2, limits.max)
        return score <= bound.astype(score.dtype)[:, :, None]


def measure_marked(
    asking: Array, offered: Array, marked: Array, k: int, workers: Workers
) -> tuple[Array, Array]:
    """Return each query's marked measures and their places, in order, padded with ∞ to at least k."""
    clouds, queries, count = marked.shape
    query, place = np.divmod(np.flatnonzero(marked), count)
    candidate = query // queries * count + place
    asking, offered = (x.reshape(-1, x.shape[2]) for x in (asking, offered))
    measures, step = np.empty(len(query), asking.dtype), max(1, workers.elements // (2 * asking.shape[1]))
    for part in (slice(start, start + step) for start in range(0, len(query), step)):
        difference = offered.take(candidate[part], axis=0)
        difference -= asking.take(query[part], axis=0)
        measures[part] = squared_norms(difference)
    found = np.bincount(query, minlength=clouds * queries).reshape(clouds, queries, 1)
    filled = np.arange(max(k, found.max())) < found
    table, places = np.full(filled.shape, np.inf, measures.dtype), np.zeros(filled.shape, place.dtype)
    table[filled], places[filled] = measures, place
    return table, places
