"""Views of other libraries' arrays as NumPy or CuPy ones, and the way back."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, Literal

import array_api_compat as compat
import numpy as np

from .basics import Array, asarray, cast, contiguous, full, is_traced, namespace, to_host, widest
from .tracing import explaining_tracers, without_gradient

_DLPACK_MEMORY = {1: "cpu", 2: "cuda", 3: "cpu", 13: "cuda"}  # 3 is pinned host memory, 13 managed memory.
_LESS_MEMORY = "pass float32, free other arrays, or cluster on the CPU with dpc_xp.to_device(X, 'cpu')."


def memory_of(x: Array) -> str:
    """Return "cpu", "cuda" or "other"."""
    if is_traced(x) or (compat.is_jax_array(x) and len(x.devices()) > 1):
        return "other"
    return "cpu" if compat.is_numpy_array(x) else _DLPACK_MEMORY.get(_dlpack_device(x)[0], "other")


def _dlpack_device(x: Array) -> tuple[int, int]:
    """Return DLPack's kind and number of a device; kind 0 if the library has none for it."""
    try:
        kind, number = x.__dlpack_device__()
    except (BufferError, ValueError):  # JAX raises the one on TPUs; PyTorch the other there, and once on MPS.
        return 0, 0
    return int(kind), number


def free_memory(x: Array) -> int:
    """Return the bytes left on the accelerator of `x`, with those that its library holds in reserve."""
    if compat.is_cupy_array(x):
        import cupy

        return x.device.mem_info[0] + cupy.get_default_memory_pool().free_bytes()
    if compat.is_torch_array(x) and x.is_cuda:
        from torch import cuda

        return (
            cuda.mem_get_info(x.device)[0] + cuda.memory_reserved(x.device) - cuda.memory_allocated(x.device)
        )
    if compat.is_jax_array(x) and not is_traced(x) and (stats := next(iter(x.devices())).memory_stats()):
        return stats["bytes_limit"] - stats["bytes_in_use"]
    return 2**31  # The library does not say; any accelerator has this much.


@contextmanager
def on_device_of(x: Any) -> Iterator[None]:
    """Compute on the device of `x`: as CuPy's current one, in full precision, and explaining a lack of memory."""
    on_gpu = compat.is_array_api_obj(x) and hasattr(x, "__dlpack_device__") and memory_of(x) == "cuda"
    cupy = working_cupy() if on_gpu else None
    try:
        with (
            cupy.cuda.Device(x.__dlpack_device__()[1]) if cupy else nullcontext(),
            _without_autocast(x),
            explaining_tracers(),
        ):
            yield
    except (MemoryError, RuntimeError) as error:
        # CuPy raises a MemoryError, PyTorch and JAX a RuntimeError that says so.
        if not on_gpu or not (isinstance(error, MemoryError) or "out of memory" in str(error).lower()):
            raise
        raise MemoryError(
            "The GPU ran out of memory. Lower working_memory (in MiB; by default a quarter of what is free), "
            f"{_LESS_MEMORY}"
        ) from error


def _without_autocast(x: Any) -> AbstractContextManager[object]:
    """PyTorch's autocast would take matrix products in 16 bits."""
    if compat.is_torch_array(x):
        import torch

        with suppress(RuntimeError):  # This kind of device has no autocast.
            return torch.autocast(x.device.type, enabled=False)
    return nullcontext()


def gpu_problem() -> str | None:
    """Return why CuPy cannot use a GPU here, or None if it can."""
    return _probe_gpu()[1]


def working_cupy() -> ModuleType | None:
    return _probe_gpu()[0]


@cache
def _probe_gpu() -> tuple[ModuleType | None, str | None]:
    try:
        import cupy
    except ImportError:
        return (
            None,
            'CuPy cannot be imported; in a clone of dpc_xp, run pip install ".[cuda12]" or ".[cuda13]"',
        )
    try:
        (cupy.arange(2) + 1).get()  # This takes a driver, a device and the compiler.
    except Exception as error:
        return None, f"CuPy is installed but cannot run: {' '.join(str(error).split())}"
    return cupy, None


def to_device(X: Any, device: Literal["auto", "cpu", "cuda"] = "auto") -> Array:
    """Return `X` as a CuPy array on a GPU, or as a NumPy array.

    Parameters
    ----------
    X : array, list or data frame
        Floats that NumPy lacks, such as bfloat16, become float32.
    device : {"auto", "cpu", "cuda"}, default="auto"
        "auto" is "cuda" where a GPU works and "cpu" otherwise, so that one script serves both.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device={device!r} is unknown; use 'auto', 'cpu' or 'cuda'.")
    cupy = None if device == "cpu" else working_cupy()
    if device == "cuda" and cupy is None:
        raise ValueError(f"device='cuda' needs a working GPU, but {gpu_problem()}. Use 'auto' or 'cpu'.")
    X = as_array(X)
    if is_short_float(X):
        X = cast(X, namespace(X).float32)
    if cupy is None:
        return to_host(X)
    if memory_of(X) == "cuda":
        with on_device_of(X):
            return cupy.from_dlpack(X)
    try:
        return cupy.asarray(to_host(X))
    except MemoryError as error:
        raise MemoryError(f"X does not fit in the GPU's free memory; {_LESS_MEMORY}") from error


def as_array(X: Any) -> Array:
    """Make NumPy arrays of lists and data frames, and leave other arrays where they are."""
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    if isinstance(X, np.ndarray | np.generic) or not compat.is_array_api_obj(X):
        X = np.asarray(X)
        # Frames of mixed or nullable columns come as objects. A GPU holds neither those nor long doubles.
        # Only its character tells a long double from float64, which it equals on Windows and Apple silicon.
        return X.astype(np.float64) if X.dtype.char in "Og" else X
    return X.detach() if compat.is_torch_array(X) else without_gradient(X)


def is_short_float(x: Array) -> bool:
    """Whether `x` holds floats that PyTorch, JAX and ml_dtypes have, but NumPy by itself does not."""
    return str(x.dtype).removeprefix("torch.").startswith(("bfloat16", "float8_", "float6_", "float4_"))


def move(x: Array, like: Array) -> Array:
    """Put `x` in the library and on the device of `like`. 64-bit types narrow if that device lacks them."""
    xp, source = namespace(like), namespace(x)
    if source is xp and (compat.device(x) == compat.device(like) or is_traced(x) or is_traced(like)):
        return x
    kind = "float" if source.isdtype(x.dtype, "real floating") else "int"
    if x.dtype == getattr(source, f"{kind}64") and widest(kind, like) != getattr(xp, f"{kind}64"):
        x = cast(x, getattr(source, f"{kind}32"))
    if memory_of(x) == "cuda" and _dlpack_device(x) == _dlpack_device(like):
        return xp.from_dlpack(contiguous(x))
    return xp.asarray(np.require(to_host(x), requirements=["C", "W"]), device=compat.device(like))


@dataclass(frozen=True, eq=False)
class Origin:
    """The library, device and batch shape that results go back to."""

    like: Array
    shape: tuple[int, ...]
    """That of one value a row."""

    @classmethod
    def of(cls, X: Array, shape: tuple[int, ...]) -> "Origin":
        return cls(full(1, 0, X), shape)

    @property
    def batched(self) -> bool:
        return len(self.shape) == 2

    def check_holds(self, X: Array, caller: str) -> None:
        if namespace(X) is not namespace(self.like) or compat.device(X) != compat.device(self.like):
            new, fitted = (
                f"a {type(x).__module__.split('.')[0]} array on {compat.device(x)}" for x in (X, self.like)
            )
            raise ValueError(
                f"Inputs passed to {caller}() must use the same namespace and the same device as those passed to "
                f"fit(), but X is {new} and the fitted data was {fitted}. Move X."
            )

    def give(self, x: Array) -> Array:
        return move(x, self.like)

    def held_as_given(self, x: Array) -> Array:
        """Round floats as `give` would, so that what users see orders the points as it was ordered here."""
        narrow = widest("float", self.like) == namespace(self.like).float32
        return cast(cast(x, namespace(x).float32), x.dtype) if narrow else x

    def give_numbers(self, values: Any) -> Array:
        return asarray(values, self.like, widest("float", self.like))
