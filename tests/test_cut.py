"""Centres, labels, border, halo, outliers, the summary and batches."""

import numpy as np
import pytest
from definition import blobs, define, distances, gridded
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import dpc_xp


def labels_by_climbing(parent, centers):
    def label(row):
        while row not in centers:
            row = parent[row]
        return centers.index(row)

    return np.array([label(row) for row in range(len(parent))])


@pytest.mark.parametrize(
    "how", [{"n_clusters": 7}, {"min_delta": 0.5}, {"min_rho": 4, "min_delta": 0.5}, {"min_rho": 14}], ids=str
)
def test_centres_and_labels(backend, how):
    graph = backend.graph(gridded(500), density="cutoff", dc=0.5)
    rho, delta, parent, gamma = (backend.host(x) for x in (graph.rho, graph.delta, graph.parent, graph.gamma))
    ranked = [row for row in np.lexsort((-rho, -gamma)) if delta[row] > 0]
    above = [
        row for row in ranked if rho[row] > how.get("min_rho", -1) and delta[row] > how.get("min_delta", -1)
    ]
    centers, clusters = above[: how.get("n_clusters")], graph.cut(**how)
    assert len(centers) > 2
    assert_array_equal(backend.host(clusters.centers), centers)
    assert_array_equal(backend.host(clusters.labels), labels_by_climbing(parent, centers))
    assert_array_equal(backend.host(clusters.sizes), np.bincount(backend.host(clusters.labels)))
    assert_array_equal(backend.host(graph.cut(centers=centers[::-1]).labels), backend.host(clusters.labels))


def test_small_clusters_become_noise(backend):
    graph = backend.graph(gridded(500), dc=0.3)
    every, large = (backend.host(graph.cut(min_delta=0.5, min_cluster_size=size).labels) for size in (1, 10))
    kept = np.bincount(every) >= 10
    assert 0 < kept.sum() < len(kept)
    assert_array_equal(large, np.where(kept, np.cumsum(kept) - 1, -1)[every])
    nothing = graph.cut(min_delta=0.5, min_cluster_size=501)
    assert (backend.host(nothing.labels) == -1).all()
    assert not backend.host(nothing.halo).any()
    assert nothing.summary()["centroid"].shape == (0, 2)


@pytest.mark.parametrize("options", [{"density": "gaussian", "dc": 0.5}, {"density": "knn"}], ids=str)
def test_border_and_halo(backend, options):
    X = gridded(600)
    graph, defined = backend.graph(X, **options), define(X, **options)
    clusters = graph.cut(4)
    label, rho = (backend.host(x)[defined.stand_ins] for x in (clusters.labels, graph.rho))
    near = options.get("dc", 0) > defined.D
    if "dc" not in options:
        np.put_along_axis(near, defined.nearest, True, axis=1)
    crossing = np.where(near & (label[:, None] != label), (rho[:, None] + rho) / 2, -np.inf).max(axis=1)
    halo = rho < np.array([crossing[label == cluster].max() for cluster in label])
    assert 0 < halo.mean() < 1
    assert_array_equal(backend.host(clusters.border), np.isfinite(crossing)[defined.point_of])
    assert_array_equal(backend.host(clusters.halo), halo[defined.point_of])


def test_outliers_take_their_followers_along(backend):
    X = np.vstack([blobs(300)[0], [[50, 50], [50, 50.1], [50, 50.1], [-40, 0]]])
    graph = backend.graph(X, dc=1.0)
    assert_array_equal(
        np.flatnonzero(backend.host(graph.cut(min_rho=5, min_delta=5).outliers)), range(300, 304)
    )
    assert not backend.host(graph.cut(min_delta=5).outliers).any()


def test_min_delta_alone_keeps_the_root(backend):
    assert backend.host(backend.graph(gridded(50)).cut(min_delta=1e9).sizes).tolist() == [50]


def test_weightless_rows_influence_nothing(backend):
    X, extra = gridded(300), blobs(100, seed=1)[0]
    plain = backend.graph(X).cut(3, min_cluster_size=5)
    padded = backend.graph(np.vstack([extra, X]), sample_weight=np.repeat([0, 1], [100, 300])).cut(
        3, min_cluster_size=5
    )
    assert_array_equal(backend.host(padded.labels)[100:], backend.host(plain.labels))
    assert_array_equal(backend.host(padded.sizes), backend.host(plain.sizes))


def test_a_chain_of_thousands_of_links(backend):
    graph = backend.graph(np.arange(3000.0)[:, None], rho=np.arange(3000.0))
    assert_array_equal(backend.host(graph.cut(centers=[2999, 999]).labels), np.arange(3000) < 1000)


@pytest.mark.parametrize(("n", "k"), [(30, 2), (600, 5), (60_000, 12), (30_000, 1500)])
def test_automatic_centres(n, k):
    X, truth = blobs(n, k=k, spacing=30 if k < 1000 else 300)
    clusters = dpc_xp.decision_graph(np.vstack([X, [[0, 2000], [0, 2001], [-900, 0]]])).cut()
    assert len(clusters.centers) == k
    assert adjusted_rand_score(truth, clusters.labels[:n]) == 1


@pytest.mark.parametrize("n", [1, 2, 500, 30_000])
@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_automatic_centres_can_say_one(n, draw):
    draws = (getattr(np.random.default_rng(seed), draw)((n, 3)) for seed in range(10))
    assert sum(dpc_xp.DensityPeaks().fit(X).n_clusters_ > 1 for X in draws) <= 1


@pytest.mark.parametrize("copies", [2, 3])
def test_rows_repeated_up_to_rounding_do_not_mislead_the_automatic_centres(copies):
    X = np.tile(blobs(1000, k=5)[0], (copies, 1))
    X *= 1 + 1e-7 * np.random.default_rng(0).standard_normal(X.shape)
    assert dpc_xp.decision_graph(X).cut().sizes.tolist() == [200 * copies] * 5


def test_min_rho_keeps_its_meaning_at_every_size():
    for n in 4000, 6000:
        model = dpc_xp.DensityPeaks(min_rho=20, min_delta=4).fit(blobs(n)[0])
        assert (model.graph_.density, model.n_clusters_) == ("gaussian", 3)
    with pytest.raises(ValueError, match=r"the knn density, runs from .* give density='gaussian'"):
        dpc_xp.decision_graph(blobs(6000)[0]).cut(min_rho=20, min_delta=4)


def test_summary(backend):
    X, weight = gridded(400), np.random.default_rng(0).uniform(1, 2, 400)
    graph = backend.graph(X, sample_weight=weight)
    clusters = graph.cut(3)
    table, labels = (
        {name: backend.host(x) for name, x in clusters.summary().items()},
        backend.host(clusters.labels),
    )
    for cluster in range(3):
        rows, center = labels == cluster, table["center"][cluster]
        wanted = {
            "size": rows.sum(),
            "weight": weight[rows].sum(),
            "centroid": np.average(X[rows], axis=0, weights=weight[rows]),
            "low": X[rows].min(axis=0),
            "high": X[rows].max(axis=0),
            "rho": backend.host(graph.rho)[center],
            "delta": backend.host(graph.delta)[center],
        }
        for name, value in wanted.items():
            assert_allclose(table[name][cluster], value, rtol=1e-4, atol=1e-4, err_msg=name)


def test_centroids_across_a_seam_and_a_pole():
    offsets = np.array([[-0.2], [-0.1], [0.1], [0.2]])
    periodic = dpc_xp.decision_graph(offsets % 10, period=10).cut(1).summary()
    assert_allclose((periodic["centroid"] + 5) % 10, 5)
    assert_allclose(periodic["high"] - periodic["low"], 0.4)
    date_line = np.column_stack([np.zeros(4), (offsets[:, 0] + 2 * np.pi) % (2 * np.pi) - np.pi])
    assert_allclose(
        abs(dpc_xp.decision_graph(date_line, metric="haversine").cut(1).summary()["centroid"]), [[0, np.pi]]
    )
    around_pole = np.column_stack([np.full(4, 1.5), np.arange(4) * np.pi / 2])
    assert_allclose(
        dpc_xp.decision_graph(around_pole, metric="haversine").cut(1).summary()["centroid"][0, 0], np.pi / 2
    )
    assert_allclose(
        dpc_xp.decision_graph([[3, 0], [0, 1]], metric="cosine").cut(1).summary()["centroid"],
        [[0.5**0.5] * 2],
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"density": "knn"},
        {"density": "cutoff"},
        {"dc": 0.4, "period": 5.0},
        {"rho": "height"},
        {"metric": "chebyshev"},
    ],
    ids=str,
)
def test_a_batch_equals_separate_calls(backend, options):
    X = np.stack([gridded(200, seed=seed, step=2**-4) * 2.0 ** (seed % 2) for seed in range(5)])
    X[1, :80] = X[1, :80] / 1024  # A clump, so that "auto" chooses differently for this cloud.
    weight = 1.0 * (np.arange(200) < np.array([[200], [200], [77], [5], [1]]))
    arrays = {"sample_weight": weight} | ({"rho": X[:, :, 1]} if "rho" in options else {})
    batch = backend.graph(X, **options | arrays)
    cuts = [{}, {"n_clusters": 1}, {"min_delta": 1.0, "min_cluster_size": 3}]
    together = [batch.cut(**cut) for cut in cuts]
    assert options or set(batch.density) == {"gaussian", "knn"}
    for cloud in range(5):
        alone = backend.graph(X[cloud], **options | {name: x[cloud] for name, x in arrays.items()})
        assert batch.density[cloud] == alone.density
        assert_allclose(backend.host(batch.dc)[cloud], alone.dc or np.nan, rtol=1e-7)
        for name in "rho", "delta", "parent", "gamma":
            assert_allclose(
                backend.host(getattr(batch, name))[cloud],
                backend.host(getattr(alone, name)),
                0 if backend.has_float64 else 1e-6,
            )
        for cut, clusters in zip(cuts, together, strict=True):
            wanted = alone.cut(**cut)
            for name in "labels", "halo":
                assert_array_equal(
                    backend.host(getattr(clusters, name))[cloud], backend.host(getattr(wanted, name))
                )
            centers = backend.host(clusters.centers)[cloud]
            assert_array_equal(centers[centers >= 0], backend.host(wanted.centers))
            assert_allclose(
                backend.host(clusters.summary()["centroid"])[cloud, centers >= 0],
                backend.host(wanted.summary()["centroid"]),
                1e-5,
            )
    by_hand = batch.cut(centers=together[0].centers)
    assert_array_equal(backend.host(by_hand.labels), backend.host(together[0].labels))


def test_dc_sweep(backend):
    X = blobs(400, spacing=3)[0]
    sweep = dpc_xp.dc_sweep(backend.asarray(X), 5, engine=backend.engine)
    labels = backend.host(sweep.labels)
    assert_allclose(sweep.fractions, [0.01, 0.015, 0.02, 0.025, 0.03])
    assert_array_equal(labels[3], backend.host(backend.graph(X, neighbor_fraction=0.025).cut(5).labels))
    assert_allclose(sweep.agreement, [[adjusted_rand_score(a, b) for a in labels] for b in labels], rtol=1e-5)
    assert sweep.agreement.min() < 1


def test_assign_nearest_gives_each_point_its_nearest_centre_and_in_a_tie_the_first(backend):
    X = gridded(500)
    found = backend.graph(X, dc=0.6).cut(9, assign="nearest")
    assert_array_equal(
        backend.host(found.labels), distances(X)[:, backend.host(found.centers)].argmin(axis=1)
    )


def test_min_delta_may_vary_by_row(backend):
    X = backend.rounded(blobs(400)[0])
    graph, room = backend.graph(X, rho=X[:, 1]), backend.rounded(0.3 + abs(X[:, 0]) / 10)
    centers = backend.host(graph.cut(min_delta=backend.asarray(room)).centers)
    assert_array_equal(np.sort(centers), np.flatnonzero(backend.host(graph.delta) > room))
    room[7] = -1
    with pytest.raises(ValueError, match="min_delta is -1 in row 7"):
        graph.cut(min_delta=room)
    with pytest.raises(ValueError, match=r"min_delta has shape \(2,\)"):
        graph.cut(min_delta=[1, 2])


def test_outliers_by_a_min_delta_that_varies():
    X = blobs(300)[0]
    same, varying = (
        dpc_xp.DensityPeaks(min_rho=2, min_delta=length, noise="outliers").fit(X)
        for length in (0.7, np.full(300, 0.7))
    )
    assert (same.labels_ < 0).any()
    assert_array_equal(varying.labels_, same.labels_)
    assert_array_equal(varying.predict(X * 1.2), same.predict(X * 1.2))


def test_a_flat_summary_has_one_column_an_axis():
    X = blobs(300)[0]
    found = dpc_xp.decision_graph(X).cut(3)
    table, nested = found.summary(flat=True), found.summary()
    assert list(table)[:8] == ["label", "center", "size", "weight", "rho", "delta", "center_x", "center_y"]
    assert {column.shape for column in table.values()} == {(3,)}
    assert_array_equal(table["center_y"], X[found.centers, 1])
    assert_array_equal(found.summary(flat=True, names=["east", "north"])["low_north"], nested["low"][:, 1])
    with pytest.raises(ValueError, match="does not fit the 2 columns"):
        found.summary(flat=True, names=["east"])


@pytest.mark.parametrize("start", [0, -5, 100])
@pytest.mark.parametrize("offset", [-0.02, 0.02])
def test_periodic_centroids_lie_inside_the_box(start, offset):
    around_seam = np.random.default_rng(0).normal(0, 0.5, (400, 1))
    X = start + (around_seam - around_seam.mean() + offset) % 10
    summary = dpc_xp.decision_graph(X, period=10).cut(1).summary()
    assert_allclose(summary["centroid"], [[start + offset % 10]])
    assert summary["low"] < summary["centroid"] < summary["high"]
