"""Clusters in many dimensions, among rows that belong to none of them. Those have label −1."""

import numpy as np

from . import hard, parts, plain
from .parts import labelled, log_uniform, whole, with_unscored


def _share(rng):
    return log_uniform(rng, 0.02, 0.25)


def _with_rare_classes(rng, X, y):
    """Thin half of the classes out to a few rows each, as the topics that a collection was not made for are."""
    rare = y % 2 == 1
    most = min(_share(rng) * (~rare).sum(), 4 * len(np.unique(y[rare])))
    return with_unscored(X[~rare], y[~rare] // 2, rng.permutation(X[rare])[: int(most) + 1])


def rare_topics(rng):
    while True:
        X, y = hard.embedding(rng)
        if y.max() >= 20:
            return _with_rare_classes(rng, X, y)


def random_directions(rng):
    X, y = rng.choice([hard.embedding, plain.subspaces])(rng)
    return with_unscored(X, y, parts.directions(rng, int(_share(rng) * len(X)), X.shape[1]))


def blends(rng):
    """Each stray is a mix of rows from all over, and so lies between the clusters."""
    X, y = hard.embedding(rng)
    mixed = X[rng.integers(len(X), size=(whole(rng, 4, 12), int(_share(rng) * len(X))))].sum(axis=0)
    return with_unscored(X, y, mixed / np.linalg.norm(mixed, axis=1, keepdims=True))


def wide_background(rng):
    """Blobs of unequal widths, in an even background."""
    k, d = whole(rng, 2, 12), whole(rng, 5, 200)
    kind = rng.choice([*parts.COMPACT, parts.long_tailed])
    centres = rng.normal(0, log_uniform(rng, 0.7, 3) * (1 + 8 / d**0.5) / 2, (k, d))
    X, y = labelled(
        [
            centre + parts.stretched(rng, kind(rng, size, d), 4) * log_uniform(rng, 0.7, 1.3)
            for centre, size in zip(centres, whole(rng, 80, 600, k), strict=True)
        ]
    )
    return parts.with_background(rng, X, y, _share(rng))


def table_with_errors(rng):
    """In a stray, each column comes from another row."""
    X, y = hard.table(rng)
    return with_unscored(X, y, rng.permuted(X, axis=0)[: int(_share(rng) * len(X))])


FAMILIES = rare_topics, random_directions, blends, wide_background, table_with_errors
