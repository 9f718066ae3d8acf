"""The distance within which a given fraction of all pairs lie."""

import math

import numpy as np

from ...arrays import Array, HostArray, asarray, cast, flat, kth_smallest, namespace, to_host, widest
from ...geometry import rules
from .blocks import Block
from .pairs import AllPairs
from .slots import SlotClouds


def pair_quantile(pairs: AllPairs, clouds: SlotClouds, fraction: HostArray) -> HostArray:
    """Return the distance at a fraction of the sorted positive pair distances; 1 if there is none."""
    n, metric = clouds.sizes, pairs.metric
    # Every pair comes twice, and every point is 0 from itself.
    rank = np.maximum(1, np.floor(fraction * n * (n - 1) / 2 + 0.5)).astype(np.int64)
    wanted = np.minimum(_count_up_to(pairs, clouds, np.zeros(n.shape)) + 2 * rank, n * n)
    measure = (_by_bisection if pairs.matrix is None else _by_selection)(pairs, clouds, wanted)
    length = rules.length_of(measure, metric.kind).astype(np.float64)
    return np.where(length > 0, metric.distance(length), 1.0)


def _count_up_to(pairs: AllPairs, clouds: SlotClouds, measure: HostArray) -> HostArray:
    xp, bound = namespace(pairs.asking), asarray(measure[:, None, None], pairs.asking)
    present = None if clouds.present is None else clouds.by_cloud(clouds.present)[:, None, :]

    def count(block: Block, measures: Array) -> list[Array]:
        near = measures <= block.of_clouds(bound)
        return [xp.count_nonzero(near if present is None else near & block.of_clouds(present), axis=2)]

    return clouds.total(cast(flat(pairs.map(count)[0]), widest("int", bound))).astype(np.int64)


def _by_selection(pairs: AllPairs, clouds: SlotClouds, wanted: HostArray) -> HostArray:
    """Checked points come first in their clouds."""
    assert pairs.matrix is not None
    found = [
        kth_smallest(flat(pairs.matrix[cloud, :size, :size]), rank - 1)
        for cloud, (size, rank) in enumerate(zip(clouds.sizes.tolist(), wanted.tolist(), strict=True))
    ]
    return to_host(namespace(pairs.matrix).stack(found))


def _by_bisection(pairs: AllPairs, clouds: SlotClouds, wanted: HostArray) -> HostArray:
    """Positive floats are in the order of their bits, so a pass for each bit finds one exactly."""
    real, bits = pairs.metric.host_dtype, f"int{pairs.metric.bits}"
    low, high = np.zeros(clouds.count, bits), np.full(clouds.count, math.inf, real).view(bits)
    while (low < high).any():
        middle = low + (high - low) // 2
        enough = _count_up_to(pairs, clouds, middle.view(real)) >= wanted
        low, high = np.where(enough, low, middle + 1), np.where(enough, middle, high)
    return high.view(real)
