"""The compiled CUDA engine: `kernel`, translated and run through CuPy. One warp takes one block of queries."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from ..arrays.workers import Workers
from ..geometry.index import BLOCK
from .fused import Variant, bind
from .job import Job
from .seam import Pace
from .translate import translate

WARPS_PER_THREAD_BLOCK = 4
OPTIONS = ("--std=c++17", "--fmad=false")
"""A fused multiply-add would round otherwise than the other engines do, and so move ties."""
PACE = Pace(1.0, fewest_screened_axes=56)
"""On an H100 the kernel is ahead of products at 32 columns, about level at 64, and behind at 128."""

_C_TYPES = {"int32": "int", "int64": "long long", "float32": "float", "float64": "double"}

_SOURCE = """\
using real = {real};
{intrinsics}
struct Job {{ {fields}; }};

{functions}

extern "C" __global__ void sweep_blocks({parameters}) {{
    const Job job{{{arguments}}};
    const long long run = ((long long)blockIdx.x * blockDim.x + threadIdx.x) / {warp};
    if (run < runs) sweep(job, run);
}}
"""


def array_types(variant: Variant) -> dict[str, str]:
    """Return the dtype of each array of a job."""
    real = f"float{variant.bits}"
    values, results = {
        "sum": ("float64", "int64"),
        "quota": ("float64", "int64"),
        "gaussian": (real, "int64"),
        "largest": ("int32", "int32"),
        "nearest": ("int32", real),
        "unite": ("int32", "int64"),
    }[variant.reduction]
    return (
        {name: real for name, kind in Job.__annotations__.items() if kind is not int}
        | dict.fromkeys(["keys", "block_keys", "group_keys", "own", "limit", "result_keys"], "int32")
        | {"starts": "int64", "groups": "int64", "values": values, "results": results}
    )


def source(variant: Variant) -> str:
    arrays = array_types(variant)
    fields = [
        f"{_C_TYPES[arrays[name]]}* {name}" if name in arrays else f"long long {name}" for name in Job._fields
    ]
    return _SOURCE.format(
        real=_C_TYPES[f"float{variant.bits}"],
        intrinsics=files(__package__).joinpath("warp.cuh").read_text(encoding="utf-8"),
        fields="; ".join(fields),
        functions=translate("sweep", bind(variant)),
        parameters=", ".join(fields),
        arguments=", ".join(Job._fields),
        warp=BLOCK,
    )


def launch(variant: Variant, job: Job, workers: Workers) -> None:
    """Queue the kernel on CuPy's current device and stream."""
    for name, dtype in array_types(variant).items():
        array = getattr(job, name)  # A raw kernel sees a bare pointer, and would misread anything else.
        assert array.dtype == dtype and array.flags.c_contiguous, name
    grid, threads = -(-job.runs // WARPS_PER_THREAD_BLOCK), WARPS_PER_THREAD_BLOCK * BLOCK
    arguments = tuple(np.int64(x) if isinstance(x, int) else x for x in job)
    _compile(variant)((grid,), (threads,), arguments)


@cache
def _compile(variant: Variant) -> Any:
    import cupy

    return cupy.RawKernel(source(variant), "sweep_blocks", options=OPTIONS)
