"""What the compiled engines share: the variants of the kernel, and packing a job for it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from ..arrays import Array, aligned_full, arange, argsort, asarray, cast, lexsort, namespace
from ..arrays.workers import Workers, checkpoint
from ..geometry import rules
from ..geometry.index import BLOCK, GROUP
from . import kernel, lists, sets
from .job import Job
from .seam import NO_KEY, Candidates, Pace, Queries, Reduction, Sweep, Tiles

MAX_UNROLLED_AXES = 4
SHORT_SEARCH = 2**15
"""In elements. Beyond it, slices do as well, and can show progress."""
LONGEST_SHORT_LIST = 64
"""Measured on a CPU: beyond this k, sorting candidates in together beats inserting each."""


@dataclass(frozen=True)
class Variant:
    """All that is fixed when the kernel is compiled."""

    reduction: Reduction
    bits: int
    metric: int
    periodic: bool
    axes: int
    single: bool
    keyed: bool
    long_lists: bool = False

    @classmethod
    def of(cls, candidates: Candidates) -> "Variant":
        reduction, metric, axes = candidates.reduction, candidates.metric, candidates.index.axes
        # Only the Gaussian kernel sees more of a chord than its Euclidean length.
        kind = rules.EUCLIDEAN if rules.is_squared(metric.kind) and reduction != "gaussian" else metric.kind
        unrolled = axes if axes <= MAX_UNROLLED_AXES else 0
        single = reduction == "nearest" and candidates.k == 1
        periodic, long_lists = metric.period is not None, candidates.k > LONGEST_SHORT_LIST
        return cls(reduction, metric.bits, kind, periodic, unrolled, single, candidates.keyed, long_lists)


def bind(variant: Variant) -> dict[str, Any]:
    """Return the constants and functions of the rules and the kernel, by name. The entry point is "sweep"."""
    names: dict[str, Any] = {"BLOCK": BLOCK, "INFINITY": math.inf}
    for module in rules, lists, sets, kernel:
        for name, value in vars(module).items():
            if isinstance(value, int) or (
                isinstance(value, FunctionType) and value.__module__ == module.__name__
            ):
                names[name] = value
    accumulate = {"gaussian": kernel.add_gaussian, "largest": kernel.keep_largest}
    sweep = {"nearest": kernel.sweep_nearest, "unite": kernel.sweep_unite}
    insert = lists.insert if variant.keyed else lists.insert_length
    return names | {
        "METRIC": variant.metric,
        "PERIODIC": variant.periodic,
        "AXES": variant.axes,
        "KEYED": variant.keyed,
        "SINGLE": variant.single,
        "LONG_LISTS": variant.long_lists,
        "QUOTA": variant.reduction == "quota",
        "take_in": lists.append if variant.long_lists else insert,
        "accumulate": accumulate.get(variant.reduction, kernel.add_value),
        "sweep": sweep.get(variant.reduction, kernel.sweep_within),
    }


Launch = Callable[[Variant, Job, Workers], None]
"""Runs the kernel for every query block of a job."""


class CompileError(Exception):
    """A launch could not compile its variant of the kernel."""


@dataclass
class FusedEngine:
    launch: Launch
    pace: Pace
    name = "compiled"

    def takes_at_once(self, elements: int, workers: Workers) -> bool:
        """Planning a short slice is mostly Python, so threads then do better to share only the launches."""
        return elements <= min(workers.elements, SHORT_SEARCH)

    def tile_shape(self, candidates: Candidates) -> tuple[int, int]:
        candidates.index.interleaved(1)  # Once, before the threads would each make this copy.
        return kernel.TILE_BLOCKS * BLOCK, GROUP

    def sweep(self, candidates: Candidates, queries: Queries, workers: Workers) -> Sweep:
        return _FusedSweep(self.launch, candidates, queries, workers)


class _FusedSweep:
    def __init__(self, launch: Launch, candidates: Candidates, queries: Queries, workers: Workers) -> None:
        self.launch, self.candidates, self.queries, self.workers = launch, candidates, queries, workers
        self.xp = xp = namespace(queries.bound)
        self.bound, self.variant = queries.bound, Variant.of(candidates)
        # Ctrl-C has to wait for a launch, which this keeps to about a second.
        steps_a_pair = max(candidates.index.axes, 128 if self.variant.long_lists else 1)
        self.tiles_per_launch = max(256, (2**15 if workers.on_cpu else 2**24) // steps_a_pair)
        self.size: int = self.bound.shape[0]
        # A stride that is a power of two would put all of a list into one set of the cache.
        self.stride = self.size | BLOCK
        slots = candidates.k * self.stride * (2 if self.variant.long_lists else 1)
        empty, dtype = {"nearest": (math.inf, self.bound.dtype), "largest": (-1, xp.int32)}.get(
            candidates.reduction, (0, xp.int64)
        )
        self.results = aligned_full(1 if candidates.sets else slots, empty, self.bound, dtype)
        self.result_keys = aligned_full(slots if candidates.keyed else 1, NO_KEY, candidates.keys)
        period = candidates.metric.period
        self.period = self.bound if period is None else asarray(period, self.bound)

    def absorb(self, batches: Iterable[Tiles]) -> None:
        nearest = self.candidates.reduction == "nearest"
        for tiles in batches:
            order = lexsort(tiles.queries, tiles.gaps) if nearest else argsort(tiles.queries)
            for start in range(0, order.shape[0], self.tiles_per_launch):
                checkpoint()
                self.run(tiles, order[start : start + self.tiles_per_launch])

    def run(self, tiles: Tiles, order: Array) -> None:
        xp, candidates, queries, runs = self.xp, self.candidates, self.queries, self.size // BLOCK
        starts = xp.searchsorted(tiles.queries[order], arange(-(-runs // kernel.TILE_BLOCKS) + 1, order))
        sizes = (
            runs,
            candidates.index.axes,
            candidates.k,
            queries.start // BLOCK,
            self.stride,
            candidates.quota,
        )
        boxes = *candidates.index.interleaved(BLOCK), *candidates.index.interleaved(GROUP)
        keys = candidates.keys, candidates.lowest_keys(BLOCK), candidates.lowest_keys(GROUP)
        values = candidates.sets.link if candidates.sets else candidates.values
        searched = candidates.index.interleaved(1)[0], *boxes, *keys, values
        places = queries.index.interleaved(1)[0], *queries.index.interleaved(BLOCK)
        asking = *places, self.bound, queries.own, queries.limit, queries.floor, queries.sharpness
        plan = cast(starts, xp.int64), cast(tiles.candidates[order], xp.int64)
        job = Job(*sizes, self.period, *searched, *asking, *plan, self.results, self.result_keys)
        self.launch(self.variant, job, self.workers)

    def result(self) -> list[Array]:
        xp, reduction = self.xp, self.candidates.reduction
        if reduction == "unite":
            return []
        if reduction == "nearest":
            kept = [self.results, self.result_keys] if self.candidates.keyed else [self.results]
            return [xp.reshape(x, (-1, self.stride))[: self.candidates.k, : self.size] for x in kept]
        return [cast(self.results[: self.size], xp.int32 if reduction == "largest" else xp.float64)]
