"""Points as pixels: which point shows in each, and where each cluster lies in the picture."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, HostArray, cast, full, indices_of, namespace, scatter, to_host

EMPTY = -2
"""The label of a pixel that shows no point."""


@dataclass
class Raster:
    """Two images: the label that each pixel shows, and how near to the eye that point is, from 0 to 1."""

    label: HostArray
    nearness: HostArray
    radius: float
    """Of a point, in pixels."""


def rasterise(
    pixel: Array, nearness: Array, label: Array, shape: tuple[int, int], least_radius: float
) -> Raster:
    """Draw points, given their flat pixels, as discs that just close up. Only those that show reach the host."""
    xp, size = namespace(pixel), shape[0] * shape[1]
    # Every point of a cluster comes before all noise.
    priority = nearness + 2 * cast(label >= 0, nearness.dtype)
    best = scatter("max", full(size, -1, priority), pixel, priority)
    won = indices_of(priority == best[pixel])
    winner = scatter("max", full(size, EMPTY, label), pixel[won], label[won])
    filled = indices_of(best >= 0)
    filled = filled[xp.argsort(best[filled], stable=False)]
    row, column = np.divmod(to_host(filled), shape[1])
    radius = max(_closing_radius(row, column, shape), least_radius)
    on_top = paint(row, column, shape, radius)
    return Raster(
        np.append(to_host(winner[filled]), EMPTY)[on_top],
        np.append(to_host(best[filled]) % 2, 0)[on_top],
        radius,
    )


def paint(row: HostArray, column: HostArray, shape: tuple[int, int], radius: float) -> HostArray:
    """Paint discs one after another. Returns an image of the last one over each pixel, or −1."""
    rim = int(radius)
    middles = np.full((shape[0] + 2 * rim, shape[1] + 2 * rim), -1, np.int32)
    middles[row + rim, column + rim] = np.arange(len(row))
    image = np.full(shape, -1, np.int32)
    for down, across in np.ndindex(2 * rim + 1, 2 * rim + 1):
        if np.hypot(down - rim, across - rim) <= radius:
            np.maximum(image, middles[down : down + shape[0], across : across + shape[1]], out=image)
    return image


def _closing_radius(row: HostArray, column: HostArray, shape: tuple[int, int], block: int = 24) -> float:
    """Return the radius of discs that would cover the blocks in which the typical point lies."""
    if not len(row):
        return 0
    own = row // block * shape[1] + column // block
    spacing = block / np.sqrt(np.median(np.bincount(own)[own]))
    return float(np.clip(0.8 * spacing, 1.5, 5.5))


def middle_members(places: HostArray, label: HostArray) -> tuple[HostArray, HostArray]:
    """Return the clusters that occur, and the member of each that is nearest to its mean.

    The mean itself may lie on another cluster, as that of a ring does.
    """
    members = np.flatnonzero(label >= 0)
    own = label[members]
    count = np.bincount(own)
    away = np.zeros(len(members))
    for column in places.T:
        values = column[members]
        away += (values - (np.bincount(own, values) / count.clip(1))[own]) ** 2
    least, middle = np.full(len(count), np.inf), np.zeros(len(count), np.int64)
    np.minimum.at(least, own, away)
    nearest = away == least[own]
    middle[own[nearest]] = members[nearest]
    return np.flatnonzero(count), middle[count > 0]


def deep_inside(image: HostArray, reach: int) -> HostArray:
    """Mark the pixels that have their own label on all four sides."""
    return np.all([shifted == image for shifted in _around(image, reach, EMPTY)], axis=0)


def _around(image: HostArray, reach: int, outside: float) -> list[HostArray]:
    """Return what lies `reach` pixels from each pixel, in four directions."""
    wider, (rows, columns) = np.pad(image, reach, constant_values=outside), image.shape
    starts = (0, reach), (reach, 0), (2 * reach, reach), (reach, 2 * reach)
    return [wider[down : down + rows, across : across + columns] for down, across in starts]


def light(raster: Raster, depth_in_pixels: float) -> HostArray:
    """Darken the pixels that lie behind their neighbours, so that shapes show within one colour."""
    solid = raster.label >= 0
    height = np.where(solid, raster.nearness * depth_in_pixels, 0).astype(np.float32)
    shadow = np.zeros_like(height)
    for reach in 2, 7:
        for neighbour in _around(height, reach, 0):
            rise = (neighbour - height).clip(0)
            shadow += rise / (rise + 2 * reach) / 8
    return np.where(solid, 1 - 0.65 * shadow, 1)
