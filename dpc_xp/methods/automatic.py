"""Centres chosen automatically."""

from ..arrays import Array, namespace
from .centers import by_count
from .delta import Peaks
from .density import Density
from .points import Points


def automatic_centers(points: Points, peaks: Peaks, density: Density) -> Array:
    """Cut the ranked γ at its widest gap in log scale."""
    xp = namespace(peaks.rho)
    ranked = by_count(points, peaks, min(points.size, max(3, int(points.size**0.5))))
    if ranked.shape[0] < 3:
        return ranked[:1]
    score = xp.log(peaks.gamma[ranked][1:] + 1e-30)
    return ranked[: int(xp.argmax(score[:-1] - score[1:])) + 2]
