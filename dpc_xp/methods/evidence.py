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
    tells whether it has any. If so, at least the likeliest link is cut.
    """
    if not signs.cloud.size:
        return np.zeros(0)
    found = signs.weighed(border)
    best, clouds = largest_in_cloud(found, signs.cloud), overview(signs, found)
    clustered = (clouds.weighed(structure) > 0)[np.searchsorted(clouds.cloud, signs.cloud)]
    if_clustered = np.where(found == best, np.maximum(found, DOUBT), found)
    return np.where(clustered, if_clustered, found - np.maximum(best + DOUBT, 0))


def overview(signs: Signs, found: HostArray) -> Signs:
    """Describe each cloud by its likeliest link, the mean of its three likeliest, and its highest."""
    order = np.lexsort((-found, signs.cloud))
    clouds, first, count = np.unique(signs.cloud[order], return_index=True, return_counts=True)
    three = order[first + np.minimum(np.arange(3)[:, None], count - 1)]
    views = {
        "likeliest": three[:1],
        "three": three,
        "highest": np.flatnonzero(signs.values["rank"] == 0)[None],
    }
    values = {
        f"{view} {name}": sign[links].mean(axis=0)
        for view, links in views.items()
        for name, sign in signs.values.items()
        if name != "constant"
    }
    return Signs({"constant": np.ones(len(clouds))} | values, signs.dimension[three[0]], clouds)


def largest_in_cloud(values: HostArray, cloud: HostArray) -> HostArray:
    largest = np.full(cloud.max(initial=0) + 1, -math.inf)
    np.maximum.at(largest, cloud, values)
    return largest[cloud]
