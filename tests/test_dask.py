"""Dask gives the bits that one machine gives."""

import copy
import os
import pickle
import signal
from importlib import import_module
from unittest.mock import patch

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import WorkerPlugin
from numpy.testing import assert_array_equal

import dpc_xp
from dpc_xp import DensityPeaks, SimilarityDensityPeaks, decision_graph
from dpc_xp.distributed.local import local_client
from dpc_xp.spaces.dask import chunks, edges

GRAPH = "rho", "delta", "parent", "gamma"
CLUSTERS = "labels", "centers", "sizes", "border", "halo", "outliers"


@pytest.fixture(autouse=True)
def small_parts():
    with dask.config.set({"dpc_xp.part_rows": 150, "scheduler": "synchronous"}):
        yield


def blobs(n=700, columns=2, seed=0):
    generator = np.random.default_rng(seed)
    middles = generator.uniform(0, 12, (5, columns))
    return middles[generator.integers(0, 5, n)] + generator.normal(size=(n, columns))


def grid(side=25):
    """Every distance and nearly every density is tied."""
    return np.random.default_rng(0).permutation(np.indices((side, side)).reshape(2, -1).T.astype(float))


def assert_same(spread, whole, names):
    for name, found in zip(names, dask.compute(*(getattr(spread, name) for name in names)), strict=True):
        assert_array_equal(found, getattr(whole, name), err_msg=name, strict=True)
        assert getattr(spread, name).dtype == found.dtype


def as_first_input(X, **options):
    with patch("dpc_xp.engines._rows_so_far", 0):
        return decision_graph(X, **options)


def compare(X, cuts=({},), chunks=260, **options):
    whole, spread = (as_first_input(x, **options) for x in (X, da.from_array(X, (chunks, -1))))
    assert (spread.density, spread.dc, spread.engine) == (whole.density, whole.dc, whole.engine)
    assert_same(spread, whole, GRAPH)
    for cut in cuts:
        assert_same(spread.cut(**cut), whole.cut(**cut), CLUSTERS)
    return whole, spread


@pytest.mark.parametrize("density", ["auto", "gaussian", "cutoff", "knn"])
@pytest.mark.parametrize(
    "X", [blobs(), grid(), blobs(columns=3).astype(np.float32)], ids=["blobs", "grid", "f32"]
)
def test_densities(X, density):
    compare(X, density=density)


def test_every_way_to_cut():
    whole = decision_graph(X := blobs(), dc=0.5)
    thresholds = {"min_rho": float(np.median(whole.rho)), "min_delta": 0.4}
    by_hand = {"centers": [int(whole.parent.argmin()), 5, 699]}
    small = [{"min_delta": 0.3, "min_cluster_size": size} for size in (6, 1000)]
    compare(
        X, [{"n_clusters": 4}, {"n_clusters": 700}, {"min_rho": 9.0}, thresholds, by_hand, *small], dc=0.5
    )
    assert whole.cut(**thresholds).outliers.any()


@pytest.mark.parametrize("options", [{"density": "knn"}, {"dc": 0.6}, {"given": True}], ids=str)
def test_duplicates_and_weights(options):
    generator = np.random.default_rng(1)
    X = blobs(500)[generator.integers(0, 500, 900)]
    weight = generator.choice([0, 0.3, 1, 2.5], 900)
    weight[260:520] = 0  # A whole chunk.
    options = {"rho": generator.integers(-5, 5, 900)} if "given" in options else options
    compare(X, [{"n_clusters": 6, "min_cluster_size": 20}], **options)
    compare(X, sample_weight=weight, **options)


@pytest.mark.parametrize("density", ["knn", "gaussian"])
@pytest.mark.parametrize(
    ("X", "options"),
    [
        (grid(), {"metric": "manhattan"}),
        (grid(), {"metric": "chebyshev"}),
        (grid() - 11.5, {"metric": "cosine"}),
        (blobs() * [0.1, 0.5] - [0.5, 0], {"metric": "haversine"}),
        (blobs(), {"period": [7, None]}),
    ],
    ids=["manhattan", "chebyshev", "cosine", "haversine", "period"],
)
def test_metrics(X, options, density):
    compare(X, density=density, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_that_wrap_onto_one_place_merge_whatever_the_cuts(dtype):
    generator = np.random.default_rng(0)
    X = (generator.integers(0, 12, (900, 2)) * 0.1 + generator.integers(-9, 9, (900, 2)) * 1.2).astype(dtype)
    weight = generator.integers(0, 3, 900)
    _, spread = compare(X, period=1.2, density="knn", sample_weight=weight)
    assert spread._space.clouds.n_points <= 144


@pytest.mark.parametrize("error", [0, 1e-6])
@pytest.mark.parametrize("spots", [5, 200])
def test_automatic_centres_among_piles(spots, error):
    rows = np.repeat(blobs(spots) * 4, 1000 // spots, axis=0)
    whole, _ = compare(np.random.default_rng(0).normal(rows, error))
    assert 1 < len(whole.cut().centers) <= 5


@pytest.mark.parametrize(
    "options",
    [
        {"noise": "halo"},
        {"noise": "halo", "density": "knn"},
        {"noise": "outliers", "min_rho": 3, "min_delta": 1},
    ],
    ids=str,
)
def test_noise_leaves_the_sizes_and_predict_refuses_far_rows(options):
    X, new = blobs(), blobs(200) * 1.5
    whole, spread = (DensityPeaks(**options).fit(x) for x in (X, da.from_array(X, (260, -1))))
    assert_same(spread.clusters_, whole.clusters_, CLUSTERS)
    assert_array_equal(spread.predict(da.from_array(new, (90, -1))), whole.predict(new))
    assert 0 < (whole.predict(new) < 0).mean() < 1


def test_what_one_machine_accepts_is_accepted():
    padded = spoiled(blobs(), slice(500, None), 0)
    compare(padded, metric="cosine", sample_weight=np.arange(700) < 500)
    compare(blobs(), sample_weight=spoiled(np.ones(700), slice(260, 520), 1e-200))
    compare(blobs() * 1e200, chunks=(0, 300, 400))


def test_chunks_are_kept_and_change_nothing():
    X, chunks = blobs(), (0, 1, 400, 0, 299)
    whole, spread = compare(X, chunks=chunks, density="knn")
    assert spread.rho.chunks == spread.cut().labels.chunks == (chunks,)
    by_columns = da.from_array(np.vstack([X, [[-99, 0]]]), (300, 1))
    assert_same(decision_graph(by_columns[by_columns[:, 0] > -99], density="knn"), whole, GRAPH)


@pytest.mark.parametrize("X", [[[1, 2]], [[3.0]] * 9, [[0], [1]], [[0], [1], [5], [6], [9]]], ids=len)
@pytest.mark.parametrize("density", ["auto", "knn"])
def test_fewer_points_than_neighbours(X, density):
    with dask.config.set({"dpc_xp.part_rows": 1}):
        compare(np.array(X), chunks=2, density=density)


def test_chain_through_all_parts_and_parents_far_away():
    line = np.random.default_rng(0).permutation(1200)[:, None] * 1.0
    whole, _ = compare(line, [{"min_delta": 2}], rho=line[:, 0])
    assert whole.cut(min_delta=2).sizes.tolist() == [1200]
    whole, _ = compare(line, [{"n_clusters": 1}], rho=abs(line[:, 0] - 599.4))
    assert whole.delta[line[:, 0] == 0] == 1199


def test_row_numbers_beyond_32_bits(monkeypatch):
    whole, starts_of = decision_graph(X := grid(), density="knn"), chunks.starts_of
    monkeypatch.setattr(chunks, "starts_of", lambda X: [start + 2**32 for start in starts_of(X)])
    spread = decision_graph(da.from_array(X, (260, -1)), density="knn")
    assert_array_equal(spread.parent.compute(), np.where(whole.parent < 0, -1, whole.parent + 2**32))
    assert_array_equal(spread.cut(5).centers.compute(), whole.cut(5).centers + 2**32)


def test_one_far_outlier_widens_no_edge(monkeypatch):
    monkeypatch.setattr(edges, "SMALL_PART", 0)
    monkeypatch.setattr(edges, "MOST_COPIES", 1)
    with dask.config.set({"dpc_xp.part_rows": 700}):
        compare(
            np.vstack([np.random.default_rng(0).random((4000, 2)), [[1e6, 1e6]]]), chunks=2000, density="knn"
        )


@pytest.mark.parametrize("options", [{}, {"density": "cutoff"}], ids=str)
def test_compiled_engine_and_sampled_dc(options):
    with dask.config.set({"dpc_xp.part_rows": 20_000}):
        whole, _ = compare(blobs(110_000, 3), chunks=40_000, **options)
    assert whole.engine == "compiled"


@pytest.mark.parametrize(
    "options", [{"noise": "halo"}, {"noise": "outliers", "min_rho": 3, "min_delta": 0.5}]
)
def test_estimator(options):
    X, new = grid() + (grid() > 12) * 0.5, np.vstack([blobs() * 3 - 5, grid() + 0.5, [[1e300, 0]]])
    X = np.vstack([X, blobs() * 2])
    whole, spread = DensityPeaks(**options).fit(X), DensityPeaks(**options).fit(da.from_array(X, (500, -1)))
    assert_same(
        spread, whole, ["labels_", "rho_", "delta_", "parent_", "center_indices_", "cluster_centers_"]
    )
    assert (spread.n_clusters_, spread.dc_, spread.n_features_in_) == (whole.n_clusters_, whole.dc_, 2)
    predicted = spread.predict(da.from_array(new, ((0, 1000, 326), -1)))
    assert predicted.chunks == ((0, 1000, 326),)
    assert_array_equal(predicted.compute(), whole.predict(new), strict=True)
    with pytest.raises(ValueError, match="only the fitted data was a Dask array"):
        spread.predict(new)
    with pytest.raises(TypeError, match="X is a Dask collection"):
        whole.predict(da.from_array(new))


def spoiled(array, at, value):
    array = array.copy()
    array[at] = value
    return array


@pytest.mark.parametrize(
    ("X", "options", "cut"),
    [
        (spoiled(blobs(), [300, 650], np.nan), {}, {}),
        (spoiled(blobs(), 600, 0), {"metric": "cosine"}, {}),
        (spoiled(blobs() / 99, 600, 3), {"metric": "haversine"}, {}),
        (spoiled(blobs(), 600, 1e300), {}, {}),
        (blobs(), {"sample_weight": spoiled(np.ones(700), 555, -1)}, {}),
        (blobs(), {"sample_weight": np.zeros(700)}, {}),
        (blobs(), {"sample_weight": np.full(700, 1e-200)}, {}),
        (spoiled(blobs(), 600, np.nan), {"sample_weight": spoiled(np.ones(700), 650, -1)}, {}),
        (spoiled(blobs(columns=3), (..., 1), 1e300), {}, {}),
        (spoiled(blobs().astype(np.float32), slice(1, 699), -3e38), {"metric": "cosine"}, {}),
        (blobs(), {"sample_weight": np.ones(7)}, {}),
        (blobs(), {"rho": spoiled(np.ones(700), 555, np.inf)}, {}),
        (blobs(), {"period": [1, 2, 3]}, {}),
        (np.ma.masked_equal(spoiled(blobs(), 600, 99), 99), {}, {}),
        (blobs() * 1j, {}, {}),
        (blobs()[:0], {}, {}),
        (blobs(), {}, {"n_clusters": 701}),
        (blobs(), {}, {"min_rho": 1e9}),
        (blobs(), {}, {"centers": [700]}),
        (blobs(), {}, {"centers": [1]}),
        (blobs(), {"sample_weight": spoiled(np.ones(700), 555, 0)}, {"centers": [555]}),
        (spoiled(blobs(), [3, 600], 1), {}, {"centers": [3, 600]}),
    ],
)
def test_bad_input_gets_the_same_error(X, options, cut):
    with pytest.raises(ValueError) as expected:
        decision_graph(X, **options).cut(**cut)
    with pytest.raises(ValueError) as found:
        decision_graph(da.from_array(X, (260, -1)), **options).cut(**cut)
    assert str(found.value) == str(expected.value)


def test_refusals(monkeypatch):
    X = da.from_array(blobs(), (260, -1))
    with pytest.raises(TypeError, match="the similarity method and dc_sweep never do"):
        SimilarityDensityPeaks().fit(X)
    with pytest.raises(ValueError, match="no batch"):
        decision_graph(X[None])
    with pytest.raises(ValueError, match="precomputed"):
        decision_graph(X @ X.T, metric="precomputed")
    with pytest.raises(ValueError, match="20 columns"):
        decision_graph(da.tile(X, 10))
    with pytest.raises(TypeError, match="sample_weight is a Dask collection"):
        decision_graph(blobs(), sample_weight=X[:, 0])
    with pytest.raises(TypeError, match="pass a Dask array"):
        decision_graph(dask.delayed(blobs)())
    model = DensityPeaks().fit(X)
    with pytest.raises(TypeError, match="these are on Dask"):
        dpc_xp.plot.overview(model)
    monkeypatch.setattr(edges, "SMALL_PART", 0)
    with pytest.raises(ValueError, match="nearly everything"):
        decision_graph(X, dc=100)


def test_a_fit_on_a_local_scheduler_can_be_pickled():
    X = da.from_array(blobs(), (260, -1))
    model = DensityPeaks(noise="halo").fit(X, sample_weight=np.arange(700) % 5)
    clusters = {name: getattr(model.clusters_, name) for name in CLUSTERS}
    assert model.graph_.gamma.shape == (700,)
    loaded = pickle.loads(pickle.dumps(model))
    for name, values in clusters.items():
        assert_array_equal(getattr(loaded.clusters_, name), values)
    for read in (lambda m: m.labels_, lambda m: m.predict(X), lambda m: m.graph_.cut(2).labels):
        assert_array_equal(read(loaded), read(model))
    assert_array_equal(loaded.graph_.gamma, model.graph_.gamma)


def test_a_fit_on_a_cluster_says_why_it_cannot_be_pickled(tmp_path):
    with local_client(1, local_directory=tmp_path):
        model = DensityPeaks(2).fit(da.from_array(blobs(200), (100, -1)))
        for result in model, model.graph_, model.clusters_:
            with pytest.raises(TypeError, match=r"Dask cluster cannot be pickled.*compute\(\)"):
                pickle.dumps(result)
        assert_array_equal(copy.deepcopy(model).labels_, model.labels_)


def test_worker_processes_and_one_killed_midway(tmp_path):
    class KillOnce(WorkerPlugin):
        """Ends the worker that is first to look for parents, with all that it holds."""

        def transition(self, key, start, finish, **_):
            if finish == "executing" and str(key).startswith("link_within"):
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    X = blobs(4000)
    with local_client(2, local_directory=tmp_path) as client, dask.config.set({"dpc_xp.part_rows": 1000}):
        assert dask.base.get_scheduler().__self__ is client
        assert set(client.run(lambda: __import__("dpc_xp").__file__).values()) == {dpc_xp.__file__}
        compare(X, chunks=1500)
        client.run(
            lambda: setattr(import_module("dpc_xp.engines"), "_rows_so_far", 0)
        )  # Each counts its own.
        client.register_plugin(KillOnce())
        compare(X, chunks=900, density="knn")
    assert (tmp_path / "killed").exists()
