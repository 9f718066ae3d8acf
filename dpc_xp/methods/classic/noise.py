"""The paper's two kinds of noise: the halo of each cluster, and outliers."""

import math

import numpy as np

from ...arrays import Array, asarray, cast, namespace
from ...options import CutOptions
from ...spaces.protocol import Neighbourhoods, Peaks
from ..labels import Partition
from .centers import exceeds
from .density import GAUSSIAN_REACH, Density


def border_density(peaks: Peaks, density: Density, label: Array) -> Array:
    """Return each point's largest (ρᵢ + ρⱼ)/2 over near points j of other clusters; −∞ off the border."""
    xp, space, has_dc = namespace(label), peaks.space, ~np.isnan(density.dc)
    rival = peaks.densest_rival(label, density.dc) if has_dc.any() else None
    if not has_dc.all():
        listed = space.over_neighbours(density.n_neighbors, _densest_rival, label, peaks.rho)
        rival = listed if rival is None else xp.where(space.clouds.spread(has_dc, label) > 0, rival, listed)
    assert rival is not None
    return xp.where(label >= 0, peaks.rho / 2 + rival / 2, asarray(-math.inf, rival))


def halo(peaks: Peaks, clusters: Partition, on_border: Array) -> Array:
    """Mark the points that are less dense than their cluster's border is at its densest."""
    levels = peaks.space.by_label(
        "max", on_border, clusters.label, clusters.n_clusters + 1
    )  # The last is for −1.
    return peaks.rho < peaks.space.look_up(levels, clusters.label)


def outliers(peaks: Peaks, cut: CutOptions) -> Array:
    """Mark the points that are isolated but not dense, and all that hang from them. It takes both thresholds."""
    if cut.min_rho is None or cut.min_delta is None:
        return peaks.delta < 0
    is_thin, none = cast(~exceeds(peaks.rho, cut.min_rho), peaks.parent.dtype), asarray(-1, peaks.parent)
    return peaks.inherit(namespace(is_thin).where(exceeds(peaks.delta, cut.min_delta), is_thin, none)) > 0


def reach_of_cores(peaks: Peaks, density: Density, cores: Partition) -> float:
    """Return the distance from the nearest point beyond which a new one is sparser than any that kept its label."""
    xp, weight, (kind,), (dc,) = namespace(peaks.rho), peaks.space.weight, density.kind, density.dc

    def largest(values: Array, among: Array) -> float:
        return float(xp.max(xp.where(among, values, asarray(0, values))))

    if kind in ("knn", "gaussian"):
        sparsest = largest(weight / xp.maximum(peaks.rho, weight * 1e-30), cores.label >= 0)
        widths = min(math.sqrt(math.log(max(sparsest, math.e))), GAUSSIAN_REACH)
        return sparsest if kind == "knn" else float(dc) * widths
    if math.isnan(dc):
        return largest(peaks.delta, (cores.label >= 0) & (peaks.space.numbered(cores.centers) < 0))
    return float(dc)


def _densest_rival(near: Neighbourhoods) -> Array:
    xp, (own, _), (label, rho) = namespace(near.lengths), near.own, near.theirs
    return xp.max(xp.where((label != own) & (label >= 0), rho, asarray(-math.inf, rho)), axis=0)
