"""A number of clusters together with a gap. An *island* is a group by that gap, and the tree splits it further."""

import numpy as np

from ...arrays import Array, arange, asarray, computed, namespace
from ...arrays.forest import join_components
from ...options import GapOptions
from ..gaps import find_cores, groups_by_gap
from ..labels import Partition, assign
from . import cut_tree, grow_tree
from .basins import Edges, densest_first
from .landscape import Landscape, survey
from .refine import around_densest


def split_islands(land: Landscape, rule: GapOptions, n_clusters: int) -> Partition:
    space, groups = land.space, groups_by_gap(land.space, rule)
    if n_clusters < groups.n_clusters:
        raise ValueError(
            f"max_gap={rule.max_gap:g} already separates {groups.n_clusters} clusters, more than "
            f"n_clusters={n_clusters}; raise one of the two, or min_cluster_size."
        )
    if n_clusters == groups.n_clusters or not groups.n_clusters:
        return around_densest(land, groups.label, groups.n_clusters, 1)
    more, (_, anchor) = n_clusters - groups.n_clusters, find_cores(space, rule)
    if anchor is None:
        return _split(land, rule, more)
    # Only cores connect, so the tree is grown over them, and each other point goes with its own.
    cores = space.merged(anchor)
    clusters, xp = _split(survey(cores, land.k), rule, more), namespace(anchor)
    label = cores.reader(space.at_rows(cores.point_of_row))(clusters.label)
    return around_densest(land, xp.where(anchor >= 0, label, asarray(-1, label)), clusters.n_clusters, 1)


def _split(land: Landscape, rule: GapOptions, more: int) -> Partition:
    longest = float(land.space.metric.length_up_to(np.array(rule.max_gap)))
    island, count, edges = _span_islands(land, float(rule.max_gap), longest)
    tree = grow_tree(land, longest, island, edges).keeping(rule.min_cluster_size)
    return cut_tree(tree, land, min(count + more, land.space.size))[1]


def _span_islands(land: Landscape, max_gap: float, longest: float) -> tuple[Array, int, list[Edges]]:
    """Return a name for each point's island, their number, and edges that hold each together.

    The neighbour lists alone could miss steps between dense patches. An edge has the length of its step, but ends
    at the densest point of the patch that it reaches.
    """
    space, peaks, edges = land.space, land.peaks, list[Edges]()
    tops = densest_first(peaks, (peaks.climb > longest) | (peaks.parent < 0))
    patch, name = assign(peaks, tops), arange(tops.shape[0], tops)
    while True:
        island = space.look_up(name, patch)
        lower, length = space.nearest_lower(max_gap, island)
        start = computed(space.listed(lower >= 0))
        if not start.shape[0]:
            return island, int(namespace(name).count_nonzero(name == arange(tops.shape[0], name))), edges
        own, reached, length = (computed(space.reader(start)(x)) for x in (island, lower, length))
        edges.append((start, tops[reached], length))
        name = join_components(name, own, reached)
