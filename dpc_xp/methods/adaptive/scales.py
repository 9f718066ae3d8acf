"""Which of two scales holds the clusters, where piles give the data a second. `piles` has the rules."""

import math
from collections.abc import Callable

import numpy as np

from ...arrays import Array, namespace, to_host
from ...spaces.protocol import Space
from .. import piles
from ..labels import assign
from .hierarchy import Hierarchy
from .landscape import Landscape, landscape_over, survey, typical_weight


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
    return coarse, _dominant_piles(coarse), False


def _without_near_copies(land: Landscape) -> tuple[Space | None, bool]:
    """Return the points with near-copies merged, if there are such, and whether their groups are visible."""
    space, peaks = land.space, land.peaks
    found = piles.find_near_copies(
        to_host(space.reader(land.sample)(peaks.climb))[None, :].astype(np.float64)
    )
    if not found.length[0]:
        return None, False
    stand_ins = space.listed((peaks.climb >= float(found.length[0])) | (peaks.parent < 0))
    group = assign(peaks, stand_ins)
    sizes = space.by_label("add", namespace(group).ones_like(group), group, stand_ins.shape[0])
    if not piles.are_many(to_host(sizes), space.size):
        return None, False
    return space.merged(space.look_up(stand_ins, group)), bool(found.visible[0])


def _dominant_piles(land: Landscape) -> Array | None:
    space = land.space
    if space.copies is None:
        return None
    rows = space.weight / piles.unit_of_rows(
        typical_weight(space, land.sample), space.size, space.weights_given
    )
    heaviest = to_host(space.reader(land.peaks.top(rows, np.array([piles.MOST_PILES])))(rows))
    least = piles.least_dominant(heaviest, float(namespace(rows).sum(rows)), space.size)
    return rows >= least if least < math.inf else None
