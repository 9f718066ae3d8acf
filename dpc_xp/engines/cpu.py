"""The compiled CPU engine: `kernel` through Numba. Importing this module imports Numba."""

import hashlib
import inspect
import sys
from functools import cache, partial
from itertools import pairwise
from types import FunctionType
from typing import Any

import numba

from ..arrays import Array
from ..arrays.workers import Workers
from ..geometry import elementwise, rules
from ..geometry.elementwise import exp_by_series, sqrt
from . import disk_cache, fused, job, kernel, lanes, lists, sets
from .fused import CompileError, Variant
from .job import Job

WORTH_SHARING = 2**13
"""A launch of so many steps takes a few times as long as starting threads does."""

sweep: Any = None
"""Bound to one of the kernel's entry points in each compiled variant."""


def sweep_blocks(job: Job, first: int, stop: int) -> None:
    for run in range(first, stop):
        sweep(job, run)


def asin(x: Array) -> Array:
    """asin on [0, 1]: halve the angle three times, then sum a series."""
    for _ in range(3):
        x = x / sqrt(sqrt((1.0 - x) * (1.0 + x)) * 2.0 + 2.0)
    y = x * x * (143 / 10240) + 231 / 13312
    for coefficient in (63 / 2816, 35 / 1152, 5 / 112, 3 / 40, 1 / 6, 1.0):
        y = y * (x * x) + coefficient
    return y * x * 8.0


def launch(variant: Variant, job: Job, workers: Workers) -> None:
    steps = job.runs * job.axes * max(job.k, 16 if variant.reduction == "gaussian" else 4)
    shares = 1 if steps < WORTH_SHARING or workers.idle_threads == 1 else 4 * workers.threads
    ends = list(pairwise(job.runs * share // shares for share in range(shares + 1)))
    try:
        compiled = _compile(variant)
        list(workers.map(lambda runs: compiled(job, *runs), ends))
    except Exception as error:  # The kernel itself raises nothing, but its first call compiles it.
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise CompileError(f"Numba {numba.__version__} cannot compile the kernel ({reason})") from error


@cache
def _compile(variant: Variant) -> Any:
    # Each function is copied into a namespace of its own variant, where its callees are compiled too.
    # Unlike closures and function arguments, globals do not defeat Numba's disk cache.
    scope = fused.bind(variant) | {"exp": exp_by_series, "asin": asin, "__name__": __name__}
    jit: Any = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    jit = partial(jit, _nrt=False)  # Nothing is allocated, so arrays need no reference counts.
    for name, value in scope.items():
        if isinstance(value, FunctionType):
            copy = FunctionType(value.__code__, scope)
            scope[name] = jit(copy, forceinline=True, no_cpython_wrapper=True)
    scope |= lanes.INTRINSICS
    entry = FunctionType(sweep_blocks.__code__, scope)
    # The cache goes by name, and would not notice an edit to a callee.
    entry.__qualname__ = "sweep_" + hashlib.sha256(f"{variant}{_sources()}".encode()).hexdigest()[:20]
    compiled = jit(entry)
    disk_cache.enable_caching(compiled)
    return compiled


@cache
def _sources() -> str:
    return "".join(
        inspect.getsource(module)
        for module in (elementwise, rules, job, kernel, lists, sets, fused, lanes, sys.modules[__name__])
    )
