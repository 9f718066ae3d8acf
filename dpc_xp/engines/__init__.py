"""The one place that chooses an engine, and the array library that it works in."""

import importlib
import math
import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import array_api_compat as compat

from ..arrays import FOLDED_IN_ORDER, Array, to_host
from ..arrays.devices import gpu_problem, memory_of, working_cupy
from ..arrays.workers import Workers
from .fused import CompileError, FusedEngine
from .listed import ListingEngine, ListingMetric
from .portable import PortableEngine
from .screen import ScreenEngine
from .seam import COMPILED_ON_CPU, Candidates, Engine

Result = TypeVar("Result")

SMALL_ROWS, SMALL_WORK = 5000, 5e8
"""Up to so many rows, and rows² × columns, the portable engine is done before a compiler would be."""

_rows_so_far = 0
"""Those of all inputs that "auto" has seen on a CPU. Many small ones repay the compiler as one large one does."""

_compiler_failures: list[str] = []
"""Once there is one, "auto" no longer tries to compile for the CPU."""
_failures_lock = threading.Lock()


@cache
def numba_problem() -> str | None:
    """Return why the compiled CPU engine cannot be loaded, or None if it can."""
    try:
        if importlib.import_module("numba").config.DISABLE_JIT:
            return "NUMBA_DISABLE_JIT is set"
        importlib.import_module(".cpu", __name__)
    except Exception as error:  # LLVM may fail to load, or this Numba lack a name that the engine uses.
        return f"Numba cannot be imported ({error})"
    return None


def choose_engine(
    X: Array, name: str, metric: str, shape: tuple[int, ...] | None = None
) -> tuple[Engine, Array]:
    """Return the engine for `X`, and `X` or a view of it in the library to work in.

    If `X` is only a part of the input, `shape` is that of the whole.
    """
    if name == "portable":
        return PortableEngine(), X
    memory, shape = memory_of(X), shape or tuple(X.shape)
    precomputed = metric == "precomputed"
    if name == "auto":
        if memory == "cpu" and (precomputed or _is_small(shape, metric) or not _compiles_for_cpu()):
            return PortableEngine(), to_host(X)
        if memory != "cpu" and _obstacle(memory, precomputed):
            return PortableEngine(), X
    if obstacle := _obstacle(memory, precomputed):
        raise ValueError(
            f"engine='compiled' cannot take X on {compat.device(X)}: {obstacle}. Use engine='auto'."
        )
    if memory == "cpu":
        from . import cpu

        return (_CompiledIfPossible if name == "auto" else FusedEngine)(cpu.launch, COMPILED_ON_CPU), to_host(
            X
        )
    from . import cuda

    return FusedEngine(cuda.launch, cuda.PACE), working_cupy().from_dlpack(X)  # type: ignore[union-attr]


def run_search(
    chosen: Engine, candidates: Candidates, workers: Workers, search: Callable[[Engine], Result]
) -> Result:
    """Run one search on the engine that suits it, and again on another if that fails to compile."""
    try:
        return search(_engine_for(chosen, candidates, workers))
    except CompileError as error:
        if not isinstance(chosen, _CompiledIfPossible):
            raise ValueError(f"engine='compiled' cannot run here: {error}. Use engine='auto'.") from error
        _give_up_compiling(str(error))
        chosen.name = PortableEngine.name
    return search(_engine_for(chosen, candidates, workers))


class _CompiledIfPossible(FusedEngine):
    """What "auto" chooses on a CPU. After a failure to compile, its name is that of the portable engine."""


def _engine_for(chosen: Engine, candidates: Candidates, workers: Workers) -> Engine:
    if isinstance(candidates.metric, ListingMetric):
        return ListingEngine()
    # A Gaussian needs every distance in its wide reach, which leaves nothing to screen out.
    if candidates.index.screened and candidates.reduction != "gaussian":
        return ScreenEngine.within(workers)
    return PortableEngine() if chosen.name == PortableEngine.name else chosen


def _is_small(shape: tuple[int, ...], metric: str) -> bool:
    """Earlier inputs count too, if both engines give this one the same bits. So they never change a result."""
    global _rows_so_far
    rows, columns = math.prod(shape[:-1]), shape[-1]
    _rows_so_far += rows
    engines_agree = columns <= FOLDED_IN_ORDER and metric != "haversine"
    return (_rows_so_far if engines_agree else rows) <= SMALL_ROWS and rows**2 * columns <= SMALL_WORK


def _compiles_for_cpu() -> bool:
    if problem := numba_problem():
        _give_up_compiling(problem)
    return not _compiler_failures


def _give_up_compiling(problem: str) -> None:
    with _failures_lock:
        if _compiler_failures:
            return
        _compiler_failures.append(problem)
    warnings.warn(
        f"{problem}, so dpc_xp uses its portable engine, which is slower. Pass engine='portable' to "
        "choose it without this warning.",
        stacklevel=2,
    )


def _obstacle(memory: str, precomputed: bool) -> str | None:
    if precomputed:
        return "given distances and sparse rows have no coordinates for it to work on"
    if memory == "other":
        return "it compiles for CPUs and for one CUDA device only"
    return numba_problem() if memory == "cpu" else gpu_problem()
