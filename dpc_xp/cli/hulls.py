"""The convex hulls of many groups of points in a plane, by Quickhull on all the groups at once."""

from typing import NamedTuple

import numpy as np

from ..arrays import HostArray


class Hulls(NamedTuple):
    area: HostArray
    """For each label."""
    corners: HostArray
    """The rows that span the hulls."""


def convex_hulls(xy: HostArray, label: HostArray, count: int) -> Hulls:
    """Labels run from 0 to `count` − 1. Rows of label −1 belong to no group."""
    members = np.flatnonzero(label >= 0)
    x, y = (xy[members, axis].astype(np.float64) for axis in range(2))
    group, edge = np.flatnonzero(np.bincount(label[members], minlength=count)), label[members]
    left, right = (_last_in_order(sign * x, sign * y, edge, count) for sign in (-1, 1))

    def beyond(points: HostArray, edge: HostArray, start: HostArray, end: HostArray) -> HostArray:
        """Twice the area between each point and its edge; positive to its left.

        Only differences are multiplied, so coordinates in the millions cost no digits.
        """
        x0, y0 = x[start], y[start]
        return (x[end] - x0)[edge] * (y[points] - y0[edge]) - (y[end] - y0)[edge] * (x[points] - x0[edge])

    # Each point waits on the edge that it lies beyond. At first a group has two, there and back.
    points = np.arange(len(members))
    reach = beyond(points, edge, left, right)
    start, end, owner = np.append(left, right), np.append(right, left), np.tile(np.arange(count), 2)
    edge, reach = edge + count * (reach < 0), abs(reach)
    area, corners = np.zeros(count), [left[group], right[group]]
    while len(waiting := np.flatnonzero(reach > 0)):
        points, edge, reach = points[waiting], edge[waiting], reach[waiting]
        is_open = np.bincount(edge, minlength=len(start)) > 0
        start, end, owner, edge = start[is_open], end[is_open], owner[is_open], np.cumsum(is_open)[edge] - 1
        # An edge gives way to two that meet in its furthest point, which adds a triangle to the hull.
        furthest = _largest(reach, edge, len(start))
        apex = points[furthest]
        area += np.bincount(owner, reach[furthest] / 2, count)
        corners.append(apex)
        first, second = beyond(points, edge, start, apex), beyond(points, edge, apex, end)
        edge, reach = edge + len(start) * (second > first), np.maximum(first, second)
        start, end, owner = np.append(start, apex), np.append(apex, end), np.tile(owner, 2)
    return Hulls(area, members[np.unique(np.concatenate(corners))])


def _last_in_order(x: HostArray, y: HostArray, group: HostArray, count: int) -> HostArray:
    """Where each group has its largest x, and among those its largest y."""
    is_last = x == x[_largest(x, group, count)[group]]
    return _largest(np.where(is_last, y, -np.inf), group, count)


def _largest(values: HostArray, group: HostArray, count: int) -> HostArray:
    """Where each group has its largest value; 0 for an empty group."""
    top, at = np.full(count, -np.inf), np.zeros(count, np.intp)
    np.maximum.at(top, group, values)
    reached = np.flatnonzero(values == top[group])
    at[group[reached]] = reached
    return at
