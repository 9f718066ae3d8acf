"""How much a clustering depends on dc."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np

from ..arrays import Array, HostArray, cast, count_by, lexsort, namespace, run_starts, running_count, widest
from ..arrays.devices import on_device_of
from ..methods.classic import density_peaks
from ..methods.classic.centers import for_points
from ..methods.classic.density import default_fraction
from ..options import CutOptions, DensityOptions, SearchOptions, check_choice
from ..spaces import local_space_for
from .clusters import Clusters
from .peaks import PeakGraph

AROUND_DEFAULT = 0.5, 0.75, 1.0, 1.25, 1.5


@dataclass(frozen=True, eq=False)
class DcSweep:
    """One entry a fraction. `labels` is on the input's device; the small rest are NumPy arrays."""

    fractions: HostArray
    dc: HostArray
    n_clusters: HostArray
    agreement: HostArray
    """The adjusted Rand index between every two results, over the distinct points."""
    labels: Array
    """Shape `(fractions, n)`."""

    @property
    def stability(self) -> HostArray:
        """Each result's mean agreement with the others."""
        return (self.agreement.sum(axis=1) - 1) / (len(self.fractions) - 1)

    def __repr__(self) -> str:
        rows = zip(self.fractions, self.dc, self.n_clusters, self.stability, strict=True)
        lines = (f"{100 * f:7.3g}% {dc:10.4g} {k:9} {stability:10.3f}" for f, dc, k, stability in rows)
        return "\n".join(["fraction         dc  clusters  stability", *lines])


def dc_sweep(
    X: Any,
    n_clusters: int | None = None,
    *,
    fractions: Sequence[float] | None = None,
    density: Literal["gaussian", "cutoff"] = "gaussian",
    min_delta: float | None = None,
    min_cluster_size: int = 1,
    sample_weight: Any = None,
    **options: Any,
) -> DcSweep:
    """Cluster at several values of dc, on one index, and compare the results.

    Parameters
    ----------
    fractions : sequence of float, optional
        Values of `neighbor_fraction`. By default five from 1% to 3%, scaled like the default dc's 2%.
    n_clusters, min_delta, min_cluster_size
        See `DecisionGraph.cut`.
    X, density, sample_weight, **options
        See `decision_graph`. The options are metric, period, engine, working_memory, n_threads and progress.
    """
    search, cut = SearchOptions(**options), CutOptions(n_clusters, None, min_delta, min_cluster_size)
    check_choice("density", density, ("gaussian", "cutoff"))
    if fractions is not None and (np.ndim(fractions) != 1 or len(fractions) < 2):
        raise ValueError(f"fractions={fractions!r} gives nothing to compare; list at least two.")
    settings = [
        DensityOptions(density, None, fraction) for fraction in ([] if fractions is None else fractions)
    ]
    with on_device_of(X):
        space = local_space_for(X, search, sample_weight, with_dc=True)
        cut = for_points(space, cut)
        default = float(default_fraction(space.clouds.sizes)[0])
        settings = settings or [DensityOptions(density, None, default * factor) for factor in AROUND_DEFAULT]
        results = []
        for setting in settings:
            chosen, peaks, clusters = density_peaks(space, setting, cut)
            labels = Clusters(PeakGraph(peaks), clusters).labels
            results.append((chosen.dc[0], clusters.n_clusters, clusters.label, labels))
        dc, counts, of_points, of_rows = zip(*results, strict=True)
        agreement = np.eye(len(results))
        for a, b in combinations(range(len(results)), 2):
            agreement[a, b] = agreement[b, a] = _adjusted_rand_index(of_points[a], of_points[b])
        used = np.array([setting.neighbor_fraction for setting in settings], np.float64)
        return DcSweep(used, np.array(dc), np.array(counts), agreement, namespace(of_rows[0]).stack(of_rows))


def _adjusted_rand_index(a: Array, b: Array) -> float:
    """As scikit-learn's, but without taking the labels off their device."""
    xp, n = namespace(a), a.shape[0]

    def pairs_within(group: Array) -> float:
        sizes = cast(count_by(group, int(xp.max(group)) + 1), widest("float", a))
        return float(xp.sum(sizes * (sizes - 1))) / 2

    order = lexsort(a, b)
    both = pairs_within(running_count(run_starts(a[order]) | run_starts(b[order])))
    in_a, in_b = pairs_within(a + 1), pairs_within(b + 1)
    chance = in_a * in_b / max(n * (n - 1) / 2, 1)
    return 1.0 if both == in_a == in_b else (both - chance) / ((in_a + in_b) / 2 - chance)
