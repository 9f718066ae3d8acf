"""A scan's points in x, y and z: the box worth showing, and the sides from which to look at it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, HostArray, asarray, cast, full, indices_of, namespace, scatter, to_host
from ..arrays.devices import move
from ..results.clusters import Clusters
from .common import count_columns, literal
from .raster import Raster, rasterise

REMOTE_SHARE = 0.005
"""At most this share of the points may be cropped from each side."""

X, Y, Z = range(3)


@dataclass(frozen=True)
class Direction:
    axis: int
    sign: int = 1


@dataclass(frozen=True)
class Viewpoint:
    """The directions that run to the right, upward, and towards the eye. No view is a mirror image."""

    title: str
    right: Direction
    up: Direction
    near: Direction


_X_ACROSS = (
    Viewpoint("From above", Direction(X), Direction(Y), Direction(Z)),
    Viewpoint("From the side", Direction(X), Direction(Z), Direction(Y, -1)),
)
_Y_ACROSS = (
    Viewpoint("From above", Direction(Y), Direction(X, -1), Direction(Z)),
    Viewpoint("From the side", Direction(Y), Direction(Z), Direction(X)),
)
_CAMERA = (
    Viewpoint("From the camera", Direction(X), Direction(Y, -1), Direction(Z, -1)),
    Viewpoint("From above", Direction(X), Direction(Z), Direction(Y, -1)),
)


class Cloud:
    """The points of a scan that lie in the box from `low` to `high`, on their device."""

    def __init__(
        self, found: Clusters, names: Sequence[str] | None, heights: Any, camera: bool | None
    ) -> None:
        self._graph, d = found.graph, count_columns(found)
        if d not in (2, 3):
            raise ValueError(f"A scan has two or three columns, not {d}; draw the clusters instead.")
        self.names = literal(names)
        self.names += list("xyz"[len(self.names) :])
        rows = found.graph.points
        self._heights = None if d == 3 or heights is None else _checked_heights(heights, found)
        if self._heights is not None:  # Rows on one spot are one point, but may differ in height.
            stands = scatter("set", namespace(rows).zeros_like(found.labels), rows, full(rows.shape, 1, rows))
            rows = indices_of((stands > 0) | (found.labels >= 0))
        columns, label = self._columns(rows), found.labels[rows]
        sample = self.places(rows[:: rows.shape[0] // 100_000 + 1])
        self.low, self.high = _bounds(columns)
        if crop := _crop(sample, self.low, self.high):
            inside = full(rows.shape, True, rows, namespace(rows).bool)
            for column, low, high in zip(columns, *crop, strict=True):
                inside = inside & (column >= low) & (column <= high)
            kept = indices_of(inside)
            columns, label = [column[kept] for column in columns], label[kept]
            self.low, self.high = _bounds(columns)
        self.n_outside: int = rows.shape[0] - label.shape[0]
        # Survey coordinates fit into 32 bits only once they count from the box's corner.
        float32, corner = namespace(rows).float32, self.low.tolist()
        self._offsets = [cast(column - low, float32) for column, low in zip(columns, corner, strict=True)]
        self._label = cast(label, namespace(rows).int32)

        span = self.high - self.low
        if d == 3 and (_is_depth_frame(sample) if camera is None else camera):
            views = _CAMERA
        else:  # North stays up unless that wastes much of the page.
            views = _Y_ACROSS if span[Y] > 1.5 * span[X] else _X_ACROSS
        self.views = views[: 1 if d == 2 and heights is None else 2]

    def places(self, rows: Array) -> HostArray:
        """Return x, y and z of some rows."""
        return np.column_stack([to_host(column) for column in self._columns(rows)]).astype(np.float64)

    def raster(
        self, view: Viewpoint, corner: HostArray, pixel: float, shape: tuple[int, int], least_radius: float
    ) -> Raster:
        """Draw a view from its least `corner` on. The images' rows and columns rise with the coordinates."""
        int32 = self._label.dtype
        column, row = (
            cast((self._offsets[axis] + float(self.low[axis] - start)) / pixel, int32)
            for axis, start in zip((view.right.axis, view.up.axis), corner, strict=True)
        )
        nearness = self._offsets[view.near.axis] / (float((self.high - self.low)[view.near.axis]) or 1)
        nearness = nearness if view.near.sign > 0 else abs(1 - nearness)
        return rasterise(row * shape[1] + column, nearness, self._label, shape, least_radius)

    def _columns(self, rows: Array) -> list[Array]:
        points = self._graph.coordinates(rows)
        columns = [points[:, axis] for axis in range(points.shape[1])]
        if self._heights is not None:
            columns.append(self._heights[rows])
        elif len(columns) == 2:
            columns.append(namespace(points).zeros_like(columns[0]))
        return columns


def _checked_heights(heights: Any, found: Clusters) -> Array:
    """Put the heights beside the points. A missing one counts as the lowest."""
    like = found.graph.coordinates(found.labels[:0])
    xp = namespace(like)
    heights = move(heights if hasattr(heights, "device") else np.asarray(heights), like)
    if tuple(heights.shape) != tuple(found.labels.shape):
        raise ValueError(
            f"heights has shape {tuple(heights.shape)}; give one value for each of the "
            f"{found.labels.shape[0]:,} rows."
        )
    heights = cast(heights, like.dtype)
    known = xp.isfinite(heights)
    lowest = xp.min(heights[known]) if xp.any(known) else asarray(0.0, like)
    return xp.where(known, heights, lowest)


def _bounds(columns: list[Array]) -> HostArray:
    if not columns[0].shape[0]:
        return np.array([np.zeros(3), np.ones(3)])
    xp = namespace(columns[0])
    return np.array([[float(extreme(column)) for column in columns] for extreme in (xp.min, xp.max)])


def _crop(sample: HostArray, low: HostArray, high: HostArray) -> list[list[float]] | None:
    """Return the corners of a box that leaves out a few remote points, if there are such."""
    if not len(sample):
        return None
    few = int(REMOTE_SHARE * len(sample))
    first, last = np.sort(sample, axis=0)[[few, -1 - few]]
    slack = 0.1 * (last - first).max()
    # A crop must be worth it: the tallest trees are few too.
    below, above = ((beyond > 2.5 * slack) & (slack > 0) for beyond in (first - low, high - last))
    corners = np.where([below, above], [first - slack, last + slack], [low, high])
    return corners.tolist() if (below | above).any() else None


def _is_depth_frame(sample: HostArray, cells: int = 48) -> bool:
    """Tell whether the points lie in a cone around +z, with one surface along most of its lines of sight."""
    depth = sample[:, Z]
    # Terrain in local coordinates may lie in that cone too, but is shallow beside its altitude.
    if len(sample) < 1000 or depth.min() <= 0 or np.ptp(depth) < 0.2 * depth.max():
        return False
    slope = sample[:, :Z] / depth[:, None]
    if abs(slope).max() > 2 or not np.ptp(slope, axis=0).all():
        return False
    across, down = ((slope - slope.min(axis=0)) / np.ptp(slope, axis=0) * (cells - 1)).astype(int).T
    sight = across * cells + down
    order = np.argsort(sight, kind="stable")
    steps = abs(np.diff(depth[order]))[np.diff(sight[order]) == 0]
    return len(steps) > 0 and bool(np.quantile(steps, 0.75) < 0.02 * np.ptp(depth))
