"""Islands: the groups of points that no step of at most a given length leaves."""

from ...arrays import Array, cast, indices_of
from ...engines.seam import NO_KEY
from ..forest import cut_at, join_components
from .basins import Edges
from .landscape import Landscape


def find_islands(land: Landscape, longest: float, bound: float) -> tuple[Array, list[Edges]]:
    """Return the rank of the densest point of each point's island, and edges that hold the islands together.

    `bound` is the measure of `longest`. The neighbour lists alone could miss steps between dense patches.
    An edge has the length of its step, but ends at the densest point of the patch that it reaches.
    """
    peaks, search = land.peaks, land.points.search
    island = cast(peaks.rank[cut_at(peaks.parent, land.climb > longest)], peaks.parent.dtype)
    edges: list[Edges] = []
    while True:
        # Looking only for lower numbers lets the search skip a point's own island, block by block.
        length, other = (found[0, :] for found in search.nearest(1, island, limit=island, bound=bound))
        shore = indices_of(other != NO_KEY)
        if not shore.shape[0]:
            return island, edges
        other = cast(other[shore], island.dtype)
        edges.append((shore, peaks.order[other], length[shore]))
        island = join_components(island, island[shore], other)
