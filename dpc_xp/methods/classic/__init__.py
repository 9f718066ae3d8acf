"""Density Peaks Clustering, after Rodriguez and Laio, Science 344:1492 (2014).

Cluster centres are denser than their neighbours, and far from any denser point.
"""

from ...options import CutOptions, DensityOptions
from ...spaces.protocol import Peaks, Space
from ..labels import Partition, partition
from .centers import choose_centers, label_points
from .density import Density, choose_density, local_density


def density_peaks(space: Space, options: DensityOptions, cut: CutOptions) -> tuple[Density, Peaks, Partition]:
    density = choose_density(space, options)  # The kernel, and its cutoff distance dc.
    rho = local_density(space, density)  # ρ: how many points lie near each.
    peaks = space.nearest_denser(rho)  # δ: how far each is from a denser one, its parent.
    centers = choose_centers(peaks, density, cut)  # The points of large ρ and δ.
    label = label_points(peaks, centers, cut)  # Every other point joins its parent's cluster.
    return density, peaks, partition(space, label, centers, cut.min_cluster_size)
