"""What an engine is asked to do: reduce, for each query point, the candidates of a list of tiles.

A candidate counts for a query if their measure is at most the query's `bound` and `rules.admits` its key.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

from ..arrays import Array, asarray, coarsen, namespace
from ..arrays.forest import DisjointSets
from ..arrays.workers import Workers
from ..geometry.index import BLOCK, Index
from ..geometry.metrics import Metric

NO_KEY = 2**31 - 1
"""The key of padding and of a neighbour that was not found. No limit admits it."""

Reduction = Literal["sum", "quota", "gaussian", "largest", "nearest", "unite"]
"""
sum       the integer sum of the candidates' values
quota     likewise, but it may stop once it has reached the `quota`
gaussian  a sum of each value times the Gaussian kernel
largest   the largest of their values, which are int32 and not negative; −1 if there is none
nearest   the lengths and keys of the k first by `rules.closer`, among those beyond the query's `floor`
unite     nothing; but in `sets`, each query is united with its candidates
"""


@dataclass(frozen=True)
class Candidates:
    """The points searched among, and what to make of them. Arrays are padded like the index's coordinates."""

    reduction: Reduction
    metric: Metric
    index: Index
    keys: Array
    values: Array
    k: int
    keyed: bool
    """Whether the keys of the nearest are wanted. Their lengths alone are quicker to keep."""
    quota: int = 0
    sets: DisjointSets | None = None
    """Of the points, which are the queries too. A point is already united with its key, and its limit."""
    families: dict[tuple[int, int], Any] = field(default_factory=dict)
    """What the planner has made of the nodes."""
    _lowest: dict[int, Array] = field(default_factory=dict)

    @cached_property
    def has_one_key(self) -> Array:
        """Marks the blocks whose keys, but for `NO_KEY`, are all equal."""
        keys = namespace(self.keys).where(self.keys == NO_KEY, asarray(-1, self.keys), self.keys)
        return coarsen("max", keys, BLOCK) == self.lowest_keys(BLOCK)

    def lowest_keys(self, size: int) -> Array:
        """Return the lowest key of each node of a size, from a block up."""
        if size not in self._lowest:
            finer, step = (self.keys, size) if size == BLOCK else (self.lowest_keys(BLOCK), size // BLOCK)
            self._lowest[size] = coarsen("min", finer, step)
        return self._lowest[size]


@dataclass(frozen=True)
class Queries:
    """Consecutive points of an index, from `start` on. Arrays have one entry each, padded to whole blocks."""

    index: Index
    start: int
    bound: Array
    own: Array
    limit: Array
    floor: Array
    sharpness: Array


@dataclass(frozen=True)
class Tiles:
    """Pairs of a query node, counted from `Queries.start`, and a candidate node. None may come twice."""

    queries: Array
    candidates: Array
    gaps: Array
    """A lower bound on each tile's measures. Near tiles are best taken first."""


class Sweep(Protocol):
    """One reduction under way."""

    bound: Array
    """Each query's bound. A search for the nearest tightens it, and the caller may too."""

    def absorb(self, batches: Iterable[Tiles]) -> None: ...

    def result(self) -> list[Array]:
        """Return one `(queries,)` array, for "nearest" the lengths and any keys, `(k, queries)` each."""


class Pace(NamedTuple):
    """How an engine compares with matrix products, by measurement."""

    nanoseconds_per_axis: float
    """What one axis of one pair costs, on a scale where a product's costs 0.012."""
    fewest_screened_axes: int = 10
    """Below this, products never pay."""


COMPILED_ON_CPU = Pace(0.046)


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def takes_at_once(self, elements: int, workers: Workers) -> bool:
        """Whether one sweep takes all queries, of so many elements, or each thread sweeps some slices."""

    @property
    def pace(self) -> Pace: ...

    def tile_shape(self, candidates: Candidates) -> tuple[int, int]:
        """Return the sizes of a tile's query node and candidate node."""

    def sweep(self, candidates: Candidates, queries: Queries, workers: Workers) -> Sweep: ...
