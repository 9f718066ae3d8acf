"""The border of each cluster, and its halo: the points less dense than the border is at its densest."""

import math

import numpy as np

from ..arrays import Array, HostArray, asarray, cast, full, indices_of, namespace, scatter, take
from ..engines.seam import NO_KEY
from ..geometry.elementwise import maximum, minimum
from .delta import Peaks
from .density import GAUSSIAN_REACH, Density, bound_below
from .knn import condense_neighbours, usable
from .points import Points


def crossing_density(points: Points, peaks: Peaks, density: Density, label: Array, n_neighbors: int) -> Array:
    """Return each point's largest (ρᵢ + ρⱼ)/2 over near points j of other clusters; −∞ off the border."""
    xp, has_dc, last = namespace(label), ~np.isnan(density.dc), points.size - 1
    standing = last - peaks.rank  # Larger is denser, and −1 is none.
    rival = None
    if has_dc.any():
        kinds = xp.where(label >= 0, label, asarray(NO_KEY, label))
        rival = points.search.largest_within(bound_below(points, density.dc), kinds, standing)
    if not has_dc.all():

        def densest_rival(part: slice, _: Array, neighbours: Array) -> list[Array]:
            theirs = take(label, neighbours)
            foreign = (theirs != label[part]) & (theirs >= 0)
            return [xp.max(xp.where(foreign, take(standing, neighbours), asarray(-1, standing)), axis=0)]

        listed = condense_neighbours(points, usable(points, n_neighbors), densest_rival)[0]
        rival = listed if rival is None else xp.where(points.clouds.spread(has_dc, label) > 0, rival, listed)
    assert rival is not None
    mean = peaks.rho / 2 + peaks.rho[take(peaks.order, minimum(last - rival, last))] / 2
    return xp.where((rival >= 0) & (label >= 0), mean, asarray(-math.inf, mean))


def border_levels(crossing: Array, label: Array, n_clusters: int) -> Array:
    """Return the density of each cluster's border at its densest. An extra last one serves label −1."""
    border = indices_of(crossing > -math.inf)
    return scatter("max", full(n_clusters + 1, -math.inf, crossing), label[border], crossing[border])


def halo(rho: Array, label: Array, levels: Array) -> Array:
    return rho < levels[label]


def extremes_of_cores(weight: Array, rho: Array, delta: Array, is_core: Array) -> HostArray:
    """Return the largest weight over ρ among the points that are no noise, and their largest δ."""
    xp, none = namespace(weight), asarray(0, weight)
    sparseness = weight / maximum(rho, weight * 1e-30)
    return np.array(
        [float(xp.max(xp.where(is_core, cast(x, none.dtype), none))) for x in (sparseness, delta)]
    )


def reach_of_cores(kind: str, dc: float, sparseness: float, longest: float) -> float:
    """Return the distance from the nearest point beyond which a new one is sparser than any that is no noise."""
    if kind == "knn":
        return float(sparseness)
    if kind == "gaussian":
        return float(dc) * min(math.sqrt(math.log(max(sparseness, math.e))), GAUSSIAN_REACH)
    return float(longest if math.isnan(dc) else dc)
