"""Piles, near-copies and small groups; and that only the distances count."""

import numpy as np
import pytest
from definition import blobs, distances
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score as ari

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks, decision_graph

every_estimator = pytest.mark.parametrize(
    "estimator", [AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks]
)


def remeasured(copies=6, error=1e-4, k=3):
    X, truth = blobs(100 * k, k=k)
    return np.random.default_rng(0).normal(np.repeat(X, copies, axis=0), error), np.repeat(truth, copies)


def with_piles(piles):
    X, truth = blobs(400, k=4, spacing=20)
    for cluster in range(piles):
        X[truth == cluster] = X[truth == cluster][0]
    return X, truth


def handfuls():
    X, truth = blobs(300, k=60, spacing=0)
    return X + 100 * np.column_stack(np.divmod(truth, 8)), truth


CASES = {
    "remeasured": remeasured(),
    "one pile": with_piles(1),
    "all piles": with_piles(4),
    "handfuls": handfuls(),
}


@every_estimator
@pytest.mark.parametrize("case", CASES)
def test_on_every_backend(backend, estimator, case):
    X, truth = CASES[case]
    assert ari(truth, backend.host(backend.fit(estimator(), X).labels_)) == 1


@every_estimator
@pytest.mark.parametrize("error", [0, 1e-7])
def test_one_cluster_of_repeated_rows_stays_one(estimator, error):
    assert estimator().fit(remeasured(5, error, k=1)[0]).n_clusters_ == 1


@pytest.mark.parametrize("estimator", [AdaptiveDensityPeaks, DensityPeaks])
def test_weights_make_piles_as_rows_do_but_have_no_unit(estimator):
    assert estimator().fit([[0, 0], [5, 0], [0, 9]], sample_weight=[40, 70, 50]).n_clusters_ == 3
    X, truth = blobs(300)
    for weight in 1e-6, 1e6:
        assert ari(truth, estimator().fit_predict(X, sample_weight=np.full(300, weight))) == 1


def test_a_batch_treats_each_clouds_piles_by_themselves():
    clouds = [remeasured(4)[0][:300], with_piles(4)[0][:300], handfuls()[0], blobs(300)[0]]
    for labels, cloud in zip(decision_graph(np.stack(clouds)).cut().labels, clouds, strict=True):
        assert_array_equal(labels, decision_graph(cloud).cut().labels)


def test_near_copies_part_again_when_asked():
    X, _ = remeasured(3)
    model = AdaptiveDensityPeaks().fit(X)
    assert (model.delta_ > 0).sum() == 300
    assert len(model.tree_.cut(500).centers) == 500
    assert len(model.tree_.cut(max_gap=1e-9).centers) == 900
    assert_array_equal(model.predict(X), model.labels_)


def test_rows_of_weight_0_beside_near_copies():
    X, truth = remeasured()
    weight = np.arange(len(X) + 1) < len(X)
    model = AdaptiveDensityPeaks().fit(np.vstack([X, [0, 50]]), sample_weight=weight)
    to_rows = np.linalg.norm(X - [0, 50], axis=1)
    assert ari(np.append(truth, truth[to_rows.argmin()]), model.labels_) == 1
    assert model.delta_[-1] == pytest.approx(to_rows.min())
    assert model.clusters_.sizes.tolist() == [600] * 3


def test_told_k_passes_over_crumbs_but_not_over_a_small_cluster():
    crumb = blobs(12, k=1)[0] + 500
    X, truth = blobs(1200, k=2, spacing=4.5)
    assert ari(truth, AdaptiveDensityPeaks(2).fit_predict(np.vstack([X, crumb]))[:1200]) > 0.9
    labels = AdaptiveDensityPeaks(2).fit_predict(np.vstack([blobs(1200, k=1)[0], crumb]))
    assert_array_equal(labels, np.repeat([0, 1], [1200, 12]))


@pytest.mark.parametrize("estimator", [AdaptiveDensityPeaks, DensityPeaks])
@pytest.mark.parametrize("seed", range(3))
def test_the_same_distances_give_the_same_clusters(estimator, seed):
    X = blobs(700, 3, k=5, seed=seed, spacing=4.5)[0]
    wanted = estimator().fit_predict(X)
    assert wanted.max() > 1
    assert_array_equal(estimator().fit_predict(np.pad(X, [(0, 0), (0, 20)], constant_values=7)), wanted)
    assert_array_equal(estimator().fit_predict(X * 0.037), wanted)
    assert_array_equal(estimator(metric="precomputed").fit_predict(distances(X)), wanted)


@pytest.mark.parametrize(
    "make", [AdaptiveDensityPeaks, lambda **options: DensityPeaks(density="knn", **options)]
)
def test_cosine_agrees_with_unit_vectors(make):
    X = blobs(900, 3, spacing=7)[0] + [0, 30, 0]
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    assert make().fit(unit).n_clusters_ == 3
    assert ari(make().fit_predict(unit), make(metric="cosine").fit_predict(X)) > 0.99


@every_estimator
@pytest.mark.parametrize("side", [20, 100])
@pytest.mark.parametrize("spacing", [1, 0.1])
def test_a_grid_is_one_cluster(estimator, side, spacing):
    assert estimator().fit(np.indices((side, side)).reshape(2, -1).T * spacing).n_clusters_ == 1
