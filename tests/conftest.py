"""One fixture, `backend`, runs a test on every array library, device and engine that is present."""

import os
from dataclasses import dataclass
from importlib import import_module
from typing import Any

os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn's array API checks need it, before SciPy is imported.
os.environ.setdefault("MPLBACKEND", "agg")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import array_api_compat as compat
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import dpc_xp
from dpc_xp.arrays import to_host, widest
from dpc_xp.arrays.devices import gpu_problem

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=20,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# JAX compiles every operation anew for each shape, so only a few tests give it the portable engine.
# Naming an engine asks for the indexed space. "dense" is the portable engine with the dense space forced.
BACKENDS = [
    "numpy/cpu/portable",
    "numpy/cpu/compiled",
    "numpy/cpu/dense",
    "strict/device1/portable",
    "strict/no_float64/portable",
    "strict/no_x64/portable",
    "strict/no_x64/dense",
    "torch/cpu/portable",
    "torch/cpu/compiled",
    "jax/cpu/compiled",
    "cupy/cuda/portable",
    "cupy/cuda/compiled",
    "torch/cuda/portable",
    "torch/cuda/compiled",
    "torch/cuda/dense",
    "jax/cuda/compiled",
]


def unavailable(reason, library):
    """Skip, unless the script that runs the tests has promised this library or device."""
    (pytest.fail if library in os.environ.get("DPC_XP_REQUIRE", "").split() else pytest.skip)(reason)


@dataclass
class Backend:
    xp: Any
    device: Any
    engine: str
    is_dense: bool = False

    @classmethod
    def named(cls, name):
        library, device, engine = name.split("/")
        if device == "cuda" and gpu_problem():
            unavailable(gpu_problem(), "cuda")
        try:
            xp = import_module({"strict": "array_api_strict", "jax": "jax.numpy"}.get(library, library))
        except ImportError:
            unavailable(f"{library} is not installed", library)
        if library == "strict":
            device = xp.Device(device)
        elif library == "jax":
            try:
                device = import_module("jax").devices(device)[0]
            except RuntimeError:
                pytest.skip(f"JAX has no {device} device")
        elif library == "cupy":
            xp, device = import_module("array_api_compat.cupy"), xp.cuda.Device()
        elif library == "torch" and device == "cuda" and not xp.cuda.is_available():
            unavailable("PyTorch has no CUDA device", "cuda")
        return cls(xp, device, "portable", True) if engine == "dense" else cls(xp, device, engine)

    @property
    def has_float64(self):
        probe = self.xp.zeros(1, dtype=self.xp.float32, device=self.device)
        return widest("float", probe) == self.xp.float64

    def rounded(self, X):
        """Return the values that `asarray` would hold, in NumPy."""
        X = np.asarray(X)
        return (
            X
            if self.has_float64 or X.dtype == bool
            else X.astype(np.float32 if X.dtype.kind == "f" else np.int32)
        )

    def asarray(self, X):
        return self.xp.asarray(self.rounded(X).copy(), device=self.device)

    def host(self, x):
        """Check that a result is where the input was, and return it in NumPy."""
        probe = self.asarray(np.zeros(1))
        assert type(x) is type(probe)
        assert compat.device(x) == compat.device(probe)
        return to_host(x)

    def graph(self, X, **options):
        return dpc_xp.decision_graph(self.asarray(X), engine=self.engine, **options)

    def fit(self, estimator, X, **arrays):
        return estimator.set_params(engine=self.engine).fit(self.asarray(X), **arrays)


@pytest.fixture(autouse=True)
def no_earlier_inputs(monkeypatch):
    """Which engine a small input gets must not depend on the tests that ran before."""
    monkeypatch.setattr("dpc_xp.engines._rows_so_far", 0)


@pytest.fixture(params=BACKENDS)
def backend(request, monkeypatch):
    named = Backend.named(request.param)
    if named.is_dense:
        monkeypatch.setattr("dpc_xp.spaces.suits_dense", lambda *_: True)
    return named


@pytest.fixture(params=["indexed", "dense"])
def either_space(request, monkeypatch):
    """Force each space in turn, for inputs so small that they would always take the dense one."""
    monkeypatch.setattr("dpc_xp.spaces.suits_dense", lambda *_: request.param == "dense")


@pytest.fixture(params=["portable", "compiled"], scope="session")
def engine(request):
    return request.param
