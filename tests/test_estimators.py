"""scikit-learn's conventions, and predict."""

import pickle

import numpy as np
import pytest
from definition import blobs, gridded
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks

ESTIMATORS = [DensityPeaks, AdaptiveDensityPeaks, SimilarityDensityPeaks]


@parametrize_with_checks([estimator() for estimator in ESTIMATORS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_predict_takes_the_nearest_point_and_in_a_tie_the_densest(backend):
    X, new = gridded(700), np.vstack([gridded(300, seed=1, step=2**-3), [[900, -900]]])
    model = backend.fit(DensityPeaks(6, noise="halo"), X)
    order = np.argsort(-backend.host(model.rho_), stable=True)
    wanted = backend.host(model.labels_)[order[cdist(new, X[order]).argmin(axis=1)]]
    assert_array_equal(backend.host(model.predict(backend.asarray(new))), wanted)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("d", [2, 60])
def test_predict_and_pickle_return_the_fitted_labels(backend, estimator, d):
    X = blobs(600, d)[0]
    model = pickle.loads(pickle.dumps(backend.fit(estimator(3), X)))
    assert_array_equal(backend.host(model.predict(backend.asarray(X))), backend.host(model.labels_))


def test_predict_copes_with_rows_whose_squares_would_overflow(engine):
    model = DensityPeaks(1, engine=engine).fit(blobs(100)[0].astype(np.float32))
    assert model.predict([[1e300, 0]]).tolist() == [0]


def test_predict_refuses_another_device():
    xp = pytest.importorskip("array_api_strict")
    model = DensityPeaks().fit(xp.asarray(gridded(50), device=xp.Device("device1")))
    with pytest.raises(ValueError, match="must use the same namespace and the same device"):
        model.predict(xp.asarray(gridded(50)))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("rows", [1, 40])
def test_copies_of_one_point_are_one_cluster(backend, estimator, rows):
    model = backend.fit(estimator(), np.full((rows, 2), 3.0))
    assert backend.host(model.labels_).tolist() == [0] * rows
    assert np.isfinite(backend.host(model.rho_)).all()


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames(estimator, library):
    X = blobs(200)[0]
    frame = pytest.importorskip(library).DataFrame({"east": X[:, 0], "north": X[:, 1]})
    model = estimator(3).fit(frame)
    assert list(model.feature_names_in_) == ["east", "north"]
    assert_array_equal(model.predict(frame), estimator(3).fit_predict(X))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["north", "east"]])


def test_pipeline_and_grid_search():
    X, digit = load_digits(return_X_y=True)
    pipeline = make_pipeline(PCA(20, random_state=0), DensityPeaks(density="knn"))
    search = GridSearchCV(
        pipeline, {"densitypeaks__n_clusters": [2, 12]}, scoring="adjusted_rand_score", cv=2
    ).fit(X, digit)
    assert search.best_params_ == {"densitypeaks__n_clusters": 12}
    assert adjusted_rand_score(digit, search.predict(X)) > 0.6


def test_tensors_that_need_gradients_or_are_short_floats():
    torch = pytest.importorskip("torch")
    X, truth = blobs(300)
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        labels = DensityPeaks(3).fit_predict(torch.tensor(X, dtype=dtype, requires_grad=True))
        assert adjusted_rand_score(truth, labels.numpy()) == 1


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_numpy_scalars_as_options(estimator):
    X = blobs(200)[0]
    got = estimator(np.uint8(3), n_neighbors=np.int8(9), progress=np.False_).fit_predict(X)
    assert_array_equal(got, estimator(3, n_neighbors=9).fit_predict(X))
