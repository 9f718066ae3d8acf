"""The block index: points in an order that keeps neighbours together, with a box around every run of them.

A *node* of size s, a power of two, is the points from i·s up to (i + 1)·s. The tree needs no pointers.
"""

from functools import cached_property

from ..arrays import Array, cast, coarsen, contiguous, flat, namespace, pad
from .products import squared_norms

BLOCK = 32
"""The smallest node: one CUDA warp, or a few of a CPU's vector registers."""
GROUP = BLOCK * BLOCK
"""A block of blocks."""


class Index:
    """Points in spatial order. Point i here was point `order[i]` of the input."""

    def __init__(self, coordinates: Array, order: Array, screened: bool) -> None:
        self.order, self.screened = order, screened
        self.size: int = order.shape[0]
        self.coordinates = coordinates
        """Shape `(axes, size rounded up to whole groups)`. The padding repeats the last point."""
        self._boxes = {1: (coordinates, coordinates)}
        self._interleaved: dict[int, tuple[Array, Array]] = {}
        if not screened:
            self.boxes(BLOCK)  # Before several threads ask at once.

    @property
    def axes(self) -> int:
        return self.coordinates.shape[0]

    def nodes(self, size: int) -> int:
        return -(-self.size // size)

    def boxes(self, size: int) -> tuple[Array, Array]:
        """Return the low and the high corners, `(axes, nodes)` each, of the nodes of one size."""
        if size not in self._boxes:
            finer = 1 if size == BLOCK else BLOCK
            low, high = self.boxes(finer)
            self._boxes[size] = coarsen("min", low, size // finer), coarsen("max", high, size // finer)
        return self._boxes[size]

    def interleaved(self, size: int) -> tuple[Array, Array]:
        """Return `boxes` as flat `(runs, axes, BLOCK)` arrays, for compiled engines."""
        if size not in self._interleaved:
            xp, (low, high) = namespace(self.coordinates), self.boxes(size)

            def interleave(x: Array) -> Array:
                return flat(xp.permute_dims(xp.reshape(pad(x, BLOCK), (self.axes, -1, BLOCK)), (1, 0, 2)))

            lows = interleave(low)
            self._interleaved[size] = lows, lows if high is low else interleave(high)
        return self._interleaved[size]

    def forget_copies(self) -> None:
        """Free the other layouts of the coordinates. A later search makes them again."""
        self._interleaved.clear()
        vars(self).pop("rows", None)

    @cached_property
    def rows(self) -> Array:
        """The coordinates as `(points, axes)`, for matrix products."""
        return contiguous(self.coordinates.T)

    @cached_property
    def balls(self) -> tuple[Array, Array]:
        """Two Euclidean balls that cover each block: centres, `(2·blocks, axes)`, and radii.

        A block that straddles two clusters has one at each end, and would make a single ball huge.
        """
        xp = namespace(self.rows)
        blocks = xp.reshape(self.rows, (-1, BLOCK, self.axes))

        def squares_to(points: Array) -> Array:
            return xp.stack([squared_norms(blocks[:, at, :] - points) for at in range(BLOCK)], axis=1)

        lean = squares_to(blocks[:, 0, :]) - squares_to(blocks[:, -1, :])
        centres, radii = [], []
        for members in (cast(side, lean.dtype) for side in (lean <= 0, lean >= 0)):
            centres.append((members[:, None, :] @ blocks)[:, 0, :] / xp.sum(members, axis=1, keepdims=True))
            radii.append(xp.sqrt(xp.max(squares_to(centres[-1]) * members, axis=1)))
        return xp.reshape(xp.stack(centres, axis=1), (-1, self.axes)), flat(xp.stack(radii, axis=1))
