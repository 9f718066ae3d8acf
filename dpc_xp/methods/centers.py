"""Choosing centres on the decision graph. Each choice returns points, and always holds the roots."""

import math

from ..arrays import Array, HostArray, arange, cast, indices_of, kth_smallest, namespace, widest
from .delta import Peaks
from .points import Points


def by_gamma(points: Points, peaks: Peaks, chosen: Array) -> Array:
    """Order points by cloud, then by falling γ; at equal γ, the denser first."""
    # No γ exceeds the root's, but for rounding.
    is_follower = cast(peaks.parent[chosen] >= 0, chosen.dtype)
    return chosen[points.clouds.subset(chosen).order(is_follower, -peaks.gamma[chosen], peaks.rank[chosen])]


def by_count(points: Points, peaks: Peaks, count: int | HostArray) -> Array:
    """The points of largest γ."""
    if isinstance(count, int) and points.clouds.count == 1:
        least = kth_smallest(peaks.gamma, points.size - count)
        shortlist = indices_of((peaks.gamma >= least) | (peaks.parent < 0))
    else:
        shortlist = arange(points.size, peaks.parent)
    ranked = by_gamma(points, peaks, shortlist)
    clouds = points.clouds.subset(ranked)
    return ranked[indices_of(clouds.places(ranked) < clouds.spread(count, ranked))]


def by_thresholds(points: Points, peaks: Peaks, min_rho: float | None, min_delta: float | None) -> Array:
    """The points above the given thresholds. With `min_delta` alone, the roots always are centres."""
    if min_rho is None:
        return indices_of(exceeds(peaks.delta, min_delta) | (peaks.parent < 0))
    chosen = indices_of(exceeds(peaks.rho, min_rho) & exceeds(peaks.delta, min_delta))
    if not points.clouds.subset(chosen).sizes.all():
        raise no_centre(min_rho, min_delta, peaks.rho, peaks.delta)
    return chosen


def exceeds(values: Array, threshold: float | None) -> Array:
    """Compare exactly, also float32 values with a threshold that float32 cannot hold."""
    real = widest("float", values)
    return cast(values, real) > (-math.inf if threshold is None else float(threshold))


def no_centre(min_rho: float, min_delta: float | None, rho: Array, delta: Array) -> ValueError:
    xp = namespace(rho)
    asked = f"min_rho={min_rho}" + ("" if min_delta is None else f" and min_delta={min_delta}")
    rho_range, delta_range = (f"{float(xp.min(x)):.4g} to {float(xp.max(x)):.4g}" for x in (rho, delta))
    return ValueError(
        f"No point is above {asked}: rho runs from {rho_range}, delta from {delta_range}. Lower them."
    )
