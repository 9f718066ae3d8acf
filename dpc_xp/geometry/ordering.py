"""Orders that keep near points together. They only make searches fast: no result depends on them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import (
    Array,
    arange,
    asarray,
    cast,
    coarsen,
    contiguous,
    count_by,
    empty,
    indices_of,
    kth_smallest,
    lexsort,
    namespace,
    rough_argsort,
    set_slice,
    take,
    to_host,
)
from ..arrays.workers import Workers
from . import rules
from .elementwise import maximum
from .index import BLOCK, GROUP, Index
from .products import lower_bounds, squared_norms

MOST_CUT_AXES = 24
SHORT_RUNS = 2**15
"""The last runs of nodes are sorted together, up to so many points. Each by itself would be mostly overhead."""
FEW_POINTS = 5 * GROUP
"""Either engine may get so few. The order, which decides that of some sums, must then be the same for both."""
POINTS_PER_PIVOT, MOST_PIVOTS = 128, 1024

ChoosesScreen = Callable[[Callable[[], float]], bool]
"""Decides for matrix products. Its argument measures the share of blocks that their boxes leave to search."""


def build_index(coordinates: Array, workers: Workers, chooses_screen: ChoosesScreen) -> Index:
    """Order `(axes, n)` coordinates by cuts along axes or by pivots, and box their blocks."""
    rows = contiguous(coordinates.T)
    (n, axes), cuts = rows.shape, cache(lambda: _cut_along_axes(rows, workers))
    with workers.own_blas_threads():
        screened = chooses_screen(lambda: _share_to_search(rows, cuts()[1]))
    by_pivots = screened and n > FEW_POINTS
    if axes <= MOST_CUT_AXES and not by_pivots:
        return Index(*cuts(), screened)
    order = _order_by_pivots(rows, workers) if by_pivots else cuts()[1]
    step = workers.slice_length(n, axes, least=BLOCK)
    parts = [(order[start : min(start + step, n)], BLOCK) for start in range(0, n, step)]
    return Index(*_arrange(rows, parts, workers), screened)


def share_to_search(rows: Array, workers: Workers) -> float:
    """Return what `ChoosesScreen` is told of `(n, axes)` rows."""
    return _share_to_search(rows, _cut_along_axes(rows, workers)[1])


def _cut_along_axes(rows: Array, workers: Workers) -> tuple[Array, Array]:
    """As `_arrange`. Of many axes, only the widest are cut along, and returned."""
    xp, (n, axes) = namespace(rows), rows.shape
    if axes > MOST_CUT_AXES:
        sample = rows[:: n // 512 | 1, :]
        rows = take(rows, xp.argsort(-xp.sum(abs(sample - xp.mean(sample, axis=0)), axis=0))[:MOST_CUT_AXES])
    workers = workers.for_light_steps(n * axes)
    return _arrange(rows, _top_nodes(rows, workers), workers)


def _arrange(rows: Array, parts: list[tuple[Array, int]], workers: Workers) -> tuple[Array, Array]:
    """Cut runs of nodes down to blocks. Returns the padded coordinates in their new order, and that order."""
    n, axes = rows.shape

    def finish(runs: list[tuple[Array, int]]) -> tuple[Array, Array]:
        """A run of smaller nodes waits until those before it are as small, and then shares their sorts."""
        order, size = runs[0]
        order = order if len(runs) == 1 else namespace(rows).concat([members for members, _ in runs])
        coordinates = contiguous(take(rows, order, axis=0).T)
        while size > BLOCK:
            due = slice(0, sum(members.shape[0] for members, own_size in runs if own_size >= size))
            sorted_due = _sort_nodes(coordinates[:, due], order[due], size)
            if due.stop < order.shape[0]:
                sorted_due = set_slice(coordinates, due, sorted_due[0]), set_slice(order, due, sorted_due[1])
            (coordinates, order), size = sorted_due, _child_size(size, axes)
        return coordinates, order

    tasks, most = [[part] for part in parts], min(SHORT_RUNS, 8 * workers.elements // axes)
    while len(tasks) > 1 and sum(members.shape[0] for members, _ in tasks[-2] + tasks[-1]) <= most:
        tasks[-2:] = [tasks[-2] + tasks[-1]]
    placed, order, start = empty((axes, n + -n % GROUP), rows), empty(n, parts[0][0]), 0
    for coordinates, members in workers.map(finish, tasks, "index"):
        where = slice(start, start + members.shape[0])
        placed, order, start = (
            set_slice(placed, where, coordinates),
            set_slice(order, where, members),
            where.stop,
        )
    return (set_slice(placed, slice(n, None), placed[:, n - 1 : n]) if n % GROUP else placed), order


def _share_to_search(rows: Array, order: Array) -> float:
    """Estimate the share of blocks whose boxes are nearer to a point than its 16th neighbour is."""
    xp, n, generator = namespace(rows), rows.shape[0], np.random.default_rng(0)
    if n < GROUP:
        return 1.0
    probes = take(rows, asarray(generator.integers(0, n, 128), order), axis=0)
    blocks = take(
        rows,
        take(order, asarray(generator.integers(0, n // BLOCK, (48, 1)) * BLOCK + np.arange(BLOCK), order)),
        0,
    )
    gaps = rules.interval_gap(
        probes[:, None, :], probes[:, None, :], xp.min(blocks, axis=1), xp.max(blocks, axis=1)
    )
    # A sample of the rows serves as well, with proportionally fewer neighbours.
    stride = min(16, n // GROUP)
    reach = kth_smallest(lower_bounds(probes[None, ...], rows[None, ::stride, :], 0)[0][0, ...], 16 // stride)
    return float(xp.mean(cast(squared_norms(gaps) <= reach[:, None], rows.dtype)))


def _top_nodes(rows: Array, workers: Workers) -> list[tuple[Array, int]]:
    """Cut along widest axes until all nodes are whole. Returns runs of nodes: their points, and their size.

    The last node of a level is short, so its line of descendants is followed here, one at a time.
    """
    xp, (n, axes) = namespace(rows), rows.shape
    rest, size, parts = arange(n, rows), 1 << (n - 1).bit_length(), []
    while size > BLOCK and (count := rest.shape[0]):
        size = _child_size(size, axes)
        if count < size:
            continue
        sample = take(rows, rest[:: count // 512 | 1], axis=0)
        widest = int(xp.argmax(xp.max(sample, axis=0) - xp.min(sample, axis=0)))
        values = rows[:, widest] if count == n else rows[:, widest][rest]
        shuffle = rough_argsort(values[None, :], 1.0, wide=True)
        order, whole = shuffle if count == n else rest[shuffle], count - count % size
        step = max(size, workers.slice_length(n))
        parts += [(order[start : min(start + step, whole)], size) for start in range(0, whole, step)]
        rest = order[whole:] if whole < count else order[:0]
    return [*parts, (rest, BLOCK)] if rest.shape[0] else parts


def _child_size(size: int, axes: int) -> int:
    """Cut into many slabs at once while enough later cuts remain to make the blocks compact again."""
    halvings_left = (size // BLOCK).bit_length() - 1
    return size >> min(4, -(-halvings_left // axes))


def _sort_nodes(coordinates: Array, order: Array, size: int) -> tuple[Array, Array]:
    """Sort each run of `size` points along its own widest axis."""
    xp, nodes = namespace(coordinates), order.shape[0] // size
    widths = coarsen("max", coordinates, size) - coarsen("min", coordinates, size)
    rows = xp.argmax(widths, axis=0) * nodes + arange(nodes, order)
    width = maximum(xp.max(widths, axis=0), xp.finfo(widths.dtype).smallest_normal)[:, None]
    shuffle = rough_argsort(take(xp.reshape(coordinates, (-1, size)), rows, axis=0), width, wide=size > 4096)
    return take(coordinates, shuffle), order[shuffle]


def _order_by_pivots(rows: Array, workers: Workers) -> Array:
    """Group the points by the nearest of a few, with the groups in a chain of near ones and strays last.

    A single stray would make a whole block of a tight cluster look as large as the cloud.
    """
    xp, n = namespace(rows), rows.shape[0]
    count = min(max(1, n // POINTS_PER_PIVOT), MOST_PIVOTS)
    pivots = take(rows, asarray(np.random.default_rng(0).choice(n, count, replace=False), arange(1, rows)), 0)
    centre = xp.mean(pivots, axis=0)
    pivots = pivots - centre
    norms = squared_norms(pivots)

    def measures(points: Array) -> Array:
        return norms - 2 * (points @ pivots.T) + squared_norms(points)[:, None]

    def nearest(part: slice) -> list[Array]:
        to_pivots = measures(rows[part, :] - centre)
        return [xp.argmin(to_pivots, axis=1), xp.min(to_pivots, axis=1)]

    with workers.own_blas_threads():
        pivot, measure = workers.in_slices(
            nearest, n, workers.slice_length(n, max(count, rows.shape[1]) // 8)
        )
    between, place, at = to_host(measures(pivots)).copy(), np.empty(count, np.int64), 0
    for step in range(count):
        place[at], between[:, at] = step, np.inf
        at = int(between[at].argmin())
    is_stray = measure > 4 * kth_smallest(measure, n // 2)
    is_stray = (
        is_stray | (count_by(pivot[indices_of(~is_stray)], count) < 3)[pivot]
    )  # A stray pivot is near itself.
    return lexsort(asarray(place, pivot)[pivot] + cast(is_stray, pivot.dtype) * count, measure)
