"""How far apart neighbouring points lie, found at a small part of the cost of clustering them."""

from itertools import product

import numpy as np

from ..arrays import HostArray

_PROBES = 201
_COMPARED_ROWS = 10_000
_ROWS_PER_STEP = 2**16
_TABLE_SIZE = 2**20
_PRIMES = np.array([73_856_093, 19_349_663, 83_492_791])  # For hashing a cell of a grid.


def point_spacing(X: HostArray, metric: str | None) -> float | None:
    """The median distance from a point to the nearest other, over a sample; None in over three dimensions."""
    if X.shape[1] > 3 or len(X) < 2:
        return None
    if metric == "haversine" and X.shape[1] == 2:  # Between neighbours, the chord is as long as the arc.
        latitude, longitude = X.astype(np.float64).T
        X = np.column_stack(
            [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
        )
    random = np.random.default_rng(0)
    probes = X[random.choice(len(X), min(len(X), _PROBES), replace=False)]
    # Among some of the points the spacing is too large, but no point further from the probes can lower it.
    while True:
        some = X if len(X) <= _COMPARED_ROWS else X[random.choice(len(X), _COMPARED_ROWS)]
        spacing = _median_nearest(probes, some)
        if spacing == np.inf:  # The points are all one, or a square is beyond the range of floats.
            return None
        if len(X) <= _COMPARED_ROWS:
            return spacing
        near = _near(X, probes, spacing)
        if len(near) > 0.9 * len(X):  # They are copies of few points, which the sample has seen.
            return spacing
        X = near


def _median_nearest(probes: HostArray, points: HostArray) -> float:
    columns = np.ascontiguousarray(points.T, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        squares = (((columns - probe[:, None]) ** 2).sum(axis=0) for probe in probes)
        return float(np.sqrt(np.median([x.min(where=x > 0, initial=np.inf) for x in squares])))


def _near(X: HostArray, probes: HostArray, reach: float) -> HostArray:
    """The points within `reach` of a probe, and some more: those in the cells that its box touches."""

    def cells(points: HostArray) -> HostArray:
        with np.errstate(invalid="ignore", over="ignore"):  # Any cell will do for a remote marker.
            return np.floor(points / np.float64(2 * reach)).astype(np.int64) @ _PRIMES[: X.shape[1]] & (
                _TABLE_SIZE - 1
            )

    touched = np.zeros(_TABLE_SIZE, bool)
    for corner in product((-reach, reach), repeat=X.shape[1]):
        touched[cells(probes + np.array(corner))] = True
    parts = (X[start : start + _ROWS_PER_STEP] for start in range(0, len(X), _ROWS_PER_STEP))
    return np.concatenate([part[touched[cells(part)]] for part in parts])
