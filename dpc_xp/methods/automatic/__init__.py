"""Centres chosen automatically: the points whose link is too long for the group that hangs from them."""

from functools import partial

import numpy as np

from ...arrays import Array, HostArray, asarray, indices_of, namespace, to_host
from ..dc import points_in_sample
from ..delta import Peaks
from ..density import Density
from ..labels import assign
from ..points import Points
from .choice import Survey, choose
from .shortlist import (
    SAMPLE,
    Heads,
    Sample,
    Scales,
    on_log_scales,
    shortlist_length,
    shortlisted,
    totals_by_head,
)
from .valleys import PROBE_SAMPLE, profiles


def automatic_centers(points: Points, peaks: Peaks, density: Density) -> Array:
    heads, survey = survey_peaks(points, peaks, density)
    return heads[asarray(np.flatnonzero(choose(survey, points.rows.weight is not None)), heads)]


def survey_peaks(points: Points, peaks: Peaks, density: Density) -> tuple[Array, Survey]:
    """Return the points that are heads, and what the host is to know of them."""
    xp, clouds, roots = namespace(peaks.rho), points.clouds, peaks.roots
    tops = to_host((peaks.rho - peaks.base)[roots]), to_host(peaks.delta[roots])
    length, level, score = on_log_scales(clouds, peaks, *tops, density.kind, points.metric.kind)
    columns = length, level, points.weight
    listed = shortlisted(clouds, score, peaks.rank, shortlist_length(clouds.sizes))
    heads = xp.concat([listed, roots])
    head_of = assign(peaks.parent, heads)

    cloud = to_host(xp.zeros_like(heads) if clouds.of is None else clouds.of[heads]).astype(np.int64)
    described = Heads(
        cloud,
        np.append(to_host(head_of[peaks.parent[listed]]), np.full(clouds.count, -1)),
        to_host(peaks.rank[heads]) - clouds.starts[cloud],
        *(to_host(x[heads]).astype(np.float64) for x in columns),
    )
    sampled = points_in_sample(points, SAMPLE / clouds.sizes)
    sample = Sample(*(clouds.subset(sampled).table(x[sampled], np.nan) for x in columns))

    def probe(chosen: HostArray, scales: Scales) -> HostArray:
        search, peak = points.search, heads[asarray(chosen, heads)]
        few = points_in_sample(points, PROBE_SAMPLE / clouds.sizes)
        few = few[indices_of(length[few] >= clouds.subset(few).spread(scales.copy_length, length))]
        here, there, others = (search.coordinates(x) for x in (peak, peaks.parent[peak], few))
        search.metric.check_unchanged()
        return profiles(
            search.metric, search.workers, here, there, cloud[chosen], others, clouds.subset(few).sizes
        )

    add_up = partial(totals_by_head, clouds, head_of, heads, heads.shape[0], columns)
    return heads, Survey.of(described, sample, add_up, probe)
