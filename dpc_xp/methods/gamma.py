"""γ = ρ·δ, by which centres are chosen and numbered."""

import math

from ..arrays import Array, asarray, cast, namespace
from ..spaces.protocol import Peaks


def height_of(peaks: Peaks) -> Array:
    """Return ρ. A given one may be negative, and counts from its least value."""
    clouds, rho = peaks.space.clouds, peaks.rho
    return rho if peaks.space.given_rho is None else clouds.above_smallest(rho)


def gamma_of(height: Array, delta: Array) -> Array:
    return height * cast(delta, height.dtype)


def by_gamma(peaks: Peaks, count: int | None = None, among: Array = None) -> Array:
    """Return all points or the marked ones, or the first `count` of each cloud, by falling γ."""
    xp, gamma = namespace(peaks.rho), gamma_of(height_of(peaks), peaks.delta)
    gamma = xp.where(
        peaks.parent < 0, asarray(math.inf, gamma), gamma
    )  # Only rounding could put another first.
    score = gamma if among is None else xp.where(among, gamma, asarray(-math.inf, gamma))
    return peaks.top(score, None if count is None else int(count))
