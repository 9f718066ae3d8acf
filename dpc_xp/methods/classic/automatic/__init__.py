"""Centres chosen automatically: the points whose link is too long for the branch that hangs from them."""

from functools import partial

import numpy as np

from ....arrays import HostArray, to_host
from ....spaces.protocol import Peaks
from ...adaptive import adaptive_density_peaks
from ...labels import best_of_each
from ..density import Density
from .choice import Shortlist, choose
from .shortlist import branch_totals, describe_heads, measure, sample_of, shortlist_length
from .valleys import profiles


def automatic_centers(peaks: Peaks, density: Density) -> HostArray:
    if not peaks.space.metric.is_complete:
        return _of_adaptive_clusters(peaks)
    heads, shortlist = draw_up_shortlist(peaks, density)
    return heads[choose(shortlist, peaks.space.weights_given)]


def draw_up_shortlist(peaks: Peaks, density: Density) -> tuple[HostArray, Shortlist]:
    """Return the points that are heads, and what the host is to know of them."""
    space, (measures, score) = peaks.space, measure(peaks, density)
    listed = peaks.top(score, shortlist_length(space.clouds.sizes))
    heads = np.append(to_host(listed), to_host(peaks.roots))
    number = space.numbered(heads)
    head_of = peaks.inherit(number)
    add_up = partial(branch_totals, space, measures, head_of, number >= 0, len(heads))
    probe = partial(profiles, peaks, measures.length, heads)
    return heads, Shortlist.of(
        describe_heads(peaks, measures, heads, head_of), sample_of(space, measures), add_up, probe
    )


def _of_adaptive_clusters(peaks: Peaks) -> HostArray:
    """In a graph, δ is too rough to judge links by. The centres are the densest points of the adaptive clusters."""
    space, (land, clusters) = peaks.space, adaptive_density_peaks(peaks.space, None, None, 1)[2]
    if not clusters.n_clusters:
        return to_host(peaks.roots)
    label = land.space.reader(space.at_rows(land.space.point_of_row))(clusters.label)
    return to_host(best_of_each(space, peaks.rho, label, clusters.n_clusters))
