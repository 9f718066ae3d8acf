"""Each refusal names the argument, the value and the remedy."""

import numpy as np
import pytest
from definition import blobs, distances
from scipy.sparse import csr_array

import dpc_xp

X = blobs(60)[0]


def with_value(row, value):
    changed = X.copy()
    changed[row] = value
    return changed


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (with_value([7, 9], np.nan), {}, "NaN, first in row 7;"),
        (with_value(8, -np.inf), {}, "infinity, first in row 8;"),
        (np.stack([X, with_value(3, np.nan)]), {}, "row 3 of cloud 1"),
        (np.ma.masked_equal(with_value(4, -999), -999), {}, "NaN, first in row 4"),
        (with_value(5, 3e38).astype(np.float32), {}, "row 5, too far"),
        (with_value(slice(1, None), 3e38).astype(np.float32), {}, "row 1, too far"),
        (with_value((..., 1), -9.97e36).astype(np.float32), {}, "row 0, too far.* that column"),
        (with_value((..., 1), 1e300), {"metric": "cosine"}, "too far"),
        (with_value((..., 1), np.tile([1e30, -3e38], 30)).astype(np.float32), {}, "too far"),
        (X[:0], {}, "no rows"),
        (X[:, :0], {}, "no columns"),
        (X[:, 0], {}, r"shape \(60,\).*reshape"),
        ([["a", "b"]], {}, "text"),
        (np.array([[1, "b"]], object), {}, "text"),
        ([[1, 2], [3]], {}, "rectangular"),
        (X.astype("datetime64[s]"), {}, "non-numbers"),
        (X * 1j, {}, "Complex"),
        (csr_array(X), {"metric": "chebyshev"}, "sparse"),
        (X, {"dc": 0}, "dc=0 .* above 0"),
        (X, {"dc": np.nan}, "dc=nan"),
        (X, {"dc": "wide"}, "dc='wide'"),
        (X, {"neighbor_fraction": 2}, "neighbor_fraction=2 .* up to 1"),
        (X, {"dc": 1, "neighbor_fraction": 0.1}, "dc=1 and neighbor_fraction=0.1 conflict"),
        (X, {"dc": 1, "density": "knn"}, "density='knn' and dc=1 conflict"),
        (X, {"rho": X[:, 0], "density": "cutoff"}, "density='cutoff' and rho conflict"),
        (X, {"density": "kde"}, "density='kde'.*'gaussian'"),
        (X, {"n_neighbors": 0}, "n_neighbors=0"),
        (X, {"n_neighbors": 2.5}, "n_neighbors=2.5"),
        (X, {"n_threads": -1}, "n_threads=-1"),
        (X, {"working_memory": 0}, "working_memory=0"),
        (X, {"engine": "fast"}, "engine='fast'"),
        (X, {"sample_weight": with_value(6, -2)[:, 0] * (np.arange(60) == 6)}, r"negative \(-2\) in row 6"),
        (X, {"sample_weight": np.zeros(60)}, "zero in every row"),
        (X, {"sample_weight": np.full(60, 1e307)}, "sample_weight reaches 1e.307"),
        (X, {"sample_weight": np.ones(59)}, r"sample_weight has shape \(59,\)"),
        (X, {"rho": with_value(2, np.nan)[:, 0]}, "rho contains NaN, first in row 2"),
        (with_value(11, 0), {"metric": "cosine"}, "all zero in row 11"),
        (X * 20, {"metric": "haversine"}, "radians"),
        (np.ones((5, 3)), {"metric": "haversine"}, "3 columns"),
        (X, {"period": [1, 2, 3]}, "2 columns"),
        (X, {"period": -1}, "period=-1"),
        (X, {"period": 1, "metric": "cosine"}, "conflicts"),
        (X, {"metric": "precomputed"}, "square"),
        (-distances(X), {"metric": "precomputed"}, "Negative"),
        (np.triu(distances(X)), {"metric": "precomputed"}, "symmetric"),
        (np.exp(-distances(X)), {"metric": "precomputed"}, "not similarities"),
        (distances(X), {"metric": "precomputed", "engine": "compiled"}, "engine='compiled'.*'auto'"),
    ],
)
def test_decision_graph_refuses(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dpc_xp.decision_graph(data, **options)


def test_a_few_rows_among_many_markers_are_noticed(backend):
    marked = np.full((5000, 2), 3e38, np.float32)
    marked[1:4] = X[:3]
    with pytest.raises(ValueError, match="too far"):
        backend.graph(marked)


@pytest.mark.parametrize("scales", [[1e33, 1e33], [1e33, 1], [1, 1e-33]])
def test_values_that_are_merely_large_or_small_are_no_markers(scales):
    data, truth = blobs(300)
    labels = dpc_xp.DensityPeaks(3).fit_predict((data * scales).astype(np.float32))
    assert len(set(zip(labels, truth, strict=True))) == 3


def test_a_bad_row_is_named_on_every_backend(backend):
    with pytest.raises(ValueError, match="NaN, first in row 7"):
        backend.graph(with_value([7, 9], np.nan))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 60}, "n_clusters=60 .* at most 59"),
        ({"n_clusters": 2, "min_delta": 1}, "conflict"),
        ({"n_clusters": 2, "centers": [0]}, "conflict"),
        (
            {"min_rho": 1e9},
            r"min_rho=1000000000.0: rho, the given density, runs from \S+ to \S+, delta from",
        ),
        ({"min_delta": -1}, "negative"),
        ({"min_cluster_size": 0}, "min_cluster_size=0"),
        ({"centers": [1]}, "must hold the root, row 59"),
        ({"centers": [59, 60]}, "holds 60"),
        ({"centers": [59, 59]}, "one point"),
        ({"centers": [59, 0]}, "weight 0"),
        ({"centers": [0.5]}, "row numbers"),
    ],
)
def test_cut_refuses(options, message):
    graph = dpc_xp.decision_graph(X, rho=np.arange(60), sample_weight=np.arange(60))
    with pytest.raises(ValueError, match=message):
        graph.cut(**options)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (dpc_xp.DensityPeaks(61), "n_clusters=61"),
        (dpc_xp.DensityPeaks(noise="outliers"), "min_rho and min_delta"),
        (dpc_xp.DensityPeaks(noise="all"), "noise='all'"),
        (dpc_xp.AdaptiveDensityPeaks(max_gap=0), "max_gap=0"),
        (dpc_xp.SimilarityDensityPeaks(variant="snn"), "variant='snn'"),
    ],
)
def test_estimators_refuse_before_any_search(model, message, monkeypatch):
    monkeypatch.setattr("dpc_xp.spaces.indexed.search.Search._run", None)
    monkeypatch.setattr("dpc_xp.spaces.dense.pairs.in_blocks", None)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
