"""Operations that the Array API lacks or leaves slow. Each has native routes and a standard-only one."""

import math
import sys
from typing import Literal

import array_api_compat as compat
import array_api_extra as xpx
import numpy as np

from .basics import Array, HostArray, arange, cast, contiguous, flat, full, indices_of, namespace, pad

Scatter = Literal["set", "add", "min", "max"]
_CACHED = 2**15
_UFUNCS = {"add": "add", "min": "minimum", "max": "maximum"}


def scatter(how: Scatter, target: Array, index: Array, values: Array) -> Array:
    """Combine `values[i]` into `target[index[i]]` for every i, and return the result.

    All three are 1-D, and `target` may be overwritten. For "set", repeated indices must carry equal values.
    Only for integers does "add" give the same bits on every run.
    """
    xp, values = namespace(target), cast(values, target.dtype)
    if compat.is_numpy_array(target):
        return _scatter_in_place(how, target, index, values)
    if compat.is_jax_array(target):
        return getattr(target.at[index], how)(values)
    if compat.is_torch_array(target):
        index = cast(index, xp.int64)
        if how == "set":
            return target.scatter_(0, index, values)
        return target.scatter_reduce_(0, index, values, {"add": "sum", "min": "amin", "max": "amax"}[how])
    if not compat.is_cupy_array(target):
        return _scatter_by_sorting(how, target, index, values)
    has_atomics = how == "set" or target.itemsize == 4 or (how, target.dtype.kind) == ("add", "f")
    return (_scatter_in_place if has_atomics else _scatter_as_unsigned)(how, target, index, values)


def _scatter_in_place(how: Scatter, target: Array, index: Array, values: Array) -> Array:
    if how == "set":
        target[index] = values
    else:
        getattr(namespace(target), _UFUNCS[how]).at(target, index, values)
    return target


def _scatter_as_unsigned(how: Scatter, target: Array, index: Array, values: Array) -> Array:
    """CuPy lacks some signed 64-bit atomics, and its float64 min and max round to float32."""
    xp, sign = namespace(target), -(2**63)
    if how == "add":
        xp.add.at(target.view(xp.uint64), index, values.astype(xp.uint64))
        return target

    def flip_negatives(bits: Array) -> Array:
        return bits ^ ((bits >> 63) & ~sign) if target.dtype.kind == "f" else bits

    keys, offered = (
        (flip_negatives(contiguous(x).view(xp.int64)) ^ sign).view(xp.uint64) for x in (target, values)
    )
    (xp.minimum if how == "min" else xp.maximum).at(keys, index, offered)
    return flip_negatives(keys.view(xp.int64) ^ sign).view(target.dtype)


def _scatter_by_sorting(how: Scatter, target: Array, index: Array, values: Array) -> Array:
    xp = namespace(target)
    if not index.shape[0]:
        return target
    order = lexsort(index, values) if how in ("min", "max") else argsort(index)
    index, values = index[order], values[order]
    edges = xp.searchsorted(index, arange(target.shape[0] + 1, index, index.dtype))
    first, stop = edges[:-1], edges[1:]
    if how == "add":
        totals = xp.cumulative_sum(values, dtype=values.dtype, include_initial=True)
        return target + (totals[stop] - totals[first])
    chosen = values[xp.clip(stop - 1 if how == "max" else first, 0, index.shape[0] - 1)]
    if how != "set":
        chosen = (xp.maximum if how == "max" else xp.minimum)(target, chosen)
    return xp.where(first < stop, chosen, target)


def count_by(index: Array, size: int) -> Array:
    """Return how often each of 0 to `size` − 1 occurs in `index`."""
    # On a GPU, atomic additions to a few counters would queue up.
    if compat.is_numpy_array(index) or (compat.is_cupy_array(index) and size <= 256 and index.size > 2**20):
        return namespace(index).bincount(index, minlength=size)
    return scatter("add", full(size, 0, index), index, full(index.shape, 1, index))


def invert(order: Array) -> Array:
    """Return the inverse of a permutation."""
    return scatter("set", namespace(order).empty_like(order), order, arange(order.shape[0], order))


def running_count(mask: Array) -> Array:
    """Return the number of true entries up to and including each."""
    xp = namespace(mask)
    return mask.cumsum() if xp is np else xp.cumulative_sum(cast(mask, xp.int32))


def run_starts(ordered: Array) -> Array:
    """Mark the entries of a 1-D array that differ from the one before."""
    xp = namespace(ordered)
    first = full(min(1, ordered.shape[0]), True, ordered, xp.bool)
    return xp.concat([first, ordered[1:] != ordered[:-1]]) if ordered.shape[0] > 1 else first


def distinct(x: Array) -> Array:
    """Return the different values of a 1-D array, in order."""
    ordered = namespace(x).sort(x, stable=False)
    return ordered[indices_of(run_starts(ordered))]


def ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Join `range(start, start + count)` for all entries. Also returns the entry that each came from."""
    xp = namespace(starts)
    owner = xp.repeat(arange(starts.shape[0], starts), counts) if compat.is_numpy_array(starts) else None
    ends = xp.cumulative_sum(counts)
    place = arange(int(ends[-1]) if ends.shape[0] else 0, starts)
    owner = xp.searchsorted(ends, cast(place, ends.dtype), side="right") if owner is None else owner
    return (starts + counts - ends)[owner] + place, owner


def kth_smallest(x: Array, k: int) -> Array:
    """Return the value that sorting the last axis would put at position `k`."""
    if k == 0:
        return namespace(x).min(x, axis=-1)
    if compat.is_numpy_array(x):
        return np.partition(x, k, axis=-1)[..., k]
    if compat.is_torch_array(x):
        return x.kthvalue(k + 1, dim=-1).values
    return namespace(x).sort(x, axis=-1)[..., k]


def first_least(x: Array, k: int) -> Array:
    """Return the first k places of a stable argsort of the last axis, which must hold no NaN."""
    if compat.is_jax_array(x):
        return sys.modules["jax"].lax.top_k(-x, k)[1]  # Of equal values it takes the first.
    if compat.is_numpy_array(x) and x.shape[-1] > 4 * k:
        found = np.flatnonzero(x <= kth_smallest(x, k - 1)[..., None])
        if found.size * x.shape[-1] == k * x.size:  # No row has a tie at its end.
            found = found.reshape(*x.shape[:-1], k)
            return np.take_along_axis(found, np.argsort(x.take(found), stable=True), -1) % x.shape[-1]
    return namespace(x).argsort(x, axis=-1, stable=True)[..., :k]


def rough_smallest(x: Array, k: int) -> Array:
    """Return the flat positions of the k least floats of the last axis, in rising order but for near-ties.

    None may be below 0 by more than rounding.
    """
    xp, length = namespace(x), x.shape[-1]
    if k == 1:
        places = xp.argmin(x, axis=-1, keepdims=True)
    elif compat.is_numpy_array(x):  # As in `_packed_argsort`.
        low_bits = (1 << (length - 1).bit_length()) - 1
        keys = x.view(f"i{x.itemsize}") & ~low_bits
        keys |= np.arange(length, dtype=keys.dtype)
        if length > 4 * k:
            keys.partition(k - 1, axis=-1)
            keys = keys[..., :k]
        places = np.sort(keys, axis=-1)[..., :k] & low_bits
    elif compat.is_torch_array(x):
        places = x.topk(k, dim=-1, largest=False).indices
    else:
        places = xp.argsort(x, axis=-1, stable=True)[..., :k]
    return places + xp.reshape(arange(math.prod(x.shape[:-1]), x) * length, (*x.shape[:-1], 1))


def set_rows(target: Array, rows: Array, values: Array) -> Array:
    """`scatter` that sets whole rows of a matrix."""
    if compat.is_numpy_array(target) or compat.is_cupy_array(target):
        target[rows] = values
        return target
    places = flat(rows[:, None] * target.shape[1] + arange(target.shape[1], rows))
    return namespace(target).reshape(scatter("set", flat(target), places, flat(values)), target.shape)


def coarsen(how: Literal["min", "max"], x: Array, size: int) -> Array:
    """Reduce each `size` consecutive entries of the last axis to one. The last run may be shorter."""
    if size == 1:
        return x
    if compat.is_numpy_array(x) and (size < 128 or x.shape[-1] % size):
        return (np.minimum if how == "min" else np.maximum).reduceat(x, np.arange(0, x.shape[-1], size), -1)
    if not compat.is_numpy_array(x) and size > 1024 and (size % 1024 == 0 or size >= x.shape[-1]):
        # A few long rows would leave a GPU idle.
        return coarsen(how, coarsen(how, x, 1024), -(-size // 1024))
    xp, size = namespace(x), min(size, x.shape[-1])
    return getattr(xp, how)(xp.reshape(pad(x, size), (*x.shape[:-1], -1, size)), axis=-1)


def argsort(x: Array) -> Array:
    """Stable argsort of a 1-D array."""
    if not compat.is_numpy_array(x) or x.size < 1000:
        return namespace(x).argsort(x, stable=True)
    # NumPy's stable sort is slow, except on input that is nearly in order.
    order = _packed_argsort(np.add(x, 0.0, dtype=np.float64))  # Adding zero makes −0 equal to 0.
    if x.size < 2**26 and (
        x.dtype == np.float32 or (x.dtype.kind == "i" and x.min() > -(2**26) and x.max() < 2**26)
    ):
        return order  # The positions overwrote only zeros.
    ordered = x[order]
    return order if (ordered[1:] >= ordered[:-1]).all() else order[np.argsort(ordered, stable=True)]


def lexsort(*keys: Array) -> Array:
    """Return the order by the first key, then by the second, and so on; at last by position."""
    order = argsort(keys[-1])
    for key in reversed(keys[:-1]):
        order = order[argsort(key[order])]
    return order


def rough_argsort(x: Array, width: Array, wide: bool) -> Array:
    """Sort each row of a float matrix, but perhaps not values that nearly tie. Returns flat positions.

    Unless `wide`, values within a thousandth of their row's `width` may count as ties, which is faster.
    """
    rows, length = x.shape
    if compat.is_numpy_array(x):
        shifted = np.subtract(x, x[:, :1], dtype=np.float64 if wide else x.dtype)
        order = _packed_argsort(
            shifted if wide else np.divide(shifted, width, out=np.empty(x.shape, np.float32))
        )
    elif compat.is_cupy_array(x):
        # CuPy sorts rows by comparisons, but a flat array by digits, which is faster.
        order = argsort(flat(x))
        return order if rows == 1 else order[argsort(cast(order // length, namespace(x).int32))]
    else:
        order = namespace(x).argsort(x, axis=-1, stable=True)
    return flat(order if rows == 1 and wide else order + arange(rows, x)[:, None] * length)


def _packed_argsort(x: HostArray) -> HostArray:
    """Overwrite the low bits of floats with their positions and sort them: NumPy vectorises that sort."""
    keys = x.view(f"i{x.itemsize}")
    low_bits = (1 << (x.shape[-1] - 1).bit_length()) - 1
    for start in range(0, x.shape[-1], _CACHED):
        part = keys[..., start : start + _CACHED]
        # Negative floats have their magnitudes in reverse order.
        part ^= (part >> (8 * x.itemsize - 1)) & np.iinfo(keys.dtype).max
        part &= ~low_bits
        part |= np.arange(start, start + part.shape[-1], dtype=keys.dtype)
    keys.sort(axis=-1)
    keys &= low_bits
    return keys


def set_slice(target: Array, columns: slice, values: Array) -> Array:
    """Set a slice of the last axis, in place where the library allows it, and return the result."""
    if isinstance(target, np.ndarray):
        target[..., columns] = values
        return target
    return xpx.at(target)[..., columns].set(values)
