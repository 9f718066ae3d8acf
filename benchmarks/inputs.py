"""Generated inputs for the benchmarks."""

import numpy as np


def mixture(n, d, seed=0, k=40, dtype=np.float64):
    """Gaussian clusters with widths of 0.6 to 2 in a box of side 100. One point in twenty is uniform noise."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 100, (k, d)).astype(dtype)
    widths = rng.uniform(0.6, 2, (k, d)).astype(dtype)
    X = rng.standard_normal((n, d), dtype=dtype)
    for part in np.array_split(X, n * d // 2**20 + 1):
        cluster = rng.integers(k, size=len(part))
        part *= widths[cluster]
        part += centres[cluster]
        noise = rng.random(len(part)) < 0.05
        part[noise] = rng.uniform(0, 100, (noise.sum(), d))
    return X


def embeddings(n, d, seed=0, k=100):
    """Return unit vectors and their clusters. Each is as wide as they are apart, along 20 axes of its own."""
    rng = np.random.default_rng(seed)
    X, truth = rng.standard_normal((n, d), dtype=np.float32), rng.integers(k, size=n)
    for cluster in range(k):
        rows = np.flatnonzero(truth == cluster)
        spread = rng.standard_normal((len(rows), 20)) @ rng.normal(0, 0.45, (20, d))
        X[rows] += rng.normal(0, 1.1, d) + spread
    X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X, truth


def radius_for(X, neighbours):
    """Return the distance within which a point has so many others on average, from 200 of them."""
    probes = X[np.random.default_rng(0).choice(len(X), 200, replace=len(X) < 200)]
    others = X[:: max(1, min(neighbours // 10, len(X) // 200_000))]
    wanted = int(200 * (neighbours + 1) * len(others) / len(X))
    nearest = []
    for probe in probes:
        squares = ((others - probe) ** 2).sum(axis=1)
        squares.sort()
        nearest += squares[: wanted // 10].tolist()
    return float(np.sqrt(np.sort(nearest)[wanted - 1]))


def awkward_inputs(n):
    """Yield a title, points in 3-D, and a dc."""
    rng = np.random.default_rng(1)
    cube, dc = rng.random((n, 3)), (50 / n / 4.19) ** (1 / 3)
    tilt = np.linalg.qr(rng.standard_normal((3, 3)))[0]
    side = round(n ** (1 / 3))
    clumps = np.repeat(rng.random((n // 50, 3)) * 1e4, 50, axis=0)
    yield "shuffled rows", cube, dc
    yield "sorted rows", cube[cube[:, 0].argsort()], dc
    yield "a tilted line", cube[:, :1] @ tilt[:1], 25 / n
    yield "a tilted plane", cube[:, :2] @ tilt[:2], (50 / n / np.pi) ** 0.5
    yield "a lattice, all densities tied", np.indices((side,) * 3).reshape(3, -1).T.astype(float), 2.3
    yield "densities a million-fold apart", np.vstack([cube[: n // 2], 0.5 + cube[n // 2 :] / 100]), dc / 63
    yield "one far outlier", np.vstack([cube, [[1e12, -1e12, 1e12]]]), dc
    yield f"{n // 50:,} tiny far-apart clusters", rng.permutation(clumps + cube[: len(clumps)]), 1.8
    yield "half of the rows identical", rng.permutation(np.vstack([cube, np.full((n, 3), 0.5)])), dc
