"""Nearest neighbours, held on one device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..arrays import Array, HostArray, full, take, to_host
from ..arrays.workers import Workers
from .protocol import Result

Measure = Callable[[Any, Array], Array]
"""Returns the lengths from a slice or a list of points to their entries of a `(K, points)` array."""


@dataclass(frozen=True, eq=False)
class HeldLists:
    """The `LocalLists` of any space on one device; and any part of them, as `SomeLists`."""

    known: Array | Measure
    """The lengths or, where they would take too much memory, the way to measure them again."""
    points: Array
    workers: Workers
    own: Any = None
    """Whose lists these are, unless they are everyone's."""

    @property
    def k(self) -> int:
        return self.points.shape[0]

    @property
    def lengths(self) -> Array:
        if not callable(self.known):
            return self.known
        return (
            self.map(lambda some: [some.lengths])[0]
            if self.own is None
            else self.known(self.own, self.points)
        )

    def of_unit_length(self) -> Self:
        return replace(self, known=full(self.points.shape, 1, self.lengths))

    def length_at(self, place: int) -> Array:
        return self.entries(slice(place, place + 1)).lengths[0, :]

    def lengths_of(self, points: Array) -> HostArray:
        return np.ascontiguousarray(to_host(self.among(points).lengths))  # The layout orders its sums.

    def entries(self, places: slice) -> Self:
        """Return a stretch of each list."""
        return self._part(lambda x: x[places, :], self.own)

    def among(self, places: Array) -> Self:
        return self._part(lambda x: take(x, places), places if self.own is None else places + self.own.start)

    def map(self, step: Callable[..., Sequence[Array]], *columns: Array) -> list[Array]:
        size, workers = self.points.shape[1], self._workers
        length = workers.slice_length(size, self.k // 4)
        return workers.in_slices(lambda own: step(self._run(own), *columns), size, length)

    def collect(self, step: Callable[..., Result], *columns: Array) -> list[Result]:
        # The length of a run decides the order of some sums, so it must not follow the working memory.
        size, length = self.points.shape[1], 2**13 if self.workers.on_cpu else 2**20
        runs = [slice(start, min(start + length, size)) for start in range(0, size, length)]
        return list(self._workers.map(lambda own: step(self._run(own), *columns), runs, "links"))

    @property
    def _workers(self) -> Workers:
        return self.workers.for_light_steps(self.k * self.points.shape[1])

    def _run(self, own: slice) -> Self:
        return self._part(lambda x: x[:, own], own)

    def _part(self, select: Callable[[Array], Array], own: Any) -> Self:
        known = self.known if callable(self.known) else select(self.known)
        return type(self)(known, select(self.points), self.workers, own)
