"""The approximate search: a measured recall, the same lists on every run, and exactness elsewhere."""

import pickle
from functools import cache

import numpy as np
import pytest
from definition import blobs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

import dpc_xp
from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks, neighbor_graph
from dpc_xp.spaces.approximate import cells, search, tiles


@cache
def embeddings(n=6000, k=10):
    """Clusters that lie as close as they are wide, so that nothing prunes."""
    generator, truth = np.random.default_rng(0), np.arange(n) % k
    X = generator.normal(0, 0.7, (k, 160))[truth] + generator.normal(0, 0.5, (n, 160))
    for cluster in range(k):
        X[cluster::k] += generator.normal(size=(n // k, 10)) @ generator.normal(0, 0.4, (10, 160))
    return X.astype(np.float32), truth


@cache
def exact(k, metric="euclidean"):
    return neighbor_graph(embeddings()[0], k, search="exact", metric=metric)


def recall(indices, wanted):
    return (indices[:, :, None] == wanted[:, None, :]).any(axis=2).mean()


@pytest.mark.parametrize(("k", "metric"), [(1, "euclidean"), (20, "cosine"), (70, "euclidean")])
def test_the_recall_is_as_reported_and_the_distances_are_true(k, metric):
    X, wanted = embeddings()[0], exact(k, metric)
    graph = neighbor_graph(X, k, search="approximate", metric=metric)
    assert 0.95 <= graph.recall < 1
    assert abs(recall(graph.indices, wanted.indices) - graph.recall) < 0.03
    same = graph.indices == wanted.indices
    assert_allclose(graph.distances[same], wanted.distances[same], rtol=1e-4)
    assert (np.diff(graph.distances) >= 0).all() and (graph.indices != np.arange(6000)[:, None]).all()
    assert np.diff(np.sort(graph.indices)).all()


def test_every_library(backend):
    if backend.xp.__name__ == "array_api_strict" and backend.has_float64:
        pytest.skip("Its scatters are slow, and its other devices take the same route.")
    graph = neighbor_graph(backend.asarray(embeddings()[0]), 5, search="approximate", engine=backend.engine)
    assert graph.recall < 1
    assert recall(backend.host(graph.indices), exact(5).indices) > 0.94


def test_threads_and_memory_change_nothing():
    options = [{"n_threads": 1}, {"n_threads": 5, "working_memory": 4}]
    first, second = (neighbor_graph(embeddings()[0], 10, search="approximate", **own) for own in options)
    assert_array_equal(first.indices, second.indices)
    assert_array_equal(first.distances, second.distances)


def test_cells_of_cells_and_cells_in_several_tiles(monkeypatch):
    monkeypatch.setattr(cells, "FEW_CENTRES", 36)
    monkeypatch.setattr(cells, "CENTRES_A_CENTRE", 6)
    monkeypatch.setattr(tiles, "SIDE", 100)
    graph = neighbor_graph(embeddings()[0], 5, search="approximate")
    assert graph.recall < 1
    assert recall(graph.indices, exact(5).indices) > 0.94


def test_copies_an_offset_and_a_remote_row():
    X = embeddings()[0] + 1000
    X[:300], X[-1] = X[300:600], 1e9
    graph = neighbor_graph(X, 5, search="approximate")
    assert_array_equal(graph.indices[:300, 0], np.arange(300, 600))
    assert not graph.distances[:600, 0].any()
    assert recall(graph.indices, neighbor_graph(X, 5, search="exact").indices) > 0.94


@pytest.mark.parametrize("estimator", [AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks])
def test_every_method(estimator):
    X, truth = embeddings()
    weight = {} if estimator is SimilarityDensityPeaks else {"sample_weight": np.arange(5000) % 50 > 0}
    options = {"density": "knn"} if estimator is DensityPeaks else {}
    model = pickle.loads(pickle.dumps(estimator(10, search="approximate", **options).fit(X[:5000], **weight)))
    wanted = estimator(10, search="exact", **options).fit(X[:5000], **weight)
    assert 0.95 <= model.recall_ < wanted.recall_ == 1
    assert (
        adjusted_rand_score(model.labels_, truth[:5000])
        > adjusted_rand_score(wanted.labels_, truth[:5000]) - 0.05
    )
    nearest = pairwise_distances_argmin(X[5000:], X[:5000])
    assert np.mean(model.predict(X[5000:]) == model.labels_[nearest]) > 0.97
    assert_array_equal(model.predict(X[1:40]), model.labels_[1:40])


@pytest.mark.parametrize("budget", [0, 10**6], ids=["by cells", "by tiers"])
def test_parents_are_denser_and_nearly_always_the_nearest(monkeypatch, budget):
    monkeypatch.setattr(search, "EXACT_PARENTS", budget)
    X = embeddings()[0]
    graph = dpc_xp.decision_graph(X, n_neighbors=4, search="approximate")
    rows = np.flatnonzero(graph.parent >= 0)
    assert len(rows) == 5999 and (graph.rho[graph.parent[rows]] >= graph.rho[rows]).all()
    assert_allclose(graph.delta[rows], np.linalg.norm(X[rows] - X[graph.parent[rows]], axis=1), rtol=1e-4)
    assert np.mean(graph.parent == dpc_xp.decision_graph(X, rho=graph.rho).parent) > 0.95


@pytest.mark.parametrize("options", [{"dc": 20}, {"rho": np.arange(6000) * 7919 % 6000}], ids=["dc", "rho"])
def test_without_neighbour_lists_the_parents_are_exact(monkeypatch, options):
    monkeypatch.setattr(search, "EXACT_PARENTS", 0)
    found, wanted = (DensityPeaks(10, search=how, dc=options.get("dc")) for how in ("approximate", "exact"))
    for model in found, wanted:
        model.fit(embeddings()[0], rho=options.get("rho"))
    assert found.recall_ == 1 and (found.parent_ == wanted.parent_).all()


def test_what_lies_within_a_distance_stays_exact():
    X = embeddings()[0]
    tree = AdaptiveDensityPeaks(search="approximate").fit(X).tree_
    assert_array_equal(tree.cut(max_gap=10).labels, dpc_xp.gap_clusters(X, 10).labels)


@pytest.mark.parametrize(
    ("X", "is_exact"),
    [
        (lambda: embeddings(21_000, 30)[0], False),
        (lambda: embeddings()[0], True),
        (lambda: blobs(21_000, 40, k=30, spacing=100)[0], True),
        (lambda: np.random.default_rng(0).normal(size=(21_000, 40)).astype(np.float32), True),
        (lambda: blobs(21_000, 3)[0], True),
    ],
    ids=["embeddings", "few", "prunes", "structureless", "few dimensions"],
)
def test_auto_approximates_only_where_that_pays(X, is_exact):
    assert (neighbor_graph(X(), 10).recall == 1) == is_exact
