"""Choosing centres on the decision graph. Each choice returns points, and always holds the roots."""

import math
from typing import Any, Protocol

import numpy as np

from ..arrays import Array, HostArray, arange, cast, indices_of, kth_smallest, namespace, to_host, widest
from ..arrays.devices import as_array
from .clouds import Clouds
from .delta import Peaks
from .points import Points


class Counted(Protocol):
    """All that ranking needs to know of the points besides their decision graph."""

    @property
    def clouds(self) -> Clouds: ...


def by_gamma(points: Counted, peaks: Peaks, chosen: Array) -> Array:
    """Order points by cloud, then by falling γ; at equal γ, the denser first."""
    # No γ exceeds the root's, but for rounding.
    is_follower = cast(peaks.parent[chosen] >= 0, chosen.dtype)
    return chosen[points.clouds.subset(chosen).order(is_follower, -peaks.gamma[chosen], peaks.rank[chosen])]


def by_count(points: Counted, peaks: Peaks, count: int | HostArray) -> Array:
    """The points of largest γ."""
    if isinstance(count, int) and points.clouds.count == 1:
        least = kth_smallest(peaks.gamma, points.clouds.n_points - count)
        shortlist = indices_of((peaks.gamma >= least) | (peaks.parent < 0))
    else:
        shortlist = arange(points.clouds.n_points, peaks.parent)
    ranked = by_gamma(points, peaks, shortlist)
    clouds = points.clouds.subset(ranked)
    return ranked[indices_of(clouds.places(ranked) < clouds.spread(count, ranked))]


def by_thresholds(
    points: Points, peaks: Peaks, min_rho: float | None, min_delta: float | None, kind: HostArray
) -> Array:
    chosen = above_thresholds(peaks, min_rho, min_delta)
    if not points.clouds.subset(chosen).sizes.all():
        raise no_centre(min_rho, min_delta, peaks.rho, peaks.delta, kind)
    return chosen


def above_thresholds(peaks: Peaks, min_rho: float | None, min_delta: float | None) -> Array:
    """The points above the given thresholds. With `min_delta` alone, the roots always are centres."""
    if min_rho is None:
        return indices_of(exceeds(peaks.delta, min_delta) | (peaks.parent < 0))
    return indices_of(exceeds(peaks.rho, min_rho) & exceeds(peaks.delta, min_delta))


def given_rows(centers: Any, shape: tuple[int, ...]) -> HostArray:
    """Check rows chosen by hand, and number them through all clouds. `shape` is that of the input's rows."""
    rows, n, batched = to_host(as_array(centers)), shape[-1], len(shape) > 1
    if rows.dtype.kind not in "iu" or not rows.size or rows.shape[:-1] != shape[:-1] or not rows.ndim:
        raise ValueError(f"centers={rows} must list row numbers{', one list a cloud' * batched}.")
    rows = rows.astype(np.int64).reshape(-1, rows.shape[-1])
    if (outside := (rows < -batched) | (rows >= n)).any():
        raise ValueError(f"centers holds {rows[outside][0]}, but the rows run from 0 to {n - 1}.")
    return (rows + np.arange(len(rows))[:, None] * n)[rows >= 0]


def check_given(rows: HostArray, chosen: HostArray) -> None:
    """Check the points of rows chosen by hand. The rows serve only to name what is wrong."""
    if (chosen < 0).any():
        raise ValueError(f"centers holds row {rows[chosen < 0][0]}, which has weight 0; choose another.")
    if (counts := np.unique_counts(chosen)).counts.max(initial=1) > 1:
        same = rows[chosen == counts.values[counts.counts.argmax()]]
        raise ValueError(f"centers holds the rows {same.tolist()}, which are one point; keep one of them.")


def check_roots(chosen: HostArray, roots: HostArray, root_rows: HostArray) -> None:
    if (missing := root_rows[~np.isin(roots, chosen)]).size:
        raise ValueError(f"centers must hold the root, row {missing[0]}: no point is denser. Add it.")


def exceeds(values: Array, threshold: float | None) -> Array:
    """Compare exactly, also float32 values with a threshold that float32 cannot hold."""
    real = widest("float", values)
    return cast(values, real) > (-math.inf if threshold is None else float(threshold))


def no_centre(
    min_rho: float | None, min_delta: float | None, rho: Array, delta: Array, kind: HostArray
) -> ValueError:
    xp = namespace(rho)
    asked = f"min_rho={min_rho}" + ("" if min_delta is None else f" and min_delta={min_delta}")
    rho_range, delta_range = (f"{float(xp.min(x)):.4g} to {float(xp.max(x)):.4g}" for x in (rho, delta))
    other = ", or give density='gaussian' if they are meant for the paper's rho" * ("knn" in kind)
    return ValueError(
        f"No point is above {asked}: rho, the {' or '.join(np.unique(kind))} density, runs from {rho_range}, "
        f"delta from {delta_range}. Lower them{other}."
    )
