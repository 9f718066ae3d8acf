"""What must not change a result, and what must not grow."""

import tracemalloc

import numpy as np
import pytest
from definition import blobs, gridded
from numpy.testing import assert_array_equal

import dpc_xp
from dpc_xp.engines import portable

ESTIMATORS = {
    "gaussian": lambda **o: dpc_xp.DensityPeaks(density="gaussian", noise="halo", **o),
    "knn": lambda **o: dpc_xp.DensityPeaks(density="knn", noise="halo", **o),
    "adaptive": lambda **o: dpc_xp.AdaptiveDensityPeaks(noise=True, **o),
    "similarity": lambda **o: dpc_xp.SimilarityDensityPeaks(3, **o),
}


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    "X",
    [np.round(blobs(11_000, spacing=4)[0], 2), blobs(1500, 70)[0].astype(np.float32)],
    ids=["2-D", "70-D"],
)
def test_memory_and_threads_change_no_bit(engine, name, X):
    a, b = (
        ESTIMATORS[name](engine=engine, working_memory=memory, n_threads=n).fit(X)
        for memory, n in [(1, 1), (512, 3)]
    )
    for attribute in "rho_", "delta_", "labels_":
        assert_array_equal(getattr(a, attribute), getattr(b, attribute))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_backend_gives_numpys_labels(backend, name):
    X = backend.rounded(blobs(700, spacing=5)[0])
    model, wanted = backend.fit(ESTIMATORS[name](), X), ESTIMATORS[name](engine="portable").fit(X)
    assert_array_equal(backend.host(model.labels_), wanted.labels_)
    assert_array_equal(backend.host(model.cluster_centers_), X[wanted.center_indices_])


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_of_two_change_no_label(engine, name, dtype):
    X = (gridded(400) + 1.5e3).astype(dtype) * dtype(2.0**20)
    labels = [ESTIMATORS[name](engine=engine).fit(X * dtype(2.0**power)).labels_ for power in (0, -40, 40)]
    assert_array_equal(labels[1:], [labels[0]] * 2)


@pytest.mark.parametrize("case", ["huge dc", "coinciding"])
def test_memory_stays_linear(engine, case):
    X = blobs(8000 if case == "huge dc" else 200_000)[0]
    X[len(X) // 2 if case == "huge dc" else 2000 :] = 0
    options = {"density": "cutoff", "dc": 1e3, "engine": engine, "working_memory": 8}
    dpc_xp.decision_graph(X[:50], **options)
    tracemalloc.start()
    dpc_xp.decision_graph(X, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20 + 200 * len(X)


def test_pairs_measured_grow_linearly(monkeypatch):
    tiles, pairs_of = [], portable.PairSweep.pairs_of
    monkeypatch.setattr(
        portable.PairSweep, "pairs_of", lambda self, q, c: tiles.append(len(q)) or pairs_of(self, q, c)
    )

    def tiles_per_point(n):
        tiles.clear()
        X = np.random.default_rng(0).random((n, 2)) * n**0.5
        dpc_xp.decision_graph(X, density="cutoff", dc=2.0, engine="portable")
        return sum(tiles) / n

    assert tiles_per_point(64_000) < 1.3 * tiles_per_point(4000) < 13
