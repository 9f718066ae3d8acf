"""Distance matrices as libraries make them: rounding is borne, and faults are refused."""

import tracemalloc

import numpy as np
import pytest
from definition import blobs, distances
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import pairwise_distances

import dpc_xp

TRUTH = np.arange(150) % 3
generator = np.random.default_rng(0)
WIDE = generator.normal(size=(3, 50))[TRUTH] + 0.3 * generator.normal(size=(150, 50))


def fit(D, **arrays):
    return dpc_xp.DensityPeaks(3, metric="precomputed").fit(D, **arrays)


def by_unit_vectors(X, dtype=np.float32):
    unit = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(dtype)
    return 1 - unit @ unit.T


def by_float32_products(X):
    X = X.astype(np.float32)
    norms = (X * X).sum(axis=1)
    return np.sqrt(np.maximum(norms[:, None] - 2 * X @ X.T + norms, 0))


def nearest_only(D, k=10):
    D = D * (np.sort(D, axis=1)[:, [k]] >= D)
    return np.maximum(D, D.T)


def with_pair(D, value):
    D = D.copy()
    D[0, 1] = D[1, 0] = value
    return D


MAKERS = {
    "scipy cosine": lambda X: cdist(X, X, "cosine"),
    "correlation": lambda X: 1 - np.corrcoef(X),
    "float64 products": lambda X: by_unit_vectors(X, np.float64),
    "float32 products": by_unit_vectors,
    "float32 widened": lambda X: by_unit_vectors(X).astype(np.float64),
    "nearly parallel": lambda X: by_unit_vectors(X + 10),
    "scikit-learn cosine": lambda X: pairwise_distances(X.astype(np.float32), metric="cosine"),
    "scikit-learn euclidean": pairwise_distances,
    "whole numbers": lambda X: np.round(cdist(X, X) * 10).astype(np.uint8),
}


@pytest.mark.parametrize("condensed", [False, True])
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_rounding_merges_the_copies_and_nothing_else(make, condensed):
    rows = np.concatenate([np.arange(150), np.arange(0, 150, 2), [7] * 20])
    D = make(WIDE[rows])
    model = fit(squareform(D, checks=False) if condensed else D)
    assert_array_equal(model.parent_[150:], rows[150:])
    assert_array_equal(model.delta_ > 0, np.arange(len(rows)) < 150)
    assert len(set(zip(model.labels_, TRUTH[rows], strict=True))) == 3
    assert_array_equal(model.predict(D), model.labels_)


def test_rounding_on_every_backend(backend):
    if backend.engine == "compiled":
        pytest.skip("there are no distances to compute")
    D, weight = by_unit_vectors(WIDE[np.arange(200) % 150]), np.arange(200) % 7
    model = backend.fit(dpc_xp.DensityPeaks(3, metric="precomputed"), D, sample_weight=weight)
    assert_array_equal(backend.host(model.parent_), fit(D, sample_weight=weight).parent_)
    assert_array_equal(backend.host(model.predict(backend.asarray(D))), backend.host(model.labels_))
    with pytest.raises(ValueError, match="are at distance 0"):
        backend.graph(nearest_only(distances(WIDE)), metric="precomputed")


def test_a_diagonal_of_rounded_roots_is_passed_over():
    D = by_float32_products(WIDE)
    assert D.diagonal().max() > 1e-3
    assert_array_equal(fit(D).delta_, fit(D * (1 - np.eye(150))).delta_)


def test_rows_that_were_rounded_onto_each_other_merge():
    X, truth = blobs(300)
    model = fit(np.round(distances(X)))
    assert len(set(zip(model.labels_, truth, strict=True))) == 3


def test_a_run_of_rows_each_near_the_next_is_not_one_point():
    angles = np.concatenate([np.linspace(0, 0.1, 200) + start for start in (0, 2, 4)])
    model = fit(by_unit_vectors(np.column_stack([np.cos(angles), np.sin(angles)])))
    assert np.count_nonzero(model.delta_) > 100
    assert model.rho_.max() < 1e8


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda D: np.triu(D) + np.tril(with_pair(D, 1e12) * 0.9), r"symmetric, but X\[0, 1\]"),
        (lambda D: with_pair(np.triu(D), 1e12), r"symmetric, but X\[0, 2\]"),
        (lambda D: np.where(D > 8, 1e12, np.triu(D)), "symmetric"),
        (lambda D: with_pair(D, 1e12) + np.eye(150), "row 0 is .* from itself"),
        (lambda D: with_pair(D, 1e12) - np.eye(150)[::-1] * 20, "Negative"),
        (lambda D: with_pair(D, 0), "Rows 0 and 1 of X are at distance 0"),
        (lambda D: squareform(with_pair(D, 0)), "Rows 0 and 1 of X are at distance 0"),
        (nearest_only, "unknown distance"),
        (lambda D: with_pair(nearest_only(D), 1e12), "unknown distance"),
        (lambda D: nearest_only(D) > 0, "unknown distance"),
    ],
)
def test_faults_are_refused_at_any_scale(spoil, message, scale):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(spoil(distances(WIDE)) * scale)


@pytest.mark.parametrize("far", [1e12, 3e38])
def test_a_value_that_stands_for_far(far):
    D = distances(WIDE).astype(np.float32)
    assert len(set(zip(fit(np.where(D > 8, far, D)).labels_, TRUTH, strict=True))) == 3


def test_a_few_short_distances_among_far_ones_are_no_zeros():
    D = np.full((1000, 1000), 1e9) * (1 - np.eye(1000))
    assert np.sort(fit(with_pair(D, 1)).delta_)[:2].tolist() == [1, 1e9]


def test_rows_of_weight_0_may_be_zeros():
    D = distances(WIDE)
    padded = fit(np.pad(D, (5, 0)), sample_weight=np.arange(155) >= 5)
    assert_allclose(padded.rho_[5:], fit(D).rho_)


def test_predict_refuses_what_fit_does():
    D = distances(WIDE)
    for new, message in (-D, "Negative"), (nearest_only(D), "far apart"), (csr_array(D), "must be dense"):
        with pytest.raises((ValueError, TypeError), match=message):
            fit(D).predict(new)


def test_a_matrix_that_was_overwritten_is_not_read_again():
    D = distances(WIDE)
    new, model = D.copy(), fit(D)
    D[:] = distances(WIDE[::-1])
    assert_array_equal(model.predict(new), model.labels_)
    with pytest.raises(ValueError, match="changed since the fit"):
        _ = model.clusters_.halo


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint16])
def test_a_memory_map_is_not_copied(tmp_path, dtype):
    X = np.tile(blobs(750)[0], (2, 1))
    np.save(tmp_path / "distances.npy", (distances(X) * 1000 + np.eye(1500) * 1e-3).astype(dtype))
    D = np.load(tmp_path / "distances.npy", mmap_mode="r")
    tracemalloc.start()
    graph = dpc_xp.decision_graph(D, metric="precomputed", dc=500, working_memory=0.5, n_threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert graph.cut(3).sizes.tolist() == [500] * 3
    assert peak < D.size
