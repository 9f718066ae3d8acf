"""The one place that chooses an engine, and the array library that it works in."""

import importlib
import math
from functools import cache

import array_api_compat as compat

from ..arrays import Array, to_host
from ..arrays.devices import gpu_problem, memory_of, working_cupy
from ..arrays.workers import Workers
from .fused import FusedEngine
from .portable import PortableEngine
from .screen import ScreenEngine
from .seam import Candidates, Engine, Pace

SMALL_ROWS, SMALL_WORK = 5000, 5e8
"""Up to so many rows, and rows² × columns, the portable engine is done before a compiler would be."""


@cache
def numba_problem() -> str | None:
    """Return why the compiled CPU engine cannot be used, or None if it can."""
    try:
        numba = importlib.import_module("numba")
    except ImportError as error:
        return f"Numba cannot be imported ({error})"
    return "NUMBA_DISABLE_JIT is set" if numba.config.DISABLE_JIT else None


def choose_engine(X: Array, name: str, precomputed: bool) -> tuple[Engine, Array]:
    """Return the engine for `X`, and `X` or a view of it in the library to work in."""
    if name == "portable":
        return PortableEngine(), X
    memory = memory_of(X)
    if name == "auto":
        rows = math.prod(X.shape[:-1])
        small = rows <= SMALL_ROWS and rows**2 * X.shape[-1] <= SMALL_WORK
        if memory == "cpu" and (small or precomputed or numba_problem()):
            return PortableEngine(), to_host(X)
        if memory != "cpu" and _obstacle(memory, precomputed):
            return PortableEngine(), X
    if obstacle := _obstacle(memory, precomputed):
        raise ValueError(
            f"engine='compiled' cannot take X on {compat.device(X)}: {obstacle}. Use engine='auto'."
        )
    if memory == "cpu":
        from . import cpu

        return FusedEngine(cpu.launch, Pace(0.046)), to_host(X)
    from . import cuda

    return FusedEngine(cuda.launch, cuda.PACE), working_cupy().from_dlpack(X)  # type: ignore[union-attr]


def engine_for(chosen: Engine, candidates: Candidates, workers: Workers) -> Engine:
    """Return the engine for one search: the chosen one, unless the index was built for matrix products."""
    # A Gaussian needs every distance in its wide reach, which leaves nothing to screen out.
    screen = candidates.index.by_pivots and candidates.reduction != "gaussian"
    return ScreenEngine.within(workers) if screen else chosen


def _obstacle(memory: str, precomputed: bool) -> str | None:
    if precomputed:
        return "with metric='precomputed' there are no distances to compute"
    if memory == "other":
        return "it compiles for CPUs and for one CUDA device only"
    return numba_problem() if memory == "cpu" else gpu_problem()
