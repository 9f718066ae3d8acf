"""Other libraries, each doing as much of a fit's work as it can, with the fitted model's settings."""

import warnings

import numpy as np
from measure import best_time
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN


def scipy_tree(X, period=None):
    return cKDTree(X, boxsize=period)


def scipy_count(X, model):
    scipy_tree(X).query_ball_point(X, model.dc_, return_length=True, workers=-1)


def scipy_neighbours(X, model):
    if model.metric == "haversine":
        X = np.column_stack(
            [np.cos(X[:, 0]) * np.cos(X[:, 1]), np.cos(X[:, 0]) * np.sin(X[:, 1]), np.sin(X[:, 0])]
        )
    if model.metric == "cosine":
        X = X / np.linalg.norm(X, axis=1, keepdims=True)
    power = {"manhattan": 1, "chebyshev": np.inf}.get(model.metric, 2)
    scipy_tree(X, model.period).query(X, 17, p=power, workers=-1)


def dbscan(X, model):
    DBSCAN(model.dc_, min_samples=10, n_jobs=-1).fit(X)


def parallel_dbscan(X, gap, min_samples):
    """The `dbscan` package of Wang, Gu and Shun. Returns its labels."""
    import dbscan

    return dbscan.DBSCAN(X, eps=gap, min_samples=min_samples)[0]


def fast_hdbscan(X, _):
    from fast_hdbscan import HDBSCAN

    HDBSCAN(min_cluster_size=100, min_samples=10).fit(X)


def lumbermark(X, model):
    """It has to be told the number of clusters, and gets the one that we found."""
    from lumbermark import Lumbermark

    with warnings.catch_warnings(action="ignore"):  # It may find fewer.
        Lumbermark(max(model.n_clusters_, 2)).fit(X)


def pydpc(X, _):
    from pydpc import Cluster

    Cluster(np.ascontiguousarray(X), fraction=0.02, autoplot=False)


def evoc(X):
    """Returns its labels."""
    from evoc import EVoC

    return EVoC().fit_predict(X)


def faiss(X, _):
    from faiss import knn

    knn(X, X, 17)


PEERS = {
    "SciPy count": scipy_count,
    "SciPy neighbours": scipy_neighbours,
    "DBSCAN": dbscan,
    "fast_hdbscan": fast_hdbscan,
    "Lumbermark": lumbermark,
    "EVoC": lambda X, _: evoc(X),
    "pydpc": pydpc,
    "faiss": faiss,
}


def time_of(peer, X, model):
    PEERS[peer](X[:1000], model)
    return best_time(lambda: PEERS[peer](X, model), patience=4)
