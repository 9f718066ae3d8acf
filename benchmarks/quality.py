"""Score the three methods and their peers on labelled sets, and print Markdown tables.

    python benchmarks/quality.py FOLDER

FOLDER holds .npz files with points `X` and true labels `y`, where −1 is noise. True noise is not scored.
A point that a method calls noise takes the label of the nearest labelled one. Sets whose names start with
"uci" have columns in unrelated units, and are min-max scaled for all methods.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from genieclust import Genie
from measure import table
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from sklearn import cluster, metrics
from sklearn.preprocessing import minmax_scale

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks


def dbscan(X):
    """DBSCAN has no default that follows the data, so take the usual knee of the sorted 4th-neighbour distances."""
    reach = np.sort(cKDTree(X).query(X, 5)[0][:, -1])
    return cluster.DBSCAN(
        reach[np.argmax(np.linspace(reach[0], reach[-1], len(X)) - reach)] or 1
    ).fit_predict(X)


def affinity_propagation(X):
    """It needs several n×n matrices, so it sees at most 1,500 rows and predicts the rest."""
    sample = np.random.default_rng(0).permutation(X)[:1500]
    return cluster.AffinityPropagation(damping=0.9, random_state=0).fit(sample).predict(X)


OURS = {
    estimator.__name__: estimator
    for estimator in (AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks)
}
TOLD_NOTHING = {name: lambda X, _, make=make: make().fit_predict(X) for name, make in OURS.items()} | {
    "HDBSCAN": lambda X, _: cluster.HDBSCAN(copy=True).fit_predict(X),
    "HDBSCAN, min_cluster_size=15": lambda X, _: cluster.HDBSCAN(15, copy=True).fit_predict(X),
    "DBSCAN": lambda X, _: dbscan(X),
    "affinity propagation": lambda X, _: affinity_propagation(X),
}
TOLD_K = {name: lambda X, k, make=make: make(k).fit_predict(X) for name, make in OURS.items()} | {
    'SimilarityDensityPeaks, variant="fknn"': lambda X, k: SimilarityDensityPeaks(
        k, variant="fknn"
    ).fit_predict(X),
    "Genie": lambda X, k: Genie(k).fit_predict(X),
    "k-means": lambda X, k: cluster.KMeans(k, n_init=10, random_state=0).fit_predict(X),
}


def scores(X, truth, labels):
    labels, noise = np.array(labels), np.asarray(labels) < 0
    if noise.any() and not noise.all():
        labels[noise] = labels[~noise][cKDTree(X[~noise]).query(X[noise])[1]]
    truth, labels = truth[truth >= 0], labels[truth >= 0]
    counts = metrics.cluster.contingency_matrix(truth, labels)
    accuracy = counts[linear_sum_assignment(counts, maximize=True)].sum() / len(truth)
    return (
        metrics.adjusted_rand_score(truth, labels),
        metrics.adjusted_mutual_info_score(truth, labels),
        accuracy,
    )


def load(path):
    with np.load(path) as data:
        return minmax_scale(data["X"]) if path.name.startswith("uci") else data["X"], data["y"]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")  # Peers warn of their own convergence.
    sets = {path.stem: load(path) for path in sorted(Path(sys.argv[1]).glob("*.npz"))}
    for title, methods in ("Told nothing", TOLD_NOTHING), ("Told k", TOLD_K):
        results = {
            name: np.array([scores(X, y, method(X, len(np.unique(y[y >= 0])))) for X, y in sets.values()])
            for name, method in methods.items()
        }
        means = {name: (f"{mean:.3f}" for mean in result.mean(axis=0)) for name, result in results.items()}
        print(
            table(
                [
                    {title: name} | dict(zip(("ARI", "AMI", "Accuracy"), row, strict=True))
                    for name, row in means.items()
                ]
            )
        )
        ours = results["AdaptiveDensityPeaks"][:, 0]
        best = np.max([result[:, 0] for name, result in results.items() if "Peaks" not in name], axis=0)
        behind = [
            f"{name} ({a:.2f}, {b:.2f})" for name, a, b in zip(sets, ours, best, strict=True) if b - a > 0.15
        ]
        print(f"\nAdaptive's ARI is over 0.15 behind the best peer's on: {', '.join(behind) or 'none'}\n")
