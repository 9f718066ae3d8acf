"""A colour for each cluster, such that those which touch in a picture differ."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps

from ..arrays import HostArray

GREY = (0.72, 0.72, 0.72)
HUES = np.array(
    [
        colour
        for shade in (0, 1)
        for at, colour in enumerate(colormaps["tab20"](range(20))[shade::2, :3])
        if at != 7
    ]
)

TOUCHING_PIXELS = 4
NEAR_PIXELS = 80
_SLIGHT = 1e-4
"""What being near, or alike in colour, costs beside one pixel of a border within one colour."""

_ALIKE = (1 - np.linalg.norm(HUES[:, None] - HUES, axis=2) / 0.5).clip(0) ** 2
_CLASH = np.where(np.eye(len(HUES), dtype=bool), 1, _SLIGHT * _ALIKE)
# Where nothing else matters, a cluster takes the colour whose turn it is.
_OUT_OF_TURN = _SLIGHT**2 / 10 * ((np.arange(len(HUES)) - np.arange(len(HUES))[:, None]) % len(HUES))


class Palette:
    """The colours of `count` clusters, chosen for some images of their labels.

    While there are enough colours, each cluster has its own, whatever the picture.
    """

    def __init__(self, count: int, images: Sequence[HostArray] = ()) -> None:
        self._hue = np.arange(count) % len(HUES)
        if count > len(HUES) and images:
            self._part_neighbours(images)

    def __call__(self, label: HostArray) -> HostArray:
        """Return an RGB colour for each label. Grey is kept for noise."""
        return np.vstack([HUES[self._hue], GREY])[np.maximum(label, -1)]

    def _part_neighbours(self, images: Sequence[HostArray]) -> None:
        """Let each cluster in turn take the colour that clashes least with those before it."""
        hue, count = self._hue, len(self._hue)
        # Large clusters have the most neighbours, and so choose first.
        area = sum(np.bincount(image[image >= 0], minlength=count) for image in images)
        order = np.argsort(-area, kind="stable")
        turn = np.argsort(order)
        found = (contact for image in images for contact in _contacts(image))
        a, b, weight = (np.concatenate(parts) for parts in zip(*found, strict=True))
        a, b = turn[a], turn[b]
        pairs, pair = np.unique(np.maximum(a, b) * count + np.minimum(a, b), return_inverse=True)
        weight, earlier = np.bincount(pair, weight), order[pairs % count]
        later, starts = np.unique(pairs // count, return_index=True)
        edges = [*starts.tolist(), len(pairs)]
        for own, start, stop in zip(order[later].tolist(), edges, edges[1:], strict=False):
            clash = weight[start:stop] @ _CLASH[hue[earlier[start:stop]]]
            hue[own] = (clash + _OUT_OF_TURN[hue[own]]).argmin()


def _contacts(image: HostArray) -> Iterator[tuple[HostArray, HostArray, HostArray]]:
    """Yield the labels of pixels that face each other, and how much it matters that they differ."""
    for lines in image, image.T:
        line, place = np.nonzero(lines >= 0)
        label, gap = lines[line, place], np.diff(place)
        at = np.flatnonzero((np.diff(label) != 0) & (np.diff(line) == 0) & (gap <= NEAR_PIXELS))
        yield label[at], label[at + 1], np.where(gap[at] <= TOUCHING_PIXELS, 1, _SLIGHT / gap[at])
    for a, b in (image[1:, 1:], image[:-1, :-1]), (image[1:, :-1], image[:-1, 1:]):
        corners = (a != b) & (a >= 0) & (b >= 0)
        yield a[corners], b[corners], np.ones(np.count_nonzero(corners))
