"""ρ: the paper's two kernels, the density from nearest neighbours, and the choice among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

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
    clouds, given = points.clouds, points.rows.rho
    kinds, widths = choose_density(
        kind if given is None else "given",
        dc,
        fraction,
        clouds.sizes,
        partial(dc_from_fraction, points),
        lambda dc: clouds.total(cast(lonely(points, dc), points.row.dtype)),
    )
    if given is not None:
        return Density(given[points.row], kinds, widths), None
    knn = kinds == "knn"
    rho, neighbours = knn_density(points, n_neighbors) if knn.any() else (None, None)
    if not knn.all():
        summed = kernel_density(points, kinds[~knn][0], widths)
        rho = summed if rho is None else namespace(rho).where(clouds.spread(knn, rho) > 0, rho, summed)
    return Density(rho, kinds, widths), neighbours


def choose_density(
    kind: str,
    dc: float | None,
    fraction: float | None,
    n: HostArray,
    dc_at: Callable[[HostArray], HostArray],
    count_lonely: Callable[[HostArray], HostArray],
) -> tuple[HostArray, HostArray]:
    """Return the kind of density and the dc, or NaN, for clouds of `n` points.

    The two functions measure the clouds: dc at a fraction, and how many points are `lonely` at a dc.
    """
    if dc is not None:
        widths = np.full(n.shape, float(dc))
    elif fraction is not None or kind in ("gaussian", "cutoff"):
        widths = dc_at(default_fraction(n) if fraction is None else np.full(n.shape, fraction))
        widths = widths * CUTOFF_MARGIN if kind == "cutoff" else widths
    elif kind == "auto" and (small := n <= GAUSSIAN_UP_TO).any():
        widths = dc_at(default_fraction(n))
        widths = np.where(small & (4 * count_lonely(widths) <= n), widths, np.nan)
    else:
        widths = np.full(n.shape, np.nan)
    kinds = np.where(np.isnan(widths), "knn", "gaussian") if kind == "auto" else np.full(n.shape, kind)
    return kinds, widths


def lonely(points: Points, dc: HostArray) -> Array:
    """Mark the points that have no other within dc."""
    return points.search.sum_within(bound_below(points, dc), full(points.size, 1, points.weight)) == 0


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
    """Return ρ, and the neighbour lists if they are worth keeping."""
    k = usable(points, n_neighbors)
    density = knn_formula(points, k)
    if points.search.index.axes < KEEP_LISTS_FROM_AXES:
        return condense_neighbours(points, k, density, identify=points.copies is not None)[0], None
    lists = nearest_neighbours(points, k)
    rho = points.workers.each(
        lambda part: density(part, lists.lengths[:, part], lists.points[:, part])[0], points.size, k
    )
    return rho, lists


def knn_formula(points: Points, k: int) -> Callable[[slice, Array, Array], list[Array]]:
    """ρᵢ = the mean weight of the point and its K nearest, over their root mean square distance."""
    xp, weight = namespace(points.weight), points.weight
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

    return density
