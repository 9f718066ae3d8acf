"""ρ: the paper's two kernels, the density from nearest neighbours, and the choice among them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, HostArray, asarray, cast, fold, full, namespace, take
from ..geometry import rules
from ..geometry.elementwise import maximum
from .dc import dc_from_fraction, default_fraction
from .fixed_point import unit_for
from .knn import Neighbours, condense_neighbours, nearest_neighbours, usable
from .points import Points

GAUSSIAN_REACH = 4
"""In units of dc. A term beyond it is below 1.2e-7."""
GAUSSIAN_UP_TO = 5000
CUTOFF_MARGIN = 1 + 2**-16
"""Keeps the tied distances of a grid together inside an automatic cutoff, however they were rounded."""
KEEP_LISTS_FROM_AXES = 6
"""From here on, searching for δ afresh costs more than keeping the neighbour lists for it."""


@dataclass(frozen=True, eq=False)
class Density:
    rho: Array
    kind: HostArray
    """Per cloud: "gaussian", "cutoff", "knn" or "given"."""
    dc: HostArray
    """Per cloud; NaN where there is none."""


def estimate_density(
    points: Points, kind: str, dc: float | None, fraction: float | None, n_neighbors: int
) -> tuple[Density, Neighbours | None]:
    """Return ρ, and the neighbour lists if they were needed and are worth keeping."""
    clouds, xp = points.clouds, namespace(points.row)
    scale_given = dc is not None or fraction is not None
    if points.rows.rho is not None:
        widths = choose_dc(points, dc, fraction) if scale_given else np.full(clouds.count, np.nan)
        return Density(points.rows.rho[points.row], np.full(clouds.count, "given"), widths), None
    if kind in ("gaussian", "cutoff") or scale_given:
        kind = "cutoff" if kind == "cutoff" else "gaussian"
        widths = choose_dc(points, dc, fraction, kind)
        return Density(kernel_density(points, kind, widths), np.full(clouds.count, kind), widths), None

    gaussian, widths = (clouds.sizes <= GAUSSIAN_UP_TO) & (kind == "auto"), np.full(clouds.count, np.nan)
    if gaussian.any():
        widths = choose_dc(points, None, None)
        gaussian &= 4 * _count_lonely(points, widths) <= clouds.sizes
        widths = np.where(gaussian, widths, np.nan)
    rho, neighbours = (None, None) if gaussian.all() else knn_density(points, n_neighbors)
    if gaussian.any():
        smooth = kernel_density(points, "gaussian", widths)
        rho = smooth if rho is None else xp.where(clouds.spread(gaussian, rho) > 0, smooth, rho)
    return Density(rho, np.where(gaussian, "gaussian", "knn"), widths), neighbours


def choose_dc(points: Points, dc: float | None, fraction: float | None, kind: str = "gaussian") -> HostArray:
    n = points.clouds.sizes
    if dc is not None:
        return np.full(n.shape, float(dc))
    widths = dc_from_fraction(points, default_fraction(n) if fraction is None else np.full(n.shape, fraction))
    return widths * CUTOFF_MARGIN if kind == "cutoff" else widths


def bound_below(points: Points, distance: HostArray) -> Array:
    """Return the bound for pairs nearer than each cloud's distance. NaN admits none."""
    metric = points.metric
    measure = metric.measure_up_to(metric.length_below(np.nan_to_num(distance, posinf=np.inf)))
    return points.clouds.spread(np.where(np.isnan(distance), -1, measure), points.search.index.coordinates)


def kernel_density(points: Points, kind: str, dc: HostArray, unit: HostArray | None = None) -> Array:
    """ρᵢ = Σ wⱼ over d < dc, or Σ wⱼ·exp(−(d/dc)²); and the point's own weight beyond 1.

    `unit` is that of the fixed point, by default the finest that these points allow.
    """
    clouds, weight, like = points.clouds, points.weight, points.search.index.coordinates
    unit = clouds.spread(unit_for(clouds.total(weight), weight) if unit is None else unit, weight)
    if kind == "cutoff":
        sums = points.search.sum_within(bound_below(points, dc), weight * unit)
    else:
        with np.errstate(over="ignore", divide="ignore"):
            sharpness = np.fmin((dc * points.metric.scale) ** -2, np.finfo(points.metric.host_dtype).max)
            bound = bound_below(points, GAUSSIAN_REACH * dc)
        sums = points.search.sum_within(
            bound, cast(weight * unit, like.dtype), clouds.spread(sharpness, like)
        )
    return sums / unit if points.copies is None else sums / unit + maximum(weight - 1, 0)


def knn_density(points: Points, n_neighbors: int) -> tuple[Array, Neighbours | None]:
    """ρᵢ = the mean weight of the point and its K nearest, over their root mean square distance."""
    xp, weight, k = namespace(points.weight), points.weight, usable(points, n_neighbors)
    ragged = points.clouds.sizes.min() <= k

    def density(part: slice, lengths: Array, neighbours: Array) -> list[Array]:
        found, present = k, None
        if ragged:
            present = xp.isfinite(lengths)
            found = fold(xp.add, cast(present, weight.dtype))
            lengths = xp.where(present, lengths, xp.zeros_like(lengths))
        distances = rules.distance_of(cast(lengths, weight.dtype), points.metric.kind)
        squares = maximum(fold(xp.add, distances * distances), xp.finfo(lengths.dtype).smallest_normal)
        radius = xp.sqrt(squares / (maximum(found, 1) if ragged else k)) / points.metric.scale
        if ragged:
            radius = xp.where(asarray(found, radius) > 0, radius, xp.ones_like(radius))
        if points.copies is None:
            return [1 / radius]
        others = take(weight, neighbours)
        others = others if present is None else xp.where(present, others, xp.zeros_like(others))
        return [(weight[part] + fold(xp.add, others)) / (found + 1) / radius]

    if points.search.index.axes < KEEP_LISTS_FROM_AXES:
        return condense_neighbours(points, k, density, identify=points.copies is not None)[0], None
    lists = nearest_neighbours(points, k)
    rho = points.workers.each(
        lambda part: density(part, lists.lengths[:, part], lists.points[:, part])[0], points.size, k
    )
    return rho, lists


def _count_lonely(points: Points, dc: HostArray) -> HostArray:
    """Count each cloud's points that have no other within dc."""
    company = points.search.sum_within(bound_below(points, dc), full(points.size, 1, points.weight))
    return points.clouds.total(cast(company == 0, points.row.dtype))
