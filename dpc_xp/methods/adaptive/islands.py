"""Cuts by a gap. An *island* is a group of points that no step of at most a given length leaves."""

import numpy as np

from ...arrays import Array, arange, cast, indices_of, running_count
from ...arrays.forest import first_marked, join_components
from ..labels import Partition
from . import cut_tree, grow_tree
from .basins import Edges
from .landscape import Landscape
from .refine import largest_first


def cut_by_gap(land: Landscape, max_gap: float, n_clusters: int | None, min_rows: int) -> Partition:
    """Return the islands; split further by a tree, if there are to be more clusters."""
    longest = float(land.space.metric.length_up_to(np.array(max_gap)))
    island, edges = find_islands(land, longest)
    is_first = island[land.peaks.order] == arange(land.space.size, island)
    island, count = cast(running_count(is_first) - 1, island.dtype)[island], indices_of(is_first).shape[0]
    large = largest_first(land, island, count, min_rows)
    if n_clusters is None or n_clusters == large.n_clusters:
        return large
    if n_clusters < large.n_clusters:
        raise ValueError(
            f"max_gap={max_gap:g} already separates {large.n_clusters} clusters, more than "
            f"n_clusters={n_clusters}; raise one of the two, or min_cluster_size."
        )
    tree = grow_tree(land, longest, island, edges).keeping(min_rows)
    return cut_tree(tree, land, min(count - large.n_clusters + n_clusters, land.space.size))[1]


def find_islands(land: Landscape, longest: float) -> tuple[Array, list[Edges]]:
    """Return the rank of the densest point of each point's island, and edges that hold the islands together.

    The neighbour lists alone could miss steps between dense patches. An edge has the length of its step, but ends
    at the densest point of the patch that it reaches.
    """
    peaks, edges = land.peaks, list[Edges]()
    island = cast(peaks.rank[first_marked(peaks.parent, land.climb > longest)], peaks.parent.dtype)
    while True:
        # Looking only for lower numbers lets the search skip a point's own island, block by block.
        start, reached, length = land.space.nearest_lower(island, longest)
        if not start.shape[0]:
            return island, edges
        edges.append((start, peaks.order[reached], length))
        island = join_components(island, island[start], reached)
