"""What the families are built from: random sizes, single shapes, and ways to lay shapes out."""

import numpy as np
from scipy.spatial import cKDTree


def log_uniform(rng, low, high, size=None):
    return low * (high / low) ** rng.random(size)


def whole(rng, low, high, size=None):
    """Log-uniform whole numbers, both ends included."""
    return np.floor(log_uniform(rng, low, high + 1, size)).astype(int)


def directions(rng, n, d):
    vectors = rng.standard_normal((n, d))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def turned(rng, X):
    return X @ np.linalg.qr(rng.standard_normal((X.shape[1],) * 2))[0]


def labelled(clusters):
    return np.vstack(clusters), np.repeat(np.arange(len(clusters)), [len(rows) for rows in clusters])


def with_unscored(X, y, rows):
    return np.vstack([X, rows]), np.append(y, np.full(len(rows), -1))


def with_background(rng, X, y, share):
    low, high = np.quantile(X, [0.002, 0.998], axis=0)
    margin = (high - low) * rng.uniform(0, 0.25)
    return with_unscored(X, y, rng.uniform(low - margin, high + margin, (int(share * len(X)), X.shape[1])))


def gaussian(rng, n, d):
    return rng.standard_normal((n, d))


def heavy_tailed(rng, n, d):
    return (
        rng.standard_t(rng.uniform(2.5, 8), (n, d if rng.random() < 0.5 else 1))
        * directions(rng, n, d)
        * d**0.5
    )


def skewed(rng, n, d):
    shape = rng.uniform(0.9, 4)
    return (rng.gamma(shape, size=(n, d)) - shape) / shape**0.5


def long_tailed(rng, n, d):
    return rng.standard_t(rng.uniform(2.5, 6), (n, d))


def box(rng, n, d):
    return rng.uniform(-1.7, 1.7, (n, d))


def ball(rng, n, d):
    return directions(rng, n, d) * rng.random((n, 1)) ** (1 / d) * (d + 2) ** 0.5


def curve(rng, n, d):
    """A rod, an arc, a ring or a wave, of even or Gaussian thickness."""
    along = [rng.random(n), rng.random(n), rng.beta(2, 2, n), np.linspace(0, 1, n)][rng.integers(4)]
    steps = np.linspace(0, 1, 500)
    if rng.random() < 0.6:
        heading = steps * min(rng.uniform(0, 9), 2 * np.pi)
    else:
        heading = rng.uniform(0, 1.3) * np.sin(steps * rng.uniform(3, 15))
    spine = np.column_stack([np.interp(along, steps, np.cumsum(f(heading))) for f in (np.cos, np.sin)])
    spine = (
        np.pad(spine - spine.mean(axis=0), ((0, 0), (0, d - 2)))
        * rng.uniform(1.5, 4)
        / spine.std(axis=0).max()
    )
    return spine + rng.choice([gaussian, box])(rng, n, d) * log_uniform(rng, 0.03, 0.5)


COMPACT = gaussian, gaussian, box, ball, skewed


def stretched(rng, X, most):
    factors = log_uniform(rng, 1, most, X.shape[1])
    return turned(rng, X * factors / np.sqrt(np.mean(factors**2)))


def warped(rng, X, strength):
    """Bend a shape by a few waves, so that its outline and its density become uneven, as real clusters' are."""
    for _ in range(5):
        wave = directions(rng, 1, X.shape[1])[0] * log_uniform(rng, 1, 8) / X.std()
        swing = np.sin(X @ wave + rng.uniform(0, 2 * np.pi)) * strength / np.linalg.norm(wave)
        X = X + swing[:, None] * directions(rng, 1, X.shape[1])
    return X


def scattered_centres(rng, k, d, apart, looseness=1.8):
    """Return k places at least `apart` from each other: on a grid, closely packed, or loosely strewn."""
    d_used = d if rng.random() < 0.5 else min(d, rng.integers(2, 6))
    if d_used <= 3 and rng.random() < 0.25:
        side = int(np.ceil((k * rng.choice([1, 2])) ** (1 / d_used)))
        cells = rng.permutation(np.indices((side,) * d_used).reshape(d_used, -1).T)[:k]
        jitter = rng.choice([0, 0.25])
        centres = (cells + rng.uniform(0, jitter, cells.shape)) / (1 - jitter)
    else:
        centres, side = (
            np.zeros((1, d_used)),
            k ** (1 / d_used) * rng.uniform(0.3, looseness) * min(1, 2 / d_used**0.5),
        )
        while len(centres) < k:
            offered = rng.uniform(-side / 2, side / 2, (k, d_used))
            offered = offered[cKDTree(centres).query(offered)[0] >= 1]
            crowded = cKDTree(offered).query_pairs(1, output_type="ndarray")[:, 1]
            centres, side = np.vstack([centres, np.delete(offered, crowded, axis=0)]), side * 1.03
    return np.pad(centres[:k], ((0, 0), (0, d - d_used))) * apart


def pushed_apart(rng, shapes, clearance, contact):
    """Slide each shape outward until at most a share `contact` of it, or of the others, is in touch.

    A point is in touch if another shape comes within `clearance` times its own fifth neighbour's distance.
    """
    placed, reaches = [], []
    for shape in shapes:
        reach = clearance * cKDTree(shape).query(shape, [6])[0][:, 0]
        if placed:
            others, other_reach = np.vstack(placed), np.concatenate(reaches)
            tree, own_tree, allowed = (
                cKDTree(others),
                cKDTree(shape),
                contact * min(map(len, [shape, *placed])),
            )
            shift, step = (
                placed[rng.integers(len(placed))].mean(axis=0),
                directions(rng, 1, shape.shape[1])[0],
            )
            stride = 0.2 * max(shape.std(), np.median(reach))
            while (
                tree.query(shape + shift, distance_upper_bound=reach.max())[0] < reach
            ).sum() > allowed or (
                own_tree.query(others - shift, distance_upper_bound=other_reach.max())[0] < other_reach
            ).sum() > allowed:
                shift, stride = shift + stride * step, stride * 1.05
            shape = shape + shift
        placed.append(shape)
        reaches.append(np.minimum(reach, 2 * np.median(reach)))
    return placed
