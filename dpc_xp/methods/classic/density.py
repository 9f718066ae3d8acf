"""dc and ρ: the paper's two kernels, the density from nearest neighbours, and the choice among them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array, HostArray, asarray, cast, fold, namespace, widest
from ...geometry import rules
from ...geometry.elementwise import maximum
from ...geometry.metrics import Metric
from ...options import DensityOptions
from ...spaces.protocol import Neighbourhoods, Space

GAUSSIAN_REACH = 4
"""In units of dc. A term beyond it is below 1.2e-7."""
GAUSSIAN_UP_TO = 5000
CUTOFF_MARGIN = 1 + 2**-16
"""Keeps the tied distances of a grid together inside an automatic cutoff, however they were rounded."""


class Density(NamedTuple):
    """Which density each cloud has."""

    kind: HostArray
    """Of "gaussian", "cutoff", "knn" and "given"."""
    dc: HostArray
    """NaN where there is none."""
    n_neighbors: int


def default_fraction(n: HostArray) -> HostArray:
    """The paper's 2%, bounded so that a point has 4 to 100 neighbours on average."""
    others = np.maximum(n - 1, 1)
    return np.minimum(np.clip(0.02 * others, 4, 100) / others, 0.5)


def choose_density(space: Space, options: DensityOptions) -> Density:
    kind, clouds = options.density if space.given_rho is None else "given", space.clouds
    asked, dc = options.neighbor_fraction, np.full(clouds.count, np.nan)
    if options.dc is not None:
        dc = np.full(clouds.count, float(options.dc))
    elif asked is not None or kind in ("gaussian", "cutoff"):
        fraction = default_fraction(clouds.sizes) if asked is None else np.full(clouds.count, asked)
        dc = space.pair_quantile(fraction) * (CUTOFF_MARGIN if kind == "cutoff" else 1)
    elif kind == "auto" and space.metric.is_complete and (is_small := clouds.sizes <= GAUSSIAN_UP_TO).any():
        dc = space.pair_quantile(default_fraction(clouds.sizes))
        lonely = clouds.total(cast(space.count_within(dc) == 0, space.row.dtype))
        dc = np.where(is_small & (4 * lonely <= clouds.sizes), dc, np.nan)
    kinds = np.where(np.isnan(dc), "knn", "gaussian") if kind == "auto" else np.full(clouds.count, kind)
    return Density(kinds, dc, clouds.list_length(options.n_neighbors))


def local_density(space: Space, density: Density) -> Array:
    rho, is_knn = space.given_rho, density.kind == "knn"
    if is_knn.any():
        rho = knn_density(space, density.n_neighbors)
    if space.given_rho is None and not is_knn.all():
        summed = kernel_density(space, density.kind[~is_knn][0], density.dc)
        rho = (
            summed if rho is None else namespace(rho).where(space.clouds.spread(is_knn, rho) > 0, rho, summed)
        )
    return space.origin.held_as_given(rho)


def kernel_density(space: Space, kind: str, dc: HostArray) -> Array:
    """ρᵢ = Σ wⱼ over d < dc, or Σ wⱼ·exp(−(d/dc)²); and the point's own weight beyond 1."""
    with np.errstate(over="ignore"):
        reach = GAUSSIAN_REACH * dc
    others = space.weight_within(dc) if kind == "cutoff" else space.weight_within(reach, gaussian_width=dc)
    return others if space.copies is None else others + maximum(space.weight - 1, 0)


def knn_density(space: Space, k: int) -> Array:
    """ρᵢ = the mean weight of the point and its k nearest, over their root mean square distance."""
    weights = [] if space.copies is None else [space.weight]
    return space.over_neighbours(
        k, partial(_weight_over_radius, metric=space.metric), *weights, for_density=True
    )


def _weight_over_radius(near: Neighbourhoods, metric: Metric) -> Array:
    xp, real, found = namespace(near.lengths), widest("float", near.lengths), near.lengths.shape[0]
    lengths, weights = near.lengths, near.theirs
    if near.may_be_short:
        present = xp.isfinite(lengths)
        found = fold(xp.add, cast(present, real))
        lengths, *weights = (xp.where(present, x, xp.zeros_like(x)) for x in (lengths, *weights))
    distances = rules.distance_of(cast(lengths, real), metric.kind)
    squares = maximum(fold(xp.add, distances * distances), xp.finfo(lengths.dtype).smallest_normal)
    radius = xp.sqrt(squares / (maximum(found, 1) if near.may_be_short else found)) / metric.scale
    if near.may_be_short:
        radius = xp.where(found > 0, radius, asarray(1, radius))
    return (near.own[0] + fold(xp.add, weights[0])) / (found + 1) / radius if weights else 1 / radius
