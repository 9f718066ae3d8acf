"""Whole fits on a GPU, warm and with the data already there. Prints one Markdown table."""

import gc
import sys

import cupy
import torch
from inputs import embeddings, mixture, radius_for
from measure import best_time, confirm, phases, table

import dpc_xp

sync = cupy.cuda.Device().synchronize


def all_pairs_dpc(X, dc, block=1024):
    """The plain way: ρ and then δ, from one block of the distance matrix at a time."""
    norms = (X * X).sum(axis=1)

    def blocks():
        for start in range(0, len(X), block):
            part = slice(start, start + block)
            yield part, norms[part, None] - 2 * X[part] @ X.T + norms

    rho = cupy.concatenate([(squares < dc * dc).sum(axis=1) for _, squares in blocks()])
    return [cupy.where(rho > rho[part, None], squares, cupy.inf).argmin(axis=1) for part, squares in blocks()]


def torch_neighbours(X, block=2048):
    X = torch.from_dlpack(X)
    return [torch.cdist(part, X).topk(17, largest=False)[1] for part in X.split(block)]


def case(title, n, d, make_model, peer=None, remote_row=False):
    X = cupy.asarray(embeddings(n, d)[0] if "embeddings" in title else mixture(n, d, dtype="float32"))
    if remote_row:
        X[-1] = 1e12
    model = make_model(X)
    pool = cupy.get_default_memory_pool()
    model.fit(X[:: max(1, n // 20_000)])
    gc.collect()
    pool.free_all_blocks()
    seconds = best_time(lambda: type(model)(**model.get_params()).fit(X), sync, repeats=3 if n < 10**8 else 2)
    gib = pool.total_bytes() / 2**30
    split = phases(lambda: model.fit(X), sync)
    confirm(model, X)
    against = ""
    if peer:
        name, work = peer
        pool.free_all_blocks()
        work(X[:20_000], model)
        theirs = best_time(lambda: work(X, model), sync, repeats=1)
        against = f"{theirs / seconds:.1f}× {name} ({theirs:.1f} s)"
        torch.cuda.empty_cache()
    print(title, f"{seconds:.3f} s", file=sys.stderr)
    return {
        "Input": title,
        "Fit": f"{seconds:.3f} s",
        "GiB": f"{gib:.1f}",
        "Against": against,
    } | split


def cutoff(**options):
    return lambda X: dpc_xp.DensityPeaks(40, density="cutoff", dc=radius_for(X, 50), **options)


def by_gap(X):
    return dpc_xp.AdaptiveDensityPeaks(max_gap=radius_for(X, 10))


CASES = [
    ("10M × 3, cutoff", 10**7, 3, cutoff()),
    ("10M × 3, defaults", 10**7, 3, lambda X: dpc_xp.DensityPeaks()),
    ("100M × 3, cutoff", 10**8, 3, cutoff()),
    (
        "1M × 3, cutoff, portable",
        10**6,
        3,
        cutoff(engine="portable"),
        ("all pairs in CuPy", lambda X, m: all_pairs_dpc(X, m.dc)),
    ),
    (
        "1M × 128, knn",
        10**6,
        128,
        lambda X: dpc_xp.DensityPeaks(40, density="knn"),
        ("cdist and topk", lambda X, _: torch_neighbours(X)),
    ),
    ("1M × 16, defaults", 10**6, 16, lambda X: dpc_xp.DensityPeaks()),
    ("10M × 3, defaults, one remote row", 10**7, 3, lambda X: dpc_xp.DensityPeaks(), None, True),
    ("10,000 × 3, defaults", 10**4, 3, lambda X: dpc_xp.DensityPeaks()),
    ("10M × 3, adaptive", 10**7, 3, lambda X: dpc_xp.AdaptiveDensityPeaks()),
    ("1M × 3, adaptive", 10**6, 3, lambda X: dpc_xp.AdaptiveDensityPeaks()),
    ("10M × 3, adaptive, noise", 10**7, 3, lambda X: dpc_xp.AdaptiveDensityPeaks(noise=True)),
    ("1M × 384, embeddings, adaptive", 10**6, 384, lambda X: dpc_xp.AdaptiveDensityPeaks(metric="cosine")),
    ("10M × 3, gap", 10**7, 3, by_gap),
    ("10M × 3, gap, min_samples", 10**7, 3, lambda X: by_gap(X).set_params(min_samples=10)),
    ("100M × 3, gap", 10**8, 3, by_gap),
    ("1M × 3, similarity", 10**6, 3, lambda X: dpc_xp.SimilarityDensityPeaks(40)),
]

ONLY_BY_NAME = [("500M × 3, cutoff", 5 * 10**8, 3, cutoff())]
"""Going by the 100M case, it needs most of an 80 GB card."""


def operations():
    """What is not one fit of one array."""
    X, tokens = cupy.asarray(mixture(10**6, 3, dtype="float32")), torch.randn(64, 196, 384, device="cuda")
    model, graph = dpc_xp.AdaptiveDensityPeaks().fit(X), dpc_xp.neighbor_graph(X, 23)
    return {
        "1M × 3, neighbor_graph": lambda: dpc_xp.neighbor_graph(X, 23),
        "1M, adaptive from a graph": lambda: dpc_xp.AdaptiveDensityPeaks().fit(graph),
        "1M × 3, cut and outlier scores": lambda: model.tree_.cut().outlier_scores,
        "1M × 3, predict": lambda: model.predict(X),
        "64 × 196 × 384 tokens": lambda: (
            dpc_xp.decision_graph(tokens, density="knn", n_neighbors=5).cut(49).labels
        ),
    }


def is_wanted(title):
    return all(word in title for word in sys.argv[1:])


if __name__ == "__main__":
    rows = [
        {"Input": title, "Fit": f"{best_time(work, sync):.3f} s"}
        for title, work in operations().items()
        if is_wanted(title)
    ]
    cases = CASES + ONLY_BY_NAME * bool(sys.argv[1:])
    print(table([case(*settings) for settings in cases if is_wanted(settings[0])] + rows))
