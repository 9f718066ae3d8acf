"""docs/definitions.md by brute force, with n×n matrices; and inputs to hold the product against it."""

from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def blobs(n, d=2, k=3, seed=0, spacing=12.0):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(n) % k)
    centres = np.zeros((k, d))
    centres[:, 0] = np.arange(k) * spacing
    centres[1::2, -1] += spacing / 2
    return centres[truth] + rng.standard_normal((n, d)), truth


def gridded(n, d=2, seed=0, step=0.25):
    """Blobs with ties and duplicates. Their distances are exact in float32 too."""
    return np.round(blobs(n, d, seed=seed, spacing=4)[0] / step) * step


def distances(X, metric="euclidean", period=None):
    X = np.asarray(X, np.float64)
    if metric == "haversine":
        (lat, lon), (other_lat, other_lon) = X.T[:, :, None], X.T[:, None, :]
        across = np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
        return 2 * np.arcsin(np.sqrt(np.minimum(np.sin((lat - other_lat) / 2) ** 2 + across, 1)))
    if period is None:
        return cdist(X, X, {"manhattan": "cityblock"}.get(metric, metric))
    period = np.array([np.inf if p is None else p for p in np.broadcast_to(period, X.shape[1])], float)
    gaps = abs(X[:, None] - X[None]) % period
    order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric]
    return np.linalg.norm(np.minimum(gaps, period - gaps), order, axis=2)


def pair_quantile(D, fraction):
    pairs = np.sort(D[np.triu_indices(len(D), 1)])
    positive = pairs[pairs > 0]
    return (
        positive[min(max(1, int(fraction * len(pairs) + 0.5)), len(positive)) - 1] if len(positive) else 1.0
    )


def define(
    X, density=None, dc=None, neighbor_fraction=None, n_neighbors=16, sample_weight=None, rho=None, **space
):
    """Return the points, their distances, dc and ρ."""
    row_weight = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
    copies, period = {}, [length or np.inf for length in np.broadcast_to(space.get("period"), X.shape[1])]
    places = np.where(np.isfinite(period), X % period, X)
    for row in np.flatnonzero(row_weight > 0):
        copies.setdefault(tuple(places[row]), []).append(row)
    groups = sorted(
        (rows[0] if rho is None else rows[np.argmax(rho[rows])], rows) for rows in copies.values()
    )
    stand_ins, point_of = np.array([row for row, _ in groups]), np.full(len(X), -1)
    for point, (_, rows) in enumerate(groups):
        point_of[rows] = point
    w, n = np.array([row_weight[rows].sum() for _, rows in groups]), len(groups)
    to_points = distances(X, **space)[:, stand_ins]
    D = to_points[stand_ins] + np.diag(np.full(n, np.inf))
    nearest = np.argsort(D, axis=1, stable=True)[:, : min(n_neighbors, n - 1)]

    if density in ("cutoff", "gaussian") and dc is None:
        default = min(np.clip(0.02 * (n - 1), 4, 100) / max(n - 1, 1), 0.5)
        dc = pair_quantile(D, neighbor_fraction or default) * (1 + 2**-16 * (density == "cutoff"))
    if rho is not None:
        rho = np.asarray(rho, float)[stand_ins]
    elif density == "knn":
        radius = np.sqrt(np.mean(np.take_along_axis(D, nearest, 1) ** 2, axis=1)) if n > 1 else 1
        rho = np.column_stack([w, w[nearest]]).mean(axis=1) / radius
    else:
        rho = (
            np.maximum(w - 1, 0)
            + (dc > D if density == "cutoff" else np.exp(-((D / dc) ** 2)) * (4 * dc > D)) @ w
        )
    return SimpleNamespace(
        stand_ins=stand_ins, point_of=point_of, to_points=to_points, D=D, nearest=nearest, dc=dc, rho=rho
    )


def link(defined, rho):
    """Return each row's δ and parent, under the given ρ of the points."""
    rows, order = defined.stand_ins, np.argsort(-rho, stable=True)
    nearest = order[defined.to_points[:, order].argmin(axis=1)]
    host = np.where(defined.point_of < 0, nearest, defined.point_of)
    delta = np.where(defined.point_of < 0, defined.to_points[np.arange(len(host)), host], 0)
    parent = rows[host]
    delta[rows[order[0]]], parent[rows[order[0]]] = defined.to_points[rows[order[0]]].max(), -1
    for place, point in enumerate(order[1:], 1):
        above = order[defined.D[point, order[:place]].argmin()]
        delta[rows[point]], parent[rows[point]] = defined.D[point, above], rows[above]
    return delta, parent, host


def assert_follows_definition(backend, X, exact_ties=True, working_memory=None, **options):
    X = backend.rounded(X)
    options = {name: backend.rounded(x) if isinstance(x, np.ndarray) else x for name, x in options.items()}
    graph, defined = backend.graph(X, working_memory=working_memory, **options), define(X, **options)
    rho, tolerance = backend.host(graph.rho), 1e-4 if X.dtype == np.float32 else 1e-7
    delta, parent, host = link(defined, rho[defined.stand_ins])
    assert_allclose(graph.dc or 0, defined.dc or 0, rtol=tolerance)
    assert_allclose(rho, defined.rho[host], rtol=tolerance, atol=tolerance)
    assert_allclose(backend.host(graph.delta), delta, rtol=tolerance, atol=tolerance / 100)
    if exact_ties:
        assert_array_equal(backend.host(graph.parent), parent)
    return graph, defined


def groups_by_gap(X, max_gap, min_samples=1, min_cluster_size=1, sample_weight=None, **space):
    """Return each row's label. All weights are positive."""
    D, n = distances(X, **space), len(X)
    weight = np.ones(n) if sample_weight is None else sample_weight
    core = ((max_gap >= D) @ weight >= min_samples) | (min_samples == 1)
    group = connected_components((max_gap >= D) & core & core[:, None])[1]
    to_cores = np.where(core, D, np.inf)
    group = np.where(to_cores.min(axis=1) <= max_gap, group[to_cores.argmin(axis=1)], -1)
    names, first, sizes = np.unique(group, return_index=True, return_counts=True)
    ranked = [at for at in np.lexsort((first, -sizes)) if names[at] >= 0 and sizes[at] >= min_cluster_size]
    number = np.full(n + 1, -1)
    number[names[ranked]] = np.arange(len(ranked))
    return number[group]
