"""ρ, δ, parent and dc against their definitions."""

import numpy as np
import pytest
from definition import assert_follows_definition, blobs, distances, gridded, pair_quantile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from scipy.spatial.distance import squareform

import dpc_xp
from dpc_xp.options import SearchOptions
from dpc_xp.spaces import space_for

DENSITIES = ["cutoff", "gaussian", "knn"]


@given(
    n=st.sampled_from([1, 2, 3, 17, 31, 32, 33, 63, 64, 65, 129, 257]),
    d=st.sampled_from([1, 2, 5]),
    seed=st.integers(0, 99),
    density=st.sampled_from(DENSITIES),
    weighted=st.booleans(),
)
def test_ties_duplicates_and_weights(backend, n, d, seed, density, weighted):
    weight = np.append(0.5, np.random.default_rng(seed).choice([0, 0.25, 1, 3], n - 1)) if weighted else None
    dc = {"cutoff": 0.5, "gaussian": 0.4, "knn": None}[density]
    assert_follows_definition(backend, gridded(n, d, seed), density=density, dc=dc, sample_weight=weight)


@pytest.mark.parametrize(
    ("n", "density"), [(1023, "cutoff"), (1024, "gaussian"), (1025, "knn"), (2049, "knn"), (2100, "cutoff")]
)
def test_sizes_around_a_group(backend, n, density):
    X = np.random.default_rng(n).permutation(np.unique(gridded(3 * n, step=2**-4), axis=0))[:n]
    assert len(X) == n
    assert_follows_definition(backend, X, density=density, dc=None if density == "knn" else 0.3)


@pytest.mark.parametrize("k", [1, 2, 40, 65, 128, 700])
def test_any_number_of_neighbours(backend, k):
    assert_follows_definition(backend, gridded(800, step=2**-3), density="knn", n_neighbors=k)


@pytest.mark.parametrize("k", [65, 300])
@pytest.mark.parametrize("keyed", [False, True])
def test_long_lists_are_those_of_the_portable_engine(k, keyed):
    X = np.float32([*gridded(4000, step=2**-5), [2**40, 0]])
    lists = []
    for engine in "compiled", "portable":
        space = space_for(X, SearchOptions(engine=engine, working_memory=1))
        lists.append(space.search.nearest(k, space.row, keyed=keyed))
    assert_array_equal(*lists)


@pytest.mark.parametrize("density", ["cutoff", "knn"])
def test_a_row_so_remote_that_all_others_tie(backend, density):
    X = np.float32([*gridded(3000, step=2**-5), [2**40, 0]])
    graph = backend.graph(X, density=density, dc=0.5 if density == "cutoff" else None)
    assert backend.host(graph.parent)[-1] == backend.host(graph.rho).argmax()
    assert backend.host(graph.delta)[-1] == 2**40


def test_given_density_with_ties_and_negative_values(backend):
    rho = np.random.default_rng(0).integers(-5, 5, 500).astype(float)
    graph, _ = assert_follows_definition(backend, gridded(500), rho=rho)
    got = backend.host(graph.rho)
    assert graph.density == "given"
    assert_allclose(backend.host(graph.gamma), (got - got.min()) * backend.host(graph.delta), rtol=1e-6)


@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize(
    "space",
    [
        {"metric": "manhattan"},
        {"metric": "chebyshev"},
        {"period": 3.0},
        {"period": [None, 2.5], "metric": "manhattan"},
    ],
    ids=str,
)
def test_metrics_on_a_grid(backend, density, space):
    dc = {"cutoff": 0.5, "gaussian": 0.3, "knn": None}[density]
    X, period = gridded(400, step=2**-3), [p or np.inf for p in np.broadcast_to(space.get("period"), 2)]
    wrapped = np.where(np.isfinite(period), X % period, X)
    wanted, _ = assert_follows_definition(backend, wrapped, density=density, dc=dc, **space)
    got = backend.graph(X, density=density, dc=dc, **space)
    for name in "rho", "delta", "parent":
        assert_array_equal(backend.host(getattr(got, name)), backend.host(getattr(wanted, name)))


@pytest.mark.parametrize("density", ["gaussian", "knn"])
@pytest.mark.parametrize("metric", ["cosine", "haversine"])
def test_metrics_on_a_sphere(backend, density, metric):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 4)) if metric == "cosine" else rng.uniform(-1, 1, (400, 2)) * [np.pi / 2, 5]
    assert_follows_definition(backend, X, exact_ties=backend.has_float64, density=density, metric=metric)


@pytest.mark.parametrize("condensed", [False, True])
@pytest.mark.parametrize("density", DENSITIES)
def test_precomputed_distances_give_what_the_points_give(backend, density, condensed):
    if backend.engine == "compiled":
        pytest.skip("there are no distances to compute")
    X = gridded(300)
    D = distances(X, "manhattan")
    got = backend.graph(squareform(D) if condensed else D, metric="precomputed", density=density)
    wanted = backend.graph(X, metric="manhattan", density=density)
    assert got.dc == wanted.dc
    for name in "rho", "delta", "parent":
        assert_allclose(backend.host(getattr(got, name)), backend.host(getattr(wanted, name)), rtol=1e-6)


def test_precomputed_distances_from_a_read_only_memory_map(tmp_path):
    X, truth = blobs(300)
    np.save(tmp_path / "distances.npy", distances(X).astype(np.float32))
    model = dpc_xp.DensityPeaks(3, metric="precomputed").fit(
        np.load(tmp_path / "distances.npy", mmap_mode="r")
    )
    assert len(set(zip(model.labels_, truth, strict=True))) == 3
    assert_array_equal(model.predict(distances(X)[:50]), model.labels_[:50])


@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("kind", ["structureless", "far apart", "tied"])
def test_matrix_products_only_screen(backend, density, kind, monkeypatch):
    if backend.is_dense:
        pytest.skip("test_dense.py has that space's screen")
    monkeypatch.setattr("dpc_xp.spaces.indexed.search.screening_pays", lambda *_: True)
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2 if kind == "tied" else 64, (1100, 40)) + (
        kind == "far apart"
    ) * 2**20 * rng.integers(0, 3, (1100, 1))
    dc = None if density == "knn" else float(np.quantile(distances(X), 0.02)) * 1.001
    graph, _ = assert_follows_definition(
        backend, X.astype(np.float32), working_memory=1 if kind == "tied" else None, density=density, dc=dc
    )
    assert graph._space.search.index.screened


def test_many_columns_take_products_only_where_boxes_fail():
    rng = np.random.default_rng(0)
    plane = rng.random((6000, 2)) @ rng.standard_normal((2, 400))
    for X, screened in (plane, False), (rng.standard_normal((6000, 400)), True):
        graph = dpc_xp.decision_graph(X.astype(np.float32), density="knn")
        assert graph._space.search.index.screened == screened
        sample = np.sort(np.linalg.norm(X[:5, None] - X, axis=2))[:, 1:17]
        assert_allclose(graph.rho[:5], np.mean(sample**2, axis=1) ** -0.5, rtol=1e-4)


@given(
    n=st.sampled_from([2, 3, 10, 100, 400]),
    d=st.sampled_from([1, 2]),
    step=st.sampled_from([1.0, 2**-3, 2**-9]),
    fraction=st.sampled_from([1e-9, 0.003, 0.02, 0.5, 0.99, 1.0]),
)
def test_dc_is_the_order_statistic(backend, n, d, step, fraction):
    X = gridded(n, d, step=step)
    wanted = pair_quantile(distances(np.unique(X, axis=0)), fraction)
    assert backend.graph(X, neighbor_fraction=fraction).dc == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize(
    "X",
    [np.eye(60), np.indices((30, 30)).reshape(2, -1).T * 0.1, 1.5 ** np.arange(150.0)[:, None]],
    ids=["all tied", "nearly tied", "every scale"],
)
@pytest.mark.parametrize("fraction", [0.001, 0.02, 0.3])
def test_dc_where_counts_jump_or_crawl(engine, X, fraction):
    assert dpc_xp.decision_graph(X, neighbor_fraction=fraction, engine=engine).dc == pair_quantile(
        distances(X), fraction
    )


def test_estimated_dc_holds_its_fraction_when_a_clump_owns_the_pairs():
    X = np.random.default_rng(0).random((300_000, 2))
    X[::50] = X[::50] / 1000
    dc, tree = dpc_xp.decision_graph(X, density="cutoff").dc, cKDTree(X)
    assert 90 < (tree.count_neighbors(tree, dc) - len(X)) / len(X) < 110


def test_cutoff_tests_the_distance_not_its_square(backend):
    grid = np.indices((9, 9)).reshape(2, -1).T.astype(np.float32)
    assert backend.host(backend.graph(grid, density="cutoff", dc=2**0.5).rho).max() == 4


@pytest.mark.parametrize("offset", [5e6, 1.5e9])
def test_the_origin_does_not_matter(engine, offset):
    X = gridded(500, step=2**-6)
    here, there = (dpc_xp.decision_graph(x, engine=engine) for x in (X, X + offset))
    assert_array_equal(here.rho, there.rho)
    assert_array_equal(here.delta, there.delta)


def test_automatic_density():
    X = blobs(5001)[0]
    assert dpc_xp.decision_graph(X[:5000]).density == "gaussian"
    assert dpc_xp.decision_graph(X).density == "knn"
    assert dpc_xp.decision_graph(X, dc=0.1).density == "gaussian"
    clump = dpc_xp.decision_graph(np.vstack([X[:600], X[:300] / 1000]))
    assert (clump.density, clump.dc) == ("knn", None)


def test_input_is_not_written_to_and_float32_stays(backend):
    X = backend.asarray(gridded(100).astype(np.float32))
    graph = dpc_xp.decision_graph(X, engine=backend.engine)
    assert backend.host(graph.delta).dtype == np.float32
    assert_array_equal(backend.host(X), gridded(100))


def test_one_direction_is_one_point(backend):
    parallel = backend.graph(
        [[1.0, 2], [3, 1], [2, 4], [3, 6], [0, 0]], metric="cosine", sample_weight=[1, 1, 1, 1, 0]
    )
    assert backend.host(parallel.parent)[:4].tolist() == [-1, 0, 0, 0]
    assert backend.host(parallel.rho).max() < 100
    pole = backend.graph([[np.pi / 2, 0], [1.0, 1], [np.pi / 2, 2]], metric="haversine", density="knn")
    assert backend.host(pole.delta)[2] == 0


def test_a_remote_row_on_a_periodic_axis_moves_no_other(engine):
    X = blobs(300)[0].astype(np.float32)
    plain = dpc_xp.decision_graph(X, period=50, engine=engine)
    marked = dpc_xp.decision_graph(
        np.vstack([X, np.float32([-1e9, -1e9])]), period=50, engine=engine, sample_weight=[1] * 300 + [0]
    )
    assert_array_equal(marked.parent[:300], plain.parent)
    assert marked.delta[300] < 36
