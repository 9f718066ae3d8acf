"""Every point's nearest neighbours, held on one device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..arrays import Array, HostArray, take, to_host
from ..arrays.workers import Workers
from .protocol import Result, SomeLists


@dataclass(frozen=True, eq=False)
class HeldLists:
    """The `LocalLists` of any space on one device."""

    lengths: Array
    points: Array
    workers: Workers

    def with_lengths(self, lengths: Array) -> Self:
        return replace(self, lengths=lengths)

    def lengths_of(self, points: Array) -> HostArray:
        return to_host(take(self.lengths, points))

    def map(self, step: Callable[..., Sequence[Array]], *columns: Array) -> list[Array]:
        k, size = self.lengths.shape
        length = self.workers.slice_length(size, k // 2)
        return self.workers.in_slices(lambda own: step(self._some(own), *columns), size, length)

    def collect(self, step: Callable[..., Result], *columns: Array) -> list[Result]:
        # The length of a run decides the order of some sums, so it must not follow the working memory.
        size, length = self.lengths.shape[1], 2**13 if self.workers.on_cpu else 2**20
        runs = [slice(start, min(start + length, size)) for start in range(0, size, length)]
        return list(self.workers.map(lambda own: step(self._some(own), *columns), runs, "links"))

    def _some(self, own: slice) -> SomeLists:
        return SomeLists(own, self.lengths[:, own], self.points[:, own])
