"""S-DPC and FKNN-DPC, whose labels spread from the centres by similarity and votes, instead of along δ's links."""

from typing import Any

from ...arrays import Array, cast, count_by, full, indices_of, namespace
from ...options import DensityOptions
from ...spaces.protocol import LocalPeaks, LocalSpace
from ..classic.automatic import automatic_centers
from ..classic.centers import points_of_rows
from ..classic.density import choose_density, knn_density
from ..gamma import by_gamma
from ..labels import Partition, assign, partition
from .spreading import grow_cores, label_leftovers, spread_by_votes
from .variants import Formulas, Nearest


def similarity_density_peaks(
    space: LocalSpace, variant: Formulas, n_neighbors: int, n_clusters: int | None, given_centers: Any
) -> tuple[LocalPeaks, Partition]:
    near = Nearest.of(space, n_neighbors)
    rho = variant.density(near)
    peaks = space.nearest_denser(rho, near.neighbours)
    if n_clusters is None and given_centers is None:
        centers, label = _around_automatic_centers(near, variant, peaks, n_neighbors)
    else:
        given = None if given_centers is None else space.numbered(points_of_rows(space, given_centers)) >= 0
        centers = by_gamma(peaks, n_clusters, among=given)
        label = spread_labels(near, variant, rho, centers)
    return peaks, partition(space, label, centers)


def spread_labels(
    near: Nearest, variant: Formulas, rho: Array, centers: Array, silent: Array = None
) -> Array:
    """Points marked as `silent` pass no label on."""
    if centers.shape[0] == 1:
        return full(rho.shape, 0, centers)
    lists, accepted = variant.lists(near, rho)  # Whom each point may pass its label to.
    accepted = accepted if silent is None else accepted & ~silent
    label = grow_cores(centers, lists, accepted)  # First along the entries that are sure,
    votes = variant.votes(near, rho, lists, label)
    label = spread_by_votes(label, votes if silent is None else votes.without(silent))  # then by votes,
    return label_leftovers(near.space, label)  # and at last by nearness.


def _around_automatic_centers(
    near: Nearest, variant: Formulas, peaks: LocalPeaks, n_neighbors: int
) -> tuple[Array, Array]:
    """Take the classic method's centres: this one's ρ is so even on a large cloud that γ shows no gap."""
    space = near.space
    density = choose_density(space, DensityOptions("knn", n_neighbors=max(n_neighbors, 16)))
    classic = space.nearest_denser(knn_density(space, density.n_neighbors))
    centers = by_gamma(peaks, among=space.numbered(automatic_centers(classic, density)) >= 0)
    # The lists of a cluster too small to fill one reach into others, and would carry labels there.
    by_parent = assign(classic, centers)
    is_large = count_by(by_parent, centers.shape[0]) > near.distances.shape[0]
    large = cast(indices_of(is_large), by_parent.dtype)
    if large.shape[0] < 2:
        return centers, by_parent
    spread = large[spread_labels(near, variant, peaks.rho, centers[large], silent=~is_large[by_parent])]
    return centers, namespace(spread).where(is_large[by_parent], spread, by_parent)
