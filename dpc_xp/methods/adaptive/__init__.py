"""The adaptive method: every small peak stands, peaks merge into a tree, and each merge is judged by itself.

The numbers are those of the steps in docs/adaptive.md.
"""

import math
from collections.abc import Sequence

from ...arrays import Array
from ...spaces.protocol import Space
from ..labels import Partition
from .basins import Edges, describe_basins, find_basins, link_basins
from .hierarchy import Hierarchy
from .landscape import Landscape, survey
from .merging import merge, on_host
from .refine import around_densest, mended, split_basins
from .scales import at_right_scale


def adaptive_density_peaks(
    space: Space, n_clusters: int | None, n_neighbors: int | None, min_rows: int
) -> tuple[Landscape, Hierarchy, tuple[Landscape, Partition]]:
    """Return the density, the tree, and its cut. If near-copies were merged, the cut has a landscape of its own."""
    land = survey(space, n_neighbors)  # 1. The density, from the nearest neighbours.
    tree = at_right_scale(grow_tree, land, n_neighbors).keeping(min_rows)  # Steps 2 to 5.
    return land, tree, cut_tree(tree, land, n_clusters)


def grow_tree(
    land: Landscape, longest: float = math.inf, island: Array = None, edges: Sequence[Edges] = ()
) -> Hierarchy:
    """The further arguments serve `islands`."""
    basin, tops = find_basins(land, longest)  # 2. Each point climbs to a peak nearby.
    basins = describe_basins(land, basin, tops, island)
    # 3. The edges between basins. 4. The least separated merge first.
    merges, necks = merge(
        basins, link_basins(land, basin, tops.shape[0], edges), land.dimension, land.space.workers
    )
    tree = Hierarchy(land, basin, tops, on_host(basins), merges, necks, longest)
    return tree.judged()  # 5. The odds that each merge joined two clusters.


def cut_tree(
    tree: Hierarchy, surveyed: Landscape, count: int | None, height: float = 1
) -> tuple[Landscape, Partition]:
    """Undo the merges above a height, or enough for a count."""
    if count is not None and count > tree.land.space.size:  # So many that near-copies must part again.
        tree = grow_tree(surveyed).keeping(tree.min_rows)
    if count is not None and count > tree.tops.shape[0]:
        label = split_basins(tree.land, tree.tops, count)
    else:
        undone = tree.height > height if count is None else tree.to_undo(count)
        count = 1 + int(undone.sum())
        label = mended(tree.land, tree.labels(undone), count, tree.longest, tree.min_rows)  # 6. Borders.
    return tree.land, around_densest(tree.land, label, count, tree.min_rows)
