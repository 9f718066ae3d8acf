"""Generated labelled data, on which the constants are fitted and the tests guard accuracy.

A family is a function of a random generator that returns points and their labels. Label −1 is not scored.
"""

import zlib

import numpy as np


def draw(family, seed):
    """Return one set of a family, with its rows shuffled and in a random unit."""
    rng = np.random.default_rng([seed, zlib.crc32(family.__name__.encode())])
    X, y = family(rng)
    order = rng.permutation(len(X))
    return X[order] * 10 ** rng.uniform(-2, 2), y[order]
