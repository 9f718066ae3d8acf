"""Families whose clusters anyone would see. The defaults should get nearly every draw right."""

import numpy as np

from . import parts
from .parts import labelled, log_uniform, whole, with_unscored


def _columns(rng):
    return int(rng.choice([1, 2, 2, 2, 2, 3, 3, 3, 4, 6, 12, 30, 64]))


def _apart(rng, sizes, d, widths=1.0, gap=(1, 3), kinds=parts.COMPACT):
    """Compact clusters, with so many of the widest one's diameters between them."""
    diameter, kind = 2 * (d**0.5 + 2.3) * np.max(widths), rng.choice(kinds)
    centres = parts.scattered_centres(rng, len(sizes), d, diameter * (1 + log_uniform(rng, *gap)))
    stretch = rng.choice([1, 1, 2.5])
    return [
        centre + width * parts.stretched(rng, kind(rng, size, d), stretch)
        for centre, size, width in zip(centres, sizes, np.broadcast_to(widths, len(sizes)), strict=True)
    ]


def _sizes(rng, low=50, high=1000, most=8):
    return (whole(rng, low, high) * log_uniform(rng, 1, rng.choice([1, 3]), whole(rng, 2, most))).astype(int)


def separate(rng):
    return labelled(_apart(rng, _sizes(rng, 25), _columns(rng)))


def elongated(rng):
    """All clusters are long in one direction, as columns in different units leave them."""
    d = rng.choice([2, 2, 2, 3, 4, 8])
    X, y = labelled(_apart(rng, _sizes(rng, 40, 2000), d, kinds=[parts.gaussian, *parts.COMPACT]))
    return X * np.append(log_uniform(rng, 1.5, 4), np.ones(d - 1)), y


def single(rng):
    kind = rng.choice([*parts.COMPACT, parts.heavy_tailed, parts.long_tailed])
    X = kind(rng, whole(rng, 12, 25_000), _columns(rng))
    return labelled([parts.stretched(rng, X, rng.choice([1, 4, 15]))])


def single_curve(rng):
    return labelled([parts.curve(rng, whole(rng, 200, 10_000), rng.integers(2, 4))])


def single_even(rng):
    """More evenly spread than by chance, as trees or the places of many small groups are."""
    return labelled([parts.scattered_centres(rng, whole(rng, 16, 1000), max(2, _columns(rng)), 1)])


def ridges(rng):
    """Long, bent clusters with broad tops, which chance gives two peaks; often in a background."""
    k, clusters = whole(rng, 2, 7), []
    for centre, size in zip(
        parts.scattered_centres(rng, k, 2, rng.uniform(9, 14)), whole(rng, 100, 1200, k), strict=True
    ):
        along = rng.uniform(-1, 1, size) * rng.uniform(0, 3.5)
        spine = np.column_stack([along, rng.uniform(0, 0.15) * along**2])
        clusters.append(centre + parts.turned(rng, rng.normal(spine, rng.uniform(0.4, 1))))
    X, y = labelled(clusters)
    return parts.with_background(rng, X, y, log_uniform(rng, 0.02, 0.4)) if rng.random() < 0.6 else (X, y)


def dozen_rows(rng):
    return labelled(_apart(rng, rng.integers(4, 14, rng.integers(2, 6)), _columns(rng), gap=(3, 50)))


def handfuls(rng):
    return labelled(_apart(rng, rng.integers(4, 13, whole(rng, 8, 500)), _columns(rng), gap=(3, 30)))


def handfuls_and_clusters(rng):
    sizes = [*_sizes(rng, 40, 150, 3), *rng.integers(4, 13, whole(rng, 3, 60))]
    return labelled(_apart(rng, sizes, _columns(rng), gap=(3, 20)))


def crowd(rng):
    return labelled(_apart(rng, whole(rng, 15, 60) + rng.integers(0, 40, whole(rng, 15, 250)), _columns(rng)))


def giant_and_dwarfs(rng):
    sizes = [whole(rng, 3000, 25_000), *whole(rng, 20, 200, rng.integers(1, 5))]
    return labelled(_apart(rng, sizes, _columns(rng)))


def wide_and_narrow(rng):
    sizes = _sizes(rng)
    return labelled(_apart(rng, sizes, _columns(rng), log_uniform(rng, 0.003, 1, len(sizes))))


def _remote(rng, X, count, farthest):
    reach = np.linalg.norm(np.ptp(X, axis=0)) * log_uniform(rng, 1, farthest, (count, 1))
    return X.mean(axis=0) + parts.directions(rng, count, X.shape[1]) * reach


def outliers(rng):
    X, y = rng.choice([separate, separate, single])(rng)
    return with_unscored(X, y, _remote(rng, X, whole(rng, 1, 20), 10 ** rng.uniform(0.5, 4)))


def crumbs(rng):
    X, y = labelled(_apart(rng, _sizes(rng, 250), _columns(rng)))
    spots = _remote(rng, X, rng.integers(1, 5), 30)
    rows = np.repeat(spots, rng.integers(3, 25, len(spots)), axis=0)
    return with_unscored(X, y, rng.normal(rows, log_uniform(rng, 0.05, 1)))


def in_background(rng):
    X, y = labelled(_apart(rng, _sizes(rng, 120), rng.integers(2, 5)))
    return parts.with_background(rng, X, y, log_uniform(rng, 0.03, 2))


def pockets(rng):
    """A few dense spots in a background that may hold many times their points."""
    d, sizes = rng.choice([2, 2, 3]), _sizes(rng, 60, 400, 5)
    strays = min(whole(rng, 1, 50) * sizes.sum(), 30_000)
    side = (strays * log_uniform(rng, 30, 3000) / sizes.min()) ** (1 / d) * 2.5
    centres = parts.scattered_centres(rng, len(sizes), d, 1)
    centres = (centres - centres.min(axis=0)) / np.ptp(centres, axis=0).max() * max(side * 0.7, 30)
    X, y = labelled([rng.normal(centre, 1, (size, d)) for centre, size in zip(centres, sizes, strict=True)])
    return with_unscored(X, y, rng.uniform(-0.15, 0.85, (strays, d)) * max(side, 43))


def piles(rng):
    """Some clusters, or all, are one row many times, exactly or nearly."""
    clusters, share = _apart(rng, _sizes(rng, 30, most=14), _columns(rng)), rng.uniform(0.2, 1.4)
    error = rng.choice([0, 0, 1e-7])
    return labelled(
        [rng.normal(rows[0], error, rows.shape) if rng.random() < share else rows for rows in clusters]
    )


def piles_and_strays(rng):
    X, y = labelled([rows[[0] * len(rows)] for rows in _apart(rng, _sizes(rng), rng.integers(2, 6))])
    return parts.with_background(rng, X, y, whole(rng, 1, len(X) // 4) / len(X))


def pile_inside(rng):
    X, y = labelled(_apart(rng, _sizes(rng, 200)[: rng.integers(1, 5)], _columns(rng)))
    rows = np.repeat(rng.integers(len(X), size=rng.integers(1, 4)), whole(rng, 10, 200))
    return np.vstack([X, X[rows]]), np.append(y, y[rows])


def remeasured(rng):
    """Each row comes several times, with no error or one far below the spacing."""
    X, y = labelled(_apart(rng, _sizes(rng, 50, 250)[: rng.integers(1, 7)], max(2, _columns(rng))))
    most = whole(rng, 2, 40)
    copies = rng.integers(rng.choice([1, 1, most]) if y.max() else 1, most + 1, len(X))
    error = rng.choice([0, 1, 1, 1]) * log_uniform(rng, 1e-10, 1e-3)
    return rng.normal(np.repeat(X, copies, axis=0), error), np.repeat(y, copies)


def quantised(rng):
    X, y = labelled(_apart(rng, _sizes(rng, 150, 4000)[: rng.integers(1, 7)], rng.integers(2, 6)))
    step, rounded = log_uniform(rng, 0.05, 1), rng.random(X.shape[1]) < rng.uniform(0.4, 1.5)
    return np.where(rounded, np.round(X / step) * step, X), y


def _grid(rng, most):
    """The cells of a filled box or ball, in a plane or in space."""
    d = rng.choice([2, 2, 2, 3])
    side = round(whole(rng, 50, most) ** (1 / d))
    cells = np.indices([side] * (d - 1) + [round(side * rng.choice([1, rng.uniform(1, 2)]))]).reshape(d, -1).T
    if rng.random() < 0.3:
        cells = cells[np.linalg.norm(cells - side / 2, axis=1) < side / 2 + 0.5]
    return cells, side


def single_grid(rng):
    """Its densities differ only by rounding, but at its rim."""
    X = _grid(rng, 25_000)[0]
    return labelled([parts.turned(rng, X) if rng.random() < 0.5 else X])


def pixels(rng):
    cells, side = _grid(rng, 6000)
    corners = np.round(
        parts.scattered_centres(rng, rng.integers(2, 6), cells.shape[1], rng.uniform(3, 6) * side)
    )
    X, y = labelled([cells + corner for corner in corners])
    return (parts.turned(rng, X) if rng.random() < 0.5 else X), y


def subspaces(rng):
    """Unit vectors of many columns. Each cluster varies in a few directions of its own."""
    d, rank, offset, blur = (
        whole(rng, 64, 512),
        whole(rng, 5, 40),
        rng.uniform(0.5, 1),
        rng.uniform(0.1, 0.55),
    )
    X, y = labelled(
        [
            rng.normal(0, offset, d)
            + rng.normal(0, rank**-0.5, (size, rank)) @ rng.standard_normal((rank, d))
            for size in _sizes(rng, 120, 600)[: rng.integers(1, 9)]
        ]
    )
    X = rng.normal(X, blur)
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def lines_by_rounding(rng):
    """Only some columns are rounded, and so coarsely that each cluster falls into lines or sheets."""
    X, y = labelled(
        _apart(rng, _sizes(rng, 700, 4000, 6), rng.integers(2, 5), kinds=[parts.gaussian, parts.skewed])
    )
    step, rounded = rng.uniform(0.25, 1), rng.permutation(X.shape[1])[: rng.integers(1, X.shape[1])]
    X[:, rounded] = np.round(X[:, rounded] / step) * step
    return X, y


def large(rng):
    k, d = rng.choice([1, 1, whole(rng, 2, 2000)]), rng.choice([2, 3, 3, 4])
    return labelled(_apart(rng, [whole(rng, 40_000, 500_000) // k] * k, d))


def arcs(rng, fewest=150, most=4000):
    """Thick arcs that face or enclose each other, six thicknesses or more apart."""
    n, thickness, turn = whole(rng, fewest, most), rng.uniform(0.02, 0.08), rng.uniform(2, 2 * np.pi)
    hooked = rng.random() < 0.5
    clusters = []
    for at in range(2):
        angle = (rng.random(n) if rng.random() < 0.5 else np.linspace(0, 1, n)) * (np.pi if hooked else turn)
        spine = np.column_stack([np.cos(angle), np.sin(angle)])
        clusters.append(
            rng.normal(
                at * np.array([1, 0.45]) + spine * (1 - 2 * at) if hooked else spine * (1 + 0.6 * at),
                thickness,
            )
        )
    return labelled(clusters)


def large_arcs(rng):
    return arcs(rng, 10_000, 150_000)


def concentric(rng):
    k, n, thickness = rng.integers(2, 6), whole(rng, 300, 5000), log_uniform(rng, 1e-5, 0.06)
    return labelled(
        [
            parts.directions(rng, n * radius, 2) * rng.normal(radius, thickness, (n * radius, 1))
            for radius in range(1, k + 1)
        ]
    )


def stripes(rng):
    n, length, thickness = whole(rng, 300, 5000), log_uniform(rng, 1.5, 14), log_uniform(rng, 1e-5, 0.07)
    lines = [
        np.column_stack([rng.uniform(0, length, n), rng.normal(at, thickness, n)])
        for at in range(rng.integers(2, 7))
    ]
    return labelled(lines + [rng.normal(-length * rng.uniform(2, 10), 1, (n, 2))] * (rng.random() < 0.3))


COMPACT = (
    separate,
    elongated,
    single,
    single_even,
    single_grid,
    dozen_rows,
    handfuls,
    handfuls_and_clusters,
    crowd,
    giant_and_dwarfs,
    wide_and_narrow,
    outliers,
    crumbs,
    in_background,
    pockets,
    piles,
    piles_and_strays,
    pile_inside,
    remeasured,
    quantised,
    lines_by_rounding,
    pixels,
    subspaces,
)
"""Each cluster has one peak, as the paper's method needs."""
CURVED = single_curve, arcs, concentric, stripes
