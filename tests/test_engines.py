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
from dpc_xp.arrays.devices import gpu_problem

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
    assert np.shares_memory(graph._fitted.points.rows.X, np.from_dlpack(X))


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
    X = blobs(20_000)[0]
    dpc_xp.decision_graph(X)
    assert capsys.readouterr().err == ""
    dpc_xp.decision_graph(X, progress=True)
    assert "neighbours" in capsys.readouterr().err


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
