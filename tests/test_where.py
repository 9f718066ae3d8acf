"""Rows that take no part keep their places, and change nothing for the others."""

import numpy as np
import pytest
from definition import blobs, distances, gridded
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform
from sklearn.base import clone

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks, decision_graph, gap_clusters

MODELS = [
    DensityPeaks(),
    DensityPeaks(3, noise="halo", assign="nearest"),
    DensityPeaks(min_rho=0.1, min_delta=2, noise="outliers", metric="manhattan"),
    AdaptiveDensityPeaks(noise=True),
    AdaptiveDensityPeaks(3, metric="cosine"),
    AdaptiveDensityPeaks(max_gap=0.5, min_samples=3, period=30),
    AdaptiveDensityPeaks(4, max_gap=5),
    SimilarityDensityPeaks(3),
]


def spoiled(X, keep):
    return np.where(keep if X.ndim == keep.ndim else keep[..., None], X, np.nan)


def assert_as_alone(model, alone, keep, host=np.asarray):
    rows = np.append(np.flatnonzero(keep), -1)
    for name, absent in ("labels_", -1), ("rho_", np.nan), ("delta_", np.nan):
        assert_array_equal(host(getattr(model, name))[keep], host(getattr(alone, name)), err_msg=name)
        assert_array_equal(host(getattr(model, name))[~keep], absent, err_msg=name)
    parent = host(model.clusters_.graph.parent)
    assert_array_equal(parent[keep], rows[host(alone.clusters_.graph.parent)])
    assert_array_equal(parent[~keep], -1)
    assert_array_equal(host(model.center_indices_), rows[host(alone.center_indices_)])
    for name, wanted in alone.clusters_.summary().items():
        assert_array_equal(
            host(model.clusters_.summary()[name]), rows[host(wanted)] if name == "center" else host(wanted)
        )


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_others_get_what_they_would_alone(model, either_space):
    X, keep = gridded(400) + 0.1, np.arange(400) % 7 > 0
    fitted, alone = clone(model).fit(spoiled(X, keep), where=keep), clone(model).fit(X[keep])
    assert_as_alone(fitted, alone, keep)
    assert_array_equal(fitted.predict(X), alone.predict(X))
    assert_array_equal(fitted.clusters_.graph.points, np.flatnonzero(keep)[alone.clusters_.graph.points])


def test_every_library_with_weights_and_a_given_density(backend):
    X, keep, weight = blobs(200)[0], np.arange(200) % 3 > 0, np.arange(200) % 5.0
    arrays = {"sample_weight": weight, "rho": X[:, 1]}
    given = {name: backend.asarray(spoiled(x, keep)) for name, x in arrays.items()}
    fitted = backend.fit(DensityPeaks(3), spoiled(X, keep), where=backend.asarray(keep), **given)
    alone = backend.fit(DensityPeaks(3), X[keep], **{name: x[keep] for name, x in arrays.items()})
    assert_as_alone(fitted, alone, keep, backend.host)


@pytest.mark.parametrize("model", [DensityPeaks(density="gaussian"), AdaptiveDensityPeaks()], ids=str)
def test_samples_are_drawn_as_if_alone(model):
    X, keep = blobs(90_000)[0], np.random.default_rng(0).random(90_000) < 0.8
    assert_as_alone(clone(model).fit(X, where=keep), clone(model).fit(X[keep]), keep)


@pytest.mark.parametrize(
    "form", [np.asarray, lambda D: squareform(D, checks=False)], ids=["square", "condensed"]
)
def test_precomputed_distances(form):
    D, keep, weight = distances(blobs(150)[0]), np.arange(150) % 4 > 0, np.arange(150) % 9.0
    model = DensityPeaks(metric="precomputed")
    fitted = clone(model).fit(form(spoiled(D, keep & keep[:, None])), sample_weight=weight, where=keep)
    alone = clone(model).fit(D[keep][:, keep], sample_weight=weight[keep])
    assert_as_alone(fitted, alone, keep)
    assert_array_equal(fitted.predict(spoiled(D, np.tile(keep, (150, 1)))), alone.predict(D[:, keep]))
    assert clone(model).fit(form(D * np.nan), where=np.zeros(150, bool)).n_clusters_ == 0


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_if_no_row_takes_part_there_are_no_clusters(model, either_space):
    fitted = clone(model).fit(np.full((20, 2), np.nan), where=np.zeros(20, bool))
    assert (fitted.n_clusters_, fitted.cluster_centers_.shape, fitted.clusters_.graph.points.size) == (
        0,
        (0, 2),
        0,
    )
    assert_array_equal(fitted.labels_, np.full(20, -1))
    assert_array_equal(fitted.rho_, np.full(20, np.nan))
    assert {column.shape for column in fitted.clusters_.summary(flat=True).values()} == {(0,)}
    assert fitted.predict([[1.0, 2.0]]).tolist() == [-1]


@pytest.mark.parametrize(
    "cluster",
    [
        lambda X, **where: decision_graph(X, **where).cut(),
        lambda X, **where: decision_graph(X, density="knn", **where).cut(3, assign="nearest"),
        lambda X, **where: decision_graph(X, dc=1, **where).cut(min_rho=2, min_delta=3),
        lambda X, **where: gap_clusters(X, 0.6, min_samples=3, **where),
    ],
    ids=["automatic", "count", "thresholds", "gap"],
)
def test_a_ragged_batch_with_an_empty_frame(cluster, either_space):
    frames, keep = blobs(600)[0].reshape(3, 200, 2), np.arange(200) >= np.array([[30], [200], [0]])
    found = cluster(spoiled(frames, keep), where=keep)
    assert (found.labels[~keep] == -1).all() and not found.sizes[1].any()
    for at in 0, 2:
        alone = cluster(frames[at][keep[at]])
        assert_array_equal(found.labels[at][keep[at]], alone.labels)
        assert_array_equal(found.centers[at][: len(alone.centers)], np.flatnonzero(keep[at])[alone.centers])


def test_errors_name_the_rows_of_the_whole_input():
    X, keep = blobs(50)[0], np.arange(50) >= 10
    X[[3, 20]] = np.nan
    with pytest.raises(ValueError, match="first in row 20;"):
        decision_graph(X, where=keep)
    X[20] = 0
    with pytest.raises(ValueError, match=r"negative \(-1\) in row 10"):
        decision_graph(X, where=keep, sample_weight=np.full(50, -1))
    with pytest.raises(ValueError, match="row 3, which has weight 0 or takes no part"):
        decision_graph(X, where=keep).cut(centers=[3])
    with pytest.raises(TypeError, match="give True or False"):
        decision_graph(X, where=np.arange(50))
    with pytest.raises(ValueError, match=r"where has shape \(49,\)"):
        decision_graph(X, where=keep[1:])
