"""The operations that have a route of their own in some libraries."""

from types import SimpleNamespace

import numpy as np
import pytest
from conftest import BACKENDS, Backend
from numpy.testing import assert_array_equal

from dpc_xp import arrays
from dpc_xp.arrays import primitives
from dpc_xp.arrays.pairs import PairRuns
from dpc_xp.arrays.workers import Workers
from dpc_xp.spaces.indexed import duplicates


@pytest.fixture(params=[*BACKENDS, "numpy/as/cupy"])
def backend(request, monkeypatch):
    """NumPy arrays also take CuPy's routes, so that those are tested without a card."""
    if request.param != "numpy/as/cupy":
        return Backend.named(request.param)
    posing = vars(primitives.compat) | {"is_numpy_array": lambda _: False, "is_cupy_array": lambda _: True}
    monkeypatch.setattr(primitives, "compat", SimpleNamespace(**posing))
    return Backend.named("numpy/cpu/portable")


@pytest.mark.parametrize(
    ("how", "unit"), [("add", 1), ("add", 0.25), ("min", 1), ("max", 1), ("min", 0.1), ("max", 0.1)]
)
def test_scatter(backend, how, unit):
    target, index, values = np.random.default_rng(0).integers([[-9], [0], [-9]], 40, (3, 50))
    target, values = backend.rounded(target * unit), backend.rounded(values * unit)
    got = arrays.scatter(how, *map(backend.asarray, (target, index, values)))
    {"add": np.add, "min": np.minimum, "max": np.maximum}[how].at(target, index, values)
    assert_array_equal(backend.host(got), target)


@pytest.mark.parametrize(
    "values",
    [
        [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf],
        1 + np.arange(9) * 2.0**-52,
        np.float32([1, 1 + 2**-23, -3e38]),
        [2**62, 2**62 + 1, -1],
        [3, -7],
    ],
    ids=str,
)
def test_numpys_fast_argsort_is_exact_and_stable(values):
    x = np.random.default_rng(0).choice(values, 70_000)
    assert_array_equal(arrays.argsort(x), np.argsort(x, stable=True))


@pytest.mark.parametrize("size", [1, 32, 2048, 2500])
def test_coarsen(backend, size):
    x = np.random.default_rng(0).integers(0, 10**6, (2, 5000))
    wanted = np.maximum.reduceat(x, np.arange(0, 5000, size), axis=1)
    assert_array_equal(backend.host(arrays.coarsen("max", backend.asarray(x), size)), wanted)


def test_rows_that_only_share_a_fingerprint_stay_apart(backend, monkeypatch):
    monkeypatch.setattr(duplicates, "_fingerprints", lambda X, *_: X[:, 0])
    X = np.random.default_rng(0).integers(0, 4, (300, 3)).astype(float)
    _, first, inverse = np.unique(X, axis=0, return_index=True, return_inverse=True)
    got = duplicates.first_copies(backend.asarray(X), None, Workers(1, 2**20, True, False))
    assert_array_equal(backend.host(got), first[inverse])


def test_counting_many_among_few(backend):
    index = np.random.default_rng(0).integers(0, 9, 2**20 + 1)
    assert_array_equal(
        backend.host(arrays.count_by(backend.asarray(index), 11)), np.bincount(index, minlength=11)
    )


@pytest.mark.parametrize("rows", [1, 50])
def test_rough_argsort_sorts_each_row_by_itself(backend, rows):
    x = np.random.default_rng(0).integers(-99, 99, (rows, 64)).astype(np.float32)
    order = backend.host(arrays.rough_argsort(backend.asarray(x), 1.0, wide=True))
    assert_array_equal(order // 64, np.repeat(range(rows), 64))
    assert_array_equal(x.ravel()[order], np.sort(x).ravel())


@pytest.mark.parametrize(("size", "count"), [(0, 1), (5, 1), (60, 20), (900, 4), (60, 2**30)])
def test_pair_runs(backend, size, count):
    """Short runs and long ones; and pairs that fit one integer with their places, without them, or not at all."""
    rng = np.random.default_rng(0)
    (a, b), values = rng.choice(rng.integers(count, size=20), (2, size)), rng.integers(-99, 99, size) / 4
    runs = PairRuns(backend.asarray(a), backend.asarray(b), count)
    pairs = np.column_stack([np.minimum(a, b), np.maximum(a, b)])
    wanted = np.unique(pairs[a != b], axis=0)
    assert_array_equal(np.column_stack([backend.host(runs.low), backend.host(runs.high)]), wanted)
    ordered = backend.asarray(values[backend.host(runs.order)])
    for how, reduce in ("add", np.sum), ("min", np.min), ("max", np.max):
        each = [reduce(values[(pairs == pair).all(axis=1)]) for pair in wanted]
        assert_array_equal(backend.host(runs.combine(how, ordered)), each)


@pytest.mark.parametrize("shape", [(23, 1), (23, 2), (23, 9000), (32, 3, 2), (77, 5)])
def test_a_fold_has_the_same_bits_in_any_layout(shape):
    x = np.random.default_rng(0).normal(size=shape)
    assert_array_equal(arrays.fold(np.add, x), arrays.fold(lambda a, b: a + b, x))
