"""Time every feature beside its peers, and print Markdown tables.

python benchmarks/speed.py [--full] [--chart FILE] [--real FILE ...] [-- SECTION ...]
"""

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
import tile_loop
from inputs import awkward_inputs, embeddings, mixture, radius_for
from measure import best_time, confirm, phases, table, timed
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from dpc_xp import (
    AdaptiveDensityPeaks,
    DensityPeaks,
    SimilarityDensityPeaks,
    decision_graph,
    files,
    gap_clusters,
    neighbor_graph,
)
from dpc_xp.spaces.dense.space import DenseSpace


def seconds(time):
    return f"{time:.3g} s"


def time_fit(model, X):
    model.fit(X if model.metric == "precomputed" else X[:: max(1, len(X) // 20_000)])
    return best_time(lambda: model.fit(X), patience=4)


def case(title, model, X, peer=None):
    ours = time_fit(model, X)
    confirm(model, X)
    row = {"Case": title, "Fit": seconds(ours), "Peer": "", "Peer's time": "", "Ratio": ""}
    if peer:
        theirs = peers.time_of(peer, X, model)
        row |= {"Peer": peer, "Peer's time": seconds(theirs), "Ratio": f"{ours / theirs:.2g}"}
    split = phases(lambda: model.fit(X))
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return row | {"MiB": f"{peak / 2**20:,.0f}"} | split


def cutoff(X, **options):
    return DensityPeaks(40, density="cutoff", dc=radius_for(X, 50), **options)


def beside_peers(model_for, largest, powers):
    """Return the times at each size, ours first. Each peer runs up to its `largest`."""
    times = {}
    for n in (10**power for power in powers):
        X = mixture(n, 3)
        model = model_for(X)
        times[n] = {"dpc_xp": time_fit(model, X)}
        confirm(model, X)
        times[n] |= {peer: peers.time_of(peer, X, model) for peer, most in largest.items() if n <= most}
    return times


def with_ratios(times):
    ours = times["dpc_xp"]
    return {name: f"{seconds(time)} ({ours / time:.2g})" for name, time in times.items()} | {
        "dpc_xp": seconds(ours)
    }


def sizes(args):
    """`AdaptiveDensityPeaks()` in 3-D, as n grows. In brackets: our time over theirs."""
    largest = {"Lumbermark": 10**7, "fast_hdbscan": 10**5, "SciPy neighbours": 10**7}
    times = beside_peers(lambda _: AdaptiveDensityPeaks(), largest, range(3, 8 if args.full else 6))
    if args.chart:
        draw_chart(times, args.chart)
    return ({"n": f"{n:,}"} | with_ratios(row) for n, row in times.items())


def paper(args):
    """The paper's method in 3-D, with a cutoff that holds 50 neighbours."""
    largest = {"SciPy count": 10**7, "DBSCAN": 10**6, "pydpc": 10**4}
    times = beside_peers(cutoff, largest, range(3, 8 if args.full else 6))
    return ({"n": f"{n:,}"} | with_ratios(row) for n, row in times.items())


def growth(args):
    """Milliseconds for each feature in 3-D, from a hundred points up."""
    rows = {}
    DensityPeaks().fit(mixture(20_000, 3))  # After this, small inputs are compiled too.
    for n in (10**power for power in range(2, 8 if args.full else 6)):
        X = mixture(n, 3)
        gap, fitted = radius_for(X, 10), AdaptiveDensityPeaks().fit(X)
        works = {
            "Adaptive": partial(fit_anew, AdaptiveDensityPeaks(), X),
            "Adaptive, with noise": partial(fit_anew, AdaptiveDensityPeaks(noise=True), X),
            "Adaptive, predict": partial(fitted.predict, X),
            "Adaptive, cut and both scores": partial(both_scores, fitted.tree_),
            "Classic": partial(fit_anew, DensityPeaks(), X),
            "Similarity": partial(fit_anew, SimilarityDensityPeaks(), X),
            "gap_clusters": partial(gap_clusters, X, gap),
            "neighbor_graph of 15": partial(neighbor_graph, X, 15),
        }
        for title, work in works.items():
            time = 1e3 * best_time(work, repeats=7, patience=3)
            rows.setdefault(title, {"Feature": title})[f"{n:,}"] = (
                f"{time:.2g}" if time < 10 else f"{time:,.0f}"
            )
    return rows.values()


def fit_anew(model, X):
    clone(model).fit(X)


def both_scores(tree):
    clusters = tree.cut()
    return clusters.probabilities, clusters.outlier_scores


def real(args):
    """`AdaptiveDensityPeaks()` on the given scans, and with the cosine metric on the given `.npz` embeddings."""
    for path in args.real:
        if path.suffix == ".npz":
            X, metric, rivals = normalize(np.load(path)["X"].astype(np.float32)), "cosine", ["EVoC", "faiss"]
        else:
            X, metric, rivals = (
                files.read(path).numbers(list("xyz")),
                "euclidean",
                ["Lumbermark", "SciPy neighbours"],
            )
        model = AdaptiveDensityPeaks(metric=metric)
        times = {"dpc_xp": time_fit(model, X)} | {peer: peers.time_of(peer, X, model) for peer in rivals}
        confirm(model, X)
        yield {"Input": path.stem, "Shape": f"{len(X):,} × {X.shape[1]}"} | with_ratios(times)


def draw_chart(times, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    ax = figure.add_subplot(xscale="log", yscale="log", xlabel="points in 3-D", ylabel="seconds")
    titles = {
        "dpc_xp": "dpc_xp, told nothing",
        "Lumbermark": "Lumbermark, told k",
        "SciPy neighbours": "SciPy cKDTree, neighbours alone",
    }
    for name in times[min(times)]:
        points = [(n, row[name]) for n, row in times.items() if name in row]
        ax.plot(
            *zip(*points, strict=True),
            "o-",
            label=titles.get(name, name),
            linewidth=3 if name == "dpc_xp" else 1.2,
        )
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(path, dpi=110)


def features(args):
    """Each estimator, density, engine and metric, in 3-D and float64 unless it says otherwise."""
    X = mixture(300_000 if args.full else 50_000, 3)
    yield case("cutoff", cutoff(X), X, "SciPy count")
    yield case("cutoff, float32", cutoff(X), X.astype(np.float32), "SciPy count")
    yield case("cutoff, portable", cutoff(X, engine="portable"), X, "SciPy count")
    yield case("cutoff, automatic dc", DensityPeaks(40, density="cutoff"), X, "SciPy count")
    yield case("gaussian", DensityPeaks(density="gaussian"), X, "SciPy count")
    yield case("knn (defaults)", DensityPeaks(), X, "SciPy neighbours")
    yield case("knn, portable", DensityPeaks(engine="portable"), X, "SciPy neighbours")
    for metric in "manhattan", "chebyshev", "cosine":
        yield case(f"knn, {metric}", DensityPeaks(metric=metric), X, "SciPy neighbours")
    yield case("knn, periodic", DensityPeaks(period=100.0), X % 100, "SciPy neighbours")
    yield case("knn, haversine", DensityPeaks(metric="haversine"), (X[:, :2] - 50) / 50, "SciPy neighbours")
    yield case("adaptive", AdaptiveDensityPeaks(), X, "Lumbermark")
    yield case("similarity", SimilarityDensityPeaks(40), X, "Lumbermark")
    yield case("similarity, fknn", SimilarityDensityPeaks(40, variant="fknn"), X)
    few = X[: 10_000 if args.full else 3000, :2]
    yield case(f"textbook, {len(few):,} × 2", DensityPeaks(40, neighbor_fraction=0.02), few, "pydpc")
    yield case("precomputed, 3,000", DensityPeaks(40, metric="precomputed"), cdist(few[:3000], few[:3000]))


def gaps(args):
    """`gap_clusters` in 3-D as the gap widens. In brackets: our time over that of the `dbscan` package."""
    X = mixture(10**6 if args.full else 10**5, 3)
    narrow = radius_for(X, 10)
    for factor in 1, 3, 10, 100:
        gap, row = narrow * factor, {"Gap": f"{narrow * factor:.2g}"}
        for min_samples in 1, 10:
            fit = partial(gap_clusters, X, gap, min_samples=min_samples)
            found, theirs = fit().labels, peers.parallel_dbscan(X, gap, min_samples)
            assert (
                np.mean((found < 0) == (theirs < 0)) > 0.999 < (theirs.max() + 1) / (found.max() + 1) < 1.01
            )
            ours = best_time(lambda fit=fit: fit().labels)
            ratio = ours / best_time(partial(peers.parallel_dbscan, X, gap, min_samples))
            row[f"min_samples={min_samples}"] = f"{seconds(ours)} ({ratio:.2g})"
        yield row | {"Portable engine": seconds(best_time(partial(gap_clusters, X, gap, engine="portable")))}


def dimensions(args):
    """The knn density, in float32."""
    n = 50_000 if args.full else 10_000
    for d in 2, 8, 32, 128, 768:
        X = mixture(n if d < 768 else n // 2, d, dtype=np.float32)
        yield case(
            f"clustered, {len(X):,} × {d}",
            DensityPeaks(40, density="knn"),
            X,
            "faiss" if d > 8 else "SciPy neighbours",
        )
    for d in 64, 384:
        X = np.random.default_rng(0).standard_normal((n * 3 // 5, d), np.float32)
        yield case(f"structureless, {len(X):,} × {d}", DensityPeaks(40, density="knn"), X, "faiss")


def approximate(args):
    """A whole adaptive fit, with the cosine metric and the default search, on vectors that do not prune."""
    for n in (50_000, 200_000, 10**6) if args.full else (30_000,):
        (X, truth), model = embeddings(n, 384), AdaptiveDensityPeaks(metric="cosine")
        ours = time_fit(model, X)
        row = {
            "Input": f"{n:,} × 384",
            "Fit": seconds(ours),
            "Recall": f"{model.recall_:.3f}",
            "ARI": f"{adjusted_rand_score(truth, model.labels_):.3f}",
            "predict 10,000": seconds(best_time(partial(model.predict, X[:10_000] + 0.01))),
        }
        if n < 10**6:
            peers.evoc(X[:2000])
            theirs = best_time(partial(peers.evoc, X), patience=4)
            row |= {"EVoC": seconds(theirs), "Ratio": f"{ours / theirs:.2g}"}
        yield row


def operations(args):
    """What users do besides fitting one array."""
    X = mixture(10**6 if args.full else 10**5, 3)
    model, new = cutoff(X).fit(X), X + np.random.default_rng(0).normal(0, 0.1, X.shape)

    def row(title, work, against, other):
        work()
        ours, theirs = best_time(work), best_time(other)
        return {
            "Operation": title,
            "Time": seconds(ours),
            "Against": against,
            "Its time": seconds(theirs),
            "Ratio": f"{ours / theirs:.2g}",
        }

    def fit():
        cutoff_again.fit(X)

    cutoff_again = cutoff(X)
    yield row(
        f"predict {len(X):,}",
        lambda: model.predict(new),
        "cKDTree.query",
        partial(peers.scipy_tree(X).query, new, workers=-1),
    )
    yield row("cut again", lambda: model.graph_.cut(20).labels, "the fit", fit)
    yield row("cut and halo", lambda: model.graph_.cut(20).halo, "the fit", fit)
    yield row("summary", lambda: model.clusters_.summary(), "the fit", fit)
    batch = mixture(256 * 1024, 3, dtype=np.float32).reshape(256, 1024, 3)
    for title, options in ("defaults", {}), ("knn", {"density": "knn"}):
        labels = partial(lambda clouds, **o: decision_graph(clouds, **o).cut(10).labels, **options)
        yield row(
            f"256 clouds of 1,024, {title}",
            partial(labels, batch),
            "a loop",
            partial(lambda f: list(map(f, batch)), labels),
        )


def command(args):
    """`dpc-xp IN -o OUT` in a new process, against reading, the fit and writing in a warm one."""
    X = mixture(10**6 if args.full else 10**5, 3)

    def run(*words):
        subprocess.run([sys.executable, "-m", "dpc_xp", *words], check=True, capture_output=True)

    def by_hand(source, target):
        points = files.read(source)
        labels = AdaptiveDensityPeaks().fit(points.numbers(list("xyz"))).labels_
        files.write(target, points, {"label": labels}, list("xyz"))

    with tempfile.TemporaryDirectory() as folder:
        np.save(first := Path(folder, "in.npy"), X.view([(axis, X.dtype) for axis in "xyz"])[:, 0])
        for kind in "npy", "parquet", "ply", "pcd", "laz", "csv":
            source, target = Path(folder, f"in.{kind}"), Path(folder, f"out.{kind}")
            if kind != "npy":
                files.write(source, files.read(first), {}, list("xyz"))
            new, warm = in_turn(
                partial(run, source, "-o", target), partial(by_hand, source, target), rounds=3
            )
            yield {
                "Job": f".{kind}",
                "New process": seconds(new),
                "Warm": seconds(warm),
                "Ratio": f"{new / warm:.2g}",
            }
    yield {"Job": "--help", "New process": seconds(best_time(partial(run, "--help")))}


def awkward(args):
    """Inputs that break indexes, against a uniform cube of as many points with as many near pairs."""
    n = 500_000 if args.full else 50_000
    for title, X, dc in awkward_inputs(n):
        distinct = np.unique(X, axis=0)
        model = DensityPeaks(40, density="cutoff", dc=dc)
        ours = time_fit(model, X)
        confirm(model, X)
        neighbours = decision_graph(distinct, density="cutoff", dc=dc).rho.mean()
        cube = np.random.default_rng(0).random((len(distinct), 3))
        plain = time_fit(
            DensityPeaks(40, density="cutoff", dc=(neighbours / len(cube) / 4.19) ** (1 / 3)), cube
        )
        knn = time_fit(DensityPeaks(), X) / time_fit(DensityPeaks(), cube)
        yield {
            "Input": title,
            "Neighbours": f"{neighbours:.0f}",
            "Cutoff fit": seconds(ours),
            "Ratio": f"{ours / plain:.2g}",
            "Ratio, knn": f"{knn:.2g}",
        }


def in_turn(*works, rounds=7):
    """Return each one's best time. Taking turns exposes all to the same load."""
    return np.min([[timed(work) for work in works] for _ in range(rounds)], axis=0)


def tokens(args):
    """Batches of tokens in PyTorch, cut to a quarter, against the same steps on one `torch.cdist`."""
    import torch

    def ours(X, k):
        return decision_graph(X, density="knn", n_neighbors=5).cut(k, assign="nearest").labels

    def plain(X, k):
        D = torch.cdist(X, X)
        rho = D.topk(6, largest=False).values.square().mean(-1).rsqrt()
        delta = torch.where(rho[:, None, :] > rho[:, :, None], D, D.amax((1, 2), keepdim=True)).amin(-1)
        return D.gather(1, (rho * delta).topk(k).indices[:, :, None].expand(-1, -1, X.shape[1])).argmin(1)

    torch.manual_seed(0)
    for B, n, d in (1, 256, 1024), (64, 196, 384), (16, 576, 1024), (8, 3136, 64):
        X = torch.randn(B, n, 16) @ torch.randn(16, d) + 0.3 * torch.randn(B, n, d)
        works = [partial(work, X, n // 4) for work in (ours, plain)]
        assert adjusted_rand_score(*(work()[0] for work in works)) > 0.95
        time, theirs = in_turn(*works)
        row = {"Batch": f"{B} × {n:,} × {d:,}", "dpc_xp": seconds(time), "Plain PyTorch": seconds(theirs)}
        yield row | {"Ratio": f"{time / theirs:.2g}"}


def spaces(args):
    """Milliseconds in the dense space / in the indexed one, around the limits between them. Bold is the choice."""
    fits = {
        "knn": lambda X: decision_graph(X, density="knn").cut(5),
        "Defaults": lambda X: decision_graph(X).cut(),
        "Adaptive": lambda X: AdaptiveDensityPeaks().fit(X).clusters_,
    }

    def forced(fit, X, is_dense):
        with patch("dpc_xp.spaces.suits_dense", lambda *_: is_dense):
            fit(X)

    for n, d in (100, 3), (250, 3), (1000, 3), (1000, 64), (3000, 64), (1000, 384), (100, 10_000):
        X, row = mixture(n, d, dtype=np.float32), {"Input": f"{n:,} × {d:,}"}
        for title, fit in fits.items():
            times = [
                f"{1e3 * x:.3g}"
                for x in in_turn(*(partial(forced, fit, X, x) for x in (True, False)), rounds=4)
            ]
            chosen = not isinstance(fit(X)._space, DenseSpace)
            times[chosen] = f"**{times[chosen]}**"
            row[title] = " / ".join(times)
        yield row


SECTIONS = {
    f.__name__: f
    for f in (
        sizes,
        real,
        growth,
        command,
        paper,
        features,
        gaps,
        dimensions,
        approximate,
        operations,
        awkward,
        tokens,
        spaces,
        tile_loop.tiles,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--full", action="store_true", help="up to ten million points")
    parser.add_argument("--chart", help="draw the sizes to this file")
    parser.add_argument("--real", nargs="*", type=Path, default=[], help="scans, and .npz files that hold X")
    arguments = parser.parse_args()
    for name in arguments.sections or SECTIONS:
        print(
            f"### {name.capitalize()}\n\n{SECTIONS[name].__doc__}\n\n{table(list(SECTIONS[name](arguments)))}\n",
            flush=True,
        )
