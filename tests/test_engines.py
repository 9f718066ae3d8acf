"""Choosing an engine, and the compiled one's manners: caches, threads, forks and interrupts."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import Backend
from definition import blobs, gridded
from numpy.testing import assert_array_equal

import dpc_xp
from dpc_xp.arrays.devices import as_array, gpu_problem

PRELUDE = "import sys, numpy as np, dpc_xp\nX = np.random.default_rng(0).random((20_000, 2))\n"


def run(code, before="", **environment):
    done = subprocess.run(
        [sys.executable, "-c", before + PRELUDE + code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_small_inputs_do_not_import_the_compiler():
    assert run("dpc_xp.DensityPeaks().fit(X[:2000]); print('numba' in sys.modules)") == "False\n"


@pytest.mark.parametrize("name", ["numpy/cpu/auto", "torch/cpu/auto", "jax/cpu/auto"])
def test_large_cpu_arrays_are_compiled_for_without_a_copy(name):
    backend = Backend.named(name)
    X = backend.asarray(blobs(6000)[0])
    graph = dpc_xp.decision_graph(X)
    assert graph.engine == "compiled"
    assert backend.host(graph.rho).shape == (6000,)
    assert np.shares_memory(graph._space.X, np.from_dlpack(X))


@pytest.mark.usefixtures("either_space")
def test_portable_engine_on_immutable_arrays():
    backend, X = Backend.named("jax/cpu/portable"), gridded(100)
    got = backend.graph(X, density="cutoff", dc=0.5).cut(3).labels
    assert_array_equal(backend.host(got), dpc_xp.DensityPeaks(3, density="cutoff", dc=0.5).fit_predict(X))


def test_without_numba():
    code = """
print(dpc_xp.decision_graph(X).engine)
try: dpc_xp.decision_graph(X, engine="compiled")
except ValueError as error: print(error)
"""
    engine, refusal = run(code, before="import sys; sys.modules['numba'] = None\n").splitlines()
    assert engine == "portable"
    assert "Numba cannot be imported" in refusal


def test_compiled_code_is_cached_on_disk(tmp_path):
    first, second = (
        run("dpc_xp.decision_graph(X, rho=X[:, 0])", NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE="1")
        for _ in range(2)
    )
    assert "data saved" in first
    assert "data loaded" in second
    assert "data saved" not in second


def test_no_writable_cache_folder():
    # Permissions do not stop root, so refuse at the call with which Numba tries each folder.
    read_only = "import os\ndef refuse(*_, **__): raise PermissionError\nos.makedirs = refuse\n"
    assert (
        run(read_only + "print(dpc_xp.decision_graph(X, rho=X[:, 0]).engine)", NUMBA_DEBUG_CACHE="1")
        == "compiled\n"
    )


def zero_the_machine_code(content):
    """Leaves a file that still unpickles."""
    return content[:1000] + bytes(len(content[1000:3000])) + content[3000:]


def test_a_damaged_cache_is_replaced(tmp_path):
    def fit():
        code = "print(dpc_xp.decision_graph(X, rho=X[:, 0]).delta.sum())"
        output = run(code, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE="1")
        return output.splitlines()[-1], "data saved" in output

    wanted, _ = fit()
    for files, damage in ("*.nbi", lambda content: content[:40]), ("*.nbc", zero_the_machine_code):
        for file in tmp_path.rglob(files):
            file.write_bytes(damage(file.read_bytes()))
        assert fit() == (wanted, True)
    assert fit() == (wanted, False)


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on the size of files")
def test_a_full_cache_folder(tmp_path):
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    code = "print(dpc_xp.decision_graph(X, rho=X[:, 0]).engine)"
    assert run(full + code, NUMBA_CACHE_DIR=str(tmp_path)) == "compiled\n"


@pytest.fixture
def failing_compiler(monkeypatch):
    def fail(variant):
        raise NotImplementedError("no such instruction")

    monkeypatch.setattr("dpc_xp.engines.cpu._compile", fail)
    monkeypatch.setattr("dpc_xp.engines._compiler_failures", [])


@pytest.mark.parametrize("on_dask", [False, True])
def test_auto_says_once_that_it_cannot_compile(failing_compiler, on_dask):
    X = blobs(6000)[0]
    given = pytest.importorskip("dask.array").from_array(X, (3000, -1)) if on_dask else X
    with pytest.warns(UserWarning, match="no such instruction.*portable engine") as said:
        graphs = [dpc_xp.decision_graph(given, n_threads=2) for _ in range(2)]
    assert len(said) == 1
    for graph in graphs:
        assert graph.engine == "portable"
        assert_array_equal(graph.parent, dpc_xp.decision_graph(X, engine="portable").parent)


def test_a_compiler_that_was_asked_for_must_work(failing_compiler, capsys):
    with pytest.raises(ValueError, match=r"no such instruction.*engine='auto'"):
        dpc_xp.decision_graph(blobs(50)[0], engine="compiled")
    dpc_xp.show_config()
    assert "compiled CPU: unavailable" in capsys.readouterr().out


def test_a_numba_that_lacks_a_name_leaves_the_portable_engine():
    code = "import numba.extending; del numba.extending.models; print(dpc_xp.decision_graph(X).engine)"
    assert run(code) == "portable\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_after_a_fork():
    code = """
import multiprocessing
def total(_): return dpc_xp.decision_graph(X, n_threads=2).delta.sum()
before = total(0)
with multiprocessing.get_context("fork").Pool(2) as pool: print(pool.map(total, range(2)) == [before] * 2)
"""
    assert run(code) == "True\n"


def test_from_several_threads():
    clouds = [blobs(10_000, seed=seed)[0] for seed in range(6)]
    model = dpc_xp.DensityPeaks(3).fit(clouds[0])

    def work(X):
        return np.append(dpc_xp.decision_graph(X).parent, model.predict(X))

    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(work, clouds)), [work(X) for X in clouds])


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGINT to send")
@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_ends_hours_of_work(engine, threads):
    code = f"""
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
options = dict(dc=1.0, engine={engine!r}, n_threads={threads})
dpc_xp.decision_graph(X[:50], **options); print(flush=True)
try: dpc_xp.decision_graph(np.random.default_rng(0).random((2_000_000, 2)), **options)
except KeyboardInterrupt: print(threading.active_count(), dpc_xp.decision_graph(X[:50], **options).rho.size)
"""
    with subprocess.Popen([sys.executable, "-c", PRELUDE + code], stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            time.sleep(3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "1 50\n"
        finally:
            child.kill()


def test_progress_is_silent_unless_watched_or_asked_for(capsys):
    X = blobs(40_000)[0]
    dpc_xp.decision_graph(X)
    assert capsys.readouterr().err == ""
    dpc_xp.decision_graph(X, progress=True)
    assert "neighbours" in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize("library", ["torch", "jax"])
def test_floats_that_numpy_lacks(library, dtype):
    backend, values = Backend.named(f"{library}/cpu/auto"), np.float32([[0], [0.5], [8], [9]])
    X = backend.xp.asarray(backend.asarray(values), dtype=getattr(backend.xp, dtype))
    for given in [X, np.asarray(X)] if library == "jax" else [X]:
        assert_array_equal(dpc_xp.to_device(given, "cpu"), values, strict=True)
        assert dpc_xp.DensityPeaks(2).fit(given).clusters_.sizes.tolist() == [2, 2]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_autocast_changes_nothing(dtype, monkeypatch):
    monkeypatch.setattr("dpc_xp.spaces.indexed.search.screening_pays", lambda *_: True)
    torch = Backend.named("torch/cpu/portable").xp
    X, model = torch.asarray(blobs(600, 40)[0]).float(), dpc_xp.DensityPeaks(3, engine="portable")
    wanted = model.fit(X).delta_, model.predict(X + 1), model.clusters_.border
    with torch.autocast("cpu", getattr(torch, dtype)):
        assert_array_equal((model.fit(X).delta_, model.predict(X + 1), model.clusters_.border), wanted)
        assert (X @ X.T).dtype == getattr(torch, dtype)


@pytest.mark.parametrize("error", [BufferError, ValueError])
def test_a_device_that_dlpack_lacks_takes_the_portable_engine(error, monkeypatch):
    def refuse(tensor):
        raise error("Unknown device type for Dlpack")

    torch = Backend.named("torch/cpu/auto").xp
    monkeypatch.setattr(torch.Tensor, "__dlpack_device__", refuse)
    X = torch.asarray(blobs(6000)[0])
    model = dpc_xp.DensityPeaks(3).fit(X, sample_weight=np.ones(6000))
    assert (model.engine_, model.clusters_.sizes.tolist()) == ("portable", [2000] * 3)
    with pytest.raises(ValueError, match="for CPUs and for one CUDA device only"):
        dpc_xp.decision_graph(X, engine="compiled")


def test_float64_is_not_copied_where_long_double_equals_it(monkeypatch):
    X = np.ones((3, 2))
    assert as_array(X.astype(np.longdouble)).dtype.char == "d"
    monkeypatch.setattr(np, "longdouble", np.float64)
    assert as_array(X) is X


def test_to_device_and_show_config_with_or_without_cuda(capsys):
    has_gpu = gpu_problem() is None
    assert type(dpc_xp.to_device([[1.0]])).__module__ == ("cupy" if has_gpu else "numpy")
    assert isinstance(dpc_xp.to_device(dpc_xp.to_device([[1.0]]), "cpu"), np.ndarray)
    assert dpc_xp.to_device(np.array([[1.5, True]], object)).dtype == np.float64
    dpc_xp.show_config()
    assert ("compiled CUDA: available" in capsys.readouterr().out) == has_gpu
    if not has_gpu:
        with pytest.raises(ValueError, match="device='cuda' needs a working GPU, but CuPy"):
            dpc_xp.to_device([[1.0]], "cuda")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("d", "metric"), [(2, "euclidean"), (3, "cosine"), (6, "manhattan"), (20, "euclidean")]
)
@pytest.mark.parametrize("name", ["DensityPeaks", "AdaptiveDensityPeaks", "SimilarityDensityPeaks"])
def test_many_small_inputs_earn_the_compiled_engine_and_no_bit_changes(name, d, metric, dtype):
    X = blobs(2600, d)[0].astype(dtype)
    first, second = (getattr(dpc_xp, name)(metric=metric).fit(X) for _ in range(2))
    assert (first.engine_, second.engine_) == ("portable", "compiled")
    for attribute in "rho_", "delta_", "labels_", "probabilities_", "outlier_scores_":
        np.testing.assert_array_equal(getattr(first, attribute), getattr(second, attribute))


@pytest.mark.parametrize(("d", "metric"), [(2, "haversine"), (40, "manhattan")])
def test_small_inputs_on_which_the_engines_round_apart_keep_theirs(d, metric):
    X = blobs(1100, d)[0] / 100
    assert {dpc_xp.decision_graph(X, metric=metric, density="knn").engine for _ in range(6)} == {"portable"}


def test_a_batch_has_one_more_axis_and_so_keeps_its_engine_sooner():
    X = blobs(2400, 32)[0].reshape(8, 300, 32)
    assert {dpc_xp.decision_graph(X, density="knn").engine for _ in range(3)} == {"portable"}
