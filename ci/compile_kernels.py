"""Compile every variant of the CUDA kernel with NVRTC. Needs no GPU and no driver."""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import get_args

from cuda.bindings import nvrtc

from dpc_xp.engines import cuda
from dpc_xp.engines.fused import MAX_UNROLLED_AXES, Variant
from dpc_xp.engines.seam import Reduction
from dpc_xp.geometry import rules

ARCHITECTURES = "sm_90", "sm_75"


def variants():
    metrics = rules.EUCLIDEAN, rules.MANHATTAN, rules.CHEBYSHEV, rules.COSINE, rules.HAVERSINE
    both, axes = (False, True), range(MAX_UNROLLED_AXES + 1)
    for variant in (
        Variant(*v) for v in product(get_args(Reduction), (32, 64), metrics, both, axes, both, both, both)
    ):
        on_sphere = variant.metric in (rules.COSINE, rules.HAVERSINE)
        if on_sphere and (variant.periodic or variant.reduction != "gaussian"):
            continue
        if variant.long_lists and (variant.single or variant.reduction != "nearest"):
            continue
        if variant.reduction == "nearest" or not (variant.single or variant.keyed):
            yield variant


def output(program, size_of, read):
    buffer = b" " * size_of(program)[1]
    read(program, buffer)
    return buffer


def problem(variant, architecture):
    _, program = nvrtc.nvrtcCreateProgram(cuda.source(variant).encode(), b"sweep.cu", 0, [], [])
    # CuPy adds the flush to zero.
    options = [option.encode() for option in (*cuda.OPTIONS, "-ftz=true", f"-arch={architecture}")]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS or not nvrtc.nvrtcGetCUBINSize(program)[1]:
        return output(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode()
    ptx = output(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX).decode()
    if variant.bits == 32 and re.search(r"\b(add|sub|mul|sqrt|fma)\S*\.f64", ptx):
        return "float32 arithmetic was promoted to float64"
    if variant.reduction != "gaussian" and "fma." in ptx:  # CUDA's own exp and asin use it.
        return "a multiply and an add were fused"
    return None


if __name__ == "__main__":
    jobs = list(product(variants(), ARCHITECTURES))
    with ProcessPoolExecutor() as pool:
        problems = list(pool.map(problem, *zip(*jobs, strict=True), chunksize=8))
    failures = [f"{job}: {found}" for job, found in zip(jobs, problems, strict=True) if found]
    print(f"{len(jobs) - len(failures)} of {len(jobs)} kernels compile for {' and '.join(ARCHITECTURES)}")
    sys.exit("\n".join(failures[:3]) or None)
