"""Cutting the queries of all clouds into blocks of one shape, and joining the blocks' results."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...arrays import Array, is_traced, namespace
from ...arrays.tracing import traced_loop, window
from ...arrays.workers import Workers


class Block(NamedTuple):
    """Some whole clouds, or some queries of one. Its starts may be traced."""

    first_cloud: int | Array
    clouds: int
    first_query: int | Array
    queries: int

    def of_clouds(self, x: Array) -> Array:
        return window(x, self.first_cloud, self.clouds, axis=0)

    def of_queries(self, x: Array) -> Array:
        """Return its part of a `(clouds, queries, ...)` array."""
        return window(self.of_clouds(x), self.first_query, self.queries, axis=1)


class _Runs(NamedTuple):
    """Runs of one length that cover a range. The last overlaps the one before, if it has to."""

    total: int
    number: int
    length: int

    @classmethod
    def of(cls, total: int, longest: int) -> "_Runs":
        number = -(-total // max(1, longest))
        return cls(total, number, -(-total // number))

    def start(self, run: int | Array) -> int | Array:
        return run * self.length - (run == self.number - 1) * (self.number * self.length - self.total)

    def without_overlap(self, x: Array, axis: int) -> Array:
        if x.shape[axis] == self.total:
            return x
        before = x.shape[axis] - self.length
        rest = self.total - before
        return namespace(x).concat(
            [window(x, 0, before, axis), window(x, x.shape[axis] - rest, rest, axis)], axis=axis
        )


def in_blocks(
    step: Callable[[Block], Sequence[Array]], like: Array, most: int, workers: Workers
) -> list[Array]:
    """Run a step on blocks of at most so many queries. `like` and all results start with `(clouds, queries)`."""
    xp, (count, width) = namespace(like), like.shape[:2]
    clouds, queries = _Runs.of(count, most // width), _Runs.of(width, most)
    blocks = clouds.number * queries.number

    def run(number: int | Array) -> Sequence[Array]:
        first_cloud, first_query = (
            clouds.start(number // queries.number),
            queries.start(number % queries.number),
        )
        return step(Block(first_cloud, clouds.length, first_query, queries.length))

    if blocks == 1:
        return list(run(0))
    if is_traced(like):
        stacked = traced_loop(run, blocks)
    else:
        stacked = [xp.stack(x) for x in zip(*workers.map(run, range(blocks), "pairs"), strict=True)]
    # Only one of the two axes is cut within a block's row, so no axes need to change places.
    shape = clouds.number * clouds.length, queries.number * queries.length
    joined = (xp.reshape(x, (*shape, *x.shape[3:])) for x in stacked)
    return [queries.without_overlap(clouds.without_overlap(x, 0), 1) for x in joined]
