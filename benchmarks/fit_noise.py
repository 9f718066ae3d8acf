"""Fit the two numbers of the noise rule for many dimensions, and print how many strays they find.

    python benchmarks/fit_noise.py

It is seeded, reads no data, and takes about a minute. `fit_constants.py` writes the same numbers to their file.
"""

from typing import NamedTuple

import numpy as np
from families import draw, hard, plain, strays
from scipy.optimize import brentq
from sklearn.metrics import pairwise_distances_argmin_min

from dpc_xp import AdaptiveDensityPeaks
from dpc_xp.methods.adaptive.landscape import Landscape
from dpc_xp.methods.adaptive.noise import find_noise
from dpc_xp.methods.labels import Partition

FAMILIES = *strays.FAMILIES, plain.single, plain.separate, plain.subspaces, hard.embedding, hard.table
SEEDS = range(1000, 1040)
"""The tests draw their sets from the seeds below."""
LOST = 0.05
"""The share of the clusters' own rows that may be called noise, on average; and of new ones, be refused."""
FEW_DIMENSIONS = 4
MOST_ROWS = 6000


class Example(NamedTuple):
    family: str
    land: Landscape
    clusters: Partition
    is_stray: np.ndarray
    new_is_stray: np.ndarray
    nearest: np.ndarray
    """The point nearest to each new row."""
    length: np.ndarray

    def outcomes(self, drop, lead):
        """Return the shares of members and of strays that are noise; then those of new ones that are refused."""
        noise = find_noise(self.land, self.clusters, True, drop, lead)
        refused = noise.marked[self.nearest] | (self.length > noise.reach[self.nearest])
        return [
            marked[among].mean() if among.any() else np.nan
            for marked, is_stray in ((noise.marked, self.is_stray), (refused, self.new_is_stray))
            for among in (~is_stray, is_stray)
        ]


def example_of(family, seed):
    """Return None for a set of few dimensions, or of few rows. A fifth of the rows are held back as new ones."""
    X, y = (values[:MOST_ROWS] for values in draw(family, seed))
    if X.shape[1] <= FEW_DIMENSIONS or len(X) < 100:
        return None
    (new, X), (new_y, y) = (np.split(values, [len(values) // 5]) for values in (X, y))
    clusters = AdaptiveDensityPeaks().fit(X).clusters_
    land = clusters.graph._land
    if land.dimension <= FEW_DIMENSIONS:
        return None
    nearest, distance = pairwise_distances_argmin_min(new, X[land.space.row])
    length = land.space.metric.length_up_to(distance)
    return Example(family.__name__, land, clusters._whole, y[land.space.row] < 0, new_y < 0, nearest, length)


def generate(seeds=SEEDS):
    return [example for family in FAMILIES for seed in seeds if (example := example_of(family, seed))]


def fit_noise(examples=None):
    examples = examples or generate()

    def excess(outcome, drop, lead):
        return np.mean([example.outcomes(drop, lead)[outcome] for example in examples]) - LOST

    drop = brentq(lambda drop: excess(0, drop, 0), 1, 10, xtol=0.002)
    lead = brentq(lambda lead: excess(2, drop, lead), 0, drop, xtol=0.002)
    return {"NOISE_DENSITY_DROP": round(drop, 2), "NEAREST_DENSITY_LEAD": round(lead, 2)}


if __name__ == "__main__":
    examples = generate()
    fitted = fit_noise(examples)
    print(*(f"{name} = {value}" for name, value in fitted.items()), sep="\n")
    print(f"{'':20}{'sets':>6}{'members':>12}{'strays':>12}{'new members':>12}{'new strays':>12}")
    for family in FAMILIES:
        rows = [x.outcomes(*fitted.values()) for x in examples if x.family == family.__name__]
        shares = np.ma.masked_invalid(rows).mean(axis=0).tolist()
        print(
            f"{family.__name__:20}{len(rows):6}", *(" " * 11 if x is None else f"{x:11.0%}" for x in shares)
        )
