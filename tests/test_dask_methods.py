"""Groups by a gap, the adaptive method, `where` and summaries on Dask, against one machine."""

import dask
import dask.array as da
import numpy as np
import pytest
from definition import blobs, gridded
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, decision_graph, gap_clusters
from dpc_xp.distributed.local import local_client
from dpc_xp.options import SearchOptions
from dpc_xp.spaces import space_for

X = blobs(700, spacing=7)[0]
KEEP = np.arange(700) % 5 > 0
HOLED = np.where(KEEP[:, None] & (np.arange(700) >= 260)[:, None], X, np.nan)  # The first chunk is all holes.


@pytest.fixture(autouse=True)
def small_parts():
    with dask.config.set({"dpc_xp.part_rows": 200, "scheduler": "synchronous"}):
        yield


def chunked(values, rows=260):
    return da.from_array(values, (rows, -1)[: values.ndim])


def assert_same_clusters(spread, whole):
    assert isinstance(spread.labels, da.Array)
    assert_array_equal(spread.labels.compute(), whole.labels, strict=True)
    wanted = whole.summary(flat=True)
    for name, column in dask.compute(spread.summary(flat=True))[0].items():
        assert_allclose(column, wanted[name], rtol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("points", "max_gap", "options"),
    [
        (X, 0.3, {}),
        (X, 1e-6, {"min_cluster_size": 2}),
        (X.astype(np.float32), 0.4, {"min_samples": 6, "min_cluster_size": 8}),
        (gridded(700), 0.25, {"min_samples": 7, "sample_weight": np.arange(700) % 4 / 2}),
        (X, 0.3, {"period": 6}),
        (X / 20, 0.015, {"metric": "haversine", "min_samples": 3}),
        (HOLED, 0.5, {"where": np.isfinite(HOLED[:, 0]), "sample_weight": np.arange(700) % 3}),
        (HOLED, 0.5, {"where": np.zeros(700, bool)}),
        (np.arange(900.0)[:, None], 1, {}),
    ],
    ids=["plain", "no groups", "cores", "weights", "periodic", "sphere", "where", "nowhere", "chain"],
)
def test_gap_clusters(points, max_gap, options):
    assert_same_clusters(
        gap_clusters(chunked(points), max_gap, **options), gap_clusters(points, max_gap, **options)
    )


def test_no_rows():
    assert gap_clusters(da.empty((0, 3)), 1).labels.compute().shape == (0,)


def near_copies():
    return np.repeat(X[:200], 4, axis=0) + np.random.default_rng(0).normal(0, 1e-7, (800, 2))


def piles():
    return np.vstack([np.repeat(X[:3] * 3, 300, axis=0), X[:60]])


@pytest.mark.parametrize(
    ("points", "model"),
    [
        (X, AdaptiveDensityPeaks()),
        (X.astype(np.float32), AdaptiveDensityPeaks(5, min_cluster_size=20)),
        (X, AdaptiveDensityPeaks(300)),
        (
            np.vstack([X, np.random.default_rng(0).uniform(-9, 25, (150, 2))]),
            AdaptiveDensityPeaks(noise=True),
        ),
        (np.repeat(X[:300], 1 + np.arange(300) % 3, axis=0), AdaptiveDensityPeaks()),
        (near_copies(), AdaptiveDensityPeaks()),
        (piles(), AdaptiveDensityPeaks()),
        (X, AdaptiveDensityPeaks(max_gap=0.4, min_samples=3)),
        (X, AdaptiveDensityPeaks(5, max_gap=1.2, min_cluster_size=5)),
        (X, AdaptiveDensityPeaks(5, max_gap=0.8, min_samples=5)),
        (X[:1], AdaptiveDensityPeaks()),
        (X[:9], AdaptiveDensityPeaks(2)),
    ],
    ids=[
        "auto",
        "count",
        "fine",
        "noise",
        "copies",
        "near",
        "piles",
        "gap",
        "gap, k",
        "cores, k",
        "one",
        "nine",
    ],
)
def test_adaptive(points, model):
    spread, whole = clone(model).fit(chunked(points)), clone(model).fit(points)
    assert_same_clusters(spread.clusters_, whole.clusters_)
    assert_allclose(spread.rho_.compute(), whole.rho_, rtol=1e-12)
    assert_array_equal(spread.cluster_centers_.compute(), whole.cluster_centers_)
    assert_array_equal(spread.predict(chunked(X * 1.1)).compute(), whole.predict(X * 1.1))


def test_the_tree_is_read_and_cut_again():
    spread, whole = (AdaptiveDensityPeaks().fit(x).tree_ for x in (chunked(X), X))
    assert spread.levels == whole.levels
    assert_allclose(spread.linkage(), whole.linkage(), atol=1e-9)
    assert_array_equal(spread.basin.compute(), whole.basin)
    assert_array_equal(spread.peaks.compute(), whole.peaks)
    assert_array_equal(spread.cut(7).labels.compute(), whole.cut(7).labels)


def test_no_bit_of_the_tree_depends_on_the_chunks():
    first, *others = (AdaptiveDensityPeaks().fit(chunked(gridded(900), rows)) for rows in (900, 333, 100))
    for other in others:
        assert_array_equal(other.tree_.linkage(), first.tree_.linkage())
        assert_array_equal(other.labels_.compute(), first.labels_.compute())


def test_places_in_the_order_of_density_despite_ties():
    rho, places = np.round(X[:, 1]), np.random.default_rng(0).integers(0, 700, 9)
    space = space_for(chunked(X), SearchOptions(), rho=rho)
    rows = space.reader(space.nearest_denser(space.given_rho).at(places))(space.row)
    assert_array_equal(rows.compute(), np.argsort(-rho, stable=True)[places])


@pytest.mark.parametrize("keep", [np.isfinite(HOLED[:, 0]), np.zeros(700, bool)], ids=["some", "none"])
@pytest.mark.parametrize("model", [DensityPeaks(3, noise="halo"), AdaptiveDensityPeaks(3)], ids=str)
def test_where(model, keep):
    spread, whole = (
        clone(model).fit(chunked(HOLED), where=chunked(keep, 99)),
        clone(model).fit(HOLED, where=keep),
    )
    assert_same_clusters(spread.clusters_, whole.clusters_)
    for name in "delta", "parent":
        assert_array_equal(
            getattr(spread.clusters_.graph, name).compute(), getattr(whole.clusters_.graph, name)
        )


def test_samples_are_drawn_as_if_alone():
    points, keep = blobs(90_000)[0], np.arange(90_000) % 5 > 0
    with dask.config.set({"dpc_xp.part_rows": 40_000}):
        dc = decision_graph(chunked(points, 25_000), density="cutoff", where=keep).dc
    assert dc == decision_graph(points[keep], density="cutoff").dc


def test_crowns():
    cut = {"min_delta": 0.5 + abs(X[:, 1]) / 4, "assign": "nearest", "min_cluster_size": 5}
    spread, whole = (decision_graph(x, rho=X[:, 1], where=KEEP) for x in (chunked(X), X))
    assert_same_clusters(spread.cut(**cut), whole.cut(**cut))


def test_errors_name_the_rows_of_the_whole_input():
    with pytest.raises(ValueError, match="first in row 300;"):
        gap_clusters(chunked(HOLED), 1, where=np.arange(700) >= 300)
    with pytest.raises(TypeError, match="give True or False"):
        gap_clusters(chunked(X), 1, where=da.arange(700))


def test_on_a_cluster():
    models = AdaptiveDensityPeaks(noise=True), AdaptiveDensityPeaks(4, max_gap=1, min_samples=4)
    with dask.config.set(scheduler=None), local_client(2):
        for model in models:
            assert_same_clusters(clone(model).fit(chunked(X)).clusters_, clone(model).fit(X).clusters_)
