import numpy as np
import pytest
from definition import blobs, distances, gridded
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score as ari

from dpc_xp import SimilarityDensityPeaks
from dpc_xp.methods.similarity import spreading, variants

EXAMPLE = np.array([0, 0.05, 0.30, 0.35, 0.46, 0.54, 0.58, 0.64, 0.96, 1])[:, None]


def test_worked_example(backend):
    model = backend.fit(SimilarityDensityPeaks(2, n_neighbors=3), EXAMPLE)
    rho = [4.969387, 5.181530, 5.299681, 5.534237, 5.551045, 5.777849, 5.780074, 5.480752, 4.915074, 4.758662]
    assert_allclose(backend.host(model.rho_), rho, atol=3e-6)
    assert_allclose(
        backend.host(model.delta_), [0.05, 0.25, 0.05, 0.11, 0.08, 0.04, 0.58, 0.06, 0.32, 0.04], atol=1e-6
    )
    assert backend.host(model.center_indices_).tolist() == [6, 8]
    assert backend.host(model.labels_).tolist() == [0] * 8 + [1] * 2


@pytest.mark.parametrize(
    ("X", "k"),
    [(EXAMPLE, 3), (np.unique(gridded(400), axis=0), 7), (blobs(300, 30)[0], 10)],
    ids=["example", "ties", "hubs"],
)
def test_similar_points_against_dense_matrices(engine, X, k, monkeypatch):
    calls, most_similar = [], variants.most_similar
    monkeypatch.setattr(
        variants, "most_similar", lambda *a: calls.append((a[0], most_similar(*a))) or calls[0][1]
    )
    rho = SimilarityDensityPeaks(2, n_neighbors=k, scale=False, engine=engine, working_memory=0.1).fit(X).rho_
    D = distances(X) + np.diag(np.full(len(X), np.inf))
    A = np.zeros(D.shape)
    np.put_along_axis(A, np.argsort(D, axis=1, stable=True)[:, :k], 1, axis=1)
    S = (A * (1 + A.T) * (1 / (1 + D)) + A @ A.T / k) * (
        np.minimum.outer(rho, rho) / np.maximum.outer(rho, rho)
    )
    np.fill_diagonal(S, 0)
    space, (similar, score) = calls[0]
    assert_array_equal(space.row[similar].T[space.point_of_row], np.argsort(-S, axis=1, stable=True)[:, :k])
    assert_allclose(score.T[space.point_of_row], -np.sort(-S, axis=1)[:, :k])


@pytest.mark.parametrize(
    ("name", "k", "variant", "score"),
    [
        ("wine", 10, "sdpc", 0.8837),
        ("wine", 43, "sdpc", 0.899),
        ("breast_cancer", 10, "sdpc", 0.8438),
        ("breast_cancer", 15, "sdpc", 0.850),
        ("iris", 7, "fknn", 0.9222),
    ],
)
def test_reference_scores(name, k, variant, score, monkeypatch):
    """S-DPC's scores on iris do not apply: they count its duplicate row twice."""
    X, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
    model = SimilarityDensityPeaks(truth.max() + 1, n_neighbors=k, variant=variant)
    assert ari(truth, model.fit_predict(X)) == pytest.approx(score, abs=0.021)
    monkeypatch.setattr(spreading, "CONFIDENCE", 1.0)  # The references label one point at a time.
    assert ari(truth, model.fit_predict(X)) == pytest.approx(score, abs=6e-4)


@pytest.mark.parametrize("variant", ["sdpc", "fknn"])
def test_duplicates_count_once_and_centres_can_be_given(backend, variant):
    X, truth = blobs(300)
    piled = np.vstack([X, np.repeat(X[:1], 50, axis=0)])
    plain = backend.host(backend.fit(SimilarityDensityPeaks(3, variant=variant), X).labels_)
    assert_array_equal(
        backend.host(backend.fit(SimilarityDensityPeaks(3, variant=variant), piled).labels_)[:300], plain
    )
    rows = np.unique(truth, return_index=True)[1]
    by_hand = backend.fit(SimilarityDensityPeaks(variant=variant), X, centers=rows)
    assert sorted(backend.host(by_hand.center_indices_)) == sorted(rows)
    assert ari(truth, backend.host(by_hand.labels_)) == 1


def test_rounds_stay_few_on_a_large_cloud(monkeypatch):
    rounds, tally = [], spreading._tally
    monkeypatch.setattr(spreading, "_tally", lambda *a: rounds.append(1) or tally(*a))
    X, truth = blobs(100_000)
    assert ari(truth, SimilarityDensityPeaks().fit_predict(X)) == 1
    assert 0 < len(rounds) < 1000


def test_votes_counted_on_the_device_give_the_same_labels(backend, monkeypatch):
    X = blobs(300, spacing=4)[0]
    wanted = backend.fit(SimilarityDensityPeaks(3), X).labels_
    monkeypatch.setattr(spreading, "FEW_VOTES", 0)
    assert_array_equal(backend.host(backend.fit(SimilarityDensityPeaks(3), X).labels_), backend.host(wanted))
