"""Groups by a gap, against their definition and against other libraries."""

import pickle

import numpy as np
import pytest
from definition import blobs, distances, gridded, groups_by_gap
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from dpc_xp import AdaptiveDensityPeaks, gap_clusters
from dpc_xp.engines import fused
from dpc_xp.spaces.indexed.search import Search


@pytest.mark.parametrize("options", [{}, {"min_samples": 9, "min_cluster_size": 4}], ids=str)
def test_ties_and_copies_follow_the_definition(backend, options):
    X = gridded(700)
    found = gap_clusters(backend.asarray(X), 0.25, engine=backend.engine, **options)
    wanted = groups_by_gap(X, 0.25, **options)
    assert wanted.max() > 3
    assert_array_equal(backend.host(found.labels), wanted)
    assert_array_equal(backend.host(found.sizes), np.bincount(wanted[wanted >= 0]))
    assert_array_equal(wanted[backend.host(found.centers)], np.arange(wanted.max() + 1))


@pytest.mark.parametrize(
    ("X", "max_gap", "space"),
    [
        (gridded(1500, 3), 0.5, {"metric": "manhattan"}),
        (gridded(1500, 3), 0.25, {"metric": "chebyshev"}),
        (gridded(1500), 0.25, {"period": [3.0, None]}),
        (blobs(1500, 3)[0], 1e-4, {"metric": "cosine"}),
        (blobs(1500)[0] / 20, 0.008, {"metric": "haversine"}),
        (blobs(1500, 40)[0], 6.6, {}),
    ],
    ids=["manhattan", "chebyshev", "periodic", "cosine", "haversine", "screened"],
)
@pytest.mark.parametrize("min_samples", [1, 5])
def test_metrics(engine, X, max_gap, space, min_samples):
    wanted = groups_by_gap(X, max_gap, min_samples, **space)
    assert wanted.max() > 1
    assert_array_equal(
        gap_clusters(X, max_gap, min_samples=min_samples, engine=engine, **space).labels, wanted
    )


def test_precomputed_distances():
    X = blobs(400)[0]
    found = gap_clusters(distances(X), 0.3, min_samples=4, metric="precomputed")
    assert_array_equal(found.labels, groups_by_gap(X, 0.3, 4))
    assert_array_equal(found.summary()["weight"], found.sizes)


@given(st.integers(1, 300), st.integers(1, 3), st.sampled_from([0.25, 0.5, 1.5, 1e300]), st.integers(1, 40))
def test_weights_count_as_rows(engine, n, d, max_gap, min_samples):
    X, weight = gridded(n, d, seed=n), np.random.default_rng(n).integers(1, 9, n) / 2
    found = gap_clusters(X, max_gap, min_samples=min_samples, sample_weight=weight, engine=engine)
    assert_array_equal(found.labels, groups_by_gap(X, max_gap, min_samples, sample_weight=weight))


def test_light_points_connect_by_default_and_fractions_add_up():
    X = np.arange(20.0)[:, None] / 100
    assert not gap_clusters(X, 0.011, sample_weight=np.full(20, 1e-3)).labels.any()
    assert not gap_clusters(X, 1, min_samples=6, sample_weight=np.full(20, 0.3)).labels.any()
    assert gap_clusters(X, 1, min_samples=7, sample_weight=np.full(20, 0.3)).sizes.size == 0


def test_a_row_of_weight_0_connects_nothing():
    X = [[0.0], [0.9], [2.0], [2.5]]
    assert gap_clusters(X, 1.2, sample_weight=[1, 0, 1, 1]).labels.tolist() == [1, 1, 0, 0]


def clumps(n):
    """Dense clumps among sparse points, so that a gap is wide for some blocks and narrow for others."""
    generator = np.random.default_rng(0)
    middles, widths = generator.uniform(0, 60, (40, 2)), generator.uniform(0.05, 1, (40, 1))
    clump = generator.integers(0, 40, n)
    return np.vstack(
        [middles[clump] + widths[clump] * generator.normal(size=(n, 2)), generator.uniform(0, 60, (3000, 2))]
    )


@pytest.mark.parametrize("max_gap", [0.02, 0.1, 0.6])
def test_many_threads_and_nodes_give_scipys_components(engine, max_gap):
    X = clumps(30_000)
    pairs = cKDTree(X).query_pairs(max_gap, output_type="ndarray")
    wanted = connected_components(coo_array((np.ones(len(pairs), bool), pairs.T), (len(X), len(X))))[1]
    assert adjusted_rand_score(gap_clusters(X, max_gap, engine=engine, n_threads=8).labels, wanted) == 1


def test_it_is_dbscan(engine):
    X = clumps(20_000)
    wanted, labels = (
        DBSCAN(0.2, min_samples=30).fit(X),
        gap_clusters(X, 0.2, min_samples=30, engine=engine).labels,
    )
    cores = wanted.core_sample_indices_
    assert_array_equal(labels < 0, wanted.labels_ < 0)
    assert adjusted_rand_score(labels[cores], wanted.labels_[cores]) == 1


@pytest.mark.parametrize("min_samples", [1, 20])
def test_a_wider_gap_lists_no_more_tiles(monkeypatch, min_samples):
    X, tiles, run = np.random.default_rng(0).random((200_000, 2)), [], fused._FusedSweep.run
    monkeypatch.setattr(fused._FusedSweep, "run", lambda *given: tiles.append(len(given[2])) or run(*given))

    def work(max_gap):
        tiles.clear()
        gap_clusters(X, max_gap, min_samples=min_samples, engine="compiled")
        return sum(tiles)

    assert max(map(work, [0.03, 0.1, 0.5, 5])) <= 1.5 * work(0.006)


def test_a_batch_is_its_frames(backend):
    frames = np.stack([gridded(300, seed=seed) for seed in range(3)])
    found = gap_clusters(backend.asarray(frames), 0.25, min_samples=3, engine=backend.engine)
    assert_array_equal(backend.host(found.labels), [groups_by_gap(frame, 0.25, 3) for frame in frames])
    table = {name: backend.host(column) for name, column in found.summary(flat=True).items()}
    for cloud, frame in enumerate(frames):
        for name, wanted in gap_clusters(frame, 0.25, min_samples=3).summary(flat=True).items():
            if not name.startswith("center") or backend.has_float64:  # Members may tie for the centre.
                assert_allclose(table[name][table["cloud"] == cloud], wanted, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("shape", [(0, 3), (2, 0, 3)])
def test_an_empty_frame_has_no_clusters(backend, shape):
    found = gap_clusters(backend.asarray(np.empty(shape)), 1.0, min_samples=3, engine=backend.engine)
    assert found.labels.shape == found.sizes.shape == found.centers.shape == shape[:-1]
    assert found.summary()["centroid"].shape == shape


def test_the_centre_is_the_member_nearest_to_the_centroid():
    X = blobs(300)[0]
    found = gap_clusters(X, 3)
    for label, centroid in enumerate(found.summary()["centroid"]):
        away = np.where(found.labels == label, np.linalg.norm(X - centroid, axis=1), np.inf)
        assert found.centers[label] == away.argmin()


def test_regroup_keeps_the_other_options():
    X = blobs(500)[0]
    assert_array_equal(
        gap_clusters(X, 1, min_samples=4, min_cluster_size=6).regroup(0.3).labels, groups_by_gap(X, 0.3, 4, 6)
    )


def test_the_estimator_surveys_only_when_asked_and_not_the_overwritten_input(monkeypatch):
    X, searches, nearest = blobs(600)[0], [], Search.nearest
    eager, wanted = AdaptiveDensityPeaks().fit(X), groups_by_gap(X, 0.5, 4)
    monkeypatch.setattr(
        Search, "nearest", lambda self, k, *a, **o: searches.append(k) or nearest(self, k, *a, **o)
    )
    model = AdaptiveDensityPeaks(max_gap=0.5, min_samples=4).fit(frame := X.copy())
    frame[:] = 0
    assert_array_equal(model.labels_, wanted)
    assert model.predict([X[0], [99, 99]]).tolist() == [wanted[0], -1]
    assert max(searches) == 1

    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.rho_, eager.rho_)
    assert_array_equal(model.delta_, eager.delta_)
    densest = [np.where(wanted == label, eager.rho_, 0).argmax() for label in range(model.n_clusters_)]
    assert_array_equal(model.cluster_centers_, X[densest])
    assert_array_equal(model.clusters_.summary()["rho"], eager.rho_[densest])
    assert_array_equal(model.tree_.cut().labels, eager.labels_)


def test_a_number_of_clusters_splits_the_groups_of_cores():
    X, truth = blobs(900, spacing=5)
    X = np.vstack([X, X[:300] + 100, [[-50, -50]]])
    groups = gap_clusters(X, 0.8, min_samples=8).labels
    labels = AdaptiveDensityPeaks(6, max_gap=0.8, min_samples=8).fit_predict(X)
    assert (groups.max() < 5, labels.max()) == (True, 5)
    assert_array_equal(labels < 0, groups < 0)
    assert all(len(set(groups[labels == label])) == 1 for label in range(6))
    assert adjusted_rand_score(labels[:900], truth) > 0.85


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda X: gap_clusters(X, None), TypeError, "max_gap=None"),
        (lambda X: gap_clusters(X, 0), ValueError, "max_gap=0"),
        (lambda X: gap_clusters(X, 1, min_samples=0), ValueError, "min_samples=0"),
        (lambda X: AdaptiveDensityPeaks(min_samples=3).fit(X), ValueError, "within max_gap"),
        (lambda X: AdaptiveDensityPeaks().fit(X[None]), ValueError, "decision_graph or gap_clusters"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call(blobs(30)[0])
