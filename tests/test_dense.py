"""The dense space against the indexed one and the definitions. The `backend` fixture runs other tests on it too."""

import tracemalloc

import numpy as np
import pytest
from conftest import Backend
from definition import assert_follows_definition, blobs, distances, gridded
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks, decision_graph
from dpc_xp.options import SearchOptions
from dpc_xp.spaces import space_for
from dpc_xp.spaces.dense import pairs
from dpc_xp.spaces.dense.space import DenseSpace


@pytest.fixture
def dense(monkeypatch):
    """The default engine takes the dense space at any size."""
    monkeypatch.setattr("dpc_xp.spaces.suits_dense", lambda X, rows, options, _: options.engine == "auto")
    return Backend.named("numpy/cpu/auto")


@pytest.mark.parametrize(
    ("library", "shape", "options", "with_dc", "is_dense"),
    [
        ("numpy", (150, 3), {}, False, True),
        ("numpy", (300, 3), {}, False, False),
        ("numpy", (1000, 64), {}, True, True),
        ("numpy", (40, 200, 3), {}, False, False),
        ("numpy", (40, 200, 64), {}, False, True),
        ("numpy", (40, 200, 64), {}, True, False),
        ("numpy", (40, 200, 64), {"metric": "manhattan"}, False, False),
        ("numpy", (2000, 64), {}, False, False),
        ("numpy", (20, 10_000), {}, True, True),
        ("numpy", (50, 3), {"engine": "portable"}, False, False),
        ("numpy", (50, 3), {"engine": "compiled"}, False, False),
        ("jax", (2000, 3), {"engine": "portable"}, True, True),
    ],
    ids=str,
)
def test_which_inputs_take_it(library, shape, options, with_dc, is_dense, monkeypatch):
    X = Backend.named(f"{library}/cpu/auto").asarray(np.zeros(shape))
    monkeypatch.setattr("dpc_xp.spaces.indexed_space", lambda *_, arrange, **kinds: arrange)
    assert (space_for(X, SearchOptions(**options), batches=True, with_dc=with_dc) is not None) == is_dense


def test_only_rows_that_take_part_count():
    graph = decision_graph(blobs(20_000)[0], where=np.arange(20_000) % 200 == 0)
    assert isinstance(graph._space, DenseSpace)
    assert graph._space.size == 100


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "model",
    [
        DensityPeaks(noise="halo"),
        DensityPeaks(4, density="cutoff", metric="chebyshev", assign="nearest"),
        DensityPeaks(density="knn", period=7, noise="halo"),
        AdaptiveDensityPeaks(noise=True),
        AdaptiveDensityPeaks(max_gap=0.5, min_samples=4),
        AdaptiveDensityPeaks(12, max_gap=1.5, metric="manhattan"),
        SimilarityDensityPeaks(3),
    ],
    ids=str,
)
def test_in_few_columns_it_has_the_portable_engines_bits(dense, model, dtype):
    X, weight = gridded(400, 3, step=0.5).astype(dtype), np.arange(400) % 5 * 0.7
    arrays = {} if isinstance(model, SimilarityDensityPeaks) else {"sample_weight": weight}
    got, wanted = (clone(model).set_params(engine=engine).fit(X, **arrays) for engine in ("auto", "portable"))
    for name in "rho_", "delta_", "labels_", "center_indices_":
        assert_array_equal(getattr(got, name), getattr(wanted, name), err_msg=name)
    assert_array_equal(got.predict(X + 0.25), wanted.predict(X + 0.25))


def test_many_new_rows_get_the_labels_of_few(dense):
    model, new = DensityPeaks(20).fit(gridded(500)), gridded(20_000, seed=1, step=2**-3)
    assert_array_equal(model.predict(new), np.concat([model.predict(part) for part in np.split(new, 10)]))


def wide(kind, n=300, d=48):
    """Whole numbers, whose squared distances float32 holds exactly within a cluster."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2 if kind == "tied" else 64, (n, d))
    X[::7] = X[3]
    offset = {
        "far off": 2**22,
        "far apart": 2**20 * rng.integers(0, 3, (n, 1)),
        "one huge": np.eye(n, 1) * 2**22,
    }
    return np.float32(X + offset.get(kind, 0))


@pytest.mark.parametrize("density", ["knn", "gaussian"])
@pytest.mark.parametrize("kind", ["plain", "tied", "far off", "far apart", "one huge"])
def test_products_only_rule_pairs_out(dense, kind, density):
    X, weight = wide(kind), np.arange(300) % 4.0
    graph, defined = assert_follows_definition(
        dense,
        X,
        kind not in ("far apart", "one huge"),
        working_memory=0.5,
        density=density,
        sample_weight=weight,
    )
    clusters, rows = graph.cut(30, assign="nearest"), defined.stand_ins
    assert_array_equal(clusters.labels[rows], distances(X)[rows][:, clusters.centers].argmin(axis=1))


@pytest.mark.parametrize("kind", ["plain", "far off", "one huge"])
def test_products_leave_few_pairs_to_measure(dense, kind, monkeypatch):
    measured, measure = [], pairs.measure_marked
    monkeypatch.setattr(
        pairs, "measure_marked", lambda *args: measured.append(args[2].sum()) or measure(*args)
    )
    decision_graph(wide(kind), density="knn", n_neighbors=5).cut(30, assign="nearest")
    assert 5 * 250 < sum(measured) < 12 * 300


@pytest.mark.parametrize("density", ["knn", "auto"])
def test_a_ragged_wide_batch_equals_its_clouds_in_any_blocks(dense, density):
    rng = np.random.default_rng(0)
    X = np.float32(blobs(5 * 61, 40)[0].reshape(5, 61, 40))
    X[1, 5:20], keep, weight = (
        X[1, 0],
        np.arange(61) < [[61], [61], [9], [40], [3]],
        rng.integers(0, 3, (5, 61)),
    )
    weight[:, :3] = 1
    alone = [
        decision_graph(x[part], density=density, sample_weight=w[part]).cut(3, assign="nearest")
        for x, part, w in zip(X, keep, weight, strict=True)
    ]
    for memory, threads in (None, 1), (0.01, 2), (1, 3):
        options = {"where": keep, "sample_weight": weight, "working_memory": memory, "n_threads": threads}
        batch = decision_graph(X, density=density, **options).cut(3, assign="nearest")
        assert_array_equal(batch.labels[keep], np.concat([one.labels for one in alone]))
        assert_array_equal(batch.summary()["centroid"], [one.summary()["centroid"] for one in alone])
        assert_allclose(batch.outlier_scores[keep], np.concat([one.outlier_scores for one in alone]))
        for name in "rho", "delta", "parent":
            assert_array_equal(
                getattr(batch.graph, name)[keep], np.concat([getattr(x.graph, name) for x in alone])
            )


@pytest.mark.parametrize(("columns", "density"), [(2, "knn"), (2, "cutoff"), (40, "knn")])
def test_it_keeps_to_the_working_memory(dense, columns, density):
    X = np.float32(blobs(2000, columns)[0])
    tracemalloc.start()
    decision_graph(X, density=density, dc=None if density == "knn" else 0.5, working_memory=2).cut(3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20, "a matrix of all pairs takes 16 MB"
