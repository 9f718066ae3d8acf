"""The centres' markers, and the clusters' numbers wherever there is room for them."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.artist import Artist
from mpl_toolkits.mplot3d import proj3d

from ..arrays import HostArray
from .colours import Palette

MOST_TRIED = 1000
HEAP = 5
"""More markers than this in the space of a letter get no numbers."""
FONT_SIZE = 8
DIGIT = np.array([0.64, 1.0]) * FONT_SIZE
"""The width and height that a digit takes, in points."""

_SIDES = [(-1, 1), (1, 1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, -1), (0, -1)]


def mark_centers(
    ax: Any,
    places: HostArray,
    palette: Palette,
    *,
    order: HostArray | None = None,
    sizes: tuple[float, float] = (6, 45),
    most: int = 20,
) -> list[Any]:
    """Draw every centre, and number up to `most` that have room, in `order`. Returns the artists.

    The markers share a fixed amount of ink, within the least and greatest of `sizes`.
    """
    count = len(places)
    size = float(np.clip(1200 / max(count, 1), *sizes))
    markers = ax.scatter(
        *places.T,
        s=size,
        c=palette(np.arange(count)),
        edgecolors="black",
        linewidths=np.interp(count, [50, 600], [0.7, 0]),  # Many rims would add up to black.
        zorder=3,
        gid="centers",
        rasterized=count > 1000,
        **({"depthshade": False} if ax.name == "3d" else {}),
    )
    order = np.arange(count) if order is None else order
    return [markers, Numbers(ax, places[order], order, np.full(count, size**0.5 / 2), most)]


class Numbers(Artist):
    """Up to `most` numbers that cover neither each other nor what they name. Earlier ones come first.

    Each lies beside a disc of its `radius`, in points, or on its place if that is 0. They are placed
    whenever the axes are drawn: only then is the layout known, and zooming in makes room for more.
    """

    def __init__(
        self, ax: Any, places: HostArray, numbers: HostArray, radius: HostArray, most: int = 50
    ) -> None:
        super().__init__()
        self._ax, self._places, self._numbers, self._radius = ax, places, numbers, radius
        style = {"ha": "center", "va": "center_baseline", "fontsize": FONT_SIZE, "in_layout": False}
        outline = [patheffects.withStroke(linewidth=1.8, foreground="white")]
        self._texts = [
            ax.annotate(str(number), (0, 0), xycoords="axes points", zorder=5, path_effects=outline, **style)
            for number in np.sort(numbers[:most])
        ]
        self.set(zorder=4, in_layout=False)  # Before the texts.
        ax.add_artist(self)

    def remove(self) -> None:
        for text in self._texts:
            text.remove()
        super().remove()

    def draw(self, renderer: Any) -> None:
        ax, places, per_point = self._ax, self._places, self._ax.figure.dpi / 72
        if ax.name == "3d":
            places = np.column_stack(proj3d.proj_transform(*places.T, ax.M)[:2])
        spots = (ax.transData.transform(places) - ax.bbox.min) / per_point
        room = _Room(ax.bbox.size / per_point)
        inside = np.flatnonzero(((spots >= 0) & (spots <= room.size)).all(axis=1))
        beside = self._radius > 0
        for at in inside[beside[inside]][:MOST_TRIED]:
            room.take(spots[at], np.full(2, 0.7 * self._radius[at]))
        for text in self._texts:
            text.set_visible(False)
        unused = self._texts[::-1]
        # Beside a heap of markers, a number could mean any of them.
        across, upward = (spots[inside] // FONT_SIZE).astype(int).T
        cell = across * int(room.size[1] + 1) + upward
        clear = (np.bincount(cell)[cell] <= HEAP) | ~beside[inside]
        for at in inside[clear][:MOST_TRIED]:
            if not unused:
                break
            number = str(self._numbers[at])
            spot = room.claim_near(spots[at], self._radius[at], DIGIT * (len(number), 1) / 2)
            if spot is not None:
                unused.pop().set(text=number, position=spot, visible=True)


class _Room:
    """Which square points of the axes are taken. A box is given by its middle and half its size."""

    def __init__(self, size: HostArray) -> None:
        self.size, self._taken = size, np.zeros(size.astype(int) + 1, bool)

    def take(self, middle: HostArray, half: HostArray) -> None:
        self._under(middle, half)[...] = True

    def claim_near(self, place: HostArray, radius: float, half: HostArray) -> HostArray | None:
        """Take a free box beside a disc, and return its middle."""
        for side in np.array(_SIDES if radius else [(0, 0)]):
            middle = place + side * (half + 1 + radius * (0.7 if side.all() else 1))
            within = (middle >= half).all() and (middle + half <= self.size).all()
            if within and not self._under(middle, half).any():
                self.take(middle, half + np.array([4, 2]))  # Or 1 and 2 would read as 12.
                return middle
        return None

    def _under(self, middle: HostArray, half: HostArray) -> HostArray:
        low, high = np.rint([middle - half, middle + half]).clip(0).astype(int)
        return self._taken[low[0] : high[0], low[1] : high[1]]
