"""The signs by which a likely centre is judged. None has a unit, and none depends on the number of columns."""

from typing import NamedTuple

import numpy as np

from ....arrays import HostArray
from ...evidence import Signs, largest_in_cloud
from .branches import Branches, branches_of
from .shortlist import Heads, Measures, Scales, Totals
from .valleys import PROBED, Probe, deepest

LEAST_MASS = 2.5
"""A centre leads at least three typical points."""
GRID_STEPS = 6
"""On a link of fewer, some of the probe's bins lie between two rows of a grid."""


class Contenders(NamedTuple):
    """The heads that may be centres, by cloud and falling score."""

    heads: HostArray
    signs: Signs
    leader: HostArray
    """For every head: see `Branches`."""


def contenders_among(
    heads: Heads, sample: Measures, scales: Scales, totals: Totals, probe: Probe
) -> Contenders:
    branches = branches_of(heads, scales, totals)
    score = branches.link + heads.level
    found = np.flatnonzero((heads.parent >= 0) & branches.is_spot & (branches.mass >= LEAST_MASS))
    found = found[np.lexsort((-score[found], heads.cloud[found]))]
    head, branch = Heads(*(x[found] for x in heads)), Branches(*(x[found] for x in branches))

    first, after = (np.searchsorted(head.cloud, head.cloud, side) for side in ("left", "right"))
    place, score = np.arange(len(found)), score[found]
    rank, share = place - first + 1, branch.mass / branch.cloud_mass
    # In many dimensions, small differences in length mean much.
    sharpness = np.minimum(branch.dimension, 20)

    def excess(length: HostArray) -> HostArray:
        return np.arcsinh(length * sharpness / 2)

    isolation = branch.link - (branch.path + branch.squares) / 2
    # A branch that is plainly apart need not bear comparison with the others.
    comparable = 1 / (1 + (np.maximum(isolation * sharpness, 0) / 4) ** 6)
    drop = excess(score[np.maximum(place - 1, first)] - score)
    sureness, depth = np.zeros((2, 2, len(found)))
    if (probed := np.flatnonzero(rank <= PROBED)).size:
        sureness[:, probed], depth[:, probed] = deepest(probe(found[probed], scales))
    # Slight dips come by chance. The room between the rows of a grid is no valley, but a long link passes over it.
    resolved = np.maximum(
        branch.irregular, np.clip(np.exp(np.minimum(branch.link, 9)) / GRID_STEPS - 1, 0, 1)
    )
    depth = depth * np.minimum(sureness / 3, 1) * resolved
    sureness = np.maximum(sureness - 1.5, 0) * resolved

    values = {
        "constant": np.ones(len(found)),
        "dimension": 1 / branch.dimension,
        "points": np.log(branch.cloud_mass),
        # How large the branch is.
        "mass": np.log(branch.mass),
        "few_points": branch.mass**-0.5,
        "share": np.sqrt(share),
        # How long its link is.
        "beyond_spacing": excess(branch.link - branch.spacing),
        "beyond_path": excess(branch.link - branch.path),
        "beyond_squares": excess(branch.link - branch.squares),
        "beyond_parent": excess(branch.link - branches.spacing[head.parent]),
        "far": np.clip(branch.link - branch.squares - 1, 0, 3),
        # How peaked it is.
        "hill": excess(2 * (head.level - branch.level)),
        "variation": np.log(np.nanstd(sample.level, axis=1)[head.cloud] * sharpness + 0.05),
        "denser": np.log((head.denser + 1) / branch.cloud_points),
        # How it compares with the others.
        "rank": np.log(rank),
        "fair_share": np.minimum(np.log(share * (rank + 1)), 0) * comparable,
        "below_highest": excess(score[first] - score) * comparable,
        "below_previous": drop * comparable,
        "largest_drop_before": _running_maximum(drop, head.cloud) * comparable,
        "above_next": excess(score - score[np.minimum(place + 1, after - 1)]),
        "above_later": excess(score - score[np.minimum(place + rank, after - 1)]),
        "below_most_isolated": excess(largest_in_cloud(isolation, head.cloud) - isolation) * comparable,
        "regular": 1 - branch.irregular,
        "plainly_apart": 1 - comparable,
        # Whether a valley lies along its link.
        "unprobed": (rank > PROBED) * 1.0,
        "valley_in_tube": np.arcsinh(sureness[0] / 3),
        "valley_around": np.arcsinh(sureness[1] / 3),
        "depth_in_tube": depth[0],
        "depth_around": depth[1],
        "marked_valleys": np.log1p(np.bincount(head.cloud, sureness.max(axis=0) > 2)[head.cloud]),
    }
    return Contenders(found, Signs(values, head.cloud), branches.leader)


def _running_maximum(values: HostArray, cloud: HostArray) -> HostArray:
    """Start afresh in each cloud. Complex numbers are ordered by their real parts first."""
    return np.maximum.accumulate(cloud + 1j * values).imag
