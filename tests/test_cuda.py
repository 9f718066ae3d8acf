"""The CUDA engine: its generated source on an emulated warp, its waits, and its manners on a real card."""

import ctypes
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import Backend, unavailable
from definition import blobs, gridded
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import dpc_xp
from dpc_xp import cli
from dpc_xp.engines import cpu, cuda


@pytest.fixture
def emulated_gpu(monkeypatch, tmp_path):
    """Send the compiled engine's jobs through `cuda.launch`, to a RawKernel that a C++ compiler builds."""
    if sys.platform != "linux" or not shutil.which("g++"):
        unavailable("the emulator needs Linux and g++", "g++")
    launches = []

    def raw_kernel(source, name, options):
        library = tmp_path / f"{len(list(tmp_path.iterdir()))}.so"
        text = f'#include "cuda_on_cpu.hpp"\n{source}\nvoid run_thread() {{ call({name}); }}'
        flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-ffp-contract=off", f"-I{Path(__file__).parent}"]
        subprocess.run(["g++", *flags, "-xc++", "-", "-o", library], input=text, text=True, check=True)

        def launch(grid, block, arguments):
            words = np.array([x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments], np.int64)
            ctypes.CDLL(library).launch(*grid, *block, words.ctypes)
            launches.append(grid)

        return launch

    monkeypatch.setitem(
        sys.modules, "cupy", SimpleNamespace(RawKernel=raw_kernel, ndarray=type("ndarray", (), {}))
    )
    monkeypatch.setattr(cuda, "_compile", cache(cuda._compile.__wrapped__))
    monkeypatch.setattr(cpu, "launch", cuda.launch)
    return launches


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (
            gridded(2400, step=2**-6).astype(np.float32),
            {"density": "cutoff", "dc": 0.125, "working_memory": 0.1},
        ),
        (gridded(300), {"density": "knn", "n_neighbors": 5, "metric": "chebyshev"}),
        (gridded(260, step=2**-3), {"density": "knn", "n_neighbors": 70}),
        (blobs(200, 6)[0].astype(np.float32), {"density": "knn", "n_neighbors": 4, "period": 9.0}),
        (blobs(150, 3)[0], {"density": "gaussian", "metric": "manhattan"}),
        (blobs(150)[0] / 20, {"dc": 0.03, "metric": "haversine"}),
        (np.float32([*blobs(2200)[0], [1e12, -1e12]]), {"density": "knn", "n_neighbors": 2}),
    ],
    ids=["cutoff", "knn", "long lists", "periodic", "gaussian", "haversine", "remote row"],
)
def test_generated_kernels_agree_with_the_portable_engine(emulated_gpu, X, options, monkeypatch):
    monkeypatch.setattr("dpc_xp.geometry.elementwise.exp_by_series", np.exp)  # CUDA takes the true one.
    got, wanted = (
        dpc_xp.DensityPeaks(4, noise="halo", engine=e, n_threads=1, **options).fit(X)
        for e in ("compiled", "portable")
    )
    assert emulated_gpu
    assert_allclose(got.rho_, wanted.rho_, rtol=1e-12)
    for name in "delta_", "parent_", "labels_":
        assert_array_equal(getattr(got, name), getattr(wanted, name))
    assert_array_equal(got.predict(X[:70] * 0.9), wanted.predict(X[:70] * 0.9))


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (gridded(2400, step=2**-5).astype(np.float32), {}),
        (blobs(1100, 5)[0] / 9, {"min_samples": 4, "period": 2}),
    ],
    ids=["plain", "cores"],
)
def test_generated_kernels_find_the_groups_by_a_gap(emulated_gpu, X, options):
    got, wanted = (
        dpc_xp.gap_clusters(X, 0.1, engine=e, n_threads=1, **options) for e in ("compiled", "portable")
    )
    assert emulated_gpu and wanted.sizes.size > 5
    assert_array_equal(got.labels, wanted.labels)


@pytest.mark.parametrize(
    "options", [{"density": "cutoff", "dc": 1.5}, {"density": "knn", "n_neighbors": 4}], ids=str
)
def test_round_trips_do_not_grow_with_n_within_a_batch(options, monkeypatch):
    xp = pytest.importorskip("array_api_strict")
    trips, array = [], type(xp.asarray(0))

    def counted(function):
        def call(x, *args, **kwargs):
            trips.append(x.size if function.__name__ == "__dlpack__" else 1)
            return function(x, *args, **kwargs)

        return call

    for name in "__bool__", "__int__", "__index__", "__float__", "__dlpack__":
        monkeypatch.setattr(array, name, counted(getattr(array, name)))
    monkeypatch.setattr(xp, "nonzero", counted(xp.nonzero))  # Its result's size has to come to the host.
    monkeypatch.setattr(
        "dpc_xp.spaces.indexed.build.memory_of", lambda _: "cuda"
    )  # For batches of a GPU's size.

    def count(n):
        trips.clear()
        X = xp.asarray(np.random.default_rng(0).random((n, 2)) * n**0.5, device=xp.Device("device1"))
        dpc_xp.DensityPeaks(5, engine="portable", working_memory=4096, **options).fit(X)
        assert max(trips) == 1, "only scalars come to the host"
        return len(trips)

    # Sizes of the same pattern of bits give indexes whose last nodes are alike.
    assert count(2**17) <= count(2**15) + 2 < 100


@pytest.fixture
def cupy():
    return Backend.named("cupy/cuda/compiled").xp


def test_the_current_stream_is_used(cupy):
    X = blobs(300_000)[0]
    wanted = dpc_xp.DensityPeaks(3).fit_predict(X)
    with cupy.cuda.Stream(non_blocking=True):
        on_device, busy = cupy.zeros(X.shape), cupy.ones((8192, 8192))
        source = cupy.asarray(X)
        on_device += source + 0 * (busy @ busy)[0, 0]  # Still queued when the fit starts.
        assert_array_equal(dpc_xp.DensityPeaks(3, engine="compiled").fit_predict(on_device).get(), wanted)


@pytest.fixture
def torch():
    return Backend.named("torch/cuda/compiled").xp


def test_pytorchs_current_stream_is_waited_for_and_waits(torch):
    X = blobs(300_000)[0]
    wanted = dpc_xp.DensityPeaks(3).fit_predict(X)
    with torch.cuda.stream(torch.cuda.Stream()):
        on_device, busy = torch.zeros(X.shape, dtype=float).cuda(), torch.ones(16384, 16384, device="cuda")
        source = torch.asarray(X).cuda()
        on_device += source + 0 * (busy @ busy)[0, 0]
        assert_array_equal(dpc_xp.DensityPeaks(3).fit_predict(on_device).cpu(), wanted)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.half(),
        lambda X: X.bfloat16(),
        lambda X: X.long(),
        lambda X: X.requires_grad_(),
        lambda X: X.T.contiguous().T,
        lambda X: X.repeat(1, 2)[:, 1:3],
    ],
    ids=["float16", "bfloat16", "integers", "with gradients", "column-major", "strided"],
)
def test_tensors_as_pipelines_have_them(torch, change):
    X = change(torch.asarray(np.round(blobs(6000)[0] * 4), device="cuda"))
    got, wanted = (dpc_xp.DensityPeaks(3).fit(x) for x in (X, X.detach().double().contiguous()))
    assert got.labels_.device == X.device
    assert_array_equal(got.parent_.cpu(), wanted.parent_.cpu())


def test_tensors_take_the_portable_engine_without_cupy(torch, monkeypatch):
    monkeypatch.setattr("dpc_xp.arrays.devices._probe_gpu", lambda: (None, "CuPy cannot be imported"))
    X = torch.asarray(blobs(6000)[0], device="cuda")
    model = dpc_xp.DensityPeaks(3).fit(X)
    assert (model.engine_, model.clusters_.sizes.tolist()) == ("portable", [2000] * 3)
    with pytest.raises(ValueError, match="CuPy cannot be imported"):
        dpc_xp.decision_graph(X, engine="compiled")


def test_shortened_float32_products_change_nothing(torch, monkeypatch):
    X = torch.asarray(blobs(5000, 48)[0], dtype=torch.float32, device="cuda")
    wanted = dpc_xp.decision_graph(X, density="knn", engine="portable").parent
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    assert_array_equal(dpc_xp.decision_graph(X, density="knn", engine="portable").parent.cpu(), wanted.cpu())


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (dpc_xp.DensityPeaks(density="cutoff", dc=0.03, noise="halo"), (1_200_000, 2)),
        (dpc_xp.DensityPeaks(7), (60_000, 64)),
        (dpc_xp.AdaptiveDensityPeaks(7), (400_000, 3)),
        (dpc_xp.SimilarityDensityPeaks(7), (50_000, 3)),
        (dpc_xp.AdaptiveDensityPeaks(max_gap=0.01), (3_000_000, 2)),
        (dpc_xp.AdaptiveDensityPeaks(max_gap=0.1, min_samples=10), (1_000_000, 3)),
    ],
    ids=["cutoff", "screened", "adaptive", "similarity", "gap", "cores"],
)
def test_large_fits_match_the_cpu_and_keep_their_bits_in_little_memory(cupy, model, shape):
    X = blobs(*shape, k=7)[0].astype(np.float32)
    on_cpu, on_gpu = clone(model).fit(X), clone(model).fit(cupy.asarray(X))
    in_slices = clone(model).set_params(working_memory=32).fit(cupy.asarray(X))
    assert_allclose(on_gpu.rho_.get(), on_cpu.rho_, rtol=1e-6)
    assert np.mean(on_gpu.labels_.get() == on_cpu.labels_) > 0.999
    for name in "rho_", "delta_", "labels_":
        assert_array_equal(getattr(in_slices, name).get(), getattr(on_gpu, name).get())


def test_the_command_runs_on_the_gpu_and_says_so(cupy, tmp_path, capsys):
    X = blobs(6000)[0]
    np.save(tmp_path / "points.npy", X.astype(">f8"))
    assert cli.main([str(tmp_path / "points.npy"), "-o", str(tmp_path / "labels.npy")]) == 0
    assert "cuda:" in capsys.readouterr().out
    assert_array_equal(np.load(tmp_path / "labels.npy"), dpc_xp.AdaptiveDensityPeaks().fit_predict(X))


def test_running_out_of_memory_says_what_to_change(cupy):
    X, pool = cupy.asarray(blobs(1_000_000)[0]), cupy.cuda.MemoryPool()
    pool.set_limit(size=2**24)
    with cupy.cuda.using_allocator(pool.malloc), pytest.raises(MemoryError, match="working_memory"):
        dpc_xp.decision_graph(X)
    with cupy.cuda.using_allocator(pool.malloc), pytest.raises(MemoryError, match="does not fit"):
        dpc_xp.to_device(np.ones((2**21, 2)))


@pytest.mark.parametrize("library", ["cupy", "torch", "jax"])
def test_auto_compiles_for_cuda_arrays(library):
    backend = Backend.named(f"{library}/cuda/auto")
    graph = backend.graph(blobs(6000)[0])
    assert graph.engine == "compiled"
    assert backend.host(graph.cut(3).sizes).tolist() == [2000] * 3


@pytest.mark.parametrize("density", ["cutoff", "gaussian", "knn"])
def test_dask_arrays_with_cupy_chunks(cupy, density):
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    X = gridded(20_000, step=2**-6)
    whole = dpc_xp.DensityPeaks(density=density, noise="halo").fit(cupy.asarray(X))
    with dask.config.set({"dpc_xp.part_rows": 5000, "scheduler": "synchronous"}):
        chunked = da.from_array(cupy.asarray(X), (7000, 2), asarray=False)
        spread = dpc_xp.DensityPeaks(density=density, noise="halo").fit(chunked)
        for name in "rho_", "delta_", "parent_", "labels_":
            assert_array_equal(getattr(spread, name).compute().get(), getattr(whole, name).get())
        assert_array_equal(spread.predict(chunked).compute().get(), whole.labels_.get())


@pytest.mark.parametrize("options", [{"noise": True}, {"max_gap": 0.1, "min_samples": 4}], ids=str)
def test_the_adaptive_method_on_cupy_chunks(cupy, options):
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    X, keep = cupy.asarray(blobs(20_000)[0]), cupy.arange(20_000) % 9 > 0
    whole = dpc_xp.AdaptiveDensityPeaks(**options).fit(X, where=keep)
    with dask.config.set({"dpc_xp.part_rows": 5000, "scheduler": "synchronous"}):
        spread = dpc_xp.AdaptiveDensityPeaks(**options).fit(
            da.from_array(X, (7000, 2), asarray=False), where=keep
        )
        assert_array_equal(spread.labels_.compute().get(), whole.labels_.get())
        assert_allclose(
            spread.clusters_.summary()["centroid"].compute().get(),
            whole.clusters_.summary()["centroid"].get(),
        )
