"""Time `DensityPeaks` on two Dask workers of 1.5 GiB each, and on one process with the same cores.

    python benchmarks/dask_scale.py 10_000_000 --compare
    python benchmarks/dask_scale.py 50_000_000

The rows come in random order, so every chunk sends some to every part: the worst case for the shuffle.
"""

import argparse
import resource
import time

import dask.array as da
import numpy as np

from dpc_xp import DensityPeaks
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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("n", type=int)
    parser.add_argument("--density", default="auto")
    parser.add_argument("--compare", action="store_true", help="also run one process, and check the labels")
    arguments = parser.parse_args()
    X, model = points(arguments.n), DensityPeaks(density=arguments.density, progress=False)

    with local_client(WORKERS, memory_limit=MEMORY_LIMIT) as client:
        model.fit(points(40_000, 10_000))  # Load the compiled kernels.
        workers, start = set(client.nthreads()), time.perf_counter()
        labels = model.fit(X).labels_.persist()
        found = int(labels.max()) + 1
        spread = time.perf_counter() - start
        print(f"Dask: {model.graph_}, {found} clusters, {spread:.1f} s")
        print(f"Peak memory: client and scheduler {peak_gib():.2f} GiB, workers", end=" ")
        print(" and ".join(f"{gib:.2f}" for gib in client.run(peak_gib).values()), "GiB")
        print(f"Workers restarted: {len(workers - set(client.nthreads()))}")
        if not arguments.compare:
            return
        labels, X = labels.compute(), X.compute()

    model = DensityPeaks(density=arguments.density, n_threads=WORKERS, progress=False).fit(X[:40_000])
    start = time.perf_counter()
    model.fit(X)
    alone = time.perf_counter() - start
    print(f"One process: {alone:.1f} s. Dask takes {spread / alone:.2f} times as long.")
    if not np.array_equal(labels, model.labels_):
        raise SystemExit("The labels differ.")
    print("The labels are equal.")


if __name__ == "__main__":
    main()
