"""From signs to evidence: the log odds that a link of a tree parts two clusters.

Both automatic choices describe each link by a few signs, and add those up with the weights of `constants`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import HostArray

Weights = Mapping[str, Sequence[float]]
"""For each sign, its weight at each of the `DIMENSIONS`."""

DIMENSIONS = 1, 2, 5, 12
DOUBT = 1e-3
"""The evidence of a link that only just counts, or only just fails."""


@dataclass(frozen=True)
class Signs:
    """What is known of some links, each of which lies in one cloud of a batch."""

    values: dict[str, HostArray]
    dimension: HostArray
    """The measured dimension of each link's cloud."""
    cloud: HostArray

    def blend(self) -> HostArray:
        """Return how much each of the `DIMENSIONS` counts for each link, as `(links, dimensions)`."""
        at, known = np.log(self.dimension), np.log(DIMENSIONS)
        return np.column_stack([np.interp(at, known, only) for only in np.eye(len(known))])

    def weighed(self, weights: Weights) -> HostArray:
        table = np.column_stack([self.values[name] for name in weights])
        return np.einsum("ls,sd,ld->l", table, np.array([*weights.values()]), self.blend())


def evidence(signs: Signs, border: Weights, structure: Weights) -> HostArray:
    """Return each link's evidence, which is positive for the links to cut.

    `border` tells the links between clusters from those within one, in data that has clusters. `structure`
    tells whether it has any: one of the links so found, or else the likeliest, must be more than chance.
    """
    if not signs.cloud.size:
        return np.zeros(0)
    found = signs.weighed(border)
    best = largest_in_cloud(found, signs.cloud)
    beyond_chance = np.where(found >= np.minimum(best, 0), signs.weighed(structure), -math.inf)
    clustered = largest_in_cloud(beyond_chance, signs.cloud) > 0
    if_clustered = np.where(found == best, np.maximum(found, DOUBT), found)
    return np.where(clustered, if_clustered, found - np.maximum(best + DOUBT, 0))


def largest_in_cloud(values: HostArray, cloud: HostArray) -> HostArray:
    largest = np.full(cloud.max(initial=0) + 1, -math.inf)
    np.maximum.at(largest, cloud, values)
    return largest[cloud]
