"""Which of two scales holds the clusters, where piles give the data a second. `piles` has the rules."""

import math
from collections.abc import Callable

import numpy as np

from ...arrays import Array, count_by, indices_of, namespace, to_host
from ...arrays.forest import first_marked
from ...spaces.protocol import LocalSpace
from .. import piles
from .hierarchy import Hierarchy
from .landscape import Landscape, landscape_over, sample_of, survey, typical_weight


def at_right_scale(
    grow: Callable[[Landscape], Hierarchy], land: Landscape, n_neighbors: int | None
) -> Hierarchy:
    """Grow the tree over the piles if they form clusters, and else one in which each is a cluster."""
    coarse, standing, handfuls = find_piles(land, n_neighbors)
    tree = grow(coarse)
    if standing is None:
        return tree
    between_clusters_of_piles = tree.on_lesser_side(standing) > piles.FEW_PILES
    if (tree.evidence[between_clusters_of_piles] > piles.CLEAR_EVIDENCE).any():
        return tree
    if handfuls:
        return grow(land)
    return grow(landscape_over(coarse.space, coarse.neighbours, standing)).parting(standing)


def find_piles(land: Landscape, n_neighbors: int | None) -> tuple[Landscape, Array | None, bool]:
    """Return the landscape with near-copies merged; piles that may be clusters; whether they are visible."""
    merged, visible = _without_near_copies(land)
    coarse = land if merged is None else survey(merged, n_neighbors)
    copies: Array = coarse.space.copies
    if visible and piles.are_handfuls(to_host(copies), coarse.space.size):
        return coarse, copies >= 3, True
    return coarse, _dominant_piles(coarse.space), False


def _without_near_copies(land: Landscape) -> tuple[LocalSpace | None, bool]:
    """Return the points with near-copies merged, if there are such, and whether their groups are visible."""
    found = piles.find_near_copies(to_host(land.climb[sample_of(land.space)])[None, :].astype(np.float64))
    if not found.length[0]:
        return None, False
    stand_in = first_marked(land.peaks.parent, land.climb >= float(found.length[0]))
    sizes = count_by(stand_in, land.space.size)
    sizes = to_host(sizes[indices_of(sizes > 1)])
    if not piles.are_many(sizes, land.space.size):
        return None, False
    return land.space.merged(stand_in), bool(found.visible[0])


def _dominant_piles(space: LocalSpace) -> Array | None:
    if space.copies is None:
        return None
    xp = namespace(space.weight)
    rows = space.weight / piles.unit_of_rows(typical_weight(space), space.size, space.weights_given)
    total = float(xp.sum(rows))
    heaviest = to_host(xp.sort(rows, stable=False)[max(space.size - piles.MOST_PILES, 0) :])
    least = piles.least_dominant(heaviest, total, space.size)
    return rows >= least if least < math.inf else None
