"""Distances between the rows of a SciPy sparse matrix, by sparse products. No row is ever made dense."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Array, HostArray, kth_smallest
from ...arrays.workers import Workers
from ...engines.listed import Counts, ListingMetric
from ...engines.portable import Pairs
from ...geometry import rules
from ...geometry.metrics import KINDS
from .. import inputs
from ..indexed.duplicates import first_copies

ROUNDING = 2.0**-48
"""The share of two squared norms that a product cannot tell from 0."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseRows(ListingMetric):
    rows: Any
    """As the metric has them: of unit length under cosine, and else with each column times its `factor`."""
    norms: HostArray
    factors: HostArray
    new_from: int
    """The number of the first row that is not the fit's."""

    @classmethod
    def of(cls, X: Any, name: str, taking_part: HostArray | None, min_max: bool) -> "SparseRows":
        if name not in ("euclidean", "cosine"):
            raise ValueError(
                f"X is sparse, which metric={name!r} does not take; use 'euclidean' or 'cosine', or search the "
                "neighbours with another library and pass a NeighborGraph."
            )
        rows = _checked(X, name, taking_part)
        some = rows if taking_part is None or not taking_part.any() else rows[taking_part]
        sides = (
            np.ravel((some.max(axis=0) - some.min(axis=0)).toarray()) if min_max else np.ones(rows.shape[1])
        )
        factors = 1 / np.where(sides > 0, sides, np.inf)
        # As for dense rows, a power of two keeps the squares from overflowing or vanishing.
        scale = (
            1.0
            if name == "cosine" or min_max
            else 2.0 ** -np.frexp(abs(rows.data).max(initial=1e-300))[1].item()
        )
        rows = _placed(rows, KINDS[name], factors * scale)
        norms = _squared_norms(rows)
        ceiling = 4 * max(float(norms.max()), 1) ** 0.5
        return cls(
            KINDS[name],
            64,
            ceiling,
            scale,
            columns=rows.shape[1],
            rows=rows,
            norms=norms,
            factors=factors * scale,
            new_from=rows.shape[0],
        )

    def first_copies(self, workers: Workers) -> HostArray:
        """Return the first row that equals each. Two rows that agree along three random directions are equal."""
        directions = np.random.default_rng(0).uniform(1, 2, (self.columns, 3))
        first = first_copies(np.asarray(self.rows @ directions), None, workers)
        return np.arange(self.rows.shape[0]) if first is None else first

    def measure(self, a: Array, b: Array) -> Array:
        i, j = np.broadcast_arrays(self.numbers(a), self.numbers(b))
        (own, at_own), (other, at_other) = (np.unique(x, return_inverse=True) for x in (i, j))
        if own.size * other.size <= 4 * i.size:  # All of a few rows with all of a few others.
            products = (self.rows[own] @ self.rows[other].T).toarray()[at_own, at_other]
        else:
            products = np.asarray(self.rows[i.ravel()].multiply(self.rows[j.ravel()]).sum(axis=1))
        return self._measures(i, j, products.reshape(i.shape))

    def pairs(
        self, asking: Array, offered: Array, counts: Counts, k: int | None, elements: int
    ) -> Iterator[Pairs]:
        others, step = self.rows[offered].T.tocsr(), max(1, 4 * elements // len(offered))
        for start in range(0, len(asking), step):
            numbers = asking[start : start + step]
            measures = self._measures(numbers[:, None], offered, (self.rows[numbers] @ others).toarray())
            near = counts(np.arange(len(numbers))[:, None] + start, np.arange(len(offered)), measures)
            if k is not None and k < len(offered):
                near &= measures <= kth_smallest(np.where(near, measures, np.inf), k - 1)[:, None]
            query, candidate = np.nonzero(near)
            yield Pairs(query + start, candidate, measures[near])

    def extended(self, X: Any, caller: str) -> tuple["SparseRows", Array]:
        sparse = sys.modules["scipy.sparse"]  # It was imported by whoever made the fitted rows.
        X = X if inputs.is_scipy_sparse(X) else inputs.as_floats("X", X)
        inputs.check_shape(X, batches=False)
        inputs.check_columns(X, self.columns, caller)
        new = _placed(_checked(sparse.csr_array(X), self.name, None), self.kind, self.factors)
        rows, norms = sparse.vstack([self.rows, new], "csr"), np.append(self.norms, _squared_norms(new))
        return replace(self, rows=rows, norms=norms), np.arange(self.new_from, len(norms), dtype=np.float64)[
            None, :
        ]

    def _measures(self, i: HostArray, j: HostArray, products: HostArray) -> HostArray:
        both = self.norms[i] + self.norms[j]
        return np.where(i == j, 0, np.maximum(both - 2 * products, both * ROUNDING))


def _checked(X: Any, metric: str, taking_part: HostArray | None) -> Any:
    """Return a copy in float64, with each entry once and in order, and nothing in the rows that take no part."""
    inputs.as_numbers("X", np.empty(0, X.dtype))
    rows = X.tocsr().astype(np.float64, copy=True)
    rows.sum_duplicates()
    owner = _owners(rows)
    if taking_part is not None:
        rows.data[~taking_part[owner]] = 0
    if rows.nnz:
        inputs.finite_range("X", rows.data, inputs.RowNames(rows=owner))
    rows.eliminate_zeros()
    if metric == "cosine":
        filled = (np.diff(rows.indptr) > 0) | (False if taking_part is None else ~taking_part)
        inputs.check_coordinates(filled[:, None] * 1.0, metric)
    return rows


def _placed(rows: Any, kind: int, factors: HostArray) -> Any:
    """In place. Parallel rows come out equal, as each is first divided by its largest entry."""
    owner = _owners(rows)
    if kind == rules.COSINE:
        rows.data /= np.ravel(abs(rows).max(axis=1).toarray())[owner]
        rows.data /= np.sqrt(_squared_norms(rows))[owner]
    else:
        rows.data *= factors[rows.indices]
    return rows


def _owners(rows: Any) -> HostArray:
    return np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))


def _squared_norms(rows: Any) -> HostArray:
    return np.bincount(_owners(rows), rows.data**2, rows.shape[0])
