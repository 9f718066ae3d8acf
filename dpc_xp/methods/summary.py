"""Per-cluster figures: weight, centroid, bounding box and peak."""

import math

from ..arrays import Array, cast, fold, full, indices_of, namespace, scatter
from ..arrays.fixed_point import exact_totals
from ..geometry import rules
from ..geometry.elementwise import maximum
from ..spaces.protocol import Peaks, Space
from .labels import Partition


def summarise(peaks: Peaks, clusters: Partition) -> dict[str, Array]:
    space = peaks.space.local()
    xp, metric, centers = namespace(peaks.rho), space.metric, clusters.centers
    members = indices_of(clusters.label >= 0)
    label, k = clusters.label[members], centers.shape[0]
    weight = exact_totals(space.weight[members], label, k)
    columns = {"weight": weight, "rho": peaks.rho[centers], "delta": peaks.delta[centers]}
    if metric.kind == rules.PRECOMPUTED:
        return columns
    share = space.weight[members] / weight[label]

    def mean(values: Array) -> Array:
        return exact_totals(share * cast(values, share.dtype), label, k)

    X, rows, figures = space.X, space.row[members], []
    for axis, period in enumerate(_periods(space)):
        values, center = (cast(X[:, axis][at], share.dtype) for at in (rows, space.row[centers]))
        if math.isfinite(period):
            # Unroll each cluster around its circular mean, so that one across the seam stays whole.
            angle = (values - center[label]) * (math.tau / period)
            center = center + xp.atan2(mean(xp.sin(angle)), mean(xp.cos(angle))) * (period / math.tau)
            values = values - xp.round((values - center[label]) / period) * period
        low = scatter("min", full(k, math.inf, values), label, values)
        high = scatter("max", full(k, -math.inf, values), label, values)
        # A cluster that is all noise has only its centre to stand for it.
        low, high = (xp.where(weight > 0, corner, center) for corner in (low, high))
        figures.append((center + mean(values - center[label]), low, high))
    centroid, low, high = (xp.stack(column, axis=1) for column in zip(*figures, strict=True))

    if metric.on_sphere:
        unit = space.locate(members)[: 3 if metric.kind == rules.HAVERSINE else X.shape[1], :]
        direction = xp.stack([mean(unit[axis, :]) for axis in range(unit.shape[0])])
        centroid = _on_sphere(direction, metric.kind)
    return columns | {"centroid": centroid, "low": low, "high": high}


def _periods(space: Space) -> list[float]:
    metric, columns = space.metric, space.X.shape[1]
    if metric.kind == rules.HAVERSINE:
        return [math.inf, math.tau]
    return (
        [math.inf] * columns if metric.period is None else (metric.period[:columns] / metric.scale).tolist()
    )


def _on_sphere(direction: Array, kind: int) -> Array:
    """Turn mean unit vectors into unit vectors, or into latitude and longitude."""
    xp = namespace(direction)
    if kind == rules.COSINE:
        return (direction / maximum(xp.sqrt(fold(xp.add, direction * direction)), 1e-30)).T
    x, y, z = (direction[axis, :] for axis in range(3))
    return xp.stack([xp.atan2(z, xp.hypot(x, y)), xp.atan2(y, x)], axis=1)
