"""Score the three methods and their peers on labelled sets, and print Markdown tables.

    python benchmarks/quality.py FOLDER [FOLDER ...]

The folders hold .npz files with points `X` and true labels `y`, where −1 is noise. True noise is not scored.
A point that a method calls noise takes the label of the nearest labelled one.

Sets of up to three columns are *shapes*. Those of up to nine, and those whose names start with "uci", are *tables*;
the latter have columns in unrelated units, and are min-max scaled. The rest are *embeddings*, which are scaled to
unit length if they are stored as int8.
"""

import sys
import warnings
from pathlib import Path

import igraph
import leidenalg
import numpy as np
from evoc import EVoC
from fast_hdbscan import HDBSCAN
from genieclust import Genie
from lumbermark import Lumbermark
from measure import table
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.preprocessing import minmax_scale, normalize

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks, neighbor_graph

KINDS = "shapes", "tables", "embeddings"
FAR_BEHIND = 0.2


def leiden(X, k):
    """On the graph of 15 neighbours. Told k, it searches for the resolution that comes nearest."""
    graph = igraph.Graph(len(X), np.column_stack(kneighbors_graph(X, 15).nonzero()))
    low, high, found = -9.0, 9.0, []
    for _ in range(10 if k else 1):
        middle = (low + high) / 2
        kind = leidenalg.RBConfigurationVertexPartition
        found.append(leidenalg.find_partition(graph, kind, resolution_parameter=2**middle, seed=0))
        if k is None or len(found[-1]) == k:
            break
        low, high = (middle, high) if len(found[-1]) < k else (low, middle)
    return min(found, key=lambda partition: abs(len(partition) - (k or 0))).membership


def estimator(make):
    return lambda X, k: make(k).fit_predict(X)


OURS = {
    make.__name__: estimator(make) for make in (AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks)
} | {
    "AdaptiveDensityPeaks, from 15 neighbours": lambda X, k: AdaptiveDensityPeaks(k).fit_predict(
        neighbor_graph(X, 15)
    )
}
EITHER_WAY = {"Leiden": leiden, "EVoC": estimator(lambda k: EVoC(approx_n_clusters=k, random_state=0))}
TOLD_NOTHING = (
    OURS
    | {
        "fast_hdbscan": estimator(lambda _: HDBSCAN()),
        "fast_hdbscan, min_cluster_size=15": estimator(lambda _: HDBSCAN(min_cluster_size=15)),
    }
    | EITHER_WAY
)
TOLD_K = (
    OURS
    | {
        'SimilarityDensityPeaks, variant="fknn"': estimator(
            lambda k: SimilarityDensityPeaks(k, variant="fknn")
        ),
        "Lumbermark": estimator(Lumbermark),
        "Genie": estimator(Genie),
        "k-means": estimator(lambda k: KMeans(k, n_init=10, random_state=0)),
    }
    | EITHER_WAY
)


def suits(method, kind):
    """Some methods are made for many columns only, and fast_hdbscan's tree for few."""
    if method in EITHER_WAY:
        return kind == "embeddings" or (method, kind) == ("Leiden", "tables")
    return kind != "embeddings" or not method.startswith("fast_hdbscan")


def score(method, X, truth, told_k):
    labels = np.array(method(X, len(np.unique(truth[truth >= 0])) if told_k else None))
    noise = labels < 0
    if noise.any() and not noise.all():
        labels[noise] = KNeighborsClassifier(1).fit(X[~noise], labels[~noise]).predict(X[noise])
    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])


def load(path):
    """Return a set's kind, points and labels."""
    with np.load(path) as data:
        X, y = data["X"], data["y"]
    if path.name.startswith("uci"):
        return "tables", minmax_scale(X), y
    kind = KINDS[(X.shape[1] > 3) + (X.shape[1] > 9)]
    return kind, normalize(X.astype(np.float32)) if X.dtype == np.int8 else X, y


def report(title, methods, sets):
    scores = {
        method: {
            name: score(run, X, y, methods is TOLD_K)
            for name, (kind, X, y) in sets.items()
            if suits(method, kind)
        }
        for method, run in methods.items()
    }
    rows = [{title: method} for method in methods]
    for kind in KINDS:
        names = [name for name in sets if sets[name][0] == kind]
        for row, found in zip(rows, scores.values(), strict=True) if names else ():
            row[f"{len(names)} {kind}"] = (
                f"{np.mean([found[name] for name in names]):.3f}" if names[0] in found else ""
            )
    print(table(rows), f"\nWhere the adaptive method is over {FAR_BEHIND} behind a peer:", sep="\n")
    for name, ours in scores["AdaptiveDensityPeaks"].items():
        best, peer = max(
            (found[name], method)
            for method, found in scores.items()
            if name in found and "Peaks" not in method
        )
        if best - ours > FAR_BEHIND:
            print(f"- {name}: {ours:.2f}, against {best:.2f} for {peer}")
    print(flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")  # Peers warn of their own convergence.
    sets = {path.stem: load(path) for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*.npz"))}
    report("Told nothing", TOLD_NOTHING, sets)
    report("Told k", TOLD_K, sets)
