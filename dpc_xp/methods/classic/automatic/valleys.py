"""Whether a valley lies between a peak and its parent, from a sample projected on their link."""

from collections.abc import Callable

import numpy as np

from ....arrays import (
    Array,
    HostArray,
    arange,
    asarray,
    cast,
    count_by,
    flat,
    indices_of,
    namespace,
    take,
    to_host,
)
from ....geometry.elementwise import maximum
from ....spaces.protocol import Peaks
from .shortlist import Scales

PROBED, PROBE_SAMPLE = 32, 2048
"""So many peaks of each cloud are looked at, with about so many points."""
BINS, OVERHANG = 16, 1 / 6
"""The bins cover the link, and this share of it beyond each end."""
TUBE_RADIUS, END_RADIUS = 0.35, 1.1
FARTHEST = 1.001 * (END_RADIUS**2 + 1 + 2 * OVERHANG) ** 0.5
"""No point that is farther from the peak, in links, is counted."""

Probe = Callable[[HostArray, Scales], HostArray]
"""Returns the `profiles` of some of the heads."""


def profiles(peaks: Peaks, length: Array, heads: HostArray, chosen: HostArray, scales: Scales) -> HostArray:
    """Count a sample without near-copies along the links of the chosen heads, as `(2, links, BINS)`.

    The first count is in a tube around the link. As that is empty in many dimensions, the second is near its ends.
    """
    space, metric, heads = peaks.space, peaks.space.metric, heads[chosen]
    few = to_host(space.sample(PROBE_SAMPLE / space.clouds.sizes))
    lengths = to_host(space.reader(few)(length))
    few = few[lengths >= scales.copy_length[space.clouds.numbers(few)].astype(lengths.dtype)]
    peak, parent, sample = map(space.locate, (heads, to_host(space.reader(heads)(peaks.parent)), few))
    cloud, sizes = space.clouds.numbers(heads), space.clouds.subset(few).sizes
    xp, place = namespace(sample), arange(int(sizes.max(initial=0)), sample)
    first, size = (asarray(x[cloud], place)[:, None] for x in (np.cumsum(sizes) - sizes, sizes))

    def count(part: slice) -> Array:
        exists = place < size[part, :]
        others = sample[:, None, :]
        if len(sizes) > 1:
            others = take(sample, first[part, :] + xp.where(exists, place, asarray(0, place)))
        link = metric.length(peak[:, part, None], parent[:, part, None])
        link = maximum(link, xp.finfo(sample.dtype).smallest_normal)
        to_peak = metric.length(peak[:, part, None], others)
        near = indices_of(exists & (to_peak < FARTHEST * link))
        links, which = link.shape[0], near // place.shape[0]
        others, link = take(sample, first[part, 0][which] + near % place.shape[0]), link[:, 0][which]
        here = flat(to_peak)[near] / link
        there = xp.minimum(metric.length(take(parent[:, part], which), others), 4 * link) / link
        along = (here * here - there * there + 1) / 2
        bins = cast(xp.floor((along + OVERHANG) * (BINS / (1 + 2 * OVERHANG))), place.dtype)
        inside, cell = (bins >= 0) & (bins < BINS), which * BINS + bins
        regions = here * here - along * along < TUBE_RADIUS**2, xp.minimum(here, there) < END_RADIUS
        counts = (
            count_by(xp.where(inside & x, cell + 1, asarray(0, cell)), links * BINS + 1)[1:] for x in regions
        )
        return xp.permute_dims(xp.reshape(xp.stack(list(counts)), (2, links, BINS)), (0, 2, 1))

    return to_host(space.workers.each(count, len(cloud), place.shape[0] * sample.shape[0])).transpose(0, 2, 1)


def deepest(counts: HostArray) -> tuple[HostArray, HostArray]:
    """Return how sure the surest dip of each profile is, in standard deviations, and how deep the deepest."""
    wide = counts[..., 1:] + counts[..., :-1]
    rim = np.minimum(
        np.maximum.accumulate(wide, axis=-1), np.maximum.accumulate(wide[..., ::-1], axis=-1)[..., ::-1]
    )
    return (np.sqrt(2 * rim) - np.sqrt(2 * wide)).max(axis=-1), np.log((rim + 3) / (wide + 3)).max(axis=-1)
