"""The block index: points in an order that keeps neighbours together, with a box around every run of them.

A *node* of size s, a power of two, is the points from i·s up to (i + 1)·s. The tree needs no pointers.
"""

from functools import cached_property

from ..arrays import Array, arange, coarsen, flat, namespace, pad, rough_argsort, take
from ..arrays.workers import Workers

BLOCK = 32
"""The smallest node: one CUDA warp, or a few of a CPU's vector registers."""
GROUP = BLOCK * BLOCK
"""A block of blocks."""


class Index:
    """Points in spatial order. Point i here was point `order[i]` of the input."""

    def __init__(self, coordinates: Array, order: Array) -> None:
        self.order = order
        self.size: int = order.shape[0]
        self.coordinates = pad(coordinates, GROUP)
        """Shape `(axes, size rounded up to whole groups)`. The padding repeats the last point."""
        blocks = coarsen("min", self.coordinates, BLOCK), coarsen("max", self.coordinates, BLOCK)
        self._boxes = {1: (self.coordinates, self.coordinates), BLOCK: blocks}

    @property
    def axes(self) -> int:
        return self.coordinates.shape[0]

    def nodes(self, size: int) -> int:
        return -(-self.size // size)

    def boxes(self, size: int) -> tuple[Array, Array]:
        """Return the low and the high corners, `(axes, nodes)` each, of the nodes of one size."""
        if size not in self._boxes:
            low, high = self._boxes[BLOCK]
            self._boxes[size] = coarsen("min", low, size // BLOCK), coarsen("max", high, size // BLOCK)
        return self._boxes[size]

    @cached_property
    def interleaved(self) -> tuple[Array, Array, Array]:
        """Coordinates and the blocks' corners as flat `(runs, axes, BLOCK)` arrays, for compiled engines."""
        xp = namespace(self.coordinates)

        def interleave(x: Array) -> Array:
            return flat(xp.permute_dims(xp.reshape(x, (self.axes, -1, BLOCK)), (1, 0, 2)))

        low, high = self.boxes(BLOCK)
        return interleave(self.coordinates), interleave(low), interleave(high)


def build_index(coordinates: Array, workers: Workers) -> Index:
    """Sort the points along their widest axis, cut them into equal nodes, and do likewise in each node."""
    xp, (axes, n) = namespace(coordinates), coordinates.shape
    # The last node of a level is short, so its line of descendants is followed here, one at a time.
    rest, size = (coordinates, arange(n, coordinates)), 1 << (n - 1).bit_length()
    whole_nodes = []
    while size > BLOCK and rest[1].shape[0]:
        count, size = rest[1].shape[0], _child_size(size, axes)
        if count < size:
            continue
        coordinates, order = _sort_nodes(*rest, count)
        whole = count - count % size
        step = max(size, workers.slice_length(n))
        for start in range(0, whole, step):
            part = slice(start, min(start + step, whole))
            whole_nodes.append((coordinates[:, part], order[part], size))
        rest = coordinates[:, whole:], order[whole:]
    parts = [*workers.map(lambda node: _sort_down(*node), whole_nodes, "index"), rest]
    padding = xp.broadcast_to(
        [part for part, order in parts if order.shape[0]][-1][:, -1:], (axes, -n % GROUP)
    )
    coordinates = xp.concat([*(part for part, _ in parts), padding], axis=1)
    return Index(coordinates, xp.concat([order for _, order in parts]))


def _child_size(size: int, axes: int) -> int:
    """Cut into many slabs at once while enough later cuts remain to make the blocks compact again."""
    halvings_left = (size // BLOCK).bit_length() - 1
    return size >> min(4, -(-halvings_left // axes))


def _sort_down(coordinates: Array, order: Array, size: int) -> tuple[Array, Array]:
    while size > BLOCK:
        coordinates, order = _sort_nodes(coordinates, order, size)
        size = _child_size(size, coordinates.shape[0])
    return coordinates, order


def _sort_nodes(coordinates: Array, order: Array, size: int) -> tuple[Array, Array]:
    """Sort each run of `size` points along its own widest axis."""
    xp, nodes = namespace(coordinates), order.shape[0] // size
    widths = coarsen("max", coordinates, size) - coarsen("min", coordinates, size)
    rows = xp.argmax(widths, axis=0) * nodes + arange(nodes, order)
    shuffle = rough_argsort(take(xp.reshape(coordinates, (-1, size)), rows, axis=0))
    return take(coordinates, shuffle), order[shuffle]
