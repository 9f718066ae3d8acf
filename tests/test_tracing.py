"""Fits that read no value: under JAX's transformations, and on an accelerator."""

from functools import partial

import numpy as np
import pytest
from conftest import Backend
from definition import blobs, gridded
from numpy.testing import assert_allclose, assert_array_equal

import dpc_xp
from dpc_xp.arrays import to_host

RNG = np.random.default_rng(0)
GRIDS = np.float32([gridded(90, seed=seed, step=0.5) for seed in range(3)])
"""With ties and duplicates."""
WEIGHT = np.float32(RNG.choice([0, 0.25, 1, 3], GRIDS.shape[:2]))
KEEP = RNG.random(GRIDS.shape[:2]) < 0.8
RHO = np.float32(RNG.integers(-5, 5, GRIDS.shape[:2]))
SMOOTH = np.float32(RNG.uniform(-1.5, 1.5, GRIDS.shape))
PARALLEL = np.float32(RNG.integers(1, 999, (3, 90, 5)))
PARALLEL[:, 60:] = PARALLEL[:, :30] * RNG.integers(2, 12, (30, 1))
WIDE = np.float32(RNG.integers(0, 9, (3, 90, 70)))

CASES = {
    "plain": (GRIDS, {}, {}),
    "weights and where": (
        np.where(KEEP[..., None], GRIDS, np.nan),
        {"sample_weight": WEIGHT, "where": KEEP},
        {"working_memory": 0.25},
    ),
    "given rho": (GRIDS, {"rho": RHO}, {"density": "auto", "metric": "chebyshev"}),
    "periodic": (GRIDS, {}, {"period": [3.0, None], "metric": "manhattan"}),
    "cosine": (PARALLEL, {}, {"metric": "cosine"}),
    "haversine": (SMOOTH, {}, {"metric": "haversine"}),
    "wide and tiny": (WIDE * 2.0**-80, {}, {"working_memory": 2}),
}


def results(X, arrays, k=4, **options):
    graph = dpc_xp.decision_graph(X, **arrays, **{"density": "knn", "n_neighbors": 5} | options)
    found = {name: getattr(graph, name) for name in ("rho", "delta", "parent", "gamma")}
    for assign in "parent", "nearest":
        clusters = graph.cut(k, assign=assign)
        found |= {f"{name} by {assign}": getattr(clusters, name) for name in ("labels", "centers", "sizes")}
    return found


def assert_same(got, wanted):
    for name, values in wanted.items():
        found = to_host(got[name])
        assert found.shape == values.shape
        assert_allclose(found, values, rtol=1e-5 if values.dtype.kind == "f" else 0, err_msg=name)


def indexed(X, arrays, **options):
    return results(X, arrays, engine="portable", **options)


@pytest.fixture
def jax():
    Backend.named("jax/cpu/portable")
    return pytest.importorskip("jax")


@pytest.fixture
def accelerator(monkeypatch):
    """Return a way onto a mock device that counts as one, and the list of its trips to the host."""
    xp = pytest.importorskip("array_api_strict")
    trips, array = [], type(xp.asarray(0))

    def counted(function):
        return lambda *args, **kwargs: trips.append(function.__name__) or function(*args, **kwargs)

    for name in "__bool__", "__int__", "__index__", "__float__", "__dlpack__":
        monkeypatch.setattr(array, name, counted(getattr(array, name)))
    monkeypatch.setattr(xp, "nonzero", counted(xp.nonzero))
    monkeypatch.setattr("dpc_xp.spaces.memory_of", lambda x: "cuda" if isinstance(x, array) else "cpu")
    return partial(xp.asarray, device=xp.Device("device1")), trips


@pytest.mark.parametrize("case", CASES)
def test_under_jit(jax, case):
    X, arrays, options = CASES[case]
    with jax.enable_x64(case == "plain"):  # Some of its densities are too near for float32 to tell apart.
        assert_same(jax.jit(partial(results, **options))(X, arrays), indexed(X, arrays, **options))


def test_under_vmap_each_cloud_is_a_single_one(jax):
    X, arrays, options = CASES["weights and where"]
    assert_same(jax.jit(jax.vmap(partial(results, **options)))(X, arrays), indexed(X, arrays, **options))


def test_constant_points_and_gradients(jax):
    X = SMOOTH[0]
    labels = dpc_xp.decision_graph(X, rho=RHO[0]).cut(3).labels
    assert_array_equal(jax.jit(lambda rho: dpc_xp.decision_graph(X, rho=rho).cut(3).labels)(RHO[0]), labels)

    def sum_of_first_cluster(X):
        return (X[:, 0] * (dpc_xp.decision_graph(X, rho=RHO[0]).cut(3).labels == 0)).sum()

    assert_array_equal(jax.jit(jax.grad(sum_of_first_cluster))(X)[:, 0], labels == 0)


@pytest.mark.parametrize("case", [name for name in CASES if name != "periodic"])
def test_an_accelerator_is_never_waited_for(accelerator, case):
    (put, trips), (X, arrays, options) = accelerator, CASES[case]
    got = results(put(X), {name: put(x) for name, x in arrays.items()}, **options)
    assert trips == []
    assert_same(got, indexed(X, arrays, **options))
    assert trips, "trips are counted"


def test_pytorch_is_never_asked_for_a_value():
    torch = Backend.named("torch/cpu/auto").xp
    X = torch.empty((3, 90, 70), device="meta")  # Such a tensor has none.
    found = results(X, {"sample_weight": X[..., 0], "where": X[..., 1] > 0})
    assert (found["labels by nearest"].shape, found["centers by parent"].shape) == ((3, 90), (3, 4))


def test_torch_compile_steps_over_a_fit():
    torch = Backend.named("torch/cpu/auto").xp

    def labels(X):
        return dpc_xp.decision_graph(X * 2, density="knn").cut(4).labels + 1

    X = torch.asarray(WIDE)
    assert_array_equal(torch.compile(labels, backend="eager")(X), labels(X))


def spoiled(x, value, rows=slice(7, 8)):
    x = x.copy()
    x[1, rows] = value
    return x


BAD = {
    "NaN": (spoiled(GRIDS, np.nan), {}, {}),
    "infinity": (spoiled(GRIDS, np.inf), {}, {}),
    "no direction": (spoiled(PARALLEL, 0), {}, {"metric": "cosine"}),
    "degrees": (spoiled(SMOOTH, 50), {}, {"metric": "haversine"}),
    "negative weight": (GRIDS, {"sample_weight": spoiled(WEIGHT, -1)}, {}),
    "no weight": (GRIDS, {"sample_weight": spoiled(WEIGHT, 0, slice(None))}, {}),
    "NaN in rho": (GRIDS, {"rho": spoiled(RHO, np.nan)}, {"density": "auto"}),
    "no row": (GRIDS, {"where": spoiled(KEEP, False, slice(None))}, {}),
    "three points": (spoiled(GRIDS, 1, slice(2, None)), {}, {}),
}


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("case", BAD)
def test_a_bad_cloud_has_no_clusters_and_spoils_no_other(accelerator, case, k):
    (put, _), (X, arrays, options) = accelerator, BAD[case]
    got = {name: to_host(x) for name, x in results(put(X), arrays, k, **options).items()}
    wanted = indexed(X[::2], {name: x[::2] for name, x in arrays.items()}, k=k, **options)
    assert_same({name: x[::2] for name, x in got.items()}, wanted)
    if case != "three points":
        assert (
            np.isnan(got["rho"][1]).all()
            and np.isnan(got["delta"][1]).all()
            and (got["parent"][1] == -1).all()
        )
    for assign in "parent", "nearest":
        figures = [set(got[f"{name} by {assign}"][1].tolist()) for name in ("labels", "centers", "sizes")]
        assert (figures == [{-1}, {-1}, {0}]) == ((case, k) != ("three points", 1))


def test_bad_clouds_under_jit(jax):
    def labels(X):
        return dpc_xp.decision_graph(X, density="knn").cut(4).labels

    batch = np.stack([BAD["NaN"][0][1], BAD["three points"][0][1], spoiled(GRIDS, 3e38)[1], GRIDS[0]])
    found = jax.jit(jax.vmap(labels))(batch)
    assert_array_equal(found[:3], np.full((3, 90), -1))
    assert_array_equal(found[3], labels(GRIDS[0]))


@pytest.mark.parametrize(
    "cut",
    [{}, {"min_delta": 2.0}, {"n_clusters": 6, "min_cluster_size": 9}, {"n_clusters": 3}],
    ids=str,
)
def test_on_an_accelerator_all_else_waits_and_works(accelerator, cut):
    (put, _), keep = accelerator, spoiled(KEEP, False, slice(None)) if "n_clusters" not in cut else KEEP
    got, wanted = (
        dpc_xp.decision_graph(X, density="knn", n_neighbors=5, sample_weight=WEIGHT, where=keep).cut(**cut)
        for X in (put(GRIDS), GRIDS)
    )
    assert got._space.clouds.unchecked
    for name in "labels", "centers", "sizes", "halo":
        assert_array_equal(to_host(getattr(got, name)), getattr(wanted, name), err_msg=name)
    assert_same(got.summary(), wanted.summary())


def knn(X):
    return dpc_xp.decision_graph(X, density="knn")


@pytest.mark.parametrize(
    ("call", "what"),
    [
        (dpc_xp.decision_graph, "A density that has a dc"),
        (partial(dpc_xp.decision_graph, density="knn", engine="compiled"), "engine='compiled'"),
        (partial(dpc_xp.decision_graph, density="knn", metric="precomputed"), "metric='precomputed'"),
        (lambda X: knn(X).cut(), "A cut without n_clusters"),
        (lambda X: knn(X).cut(min_delta=1), "A cut without n_clusters"),
        (lambda X: knn(X).cut(3, min_cluster_size=2), "min_cluster_size"),
        (lambda X: knn(X).cut(3).summary(), "This result"),
        (lambda X: knn(X).cut(3).halo, "This result"),
        (lambda X: knn(X).points, "This result"),
        (dpc_xp.DensityPeaks(3, density="knn").fit, "An estimator"),
        (dpc_xp.AdaptiveDensityPeaks().fit, "An estimator"),
        (dpc_xp.SimilarityDensityPeaks().fit, "An estimator"),
        (partial(dpc_xp.gap_clusters, max_gap=1), "any function but"),
        (dpc_xp.dc_sweep, "any function but"),
        (partial(dpc_xp.neighbor_graph, n_neighbors=3), "any function but"),
    ],
)
def test_what_cannot_be_traced_says_so(jax, call, what):
    with pytest.raises(TypeError, match=rf"{what}.* cannot be traced"):
        jax.eval_shape(call, np.float32(blobs(20)[0]))


def test_shapes_are_still_checked(jax):
    with pytest.raises(ValueError, match="ask for at most 20"):
        jax.eval_shape(lambda X: knn(X).cut(21), np.float32(blobs(20)[0]))
