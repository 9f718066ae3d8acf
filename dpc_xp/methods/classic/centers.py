"""The four ways to choose centres on the decision graph, and the two to label the other points."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array, HostArray, asarray, cast, namespace, to_host, widest
from ...arrays.devices import as_array
from ...options import CutOptions
from ...spaces.protocol import Peaks, Space
from ..gamma import by_gamma
from ..labels import assign
from .automatic import automatic_centers
from .density import Density


def for_points(space: Space, cut: CutOptions) -> CutOptions:
    """Check a cut against the points. Thresholds that vary by row become a column."""
    space.clouds.attainable(cut.n_clusters)
    if not cut.varies_by_row:
        return cut
    thresholds = space.per_point(cut.min_delta, "min_delta")
    if (bad := space.listed(~(thresholds >= 0))).shape[0]:
        row, value = (to_host(space.reader(bad)(x)) for x in (space.row, thresholds))
        first = space.clouds.within(row, space.X.shape[0])[row.argmin()]
        raise ValueError(f"min_delta is {value[row.argmin()]:g} in row {first}; give distances, 0 or more.")
    return replace(cut, min_delta=thresholds)


def choose_centers(peaks: Peaks, density: Density, cut: CutOptions) -> Array:
    """Return the centres by falling γ. Every root is one."""
    space = peaks.space
    if cut.n_clusters is not None:
        return by_gamma(peaks, int(cut.n_clusters))
    if cut.min_rho is not None or cut.min_delta is not None:
        return _above_thresholds(peaks, density, cut)
    if cut.centers is None:
        chosen = automatic_centers(peaks, density)
    else:
        chosen = _with_roots(peaks, points_of_rows(space, cut.centers))
    return by_gamma(peaks, among=space.numbered(chosen) >= 0)


def label_points(peaks: Peaks, centers: Array, cut: CutOptions) -> Array:
    return assign(peaks, centers) if cut.assign == "parent" else peaks.space.nearest_of(centers)


def exceeds(values: Array, threshold: Array | float | None) -> Array:
    """Compare exactly, also float32 values with a threshold that float32 cannot hold."""
    threshold = -math.inf if threshold is None else threshold
    return cast(values, widest("float", values)) > (threshold if np.ndim(threshold) else float(threshold))


def points_of_rows(space: Space, centers: Any) -> HostArray:
    """Check rows chosen by hand, and return their points."""
    rows = to_host(as_array(centers))
    batched = space.origin.batched
    n = space.X.shape[0] // space.clouds.count
    if (
        rows.dtype.kind not in "iu"
        or not rows.size
        or not rows.ndim
        or rows.shape[:-1] != (space.clouds.count,) * batched
    ):
        raise ValueError(f"centers={rows} must list row numbers{', one list a cloud' * batched}.")
    rows = rows.astype(np.int64).reshape(-1, rows.shape[-1])
    if (outside := (rows < -batched) | (rows >= n)).any():
        raise ValueError(f"centers holds {rows[outside][0]}, but the rows run from 0 to {n - 1}.")
    in_input = (rows + np.arange(len(rows))[:, None] * n)[rows >= 0]
    rows, chosen = rows[rows >= 0], to_host(space.point_of_row[asarray(in_input, space.row)])
    if (chosen < 0).any():
        raise ValueError(
            f"centers holds row {rows[chosen < 0][0]}, which has weight 0 or takes no part; choose another."
        )
    if (counts := np.unique_counts(chosen)).counts.max(initial=1) > 1:
        same = rows[chosen == counts.values[counts.counts.argmax()]]
        raise ValueError(f"centers holds the rows {same.tolist()}, which are one point; keep one of them.")
    return chosen


def _with_roots(peaks: Peaks, chosen: HostArray) -> HostArray:
    """The roots must have been chosen, but for the placeholders of empty clouds."""
    space, roots = peaks.space, to_host(peaks.roots)
    if (missing := roots[~(np.isin(roots, chosen) | space.clouds.empty)]).size:
        row = space.clouds.within(to_host(space.reader(missing)(space.row)), space.X.shape[0])[0]
        raise ValueError(f"centers must hold the root, row {row}: no point is denser. Add it.")
    return np.union1d(chosen, roots)


def _above_thresholds(peaks: Peaks, density: Density, cut: CutOptions) -> Array:
    xp, isolated = namespace(peaks.rho), exceeds(peaks.delta, cut.min_delta)
    above = (
        isolated | (peaks.parent < 0) if cut.min_rho is None else isolated & exceeds(peaks.rho, cut.min_rho)
    )
    if np.any(peaks.space.clouds.empty):
        above = above | (peaks.space.copies == 0)
    centers = by_gamma(peaks, among=above)
    if peaks.space.clouds.subset(centers).sizes.all():
        return centers
    asked = f"min_rho={cut.min_rho}"
    if cut.min_delta is not None:
        asked += " and min_delta" if cut.varies_by_row else f" and min_delta={cut.min_delta}"
    rho, delta = (f"{float(xp.min(x)):.4g} to {float(xp.max(x)):.4g}" for x in (peaks.rho, peaks.delta))
    other = ", or give density='gaussian' if they are meant for the paper's rho" * ("knn" in density.kind)
    raise ValueError(
        f"No point is above {asked}: rho, the {' or '.join(np.unique(density.kind))} density, runs from {rho}, "
        f"delta from {delta}. Lower them{other}."
    )
