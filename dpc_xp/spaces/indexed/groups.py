"""The groups of points that short steps connect."""

from dataclasses import replace

from ...arrays import Array, arange, asarray, cast, coarsen, contiguous, flat, full, namespace, pad, take
from ...arrays.forest import DisjointSets, follow
from ...engines.seam import NO_KEY
from ...geometry.index import BLOCK, GROUP, Index
from .search import Search

CROWD = 8 * BLOCK
"""Where the blocks of so many points in a row are each one group, pairs of nodes are worth avoiding."""
FEW_AXES = 3
"""With so few, a point meets few others, whatever the gap. A metric without coordinates has one, and may not."""


def find_roots(search: Search, bound: float, among: Array | None) -> Array:
    """Return the lowest point that steps within a measure connect each to. Only marked points take steps."""
    index, xp = search.index, namespace(search.index.order)
    if 1 < index.axes <= FEW_AXES:
        search = replace(search, workers=search.workers.for_light_steps(index.size * index.axes))
    among = full(index.size, True, index.order, xp.bool) if among is None else among
    among = pad(among, GROUP, False)
    link = _first_links(search, bound, among)
    sets = DisjointSets(link)
    search.unite_within(bound, xp.where(among, link, asarray(NO_KEY, link))[: index.size], sets)
    return follow(sets.link)[: index.size]


def _first_links(search: Search, bound: float, among: Array) -> Array:
    """Link points to the first of their block; and in a crowd, these to each other by a search of their own.

    The wider the bound, the more this settles, and the search for all pairs then passes over whole nodes.
    """
    index, xp = search.index, namespace(among)
    blocks, marked = xp.reshape(index.coordinates, (index.axes, -1, BLOCK)), xp.reshape(among, (-1, BLOCK))

    def near_first(part: slice) -> Array:
        near = search.metric.measure(blocks[:, part, :], blocks[:, part, :1]) <= bound
        return (near & marked[part, :] & marked[part, :1]).T

    linked = search.workers.each(near_first, blocks.shape[1], BLOCK * index.axes // 2).T
    own = xp.reshape(arange(among.shape[0], among, xp.int32), marked.shape)
    first = own[:, 0]
    if index.size > 16 * GROUP and bool(xp.any(coarsen("min", cast(flat(linked), xp.int8), CROWD) > 0)):
        # The first points of the blocks are in the order of an index already.
        firsts = Index(pad(contiguous(blocks[:, :, 0]), GROUP), first, index.screened)
        first = take(first, find_roots(replace(search, index=firsts), bound, marked[:, 0]))
    return flat(xp.where(linked, first[:, None], own))
