"""Which rows are one point under a period, and when the input is read."""

import numpy as np
import pytest
from definition import blobs
from numpy.testing import assert_allclose, assert_array_equal

import dpc_xp


def count_points(graph):
    return graph.points.shape[0]


def test_whole_turns_change_no_bit(engine):
    hours = np.random.default_rng(0).integers(-240, 720, (3000, 1))
    got, wanted = (
        dpc_xp.decision_graph(x, period=24, density="knn", engine=engine) for x in (hours, hours % 24)
    )
    for name in "rho", "delta", "parent":
        assert_array_equal(getattr(got, name), getattr(wanted, name))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("period", "least_turn"), [(2.4, 0), (2 * np.pi, -10), (1e-9 / 3, 20)])
def test_rows_that_wrap_onto_one_place_up_to_rounding(backend, dtype, period, least_turn):
    generator = np.random.default_rng(0)
    places = generator.integers(0, 6, (600, 3)) * period / 6
    X = places + generator.integers(least_turn, least_turn + 20, (600, 3)) * [period, 0, period]
    got, wanted = (
        backend.graph(x.astype(dtype), period=[period, None, period], density="knn") for x in (X, places)
    )
    assert count_points(got) == count_points(wanted)
    assert_array_equal(backend.host(got.delta) == 0, backend.host(wanted.delta) == 0)


def test_both_ends_of_the_box_are_one_place():
    for dtype in np.float32, np.float64:
        angles = np.linspace(-np.pi, np.pi, 13, dtype=dtype)[:, None]
        assert dpc_xp.decision_graph(angles, period=2 * np.pi).parent[12] == 0


def test_near_rows_stay_apart_beside_a_remote_one():
    X = np.array([0.5, np.nextafter(0.5, 1), 0.25, 1.25 + 1e-12, 1e15 + 0.75])[:, None]
    assert count_points(dpc_xp.decision_graph(X, period=1)) == 5


def test_rows_as_close_as_their_rounding_do_not_chain():
    seconds = (np.arange(3000, dtype=np.float32) + 1e7)[:, None]
    X = np.vstack([np.float32([[0]]), seconds])
    assert count_points(dpc_xp.decision_graph(X, period=86_400, density="knn")) > 2990


def test_wrapped_rows_merge_within_their_cloud_and_by_weight():
    X = (np.arange(40) * 0.1)[:, None]
    weight = np.stack([np.arange(40) >= 10, np.ones(40)])
    graph = dpc_xp.decision_graph(np.stack([X, X]), period=1, sample_weight=weight, density="cutoff", dc=0.01)
    assert_allclose(graph.rho, np.repeat([[2], [3]], 40, axis=1))


def test_new_rows_keep_their_place_on_an_open_axis():
    model = dpc_xp.DensityPeaks(2, period=[100, None]).fit([[0, 0], [3, 2]])
    assert_array_equal(model.predict([[3, -50], [3, 0]]), model.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_the_input_may_be_overwritten_once_the_call_returns(metric, either_space):
    def results(overwrite):
        X, weight, rho = blobs(200)[0], np.arange(200.0) % 4, np.arange(200.0)
        X = np.linalg.norm(X[:, None] - X, axis=2) if metric == "precomputed" else X
        graph = dpc_xp.decision_graph(X, metric=metric, sample_weight=weight, rho=rho)
        for given in (X, weight, rho) * overwrite:
            given[:] = given[::-1].copy()
        clusters = graph.cut(3)
        found = [graph.rho, graph.delta, graph.parent, graph.gamma, clusters.labels]
        return found if metric == "precomputed" else [*found, clusters.halo, clusters.border]

    assert_array_equal(results(overwrite=True), results(overwrite=False))
