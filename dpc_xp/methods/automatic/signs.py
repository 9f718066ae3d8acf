"""The signs by which a likely centre is judged. None has a unit, and none depends on the number of columns."""

from typing import NamedTuple

import numpy as np

from ...arrays import HostArray
from ..evidence import Signs, largest_in_cloud
from .groups import Groups, groups_of
from .shortlist import Heads, Sample, Scales, Totals
from .valleys import PROBED, Probe, deepest

LEAST_MASS = 2.5
"""A centre leads at least three typical points."""
GRID_STEPS = 6
"""On a link of fewer, some of the probe's bins lie between two rows of a grid."""


class Candidates(NamedTuple):
    """The heads that may be centres, by cloud and falling score."""

    heads: HostArray
    signs: Signs
    leader: HostArray
    """For every head: see `Groups`."""


def candidates_among(
    heads: Heads, sample: Sample, scales: Scales, totals: Totals, probe: Probe
) -> Candidates:
    groups = groups_of(heads, scales, totals)
    score = groups.link + heads.level
    found = np.flatnonzero((heads.parent >= 0) & groups.is_spot & (groups.mass >= LEAST_MASS))
    found = found[np.lexsort((-score[found], heads.cloud[found]))]
    head, group = Heads(*(x[found] for x in heads)), Groups(*(x[found] for x in groups))

    first, after = (np.searchsorted(head.cloud, head.cloud, side) for side in ("left", "right"))
    place, score = np.arange(len(found)), score[found]
    rank, share = place - first + 1, group.mass / group.cloud_mass
    # In many dimensions, small differences in length mean much.
    sharpness = np.minimum(group.dimension, 20)

    def excess(length: HostArray) -> HostArray:
        return np.arcsinh(length * sharpness / 2)

    isolation = group.link - (group.path + group.squares) / 2
    # A group that is plainly apart need not bear comparison with the others.
    doubt = 1 / (1 + (np.maximum(isolation * sharpness, 0) / 4) ** 6)
    sureness, depth = np.zeros((2, 2, len(found)))
    if (probed := np.flatnonzero(rank <= PROBED)).size:
        sureness[:, probed], depth[:, probed] = deepest(probe(found[probed], scales))
    # Slight dips come by chance. The room between the rows of a grid is no valley, but a long link passes over it.
    resolved = np.maximum(group.irregular, np.clip(np.exp(np.minimum(group.link, 9)) / GRID_STEPS - 1, 0, 1))
    depth = depth * np.minimum(sureness / 3, 1) * resolved
    sureness = np.maximum(sureness - 1.5, 0) * resolved

    values = {
        "constant": np.ones(len(found)),
        "dimension": 1 / group.dimension,
        "points": np.log(group.cloud_mass),
        # How large the group is.
        "mass": np.log(group.mass),
        "few_points": group.mass**-0.5,
        "share": np.sqrt(share),
        # How long its link is.
        "beyond_spacing": excess(group.link - group.spacing),
        "beyond_path": excess(group.link - group.path),
        "beyond_squares": excess(group.link - group.squares),
        "beyond_parent": excess(group.link - groups.spacing[head.parent]),
        "far": np.clip(group.link - group.squares - 1, 0, 3),
        # How peaked it is.
        "hill": excess(2 * (head.level - group.level)),
        "variation": np.log(np.nanstd(sample.level, axis=1)[head.cloud] * sharpness + 0.05),
        "denser": np.log((head.denser + 1) / group.cloud_points),
        # How it compares with the others.
        "rank": np.log(rank),
        "fair_share": np.minimum(np.log(share * (rank + 1)), 0) * doubt,
        "below_highest": excess(score[first] - score) * doubt,
        "above_next": excess(score - score[np.minimum(place + 1, after - 1)]),
        "above_later": excess(score - score[np.minimum(place + rank, after - 1)]),
        "below_most_isolated": excess(largest_in_cloud(isolation, head.cloud) - isolation) * doubt,
        "regular": 1 - group.irregular,
        "plainly_apart": 1 - doubt,
        # Whether a valley lies along its link.
        "unprobed": (rank > PROBED) * 1.0,
        "valley_in_tube": np.arcsinh(sureness[0] / 3),
        "valley_around": np.arcsinh(sureness[1] / 3),
        "depth_in_tube": depth[0],
        "depth_around": depth[1],
        "marked_valleys": np.log1p(np.bincount(head.cloud, sureness.max(axis=0) > 2)[head.cloud]),
    }
    return Candidates(found, Signs(values, head.cloud), groups.leader)
