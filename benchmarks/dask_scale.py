"""Time a fit on two Dask workers of 1.5 GiB each, and on one process with the same cores.

    python benchmarks/dask_scale.py 10_000_000 --compare
    python benchmarks/dask_scale.py 50_000_000 --method gap

The rows come in random order, so every chunk sends some to every part: the worst case for the shuffle.
"""

import argparse
import resource
import time

import dask.array as da
import numpy as np

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, gap_clusters
from dpc_xp.distributed.local import local_client

CHUNK_ROWS = 1_000_000
WORKERS, MEMORY_LIMIT = 2, "1.5GiB"


def chunk(rows, block_id):
    """40 Gaussian clusters in a box of side 100, the same in every chunk; one point in twenty is noise."""
    layout, rng = np.random.default_rng(0), np.random.default_rng([1, block_id[0]])
    centres, widths = layout.uniform(0, 100, (40, 3)), layout.uniform(0.6, 2, (40, 3))
    cluster, noise = rng.integers(40, size=len(rows)), rng.random(len(rows)) < 0.05
    X = rng.standard_normal(rows.shape) * widths[cluster] + centres[cluster]
    X[noise] = rng.uniform(0, 100, (noise.sum(), 3))
    return X


def points(n, chunk_rows=CHUNK_ROWS):
    return da.zeros((n, 3), chunks=(chunk_rows, 3)).map_blocks(chunk, meta=np.empty((0, 3)))


def peak_gib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def cluster(X, method, **options):
    if method == "gap":  # A point in the middle of a cluster has about 25 others within this gap.
        return gap_clusters(X, (20_000 / X.shape[0]) ** (1 / 3), min_cluster_size=20, **options)
    return {"classic": DensityPeaks, "adaptive": AdaptiveDensityPeaks}[method](**options).fit(X).clusters_


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("n", type=int)
    parser.add_argument("--method", choices=["classic", "adaptive", "gap"], default="classic")
    parser.add_argument("--compare", action="store_true", help="also run one process, and check the labels")
    arguments = parser.parse_args()
    X, method = points(arguments.n), arguments.method

    with local_client(WORKERS, memory_limit=MEMORY_LIMIT) as client:
        cluster(points(40_000, 10_000), method)  # Load the compiled kernels.
        workers, start = set(client.nthreads()), time.perf_counter()
        labels = cluster(X, method).labels.persist()
        found = int(labels.max()) + 1
        spread = time.perf_counter() - start
        print(f"Dask: {found:,} clusters, {spread:.1f} s")
        print(f"Peak memory: client and scheduler {peak_gib():.2f} GiB, workers", end=" ")
        print(" and ".join(f"{gib:.2f}" for gib in client.run(peak_gib).values()), "GiB")
        print(f"Workers restarted: {len(workers - set(client.nthreads()))}")
        if not arguments.compare:
            return
        labels, X = labels.compute(), X.compute()

    cluster(X[:40_000], method, n_threads=WORKERS)
    start = time.perf_counter()
    wanted = cluster(X, method, n_threads=WORKERS, progress=False).labels
    alone = time.perf_counter() - start
    print(f"One process: {alone:.1f} s. Dask takes {spread / alone:.2f} times as long.")
    if differing := np.count_nonzero(labels != wanted):
        raise SystemExit(f"{differing:,} labels differ.")
    print("The labels are equal.")


if __name__ == "__main__":
    main()
