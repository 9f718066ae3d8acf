"""From signs to evidence: the log odds that a link of a tree parts two clusters.

Both automatic choices describe each link by a few signs, and weigh those by a `Rule` of `constants`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import HostArray
from ..arrays.workers import one_blas_thread

BARELY = 1e-3
"""The evidence of a link that only just counts, or only just fails."""
MANY_DIMENSIONS = 6
"""Chance makes other patterns above this than below it, so each range has its own threshold for structure."""


class Rule(NamedTuple):
    """Several weighted sums of the signs. The first counts as it is; each other is a vote between −1 and 1.

    Votes let a sign count in one kind of data and not in another, as a valley does in a plane but not along a line.
    """

    weights: Mapping[str, Sequence[float]]
    """For each sign, its weight in each sum."""
    votes: Sequence[float]
    """What each vote counts for."""


@dataclass(frozen=True)
class Signs:
    """What is known of some links, each of which lies in one cloud of a batch."""

    values: dict[str, HostArray]
    cloud: HostArray

    def weighed(self, rule: Rule) -> HostArray:
        sums = np.array([*rule.weights.values()]).T @ np.array([self.values[name] for name in rule.weights])
        return sums[0] + np.array(rule.votes) @ np.tanh(sums[1:])


def evidence(signs: Signs, border: Rule, structure: Rule) -> HostArray:
    """Return each link's evidence, which is positive for the links to cut.

    `border` tells the links between clusters from those within one, in data that has clusters. `structure`
    tells whether it has any. If so, at least the likeliest link is cut.
    """
    if not signs.cloud.size:
        return np.zeros(0)
    with one_blas_thread():
        found = signs.weighed(border)
        best, clouds = largest_in_cloud(found, signs.cloud), overview(signs, found)
        clustered = (clouds.weighed(structure) > 0)[np.searchsorted(clouds.cloud, signs.cloud)]
    if_clustered = np.where(found == best, np.maximum(found, BARELY), found)
    return np.where(clustered, if_clustered, found - np.maximum(best + BARELY, 0))


def overview(signs: Signs, found: HostArray) -> Signs:
    """Describe each cloud by the signs of its likeliest link, and by the evidence of its others."""
    order = np.lexsort((-found, signs.cloud))
    clouds, first, count = np.unique(signs.cloud[order], return_index=True, return_counts=True)
    three = order[first + np.minimum(np.arange(3)[:, None], count - 1)]
    values = {name: sign[three[0]] for name, sign in signs.values.items()}
    values["evidence"], values["evidence_of_three"] = found[three[0]], found[three].mean(axis=0)
    values["evidence_of_first"] = found[signs.values["rank"] == 0]
    values["many_dimensions"] = (values["dimension"] < 1 / MANY_DIMENSIONS) * 1.0
    surprise = np.logaddexp(0, found)
    values["expected_borders"] = np.log1p(np.bincount(signs.cloud, np.exp(found - surprise))[clouds])
    values["evidence_of_all"] = np.arcsinh(np.bincount(signs.cloud, surprise * signs.values["share"])[clouds])
    return Signs(values, clouds)


def largest_in_cloud(values: HostArray, cloud: HostArray) -> HostArray:
    largest = np.full(cloud.max(initial=0) + 1, -math.inf)
    np.maximum.at(largest, cloud, values)
    return largest[cloud]
