"""Short forms of Array API calls that keep new arrays on the device of an existing one.

A small fit is a few thousand of these calls, so the commonest go straight to NumPy's own methods.
"""

import math
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np

from . import strict

Array: TypeAlias = Any
DType: TypeAlias = Any
HostArray: TypeAlias = np.typing.NDArray[Any]

FOLDED_IN_ORDER = 32
"""A `fold` takes up to so many terms one after the other, as a compiled loop does."""
_CACHE_LINE = 64
_OF_NUMPY = np.ndarray, np.generic


def namespace(x: Array) -> Any:
    """Return the Array API namespace of `x`."""
    # NumPy follows the standard by itself, and looking it up would be felt on small inputs.
    if isinstance(x, _OF_NUMPY):
        return np
    xp = compat.array_namespace(x)
    return strict.for_device(xp, x.device) if compat.is_array_api_strict_namespace(xp) else xp


def is_traced(x: Any) -> bool:
    """Whether `x` is under `jax.jit` or `jax.vmap`, and so has a shape but no values yet."""
    return "jax" in sys.modules and isinstance(x, sys.modules["jax"].core.Tracer)


def widest(kind: str, like: Array) -> DType:
    """Return the 64-bit "float" or "int" type if the device of `like` has it, else the 32-bit one."""
    if (xp := namespace(like)) is np:
        return np.dtype(f"{kind}64")
    available = xp.__array_namespace_info__().dtypes(device=compat.device(like))
    return available.get(f"{kind}64", available[f"{kind}32"])


def asarray(values: Any, like: Array, dtype: DType = None) -> Array:
    """Put host values on the device of `like`, by default in its dtype."""
    dtype = like.dtype if dtype is None else dtype
    if isinstance(like, np.ndarray):
        return np.asarray(values, dtype)
    if compat.is_dask_array(like):  # Whatever the chunks are, they can be combined with NumPy's scalars.
        return np.asarray(values, dtype)[()]
    if is_traced(values):  # It has no device yet.
        return cast(values, dtype)
    if isinstance(values, int | float):
        return full((), values, like, dtype)  # A fill needs no copy from the host.
    return namespace(like).asarray(values, dtype=dtype, device=compat.device(like))


def full(shape: int | tuple[int, ...], value: float, like: Array, dtype: DType = None) -> Array:
    dtype = like.dtype if dtype is None else dtype
    shape = shape if isinstance(shape, tuple) else (shape,)
    return namespace(like).full(shape, value, dtype=dtype, device=_device(like))


def empty(shape: int | tuple[int, ...], like: Array) -> Array:
    return namespace(like).empty(shape, dtype=like.dtype, device=_device(like))


def aligned_full(size: int, value: float, like: Array, dtype: DType = None) -> Array:
    """As `full`, from the start of a cache line. In NumPy's arrays, each wide vector would else straddle two."""
    spare = full(size + _CACHE_LINE, value, like, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize if isinstance(spare, np.ndarray) else 0
    return spare[start : start + size]


def arange(stop: int, like: Array, dtype: DType = None) -> Array:
    return namespace(like).arange(stop, dtype=dtype, device=_device(like))


def _device(x: Array) -> Any:
    return None if isinstance(x, np.ndarray) else compat.device(x)


def cast(x: Array, dtype: DType) -> Array:
    if isinstance(x, np.ndarray):
        return x.astype(dtype, copy=False)
    return x if x.dtype == dtype else namespace(x).astype(x, dtype)


def flat(x: Array) -> Array:
    return x.reshape(-1) if isinstance(x, np.ndarray) else namespace(x).reshape(x, (-1,))


def contiguous(x: Array) -> Array:
    """Lay `x` out row by row. NumPy would otherwise do so afresh for every `take` from it."""
    if compat.is_numpy_array(x) or compat.is_cupy_array(x):
        return namespace(x).ascontiguousarray(x)
    return namespace(x).reshape(flat(x), x.shape)


def indices_of(mask: Array) -> Array:
    """Return the flat positions of the true entries."""
    if isinstance(mask, np.ndarray):
        return mask.reshape(-1).nonzero()[0]
    return namespace(mask).nonzero(flat(mask))[0]


def take(x: Array, indices: Array, axis: int = -1) -> Array:
    """`xp.take` for indices of any shape."""
    xp, axis = namespace(x), axis % x.ndim
    if isinstance(x, np.ndarray) and x.flags.c_contiguous:
        return x.take(indices, axis)
    # NumPy's `take` would first lay all of `x` out row by row, even a broadcast value.
    if isinstance(x, np.ndarray) and axis == 0:
        return x[indices]
    if isinstance(x, np.ndarray) and (x.ndim, axis) == (2, 1) and x.strides[0] < x.strides[1]:
        return np.moveaxis(x.T[indices], -1, 0)
    if isinstance(x, np.ndarray) and (x.ndim, axis) == (2, 1):
        return x[:, indices]
    taken = xp.take(x, flat(indices), axis=axis)
    return xp.reshape(taken, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


def pad(x: Array, multiple: int, value: float | None = None) -> Array:
    """Lengthen the last axis to a multiple, with `value` or else with copies of its last entry."""
    xp, missing = namespace(x), -x.shape[-1] % multiple
    if not missing:
        return x
    shape = (*x.shape[:-1], missing)
    filler = xp.broadcast_to(x[..., -1:], shape) if value is None else full(shape, value, x)
    return xp.concat([x, filler], axis=-1)


def fold(combine: Callable[[Array, Array], Array], x: Array) -> Array:
    """Reduce the first axis in a fixed order. A library's own sum picks its order, and so its bits, by shape."""
    leftovers = []
    while x.shape[0] > FOLDED_IN_ORDER:
        half = x.shape[0] // 2
        if x.shape[0] % 2:
            leftovers.append(x[-1, ...])
        x = combine(x[:half, ...], x[half : 2 * half, ...])
    if combine is np.add and x.flags.c_contiguous and x.size > x.shape[0]:
        # Along its slow axis, NumPy's own sum goes in the same order.
        total, terms = np.add.reduce(x, dtype=x.dtype), leftovers
    else:
        total, terms = x[0, ...], [x[row, ...] for row in range(1, x.shape[0])] + leftovers
    for term in terms:
        total = combine(total, term)
    return total


def computed(x: Array) -> Array:
    """Return the values of a Dask array, in the library of its chunks; or any other array as it is."""
    return x.compute() if compat.is_dask_array(x) else x


def lowest(like: Array) -> float:
    """Return the value that no other of its type is below."""
    xp = namespace(like)
    return -math.inf if xp.isdtype(like.dtype, "real floating") else xp.iinfo(like.dtype).min


def to_host(x: Array) -> HostArray:
    """Return `x` as a NumPy array, copying it from its device if need be."""
    if isinstance(x, _OF_NUMPY):
        return np.asarray(x)
    if compat.is_torch_array(x):
        return x.detach().cpu().numpy()
    if compat.is_cupy_array(x):
        return x.get()
    if compat.is_jax_array(x):
        return np.asarray(x)
    if compat.is_dask_array(x):
        return to_host(x.compute())
    return np.from_dlpack(x, device="cpu")
