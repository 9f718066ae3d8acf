"""The signs by which a merge is judged. None has a unit, and none depends on the number of columns."""

import numpy as np

from ...arrays import Array, HostArray, asarray, namespace, to_host
from ...arrays.forest import subtree_totals
from ..evidence import Signs
from .dendrogram import Dendrogram, parents_of
from .landscape import Landscape, default_neighbors
from .merging import Groups, Necks
from .profiles import profile_signs

LEAST_SEPARATION, ALWAYS_JUDGED = 4.0, 200
"""In a large tree, nine merges in ten are lower than this, and plainly within a cluster."""


def judged_count(merges: Dendrogram) -> int:
    return min(max(int((merges.height > LEAST_SEPARATION).sum()), ALWAYS_JUDGED), len(merges.height))


def signs_of(
    land: Landscape, basin: Array, tops: Array, basins: Groups, merges: Dendrogram, necks: Necks
) -> Signs:
    """Describe the `judged_count` highest merges. `basins` are on the host."""
    count = judged_count(merges)
    group, top = merges.top(count)
    low, children = len(merges.height) - count, top.children()
    parent, neck = parents_of(children), Necks(*(column[low:] for column in necks))

    def on_sides(
        of_basin: HostArray | float, of_merge: HostArray | None = None, how: np.ufunc = np.add
    ) -> HostArray:
        """Combine values over each side of each judged merge, as `(merges, 2)`."""
        nodes = np.full(2 * count + 1, 0.0 if how is np.add else -np.inf)
        how.at(nodes, group, of_basin)
        if of_merge is not None:
            how.at(nodes, np.append(group[merges.kept[:low]], count + 1 + np.arange(count)), of_merge)
        return subtree_totals(parent, nodes, how)[children]

    terms = namespace(basin).ones_like(land.level), land.weight * land.level * land.level
    members, squares = (
        to_host(land.space.by_label("add", x, basin, len(group))).astype(np.float64) for x in terms
    )
    mass, points = on_sides(basins.mass), on_sides(members)
    level = on_sides(basins.level_sum) / mass
    spread = np.sqrt(np.maximum(on_sides(squares) / mass - level**2, 0))
    widest = on_sides(0.0, necks.strength, np.maximum)
    densest = -on_sides(-np.arange(len(group), dtype=np.float64), how=np.maximum).astype(np.int64)

    n, dimension, k = basins.mass.sum(), land.dimension, land.k
    lesser, size = mass.min(axis=1), mass.prod(axis=1) / mass.sum(axis=1)
    height, rank = np.log1p(top.height), np.arange(count, 0, -1)
    inner = np.log1p(on_sides(0.0, merges.height, np.maximum))
    # A single basin has no height of its own, so it gets one that is usual for its mass.
    inner = np.where(inner > 0, inner, np.minimum(np.log1p(0.7 * np.log1p(mass)), height[:, None]))
    neck_level, to_density = neck.level_sum / neck.strength, min(dimension, 8)
    sureness = to_density * np.sqrt(np.minimum(neck.strength, 50) + 0.1)
    values = {
        "constant": np.ones(count),
        "dimension": np.full(count, 1 / dimension),
        "neighbours": np.full(count, np.log(k / default_neighbors(land.space.size))),
        # How high the merge is, by itself and beside the others.
        "height": height,
        "above_sides": height - (inner * mass).sum(axis=1) / mass.sum(axis=1),
        "lower_side": inner.min(axis=1),
        "below_next": np.append(height, height[-1])[
            parent[count + 1 :] - (count + 1) * (parent[count + 1 :] >= 0)
        ]
        - height,
        "below_highest": height[-1] - height,
        "below_higher": np.append(np.cumsum(height[:0:-1])[::-1] / (rank[:-1] - 1), height[-1]) - height,
        "above_later": height - height[np.maximum(count - 2 * rank, 0)],
        "rank": np.log(rank),
        # How much it parts.
        "share": np.sqrt(lesser / n),
        "fair_share": np.minimum(np.log(lesser / n * (rank + 1)), 0),
        "joint_share": np.log(mass.sum(axis=1) / n * rank),
        "few_points": np.maximum(points, mass).min(axis=1) ** -0.5,
        # How narrow the neck is.
        "leak": np.sqrt(np.minimum(neck.strength / size, 1)),
        "strength": np.log(neck.strength + 0.3),
        "narrower_side": np.log(widest.min(axis=1) + 0.3),
        "tube": np.log1p(size / (2 * widest.max(axis=1) + 2) ** 2),
        "crack": neck.crack,
        "void": np.arcsinh(np.minimum(neck.gap, 1e4) ** min(dimension, 3) * k / np.log(n + 3) / 2),
        # How deep the valley is.
        "saddle": np.arcsinh(((level + spread).min(axis=1) - neck.saddle) * sureness),
        "valley": np.arcsinh((level.min(axis=1) - neck_level) * sureness),
        "slope": np.arcsinh((level.max(axis=1) - neck_level) * to_density),
        "step": np.arcsinh(np.ptp(level, axis=1) / np.sqrt((spread**2).sum(axis=1) + 0.01 / to_density**2)),
        "size": np.log(size),
        "sliced": _sliced(
            neck.gap, level.min(axis=1), (points.min(axis=1) / k) ** (1 / dimension), lesser / n
        ),
    }
    if land.space.metric.is_complete:  # A graph knows no long distances.
        values |= _span_signs(land, tops, densest, level.min(axis=1)) | profile_signs(
            land, basin, merges, count
        )
    return Signs(values, np.zeros(count, np.int64))


def _span_signs(land: Landscape, tops: Array, densest: HostArray, level: HostArray) -> dict[str, HostArray]:
    """How far apart the peaks of the two sides are."""
    peaks = [land.space.locate(tops[asarray(side, tops)]) for side in densest.T]
    span = np.log(
        np.maximum(to_host(land.space.metric.length(*peaks)).astype(np.float64) / land.spacing, 1e-30)
    )
    return {"span": np.arcsinh((span + level) / 2), "span_of_longest": np.arcsinh((span - span.max()) / 2)}


def _sliced(gap: HostArray, level: HostArray, extent: HostArray, share: HostArray) -> HostArray:
    """How much each merge looks like that of two slices of a cluster, as rounding one column leaves them.

    Slices are many, are longer than the gaps between them, and lie in bunches that are much farther apart.
    `gap` and `extent` are in radii.
    """
    length = np.log(np.maximum(gap, 1e-30)) - level
    below_widest = np.clip(length[share > 0.03].max(initial=-np.inf) - length - 0.5, 0, 1)
    alike = below_widest * (gap > 0.7) * (gap < 30 * extent)
    return alike * np.clip((alike[gap > 2].sum() - 4) / 6, 0, 1)
