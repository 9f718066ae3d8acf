"""Neighbour graphs as output and as input, and sparse rows."""

import pickle

import numpy as np
import pytest
from definition import blobs, distances, gridded, groups_by_gap
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors, kneighbors_graph, radius_neighbors_graph

from dpc_xp import (
    AdaptiveDensityPeaks,
    DensityPeaks,
    NeighborGraph,
    SimilarityDensityPeaks,
    decision_graph,
    gap_clusters,
    neighbor_graph,
)

X, TRUTH = blobs(450, 4, spacing=7)
MODELS = [
    DensityPeaks(), DensityPeaks(3, noise="halo"), AdaptiveDensityPeaks(), AdaptiveDensityPeaks(3),
    SimilarityDensityPeaks(), SimilarityDensityPeaks(3, variant="fknn"),
]  # fmt: skip


def finds(labels, truth=TRUTH):
    return adjusted_rand_score(labels, truth) > 0.95


def test_lists_are_nearest_first_with_copies_and_ties_by_row(backend):
    points = gridded(300)
    graph = neighbor_graph(backend.asarray(points), 7, engine=backend.engine)
    D = distances(points) + np.diag(np.full(300, np.inf))
    assert_array_equal(backend.host(graph.indices), np.argsort(D, axis=1, stable=True)[:, :7])
    assert_allclose(backend.host(graph.distances), np.sort(D, axis=1)[:, :7], rtol=1e-6)
    assert graph.recall == 1


def test_lists_of_a_batch_of_too_few_rows():
    graph = neighbor_graph([[[0.0], [1], [3]], [[5], [0], [4]]], 3)
    assert graph.indices.tolist() == [
        [[1, 2, -1], [0, 2, -1], [1, 0, -1]],
        [[2, 1, -1], [2, 0, -1], [0, 1, -1]],
    ]
    assert np.isinf(graph.distances[..., 2]).all()


def forms():
    """The same 15 neighbours, as other libraries give them."""
    lengths, rows = NearestNeighbors(n_neighbors=16).fit(X).kneighbors(X)
    order, matrix = np.random.default_rng(0).permutation(17), kneighbors_graph(X, 15, mode="distance")
    dense = np.where(matrix.toarray() > 0, matrix.toarray(), np.inf)
    padded = np.c_[rows, np.full(450, -1)][:, order], np.c_[lengths, np.full(450, 3e38)][:, order]
    return {
        "own": neighbor_graph(X, 15), "padded": NeighborGraph(*padded), "csr": matrix,
        "coo": sparse.coo_array(matrix), "dense": dense,
    }  # fmt: skip


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_method_takes_every_form(model):
    first, *others = (clone(model).set_params(metric="precomputed").fit(graph) for graph in forms().values())
    assert finds(first.labels_[first.labels_ >= 0], TRUTH[first.labels_ >= 0])
    assert (first.cluster_centers_, first.n_features_in_, first.recall_) == (None, 450, 1)
    assert "centroid" not in first.clusters_.summary()
    assert first.probabilities_.max() == 1 and np.isfinite(first.outlier_scores_).all()
    for other in others:
        assert_array_equal(other.labels_, first.labels_)
        assert other.recall_ is None


def test_every_library(backend):
    graph = neighbor_graph(X, 12)
    given = NeighborGraph(backend.asarray(graph.indices), backend.asarray(graph.distances))
    engine = "auto" if backend.engine == "compiled" else "portable"
    for model in MODELS[1], MODELS[3], MODELS[4]:
        labels = backend.host(clone(model).set_params(engine=engine).fit_predict(given))
        assert adjusted_rand_score(labels, clone(model).fit_predict(graph)) > 0.99


@pytest.mark.parametrize("options", [{"density": "knn"}, {"density": "cutoff"}, {"dc": 0.4}], ids=str)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_graph_of_all_pairs_gives_what_the_points_give(options, metric):
    points, weight = np.vstack([X[:120], X[:9]]), np.arange(129) % 4.0
    graph = neighbor_graph(points, 128, metric=metric)
    got, wanted = (
        decision_graph(graph, sample_weight=weight, **options),
        decision_graph(points, metric=metric, sample_weight=weight, **options),
    )
    assert_allclose(got.rho, wanted.rho, rtol=1e-7, atol=1e-9)
    assert_array_equal(got.parent, wanted.parent)
    assert_allclose(got.delta[got.parent >= 0], wanted.delta[got.parent >= 0], atol=1e-12)


def test_an_unknown_delta_is_the_length_of_a_path_to_a_denser_point():
    matrix = kneighbors_graph(blobs(400, spacing=3)[0], 6, mode="distance")
    graph, paths = decision_graph(matrix, metric="precomputed"), shortest_path(matrix, directed=False)
    rows, edges = np.flatnonzero(graph.parent >= 0), matrix.maximum(matrix.T).toarray()
    nearest = np.where((edges > 0) & (graph.rho > graph.rho[:, None]), edges, np.inf).min(axis=1)
    assert 5 < np.isinf(nearest).sum() < 100
    assert_allclose(graph.delta[np.isfinite(nearest)], nearest[np.isfinite(nearest)])
    assert (graph.rho[graph.parent[rows]] > graph.rho[rows]).all()
    assert (graph.delta[rows] >= paths[rows, graph.parent[rows]] * (1 - 1e-9)).all()
    assert graph.delta.max() == graph.delta[graph.parent < 0] < 3 * paths.max()


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize(
    "search",
    [
        lambda x: kneighbors_graph(x, 10, mode="distance"),
        lambda x: radius_neighbors_graph(x, 0.8, mode="distance"),
    ],
    ids=["knn", "radius"],
)
def test_pieces_short_lists_and_lone_rows(model, search):
    points, truth = blobs(600, spacing=50)
    matrix = search(np.vstack([points, points[:40]]))
    known = matrix.getnnz(axis=1)[:600] > 0
    labels = clone(model).set_params(metric="precomputed").fit_predict(matrix)[:600]
    assert finds(labels[known & (labels >= 0)], truth[known & (labels >= 0)])


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_gives_one_tree(seed):
    """These distances break the triangle inequality, so a path can be shorter than an edge."""
    generator = np.random.default_rng(seed)
    rows = np.where(generator.random((80, 6)) < 0.2 + seed / 15, generator.integers(0, 80, (80, 6)), -1)
    lengths = generator.lognormal(0, 3, (80, 6)) * (generator.random((80, 6)) > 0.1)
    graph = NeighborGraph(rows, lengths * (rows != np.arange(80)[:, None]))
    for count in 1, 4:
        assert AdaptiveDensityPeaks(count).fit(graph).n_clusters_ == count
        assert SimilarityDensityPeaks(count).fit(graph).n_clusters_ == count


def test_near_copies_keep_their_edges():
    points = np.repeat(X, 3, axis=0) + np.random.default_rng(0).normal(0, 1e-8, (1350, 4))
    assert finds(AdaptiveDensityPeaks().fit_predict(neighbor_graph(points, 40))[::3])


def test_gaps_in_a_radius_graph_are_exact():
    points = gridded(400)
    matrix = radius_neighbors_graph(points, 0.4, mode="distance")
    assert_array_equal(
        gap_clusters(matrix, 0.25, min_samples=6, metric="precomputed").labels, groups_by_gap(points, 0.25, 6)
    )


def test_a_condensed_matrix_with_pairs_that_were_not_measured():
    D = distances(X)
    D[D > 3] = np.inf
    model = DensityPeaks(3, metric="precomputed")
    assert_array_equal(clone(model).fit_predict(squareform(D)), model.fit_predict(D))
    assert finds(model.labels_)


def test_where_and_weightless_rows():
    matrix, keep = kneighbors_graph(X, 15, mode="distance"), np.arange(450) % 5 > 0
    model = AdaptiveDensityPeaks(metric="precomputed")
    assert_array_equal(model.fit_predict(matrix, where=keep)[keep], model.fit_predict(matrix[keep][:, keep]))
    assert model.fit(matrix, where=keep & False).n_clusters_ == 0
    labels = model.fit_predict(
        sparse.block_diag([matrix, sparse.csr_array((1, 1))]), sample_weight=[*keep, 0]
    )
    assert finds(labels[:450]) and labels[450] == -1


def test_predict_takes_the_new_rows_neighbours():
    model, search = AdaptiveDensityPeaks().fit(neighbor_graph(X, 15)), NearestNeighbors(n_neighbors=3).fit(X)
    model, (lengths, rows) = pickle.loads(pickle.dumps(model)), search.kneighbors(X[:50] + 0.1)
    wanted = model.labels_[rows[:, 0]]
    assert_array_equal(model.predict(search.kneighbors_graph(X[:50] + 0.1, mode="distance")), wanted)
    rows[7] = wanted[7] = -1
    assert_array_equal(model.predict(NeighborGraph(rows, lengths)), wanted)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda i, d: NeighborGraph(d, i), "indices first"),
        (lambda i, d: NeighborGraph(i, d[:, 1:]), "give both as"),
        (lambda i, d: decision_graph(NeighborGraph(i + 1, d)), "rows run from 0 to 449"),
        (lambda i, d: decision_graph(NeighborGraph(i, -d)), "from row 0 to row 0|Negative"),
        (lambda i, d: decision_graph(NeighborGraph(i, d * np.nan)), "NaN is no distance"),
        (lambda i, d: decision_graph(NeighborGraph(i, np.exp(-d))), "not similarities"),
        (lambda i, d: decision_graph(NeighborGraph(i, d), period=3), "needs coordinates"),
        (lambda i, d: decision_graph(NeighborGraph(i, d)).cut(3, assign="nearest"), "pass the points"),
        (lambda i, d: decision_graph(kneighbors_graph(X, 9), metric="precomputed"), "mode='distance'"),
        (lambda i, d: decision_graph(sparse.csr_array(X), metric="precomputed"), "square"),
        (lambda i, d: decision_graph(sparse.csr_array(X), metric="l1"), "pass a NeighborGraph"),
        (
            lambda i, d: decision_graph(sparse.csr_array(X * (i[:, :1] != 4)), metric="cosine"),
            "zero in row 4",
        ),
        (lambda i, d: neighbor_graph(NeighborGraph(i, d), 3), "already"),
    ],
)
def test_refusals(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call(*NearestNeighbors(n_neighbors=6).fit(X).kneighbors(X)[::-1])


def documents(n=300):
    """Rows that share few columns, with copies, and multiples of each other."""
    generator, topic = np.random.default_rng(0), np.arange(n) % 3
    rows = generator.random((n, 200)) * (
        generator.random((n, 200)) < np.where(np.arange(200) // 67 == topic[:, None], 0.3, 0.01)
    )
    return np.vstack([rows, rows[:5], 4 * rows[5:10]])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "model",
    [*MODELS[1:5], DensityPeaks(3, density="cutoff", neighbor_fraction=0.1, assign="nearest")],
    ids=str,
)
def test_sparse_rows_give_what_dense_ones_give(model, metric):
    rows, model, keep = documents(), clone(model).set_params(metric=metric), np.arange(310) != 17
    got, wanted = clone(model).fit(sparse.csc_matrix(rows), where=keep), model.fit(rows, where=keep)
    assert_allclose(got.rho_, wanted.rho_, rtol=1e-6)
    assert_allclose(got.delta_, wanted.delta_, rtol=1e-6)
    new = rows[::3] + rows[1::3].mean(axis=0)
    found = [*got.labels_, *got.predict(sparse.csr_array(new))]
    assert (
        adjusted_rand_score(found, [*wanted.labels_, *wanted.predict(new)]) == 1
    )  # Rounding may reorder tied γ.
    assert got.n_features_in_ == 200


def test_sparse_rows_are_never_dense_and_never_changed():
    rows = sparse.csr_array(documents())
    wide = sparse.csr_array((rows.data.copy(), rows.indices * 20_000, rows.indptr), (310, 4_000_000))
    assert_allclose(neighbor_graph(wide, 5).distances, neighbor_graph(documents(), 5).distances, atol=1e-9)
    assert_array_equal(
        gap_clusters(wide, 0.55, metric="cosine").labels, groups_by_gap(documents(), 0.55, metric="cosine")
    )
    assert_array_equal(wide.data, rows.data)
