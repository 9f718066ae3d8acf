"""Noise, and the new rows that `predict` refuses."""

import fit_noise
import numpy as np
import pytest
from definition import blobs
from families import parts
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score as ari

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks
from dpc_xp.methods import constants

REFUSING = [
    AdaptiveDensityPeaks(max_gap=3),
    AdaptiveDensityPeaks(noise=True),
    AdaptiveDensityPeaks(3, max_gap=50, noise=True),
    *(DensityPeaks(3, density=density, noise="halo") for density in ("gaussian", "cutoff", "knn")),
    DensityPeaks(min_rho=3, min_delta=4, noise="outliers"),
]


@pytest.mark.parametrize("background", [100, 1500, 10_000])
@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_an_even_background_is_noise_however_large(background, d, seed):
    X, truth = blobs(400, d, k=2, seed=seed, spacing=40)
    X = np.vstack([X, np.random.default_rng(seed).uniform(-50, 90, (background, d))])
    model = AdaptiveDensityPeaks(noise=True).fit(X)
    assert model.n_clusters_ == 2
    assert (model.labels_[400:] < 0).mean() > 0.95
    assert ari(truth, model.labels_[:400]) > 0.8


def test_a_chance_clump_does_not_turn_an_even_cluster_into_a_background():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.random((3000, 2)), rng.normal(0.5, 1e-4, (5, 2)), rng.random((3000, 2)) + 3])
    assert (AdaptiveDensityPeaks(2, noise=True).fit_predict(X) < 0).mean() < 0.02


@pytest.mark.parametrize("pile", [0, 300])
def test_without_a_background_only_the_tails_are_noise(pile):
    X = blobs(1500)[0]
    X = np.vstack([X, np.repeat(X[:1], pile, axis=0)])
    assert 0 < (AdaptiveDensityPeaks(noise=True).fit_predict(X) < 0).mean() < 0.15


def topics(n, strays, d, seed=0):
    """Unit vectors around eight directions, then random ones, whose neighbours are not twice as far."""
    rng = np.random.default_rng(seed)
    around = parts.directions(np.random.default_rng(99), 8, d)[np.arange(n) % 8]
    X = np.vstack([around + 0.7 * parts.directions(rng, n, d), parts.directions(rng, strays, d)])
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.mark.parametrize("d", [24, 100, 400])
@pytest.mark.parametrize(
    ("strays", "options"),
    [(20, {}), (300, {}), (300, {"metric": "cosine"}), (20, {"n_clusters": 8})],
    ids=str,
)
def test_strays_are_noise_in_many_dimensions(d, strays, options):
    model = AdaptiveDensityPeaks(noise=True, **options).fit(topics(800, strays, d))
    assert model.n_clusters_ == 8
    assert (model.labels_[800:] < 0).mean() > 0.9
    assert (model.labels_[:800] < 0).mean() < 0.02


@pytest.mark.parametrize("d", [24, 100, 400])
def test_predict_refuses_strays_in_many_dimensions(d):
    refused = AdaptiveDensityPeaks(noise=True).fit(topics(800, 0, d)).predict(topics(200, 200, d, seed=1)) < 0
    assert refused[200:].mean() > 0.9
    assert refused[:200].mean() < 0.02


@pytest.mark.parametrize("d", [4, 8, 16, 64, 256])
def test_a_bell_loses_little_in_any_dimension(d):
    assert (AdaptiveDensityPeaks(noise=True).fit_predict(blobs(1500, d, k=1)[0]) < 0).mean() < 0.12


def test_a_small_wide_group_is_not_measured_by_a_remote_tight_cluster():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (500, 40)), rng.normal(100, 1.6, (8, 40))])
    assert AdaptiveDensityPeaks(noise=True).fit_predict(X)[500:].tolist() == [1] * 8


def test_with_a_given_number_no_cluster_is_all_noise():
    labels = AdaptiveDensityPeaks(30, noise=True).fit_predict(topics(800, 300, 100))
    assert len(set(labels) - {-1}) == 30


def test_the_fitted_numbers_hold_on_other_draws():
    examples = fit_noise.generate(range(2))
    fitted = fit_noise.fit_noise(examples)
    assert fitted == {name: pytest.approx(getattr(constants, name), rel=0.4) for name in fitted}


@pytest.mark.parametrize(
    "model", [AdaptiveDensityPeaks(2, noise=True), DensityPeaks(2, noise="halo")], ids=repr
)
def test_sizes_and_the_summary_leave_noise_out(backend, model):
    X = backend.rounded(blobs(800, k=2, spacing=3.5)[0])
    model = backend.fit(clone(model), X)
    labels, table = backend.host(model.labels_), model.clusters_.summary()
    assert (labels < 0).any()
    assert_array_equal(backend.host(model.clusters_.labels), labels)
    assert_array_equal(backend.host(table["size"]), np.bincount(labels[labels >= 0]))
    assert_allclose(backend.host(table["high"]), [X[labels == at].max(axis=0) for at in range(2)])


@pytest.mark.parametrize("model", REFUSING, ids=repr)
def test_predict_refuses_far_rows_only(backend, model):
    X, new = blobs(600)[0], blobs(300, seed=1)[0]
    model = backend.fit(clone(model), X)
    labels = backend.host(model.labels_)
    assert_array_equal(backend.host(model.predict(backend.asarray(X))), labels)
    assert (backend.host(model.predict(backend.asarray(new))) < 0).mean() < (labels < 0).mean() + 0.05
    assert backend.host(model.predict(backend.asarray([[0, -12.0], [1e3, 1e3]]))).tolist() == [-1, -1]


def test_predict_takes_a_row_at_exactly_max_gap():
    X, new = np.array([[0.0], [1], [9]]), np.array([[11.0], [11.01], [5]])
    assert AdaptiveDensityPeaks(max_gap=2).fit(X).predict(new).tolist() == [1, -1, -1]
    model = AdaptiveDensityPeaks(max_gap=2, metric="precomputed").fit(cdist(X, X))
    assert model.predict(cdist(new, X)).tolist() == [1, -1, -1]


def test_with_a_given_density_the_links_set_the_reach():
    X = blobs(600)[0]
    model = DensityPeaks(3, noise="halo").fit(X, rho=DensityPeaks(3).fit(X).rho_)
    assert (model.predict([[0.1, 0.1], [0, -12]]) < 0).tolist() == [False, True]


def test_without_noise_or_a_gap_every_row_gets_a_label():
    assert AdaptiveDensityPeaks().fit(blobs(300)[0]).predict([[1e6, 1e6]])[0] >= 0
