"""Checking users' arrays. Several messages keep the wording that scikit-learn's checks look for."""

import math
import sys
from typing import Any, NamedTuple

import array_api_compat as compat
import numpy as np

from ..arrays import (
    Array,
    DType,
    HostArray,
    arange,
    asarray,
    cast,
    flat,
    indices_of,
    namespace,
    take,
    to_host,
    widest,
)
from ..arrays.devices import as_array, is_short_float, move
from ..options import Period

MAX_ROWS = 2**31 - 2**11
"""Keys are 32-bit integers, padding included."""
HIGHEST_LATITUDE = math.pi / 2 + 1e-6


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
            f"{name} is a Dask collection, but this runs on Dask only if X is a Dask array, and the similarity "
            f"method and dc_sweep never do; to work on one machine, pass {name}.compute()."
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
        return cast(x, xp.float32)
    if xp.isdtype(x.dtype, "complex floating"):
        raise ValueError(f"Complex data not supported: {name} is {x.dtype}; pass its two parts as columns.")
    if not xp.isdtype(x.dtype, ("bool", "numeric")) or (isinstance(x, np.ndarray) and x.dtype.kind == "m"):
        raise ValueError(f"{name} holds text or other non-numbers ({x.dtype}); convert it to numbers first.")
    return x


def as_floats(name: str, values: Any) -> Array:
    x = as_numbers(name, values)
    return cast(x, float_for(x))


def float_for(x: Array) -> DType:
    """Return the type to compute in: float32 for floats of up to 32 bits, and else the widest float."""
    xp = namespace(x)
    is_narrow = xp.isdtype(x.dtype, "real floating") and xp.finfo(x.dtype).bits <= 32
    return xp.float32 if is_narrow else widest("float", x)


def check_shape(X: Array, batches: bool, may_be_empty: bool = False) -> None:
    shape = tuple(X.shape)
    if X.ndim == 3 and not batches:
        raise ValueError(
            f"X must be 2-D (rows, columns), but has shape {shape}. If it is a batch of clouds, pass it to "
            "decision_graph or gap_clusters, which take one; or pass one cloud at a time."
        )
    if X.ndim not in (2, 3):
        wanted = "2-D (rows, columns)" + " or 3-D (clouds, rows, columns)" * batches
        remedy = "with X.reshape(-1, 1) if it is one column" if X.ndim < 2 else "to one row a point"
        raise ValueError(f"X must be {wanted}, but has shape {shape}. Reshape your data {remedy}.")
    if 0 in shape[: -2 if may_be_empty else -1]:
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


def check_columns_for(X: Array, metric: str) -> None:
    if metric == "haversine" and X.shape[-1] != 2:
        raise ValueError(f"metric='haversine' takes latitude and longitude, but X has {X.shape[-1]} columns.")


class RowNames(NamedTuple):
    """Names the entries of a flat array in errors, by the rows of the user's input."""

    shape: tuple[int, ...] = ()
    """That of the rows of a batch."""
    rows: Array = None
    """The entries' rows, unless they are all in order."""

    def __call__(self, at: int) -> str:
        at = at if self.rows is None else int(self.rows[at])
        return (
            f"row {at}" if len(self.shape) < 2 else f"row {at % self.shape[1]} of cloud {at // self.shape[1]}"
        )


IN_ORDER = RowNames()


def finite_range(name: str, x: Array, row_name: RowNames = IN_ORDER) -> tuple[float, float]:
    """Return the least and the greatest value."""
    xp = namespace(x)
    low, high = float(xp.min(x)), float(xp.max(x))
    if not (math.isfinite(low) and math.isfinite(high)):
        at = _first(~xp.isfinite(x))
        found = "NaN" if math.isnan(float(flat(x)[at])) else "infinity"
        row = row_name(at // math.prod(x.shape[1:]))
        raise ValueError(
            f"{name} contains {found}, first in {row}; fill such rows, or leave them out with `where`."
        )
    return low, high


def check_coordinates(X: Array, metric: str, row_name: RowNames = IN_ORDER) -> float:
    """Check `(rows, columns)` coordinates for a metric, and return their largest absolute value."""
    xp, (low, high) = namespace(X), finite_range("X", X, row_name)
    if metric == "cosine" and bool(xp.any(zero := xp.all(X == 0, axis=1))):
        raise ValueError(
            f"X is all zero in {row_name(_first(zero))}, so it has no direction for "
            "metric='cosine'; remove such rows."
        )
    if metric == "haversine":
        check_columns_for(X, metric)
        if bool(xp.any(beyond := abs(X[:, 0]) > HIGHEST_LATITUDE)):
            raise ValueError(
                f"metric='haversine' takes latitude, then longitude, in radians, but "
                f"{row_name(_first(beyond))} of X has latitude {float(X[_first(beyond), 0]):g}; "
                "convert degrees with numpy.radians, or on the command line give --degrees."
            )
    return max(-low, high)


class Rows(NamedTuple):
    """Rows of the input, flat, with what was given for each."""

    X: Array
    weight: Array | None = None
    rho: Array | None = None
    row: Array | None = None
    """Their numbers in the input, unless they are all of it."""

    @property
    def counted(self) -> Array:
        """The places of the rows that have weight."""
        return arange(self.X.shape[0], self.X) if self.weight is None else indices_of(self.weight > 0)

    def only(self, marked: Array) -> "Rows":
        places = indices_of(marked)
        X, weight, rho, row = (None if x is None else take(x, places, axis=0) for x in self)
        return Rows(X, weight, rho, places if row is None else row)

    def with_placeholders(self, marked: Array, metric: str) -> "Rows":
        """Give the marked rows values that pass every check."""
        xp = namespace(marked)
        X = xp.where(marked[:, None], asarray(int(metric == "cosine"), self.X), self.X)
        weight, rho = (
            None if x is None else xp.where(marked, asarray(1, x), x) for x in (self.weight, self.rho)
        )
        return Rows(X, weight, rho, self.row)


def check_rows(rows: Rows, metric: str, row_name: RowNames) -> tuple[Rows, float]:
    """Make every check that takes one row at a time, and so serves a chunk as it does the whole input.

    Also returns the largest absolute value of `X`.
    """
    X, weight = with_directions(rows.X, rows.weight, metric), rows.weight
    if weight is not None and finite_range("sample_weight", weight, row_name)[0] < 0:
        at = _first(weight < 0)
        raise ValueError(
            f"sample_weight is negative ({float(weight[at]):g}) in {row_name(at)}; give 0 or more."
        )
    magnitude = 0.0 if metric == "precomputed" else check_coordinates(X, metric, row_name)
    if rows.rho is not None:
        finite_range("rho", rows.rho, row_name)
    return rows._replace(X=X), magnitude


def with_directions(X: Array, weight: Array | None, metric: str) -> Array:
    """Zeros that only pad a cloud, with weight 0, need no direction of their own."""
    if weight is None or metric != "cosine":
        return X
    xp = namespace(X)
    return xp.where(((weight == 0) & xp.all(X == 0, axis=1))[:, None], asarray(1, X), X)


def check_one_a_row(name: str, given: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if given != shape:
        raise ValueError(f"{name} has shape {given}; give one value a row of X, shape {shape}.")


def per_row(name: str, values: Any, X: Array, shape: tuple[int, ...]) -> Array | None:
    """Return one float a row, flat, in the library and on the device of `X`."""
    if values is None:
        return None
    x = as_floats(name, values)
    check_one_a_row(name, tuple(x.shape), shape)
    return cast(flat(move(x, X)), widest("float", X))


def as_mask(where: Any) -> Array:
    mask = as_numbers("where", where)
    if 0 not in mask.shape and not namespace(mask).isdtype(mask.dtype, "bool"):
        raise TypeError(f"where holds {mask.dtype}; give True or False for each row, such as X[:, 2] > 0.")
    return cast(mask, namespace(mask).bool)


def check_heaviest(heaviest: HostArray, batched: bool = False) -> None:
    """Check the largest weight of each cloud."""
    if not heaviest.all():
        where = f" of cloud {_first(heaviest == 0)}" if batched else ""
        raise ValueError(
            f"sample_weight is zero in every row{where}; give at least one row a positive weight."
        )
    top, most = float(heaviest.max()), float(np.finfo(heaviest.dtype).max) ** 0.5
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
