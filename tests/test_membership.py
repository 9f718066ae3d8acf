"""`probabilities_` and `outlier_scores_`."""

import pickle

import numpy as np
import pytest
from definition import blobs, distances
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.base import clone

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks, decision_graph, gap_clusters

BLOBS, TRUTH = blobs(450)
STRAYS = np.array([[-9.0, 3], [12, -5], [24, 11]])
X = np.vstack([BLOBS, STRAYS])
WITH_WEIGHTS = [
    *(DensityPeaks(3, density=density) for density in ("gaussian", "cutoff", "knn")),
    DensityPeaks(4, noise="halo"),
    DensityPeaks(min_delta=3),
    AdaptiveDensityPeaks(),
    AdaptiveDensityPeaks(noise=True),
    AdaptiveDensityPeaks(max_gap=2),
    AdaptiveDensityPeaks(max_gap=1, min_samples=4),
    AdaptiveDensityPeaks(3, max_gap=2, min_cluster_size=5),
]
MODELS = [*WITH_WEIGHTS, SimilarityDensityPeaks(3), SimilarityDensityPeaks(variant="fknn")]


def both(clusters):
    return clusters.probabilities, clusters.outlier_scores


def assert_sensible(model):
    labels, probabilities, scores = model.labels_, model.probabilities_, model.outlier_scores_
    assert_array_equal(probabilities > 0, labels >= 0)
    assert all(probabilities[labels == label].max() == 1 for label in set(labels) - {-1})
    assert scores[450:].min() > max(scores[:450].max(), 3)
    assert 0.7 < np.median(scores) < 1.2


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_strays_score_highest_and_the_rim_is_least_sure(model):
    model = clone(model).fit(X)
    assert_sensible(model)
    middles = np.array([BLOBS[label == TRUTH].mean(axis=0) for label in range(3)])
    outward = np.linalg.norm(BLOBS - middles[TRUTH], axis=1)
    assert spearmanr(outward, model.outlier_scores_[:450])[0] > 0.8
    assert (
        model.probabilities_[:450][outward < 1].mean() > model.probabilities_[:450][outward > 2].mean() + 0.3
    )


def test_a_given_density_may_be_negative():
    assert_sensible(DensityPeaks(3).fit(X, rho=DensityPeaks(3).fit(X).rho_ - 100))


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine", "haversine", "precomputed"])
@pytest.mark.parametrize("estimator", [DensityPeaks, AdaptiveDensityPeaks, SimilarityDensityPeaks])
def test_every_metric(estimator, metric):
    given = {"cosine": np.c_[X, np.full(453, 100)], "haversine": X / 100, "precomputed": distances(X)}
    assert_sensible(estimator(3, metric=metric).fit(given.get(metric, X)))


def test_the_definition():
    points = np.vstack([BLOBS * np.c_[[1, 1.2, 1]][TRUTH], STRAYS, BLOBS[:60] / 20 + [3, 0]])
    clusters = gap_clusters(points, 0.8)
    labels, sizes, between = clusters.labels, clusters.sizes, distances(points)
    nearby = np.argsort(between, axis=1)[:, :17]
    log_width = np.log(np.mean(np.take_along_axis(between, nearby[:, 1:], axis=1) ** 2, axis=1)) / 2
    typical, overall = (np.bincount(labels, log_width) / sizes)[labels], log_width.mean()
    assert_allclose(clusters.probabilities, np.minimum(np.exp(typical - log_width), 1))

    offset, alike = typical - overall, min(3 * np.std(log_width - typical), np.log(2))
    kept = np.minimum((sizes[labels] - 1) / 16, 1) * (1 - np.exp(-((offset / alike) ** 2) / 2) / 2)
    own = overall + kept * offset
    expected = np.maximum(own[nearby].min(axis=1), own - np.log(2))
    assert_allclose(clusters.outlier_scores, np.exp(log_width - expected))


@pytest.mark.parametrize("model", [DensityPeaks(min_delta=500), AdaptiveDensityPeaks(2)], ids=repr)
def test_a_tight_cluster_and_a_wide_one_score_alike(model):
    model = clone(model).fit(np.vstack([BLOBS[TRUTH == 0] / 100, BLOBS[TRUTH == 0] * 100 + 5000]))
    for values in both(model.clusters_):
        assert_allclose(values[:150], values[150:], rtol=1e-6)


def test_a_cluster_of_one_row_is_an_outlier_but_a_pile_is_not():
    clusters = gap_clusters(np.vstack([BLOBS, [[100, 0]], [[0, 100]] * 50]), 3)
    assert clusters.sizes.tolist() == [150, 150, 150, 50, 1]
    assert_array_equal(clusters.probabilities[450:], 1)
    assert clusters.outlier_scores[450] > 30
    assert clusters.outlier_scores[451:].max() < clusters.outlier_scores[:450].max()


@pytest.mark.parametrize("model", [DensityPeaks(3), AdaptiveDensityPeaks(3)], ids=repr)
def test_a_pile_does_not_make_its_cluster_unsure(model):
    model = clone(model).fit(np.vstack([BLOBS, np.repeat(BLOBS[:1], 5000, axis=0)]))
    assert model.probabilities_[0] == 1
    assert np.median(model.probabilities_[:450][TRUTH[0] == TRUTH]) > 0.5


@pytest.mark.parametrize("model", WITH_WEIGHTS, ids=repr)
def test_copies_count_as_weights(model):
    copies = np.arange(453) % 3 + 1
    weighted = clone(model).fit(X, sample_weight=copies).clusters_
    repeated = clone(model).fit(np.repeat(X, copies, axis=0)).clusters_
    assert_allclose(np.repeat(both(weighted), copies, axis=1), both(repeated), rtol=1e-6)


@pytest.mark.parametrize("model", [DensityPeaks(3), AdaptiveDensityPeaks(3)], ids=repr)
def test_a_far_row_of_weight_0_is_an_outlier_and_affects_nothing(model):
    alone = both(clone(model).fit(BLOBS).clusters_)
    model = clone(model).fit(np.vstack([BLOBS, [[0, -500]]]), sample_weight=np.arange(451) < 450)
    assert_allclose(np.array(both(model.clusters_))[:, :450], alone)
    assert model.probabilities_[450] < 0.01
    assert model.outlier_scores_[450] > 100


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_rows_that_take_no_part(model):
    where = np.arange(453) % 4 > 0
    got = np.array(both(clone(model).fit(np.where(where[:, None], X, np.nan), where=where).clusters_))
    assert_allclose(got[:, where], both(clone(model).fit(X[where]).clusters_))
    assert_array_equal(got[:, ~where].T, [[0, np.nan]] * 114)
    nobody = clone(model).fit(X, where=np.zeros(453, bool))
    assert_array_equal(np.transpose(both(nobody.clusters_)), [[0, np.nan]] * 453)


@pytest.mark.parametrize("estimator", [DensityPeaks, AdaptiveDensityPeaks, SimilarityDensityPeaks])
@pytest.mark.parametrize("rows", [[[1.0, 2]], [[1.0, 2]] * 5, [[1.0, 2], [3, 4]]])
def test_one_or_two_points(estimator, rows):
    assert_allclose(both(estimator().fit(rows).clusters_), 1)


def test_no_rows_and_no_clusters():
    assert np.shape(both(gap_clusters(np.zeros((0, 2)), 1))) == (2, 0)
    probabilities, scores = both(gap_clusters(X, 1e-6, min_cluster_size=2))
    assert not probabilities.any()
    assert scores[450:].min() > scores[:450].max()


@pytest.mark.parametrize("model", [MODELS[3], MODELS[6], MODELS[-1]], ids=repr)
def test_every_library(backend, model):
    wanted = both(clone(model).fit(backend.rounded(X)).clusters_)
    assert_allclose([*map(backend.host, both(backend.fit(clone(model), X).clusters_))], wanted, rtol=1e-4)


@pytest.mark.parametrize(
    "cluster",
    [
        lambda X, **rows: decision_graph(X, **rows).cut(2),
        lambda X, **rows: decision_graph(X, density="knn", **rows).cut(2),
        lambda X, **rows: gap_clusters(X, 2, **rows),
    ],
    ids=["auto", "knn", "gap"],
)
def test_the_clouds_of_a_batch_score_as_they_would_alone(cluster):
    batch = np.stack([X, X[::-1] / 3, X * 2, X])
    where, weight = np.arange(453) < np.c_[[453, 300, 9, 0]], np.arange(453) % np.c_[[1, 3, 2, 1]] + 1.0
    got = np.array(both(cluster(batch, where=where, sample_weight=weight)))
    for at, cloud in enumerate(batch):
        assert_allclose(got[:, at], both(cluster(cloud, where=where[at], sample_weight=weight[at])))


@pytest.mark.parametrize("model", [MODELS[2], MODELS[3], MODELS[6], MODELS[8]], ids=repr)
def test_dask(model):
    dask, da = map(pytest.importorskip, ("dask", "dask.array"))
    rows = {"sample_weight": np.arange(453) % 3, "where": np.arange(453) % 7 > 0}
    with dask.config.set({"dpc_xp.part_rows": 200, "scheduler": "synchronous"}):
        got = both(clone(model).fit(da.from_array(X, (200, 2)), **rows).clusters_)
        assert all(isinstance(values, da.Array) for values in got)
        assert_allclose(dask.compute(*got), both(clone(model).fit(X, **rows).clusters_))


@pytest.mark.parametrize("model", [MODELS[0], MODELS[6], MODELS[7], MODELS[-1]], ids=repr)
def test_they_are_computed_when_first_read_even_if_the_input_is_gone(model, monkeypatch):
    wanted, buffer = both(clone(model).fit(X).clusters_), X.copy()
    with monkeypatch.context() as patch:
        patch.delattr("dpc_xp.methods.membership.Membership._of_cluster")
        model = clone(model).fit(buffer)
    buffer[:] = 0
    assert_array_equal(both(pickle.loads(pickle.dumps(model)).clusters_), wanted)
