"""Checking users' arrays. Several messages keep the wording that scikit-learn's checks look for."""

import math
import sys
from typing import Any, NamedTuple

import array_api_compat as compat
import numpy as np

from ..arrays import Array, HostArray, arange, asarray, cast, flat, indices_of, namespace, to_host, widest
from ..arrays.devices import as_array, is_short_float, move
from ..options import Period

MAX_ROWS = 2**31 - 2**11
"""Keys are 32-bit integers, padding included."""


def is_dask(x: Any) -> bool:
    """Whether `x` is a Dask collection, found out without importing Dask."""
    return hasattr(type(x), "__dask_graph__") and x.__dask_graph__() is not None


def is_sparse(x: Any) -> bool:
    if compat.is_torch_array(x):
        return str(x.layout).startswith("torch.sparse")
    return is_scipy_sparse(x) or compat.is_pydata_sparse_array(x)


def is_scipy_sparse(x: Any) -> bool:
    """Whoever has such a matrix has imported SciPy, which is too slow to import for the question."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(x)


def as_numbers(name: str, values: Any) -> Array:
    """Return a dense array of real numbers, of whatever type."""
    if is_dask(values):
        raise TypeError(
            f"{name} is a Dask collection, but only decision_graph and DensityPeaks run on Dask, when fitted "
            f"on a Dask array; to work on one machine, pass {name}.compute()."
        )
    if is_sparse(values):
        remedy = f"pass {name}.toarray()" if is_scipy_sparse(values) else "make it dense"
        raise TypeError(f"{name} is sparse, which is not supported; {remedy}.")
    try:
        x = as_array(values)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a rectangular array of numbers, without text: {error}") from error
    xp = namespace(x)
    if is_short_float(x):
        return cast(x, widest("float", x))
    if xp.isdtype(x.dtype, "complex floating"):
        raise ValueError(f"Complex data not supported: {name} is {x.dtype}; pass its two parts as columns.")
    if not xp.isdtype(x.dtype, ("bool", "numeric")) or (isinstance(x, np.ndarray) and x.dtype.kind == "m"):
        raise ValueError(f"{name} holds text or other non-numbers ({x.dtype}); convert it to numbers first.")
    return x


def as_floats(name: str, values: Any) -> Array:
    """Return an array of float32, if it is that already, or else of the widest float."""
    x = as_numbers(name, values)
    return x if x.dtype == namespace(x).float32 else cast(x, widest("float", x))


def check_shape(X: Array, batches: bool) -> None:
    shape = tuple(X.shape)
    if X.ndim != 2 and not (batches and X.ndim == 3):
        wanted = "2-D (rows, columns)" + " or 3-D (clouds, rows, columns)" * batches
        remedy = "with X.reshape(-1, 1) if it is one column" if X.ndim < 2 else "to one row a point"
        raise ValueError(f"X must be {wanted}, but has shape {shape}. Reshape your data {remedy}.")
    if 0 in shape[:-1]:
        raise ValueError(f"X has no rows: 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if not shape[-1]:
        raise ValueError(f"X has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if math.prod(shape[:-1]) > MAX_ROWS:
        raise ValueError(f"X has shape {shape}, but at most {MAX_ROWS:,} rows are supported; split it.")


def check_columns(X: Array, columns: int, caller: str) -> None:
    if X.shape[1] != columns:
        raise ValueError(
            f"X has {X.shape[1]} features, but {caller.split('.')[0]} is expecting {columns} "
            "features as input."
        )


def finite_range(name: str, x: Array, shape: tuple[int, ...]) -> tuple[float, float]:
    """Return the least and the greatest value. `shape` is that of the rows, for naming a bad one."""
    xp = namespace(x)
    low, high = float(xp.min(x)), float(xp.max(x))
    if not (math.isfinite(low) and math.isfinite(high)):
        at = _first(~xp.isfinite(x))
        found = "NaN" if math.isnan(float(flat(x)[at])) else "infinity"
        row = _name_row(at // (math.prod(x.shape) // math.prod(shape)), shape)
        raise ValueError(f"{name} contains {found}, first in {row}; remove or fill such rows.")
    return low, high


def check_coordinates(X: Array, metric: str, shape: tuple[int, ...]) -> float:
    """Check `(rows, columns)` coordinates for a metric, and return their largest absolute value."""
    xp, (low, high) = namespace(X), finite_range("X", X, shape)
    if metric == "cosine" and bool(xp.any(zero := xp.all(X == 0, axis=1))):
        raise ValueError(
            f"X is all zero in {_name_row(_first(zero), shape)}, so it has no direction for "
            "metric='cosine'; remove such rows."
        )
    if metric == "haversine":
        if X.shape[1] != 2:
            raise ValueError(
                f"metric='haversine' takes latitude and longitude, but X has {X.shape[1]} columns."
            )
        if bool(xp.any(beyond := abs(X[:, 0]) > math.pi / 2 + 1e-6)):
            raise ValueError(
                f"metric='haversine' takes latitude, then longitude, in radians, but "
                f"{_name_row(_first(beyond), shape)} of X has latitude {float(X[_first(beyond), 0]):g}; "
                "convert degrees with numpy.radians, or on the command line give --degrees."
            )
    return max(-low, high)


class CheckedRows(NamedTuple):
    X: Array
    weight: Array | None
    rho: Array | None
    magnitude: float = 0.0
    """The largest absolute value of `X`."""

    @property
    def counted(self) -> Array:
        """The numbers of the rows that have weight."""
        return arange(self.X.shape[0], self.X) if self.weight is None else indices_of(self.weight > 0)


def check_rows(X: Array, weight: Any, rho: Any, metric: str, shape: tuple[int, ...]) -> CheckedRows:
    """Make every check that takes one row at a time, and so serves a chunk as it does the whole input."""
    xp, weight = namespace(X), per_row("sample_weight", weight, X, shape)
    if weight is not None:
        if bool(xp.any(weight < 0)):
            at = _first(weight < 0)
            raise ValueError(
                f"sample_weight is negative ({float(weight[at]):g}) in {_name_row(at, shape)}; give 0 or more."
            )
        if metric == "cosine":  # Zeros that only pad a cloud need no direction of their own.
            X = xp.where(((weight == 0) & xp.all(X == 0, axis=1))[:, None], asarray(1, X), X)
    magnitude = 0.0 if metric == "precomputed" else check_coordinates(X, metric, shape)
    return CheckedRows(X, weight, per_row("rho", rho, X, shape), magnitude)


def per_row(name: str, values: Any, X: Array, shape: tuple[int, ...]) -> Array | None:
    """Return one finite value a row, flat, in the library and on the device of `X`."""
    if values is None:
        return None
    x = as_floats(name, values)
    if tuple(x.shape) != shape:
        raise ValueError(f"{name} has shape {tuple(x.shape)}; give one value a row of X, shape {shape}.")
    x = cast(flat(move(x, X)), widest("float", X))
    finite_range(name, x, shape)
    return x


def check_heaviest(heaviest: Array, batched: bool = False) -> None:
    """Check the largest weight of each cloud."""
    xp = namespace(heaviest)
    if bool(xp.any(heaviest == 0)):
        where = f" of cloud {_first(heaviest == 0)}" if batched else ""
        raise ValueError(
            f"sample_weight is zero in every row{where}; give at least one row a positive weight."
        )
    top, most = float(xp.max(heaviest)), float(xp.finfo(heaviest.dtype).max) ** 0.5
    if not 1 / most < top < most:
        raise ValueError(f"sample_weight reaches {top:g}, too extreme to add up; rescale it towards 1.")


def periods(period: Period, columns: int) -> HostArray | None:
    """Return one period a column; infinity marks an open axis."""
    if period is None:
        return None
    if isinstance(period, list | tuple):
        period = [math.inf if length is None else length for length in period]
    values = to_host(as_floats("period", period))
    if values.shape not in ((), (columns,)):
        raise ValueError(
            f"period={period!r} does not fit the {columns} columns of X; give one value, or one a column."
        )
    if not (values > 0).all():
        raise ValueError(f"period={period!r} is not positive; give lengths, with None for an open axis.")
    return np.broadcast_to(values, (columns,)).astype(np.float64)


def _first(mask: Array) -> int:
    return int(indices_of(mask)[0])


def _name_row(at: int, shape: tuple[int, ...]) -> str:
    return f"row {at}" if len(shape) == 1 else f"row {at % shape[1]} of cloud {at // shape[1]}"
