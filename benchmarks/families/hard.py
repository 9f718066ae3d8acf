"""Families whose clusters touch, overlap or wind around each other. No method gets all of them right."""

import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from . import parts
from .parts import labelled, log_uniform, whole


def _sizes(rng, k, low=30, high=700):
    typical = min(whole(rng, low, high), 8000 // k)
    return np.maximum(typical * log_uniform(rng, 1 / rng.choice([1, 1, 3, 8]), 1, k), 15).astype(int)


def _sometimes_noisy(rng, X, y):
    if rng.random() < 0.25:
        return parts.with_background(rng, X, y, log_uniform(rng, 0.01, 0.4))
    return _sometimes_one_far(rng, X, y)


def _sometimes_one_far(rng, X, y):
    """A cluster that lies far off must not hide the fainter borders among the others."""
    away = parts.directions(rng, 1, X.shape[1]) * np.linalg.norm(np.ptp(X, axis=0)) * rng.uniform(1, 3)
    return X + away * ((y == 0) & (y.max() > 1) & (rng.random() < 0.35))[:, None], y


def mixture(rng):
    """Gaussians from barely bimodal to just clear of each other."""
    k, d, unequal, stretch = (
        whole(rng, 2, 50),
        rng.choice([2, 2, 2, 2, 3, 3, 5, 8]),
        *rng.choice([1, 1.5, 3], 2),
    )
    kind = rng.choice([parts.gaussian] * 5 + [parts.heavy_tailed, parts.skewed])
    centres = parts.scattered_centres(rng, k, d, log_uniform(rng, 3.2, 8) / unequal**0.4)
    clusters = [
        centre + parts.stretched(rng, kind(rng, size, d), stretch) / log_uniform(rng, 1, unequal)
        for centre, size in zip(centres, _sizes(rng, k), strict=True)
    ]
    return _sometimes_noisy(rng, *labelled(clusters))


def crowded_mixture(rng):
    """Larger Gaussians of one width, packed so that each overlaps its neighbours."""
    k, d = whole(rng, 2, 40), rng.choice([2, 2, 2, 3])
    size = min(whole(rng, 100, 3000), 30_000 // k)
    centres = parts.scattered_centres(rng, k, d, rng.uniform(3, 4.8), looseness=0.6)
    stretch = rng.choice([1, 1, 2])
    clusters = [centre + parts.stretched(rng, parts.gaussian(rng, size, d), stretch) for centre in centres]
    return _sometimes_one_far(rng, *labelled(clusters))


def cracked(rng):
    """An evenly filled shape, parted by straight or round cracks of a few spacings."""
    n, d, cuts = whole(rng, 300, 6000), rng.choice([2, 2, 2, 3]), whole(rng, 1, 4)
    X = rng.choice([parts.box, parts.ball])(rng, n, d)
    spacing = 3.4 / n ** (1 / d)
    width = spacing * log_uniform(rng, 0.8, 3.5)
    if rng.random() < 0.25:
        X = np.unique(np.round(X / spacing), axis=0) * spacing
        X = rng.normal(X, 0.2 * spacing)
    y = np.zeros(len(X), int)
    for label in range(1, cuts + 1):
        inside = y == np.bincount(y[y >= 0]).argmax()
        depth = np.linalg.norm(X - parts.directions(rng, 1, d) * rng.choice([0, 1, 100]), axis=1)
        depth -= np.quantile(depth[inside], rng.uniform(0.2, 0.8))
        y = np.where(inside & (abs(depth) < width / 2), -1, np.where(inside & (depth > 0), label, y))
    return X[y >= 0], np.unique(y[y >= 0], return_inverse=True)[1]


def _assorted(rng, kinds, low=60, high=1000):
    k, d, unequal = whole(rng, 2, 10), rng.choice([2, 2, 2, 2, 3]), rng.choice([1, 2, 5])
    even = rng.random() < 0.5
    return [
        parts.stretched(rng, rng.choice(kinds)(rng, size, d), rng.choice([1, 2, 6]))
        * (size ** (1 / d) if even else 1)
        * log_uniform(rng, 1, unequal**0.5 if even else unequal)
        for size in _sizes(rng, k, low, high)
    ]


def narrow_gaps(rng):
    """Any shapes, with a few spacings of room between them."""
    shapes = _assorted(rng, [parts.gaussian, parts.box, parts.ball, parts.curve, parts.curve])
    return _sometimes_noisy(rng, *labelled(parts.pushed_apart(rng, shapes, log_uniform(rng, 1.2, 4), 0)))


def uneven(rng):
    """Lumpy shapes, whose own thin places are less marked than the gaps between them."""
    strength = rng.uniform(0.2, 0.7)
    shapes = [
        parts.warped(rng, shape, strength)
        for shape in _assorted(rng, [*parts.COMPACT, *[parts.curve] * 3], 200, 3000)
    ]
    X, y = labelled(parts.pushed_apart(rng, shapes, log_uniform(rng, 1.5, 5), 0))
    return parts.with_background(rng, X, y, log_uniform(rng, 0.02, 0.2)) if rng.random() < 0.4 else (X, y)


def touching(rng):
    shapes = _assorted(rng, [parts.gaussian, parts.gaussian, parts.box, parts.ball, parts.curve])
    return _sometimes_noisy(rng, *labelled(parts.pushed_apart(rng, shapes, 1, log_uniform(rng, 0.01, 0.12))))


def bridged(rng):
    """Discs or Gaussians in a chain, joined by thin unscored bridges."""
    k, kind, n = whole(rng, 2, 6), rng.choice([parts.ball, parts.gaussian]), whole(rng, 80, 1000)
    heading = np.cumsum(rng.uniform(-1, 1, k))
    centres = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]) * rng.uniform(4.5, 9), axis=0)
    X, y = labelled([centre + kind(rng, n, 2) for centre in centres])
    along = rng.uniform(0, k - 1, int((k - 1) * n * log_uniform(rng, 0.02, 0.2)))
    bridges = np.column_stack([np.interp(along, np.arange(k), axis) for axis in centres.T])
    return parts.with_unscored(X, y, rng.normal(bridges, log_uniform(rng, 0.01, 0.15)))


def winding(rng):
    """Spirals, nested rings or parallel waves, one unit apart."""
    k, n, form = whole(rng, 2, 5), whole(rng, 100, 1500), rng.integers(3)
    length, regular, thickness = n / log_uniform(rng, 8, 100), rng.random() < 0.3, log_uniform(rng, 0.01, 0.2)
    crowding, clusters = rng.choice([1, 1, 1.6]), []
    for arm in range(k):
        along = (np.linspace(0, 1, n, endpoint=False) if regular else rng.random(n)) ** crowding
        if form == 0:
            radius = np.sqrt(k**2 / 16 + along * length * k / np.pi)
            angle = 2 * np.pi * (radius + arm) / k
        elif form == 1:
            radius, angle = arm + max(length / 2 / np.pi - k + 1, 0.6), 2 * np.pi * along
        if form == 2:
            spine = np.column_stack([along * max(length, 3), arm + 0.4 * np.sin(along * length)])
        else:
            spine = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
        clusters.append(rng.normal(spine, thickness))
    return _sometimes_noisy(rng, *labelled(clusters))


def enclosed(rng):
    """One or several clusters inside a shell."""
    d, k = rng.choice([2, 2, 3]), whole(rng, 1, 4)
    centres = parts.scattered_centres(rng, k, d, rng.uniform(5, 9))
    centres -= centres.mean(axis=0)
    inner = [centre + rng.choice(parts.COMPACT)(rng, whole(rng, 60, 600), d) for centre in centres]
    n, thickness = whole(rng, 150, 1500), log_uniform(rng, 0.05, 1)
    radius = np.linalg.norm(centres, axis=1).max() + 2 * thickness + rng.uniform(3.2, 7)
    shell = parts.directions(rng, n, d) * (radius + thickness * rng.choice(parts.COMPACT[1:3])(rng, n, 1))
    return _sometimes_noisy(rng, *labelled([shell, *inner]))


def dense_in_sparse(rng):
    """No valley: a dense cluster lies in, or beside, a wide and thin one."""
    kind, n = rng.choice([parts.ball, parts.box, parts.gaussian]), whole(rng, 150, 2500)
    width = log_uniform(rng, 3 if kind is parts.gaussian else 1.8, 8)
    sparse = kind(rng, int(n * log_uniform(rng, 0.3, min(1.2, width**2 / 6))), 2) * width
    dense = kind(rng, n, 2) + parts.directions(rng, 1, 2) * width * rng.choice([0, rng.uniform(0, 2.2)])
    covered = Delaunay(dense).find_simplex(sparse) >= 0
    return labelled([dense, sparse[~covered]])


def table(rng):
    """A few classes of measurements: correlated, skewed, partly discrete, and scaled to [0, 1]."""
    k, d = whole(rng, 2, 9), whole(rng, 4, 40)
    rank = min(d, whole(rng, 2, 10))
    kind = rng.choice([parts.gaussian, parts.gaussian, parts.skewed, parts.long_tailed])
    centres = parts.scattered_centres(rng, k, rank, log_uniform(rng, 2.8, 6.5))
    X, y = labelled(
        [
            centre + parts.stretched(rng, kind(rng, size, rank), 3) * log_uniform(rng, 0.7, 1.3)
            for centre, size in zip(centres, _sizes(rng, k, 40, 500), strict=True)
        ]
    )
    X = rng.normal(X @ np.linalg.qr(rng.standard_normal((d, rank)))[0].T, log_uniform(rng, 0.1, 0.8))
    X = np.where(rng.random(d) < rng.choice([0, 0.3]), np.round(X), X)
    return (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-9), y


def embedding(rng):
    """Unit vectors in classes, which belong to themes and have subtopics. Some rows lean to a related class."""
    k, d, rank = whole(rng, 5, 160), 64, whole(rng, 4, 24)
    sizes = _sizes(rng, k, max(30, 1500 // k), max(60, 8000 // k))
    themes = parts.directions(rng, max(1, k // whole(rng, 2, 8)), d) * rng.uniform(0, 1.5)
    centres = parts.directions(rng, k, d) * log_uniform(rng, 0.45, 1.2, (k, 1))
    centres = (centres + themes[rng.integers(len(themes), size=k)]) * rng.uniform(0.6, 1.3)
    lumpiness, rows_a_subtopic, clusters = rng.uniform(0.4, 1.2), log_uniform(rng, 10, 150), []
    for centre, size in zip(centres, sizes, strict=True):
        shares = rng.dirichlet(np.ones(int(size / rows_a_subtopic) + 1))
        subtopics = lumpiness * parts.gaussian(rng, len(shares), rank)
        own = rng.normal(
            subtopics[rng.choice(len(shares), size, p=shares)], log_uniform(rng, 0.4, 0.9, (size, 1))
        )
        axes = parts.directions(rng, rank, d) * np.arange(1, rank + 1)[:, None] ** -0.3
        clusters.append(centre + own @ axes * 1.6 / rank**0.5)
    X, y = labelled(clusters)

    related = np.argsort(cdist(centres, centres), axis=1)[
        y, whole(rng, 1, k - 1, len(y)) if rng.random() < 0.5 else rng.geometric(0.5, len(y)).clip(1, k - 1)
    ]
    partners = np.cumsum(sizes)[related] - 1 - rng.integers(sizes[related])
    X += rng.beta(rng.uniform(0.2, 1.1), 2.2, (len(y), 1)) * (X[partners] - X)
    X = rng.normal(X, log_uniform(rng, 0.5, 1.5, (len(y), 1)) * rng.uniform(0.1, 0.8) / d**0.5)
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


SHAPES = (
    mixture,
    crowded_mixture,
    cracked,
    narrow_gaps,
    uneven,
    touching,
    bridged,
    winding,
    enclosed,
    dense_in_sparse,
)
