import numpy as np
import pytest
from definition import blobs, distances
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as ari

from dpc_xp import AdaptiveDensityPeaks
from dpc_xp.methods.adaptive import merging


def unequal_densities():
    X, truth = blobs(3000, k=3, spacing=0)
    return X * np.array([0.1, 1, 3])[truth, None] + np.array([[0, 0], [6, 0], [25, 0]])[truth], truth


@pytest.mark.parametrize(
    ("X", "truth"),
    [
        make_moons(1000, noise=0.06, random_state=0),
        make_moons(100_000, noise=0.06, random_state=0),
        make_circles(2000, noise=0.04, factor=0.5, random_state=0),
        make_circles(100_000, noise=0.04, factor=0.5, random_state=0),
        unequal_densities(),
        blobs(2000, 20, k=7),
        blobs(30_000, k=1000, spacing=40),
    ],
    ids=["moons", "large moons", "circles", "large circles", "unequal", "20-D", "a thousand"],
)
def test_finds_shapes_and_their_number(X, truth):
    assert ari(truth, AdaptiveDensityPeaks().fit_predict(X)) > 0.99


@pytest.mark.parametrize("d", [2, 3, 10])
@pytest.mark.parametrize("n", [300, 20_000])
@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_structureless_data_is_one_cluster(draw, n, d):
    assert AdaptiveDensityPeaks().fit(getattr(np.random.default_rng(1), draw)((n, d))).n_clusters_ == 1


def test_grids_and_duplicates_make_no_false_peaks():
    assert AdaptiveDensityPeaks().fit(np.indices((60, 60)).reshape(2, -1).T * 0.1).n_clusters_ == 1
    X, truth = blobs(20_000)
    assert ari(truth, AdaptiveDensityPeaks().fit_predict(np.round(X * 4))) == 1


@pytest.mark.parametrize("k", [1, 2, 5, 30, 79, 80])
def test_exactly_k_clusters_largest_first(backend, k):
    model = backend.fit(AdaptiveDensityPeaks(k), blobs(80)[0])
    sizes = np.bincount(backend.host(model.labels_))
    assert len(sizes) == k
    assert sorted(sizes, reverse=True) == sizes.tolist()
    assert_array_equal(backend.host(model.labels_)[backend.host(model.center_indices_)], range(k))


@pytest.mark.parametrize("gap", [0.25, 0.5, 2.0])
def test_max_gap_gives_the_connected_components(backend, gap):
    # Dense patches, whose neighbour lists do not reach each other.
    rng = np.random.default_rng(0)
    X = (
        np.round(64 * (np.repeat(rng.uniform(0, 5, (40, 2)), 30, axis=0) + rng.normal(0, 0.03, (1200, 2))))
        / 64
    )
    labels = backend.host(backend.fit(AdaptiveDensityPeaks(max_gap=gap), X).labels_)
    assert ari(connected_components(distances(X) <= gap)[1], labels) == 1


def test_max_gap_with_a_count_and_a_size(backend):
    X = np.vstack([blobs(400, k=2, spacing=4)[0], blobs(200, k=1)[0] + 40, [[90, 0]]])
    model = backend.fit(AdaptiveDensityPeaks(3, max_gap=5, min_cluster_size=10), X)
    labels = backend.host(model.labels_)
    assert [len(set(part)) for part in (labels[:400], labels[400:600])] == [2, 1]
    assert np.flatnonzero(labels < 0).tolist() == [600]
    with pytest.raises(ValueError, match="already separates 2 clusters"):
        model.tree_.cut(1, max_gap=5)


def test_small_groups_join_a_neighbour():
    X = np.vstack([blobs(600)[0], blobs(40, k=1)[0] + [0, 20]])
    assert AdaptiveDensityPeaks().fit(X).n_clusters_ == 4
    model = AdaptiveDensityPeaks(min_cluster_size=50).fit(X)
    assert model.n_clusters_ == 3
    assert model.labels_.min() == 0
    with pytest.raises(ValueError, match="min_cluster_size=50"):
        model.tree_.cut(20)


def many_clusters():
    X, truth = blobs(10_000, k=100, spacing=0)
    return X + np.random.default_rng(0).uniform(0, 1500, (100, 2))[truth]


def test_a_least_size_gives_fewer_and_larger_clusters():
    sizes = [
        AdaptiveDensityPeaks(min_cluster_size=least).fit(many_clusters()).clusters_.sizes
        for least in (1, 150, 600)
    ]
    assert len(sizes[0]) > len(sizes[1]) > 2 * len(sizes[2]) > 10
    assert [found.sum() for found in sizes] == [10_000] * 3
    assert sizes[1].min() >= 150
    assert sizes[2].min() >= 600


def test_levels_are_far_apart_and_lie_on_both_sides():
    model = AdaptiveDensityPeaks().fit(many_clusters())
    levels = np.array(model.tree_.levels)
    assert levels[0] == model.n_clusters_ > 90
    assert (np.sort(levels)[1:] / np.sort(levels)[:-1] >= 1.4).all()
    assert levels[:5].min() < levels[0] < levels[:5].max()
    assert levels.min() == 1


def test_noise(backend):
    X = np.vstack([blobs(900)[0], np.random.default_rng(0).uniform([-20, 15], [40, 40], (15, 2))])
    model = backend.fit(AdaptiveDensityPeaks(3, noise=True), X)
    noise = backend.host(model.labels_) < 0
    assert noise[900:].all()
    assert noise[:900].mean() < 0.15
    assert_array_equal(backend.host(model.clusters_.noise), noise)


def test_the_tree_is_a_scipy_linkage_and_cuts_again():
    X = blobs(2000, k=5, spacing=7)[0]
    tree = AdaptiveDensityPeaks().fit(X).tree_
    linkage = tree.linkage()
    assert hierarchy.is_valid_linkage(linkage, throw=True)
    assert hierarchy.is_monotonic(linkage)
    assert tree.levels[0] == 5
    assert_array_equal(tree.basin[tree.peaks], range(len(linkage) + 1))
    assert_array_equal(tree.basin_sizes, np.bincount(tree.basin))
    assert_array_equal(tree.cut().labels, tree.cut(height=1).labels)
    assert_array_equal(tree.cut().labels, tree.cut(5).labels)
    for k in 2, 5, 8:
        assert_array_equal(tree.cut(k).labels, AdaptiveDensityPeaks(k).fit_predict(X))
        labels = tree.cut(height=linkage[-k, 2]).labels
        assert labels.max() == k - 1
        assert (
            ari(hierarchy.fcluster(linkage, k, "maxclust")[tree.basin], labels) > 0.95
        )  # Borders are mended.


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "precomputed"])
def test_other_metrics(metric):
    X, truth = blobs(600, 4, spacing=20)
    X = distances(X) if metric == "precomputed" else X + np.array([0, 20, 0, 0])
    assert ari(truth, AdaptiveDensityPeaks(metric=metric).fit_predict(X)) == 1


@pytest.mark.parametrize("options", [{}, {"n_clusters": 12, "max_gap": 1.0, "min_cluster_size": 20}], ids=str)
def test_merging_on_the_device_gives_the_hosts_tree(backend, options, monkeypatch):
    X = backend.rounded(blobs(1500, k=5)[0])
    wanted = AdaptiveDensityPeaks(**options).fit(X)
    monkeypatch.setattr(merging, "FEW_LINKS", 5)
    got = backend.fit(AdaptiveDensityPeaks(**options), X)
    assert_array_equal(backend.host(got.labels_), wanted.labels_)
    np.testing.assert_allclose(got.tree_.linkage()[:, 2], wanted.tree_.linkage()[:, 2], atol=1e-3)
