"""δ where no denser point is a neighbour: the length of a path to one, through the graph."""

import math

from ...arrays import Array, arange, asarray, cast, full, indices_of, namespace, scatter

BETWEEN_PIECES = 10
"""The δ of a piece's densest point, in units of the longest other δ."""


def link_peaks(
    parent: Array, length: Array, rank: Array, edges: tuple[Array, Array, Array], least: Array
) -> tuple[Array, Array]:
    """Complete a forest whose roots, the peaks, have parent −1. Edges run both ways.

    A peak's *territory* is the points that hang from it. Its shortest way out goes down to a border, across an
    edge, and up to another territory's peak. If that peak is denser, it is the parent. Otherwise that peak links
    first, and the territory grows. The peaks that are left, one for each piece of the graph, hang from the densest.
    No peak's link is shorter than its `least`.
    """
    xp, own = namespace(parent), arange(parent.shape[0], parent, parent.dtype)
    (a, b, way), is_peak = edges, parent < 0
    top, depth = _ways_up(parent, xp.where(parent < 0, asarray(0, length), length))
    while (crossing := indices_of(top[a] != top[b])).shape[0]:
        a, b, way = a[crossing], b[crossing], way[crossing]
        a, b, way = top[a], top[b], depth[a] + depth[b] + way
        shortest = scatter("min", full(own.shape, math.inf, way), a, way)
        upward = indices_of((way == shortest[a]) & (rank[b] < rank[a]))
        densest = scatter("min", xp.asarray(rank, copy=True), a[upward], rank[b[upward]])
        chosen = upward[indices_of(rank[b[upward]] == densest[a[upward]])]
        parent, length = (
            scatter("set", x, a[chosen], new[chosen]) for x, new in ((parent, b), (length, way))
        )
        link = scatter("set", full(own.shape, -1, parent), a[chosen], b[chosen])
        top, depth = _ways_up(link, xp.where(link < 0, asarray(0, length), length))
    is_top, root = parent < 0, cast(xp.argmin(rank), parent.dtype)
    length = xp.where(is_peak, xp.maximum(length, least), length)
    longest = float(xp.max(xp.where(is_top, asarray(0, length), length))) or 1.0
    if int(xp.count_nonzero(is_top)) > 1:
        longest *= BETWEEN_PIECES
    apart = asarray(max(longest, float(xp.max(least[indices_of(is_top)]))), length)
    return xp.where(is_top & (own != root), root, parent), xp.where(is_top, apart, length)


def _ways_up(parent: Array, length: Array) -> tuple[Array, Array]:
    """Return each point's root, and the length of its way there. A root's length is 0."""
    xp = namespace(parent)
    top = xp.where(parent < 0, arange(parent.shape[0], parent, parent.dtype), parent)
    while bool(xp.any(top[top] != top)):
        top, length = top[top], length + length[top]
    return top, length
