"""Half precision, and the other names of metrics."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from conftest import Backend
from definition import blobs
from files_support import succeed
from numpy.testing import assert_array_equal

from dpc_xp import (
    AdaptiveDensityPeaks,
    DensityPeaks,
    SimilarityDensityPeaks,
    decision_graph,
    files,
    gap_clusters,
)
from dpc_xp.arrays import to_host
from dpc_xp.spaces.inputs import as_floats

X = blobs(300, 3)[0] * [1, 5, 1]
ALIASES = pytest.mark.parametrize(
    ("alias", "name"), [("l1", "manhattan"), ("cityblock", "manhattan"), ("l2", "euclidean")]
)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e5m2"])
@pytest.mark.parametrize("library", ["torch", "jax"])
def test_short_floats_compute_in_float32(library, dtype):
    backend = Backend.named(f"{library}/cpu/auto")
    short = backend.xp.asarray(backend.asarray(X), dtype=getattr(backend.xp, dtype))
    single = backend.xp.asarray(short, dtype=backend.xp.float32)
    wanted = DensityPeaks(3).fit(single)
    for given in (
        [short, np.asarray(short), da.from_array(np.asarray(short))] if library == "jax" else [short]
    ):
        model = DensityPeaks(3).fit(given)
        assert_array_equal(to_host(model.delta_), to_host(wanted.delta_), strict=True)
        assert_array_equal(to_host(model.predict(given)), to_host(wanted.labels_))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_numpy_float16_computes_in_float32(wrap):
    half = X.astype(np.float16)
    wanted = decision_graph(half.astype(np.float32)).delta
    assert_array_equal(to_host(decision_graph(wrap(half)).delta), wanted, strict=True)


def test_files_of_float16_are_read_as_float32(tmp_path):
    np.save(tmp_path / "half.npy", X.astype(np.float16))
    assert files.read(tmp_path / "half.npy").numbers(["1", "3"]).dtype == np.float32


def test_no_float64_copy_is_made_on_the_way():
    half = np.ones((1000, 500), np.float16)
    tracemalloc.start()
    as_floats("X", half)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * half.nbytes


@ALIASES
@pytest.mark.parametrize("estimator", [DensityPeaks, AdaptiveDensityPeaks, SimilarityDensityPeaks])
def test_estimators_take_aliases_and_keep_them(estimator, alias, name):
    model = estimator(3, metric=alias).fit(X)
    assert (model.metric, model.clusters_.graph.metric) == (alias, name)
    assert_array_equal(model.delta_, estimator(3, metric=name).fit(X).delta_)


@ALIASES
def test_functions_dask_and_the_command_take_aliases(alias, name, tmp_path, monkeypatch):
    wanted = gap_clusters(X, 1.5, metric=name).labels
    assert_array_equal(gap_clusters(da.from_array(X), 1.5, metric=alias).labels.compute(), wanted)
    monkeypatch.chdir(tmp_path)
    np.save("points.npy", X)
    succeed(f"points.npy --max-gap 1.5 --min-cluster-size 1 --metric {alias} -o labels.npy")
    assert_array_equal(np.load("labels.npy"), wanted)
