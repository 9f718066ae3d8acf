"""Centres chosen automatically: the points above the widest gap in the ranking, if they stand out enough.

The device ranks the points and hands over a shortlist. The choice is made on the host, for all clouds at once.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, HostArray, asarray, cast, count_by, indices_of, kth_smallest, namespace, to_host
from .clouds import Clouds
from .dc import points_in_sample
from .delta import Peaks
from .density import Density
from .forest import subtree_totals
from .labels import assign
from .points import Points

KERNEL_POWER = 0.25
"""Of ρ in the score. A kernel's ρ grows with a volume, whereas the knn density is already 1 over a length."""
FEWEST_POINTS, ENOUGH_POINTS = 4, 16
"""A centre leads a tenth of the mean cluster, within these limits. That keeps far outliers out."""
BAR = 1.05
"""Evidence that structureless data reaches about 3 times in 100."""
COPY_GAP = math.log(5)
"""A jump in the background's scores that sets near-copies apart from the other points."""
LONGEST_SHORTLIST = 2**16
BACKGROUND_POINTS = 2**15


@dataclass(frozen=True)
class Shortlist:
    """The points of highest score, best first and without the root, as `(clouds, places)` arrays."""

    score: HostArray
    """−∞ in empty places."""
    size: HostArray
    """The points that hang from each, itself included."""
    denser: HostArray
    """The points that are denser."""


@dataclass(frozen=True)
class Background:
    """What ordinary points look like: a sample of each cloud, `(clouds, places)`, padded with NaN."""

    score: HostArray
    height: HostArray


def shortlist_length(n: HostArray) -> HostArray:
    return np.minimum(n // FEWEST_POINTS + 1, LONGEST_SHORTLIST)


def score_of(height: Array, delta: Array, power: Array | float) -> Array:
    """log δ + power·log ρ, for both as shares of the root's; −∞ where either is 0."""
    xp = namespace(height)
    scored, one = (height > 0) & (delta > 0), asarray(1, height)
    score = xp.log(xp.where(scored, delta, one)) + power * xp.log(xp.where(scored, height, one))
    return xp.where(scored, score, asarray(-math.inf, score))


def scores(
    clouds: Clouds, peaks: Peaks, top_height: HostArray, top_delta: HostArray, kind: HostArray
) -> tuple[Array, Array]:
    """Return each point's score and its height, given those of the roots. A root's own score is −∞."""

    def share_of(top: HostArray, values: Array) -> Array:
        return values / clouds.spread(np.where(top > 0, top, 1), values)

    height = share_of(top_height, peaks.rho - peaks.base)
    power = clouds.spread(np.where(kind == "knn", 1, KERNEL_POWER), height)
    score = score_of(height, share_of(top_delta, cast(peaks.delta, height.dtype)), power)
    return namespace(score).where(peaks.parent < 0, asarray(-math.inf, score), score), height


def shortlisted(clouds: Clouds, score: Array, rank: Array, length: HostArray) -> Array:
    """Return up to `length` points of each cloud, by falling score; at equal score, the denser first."""
    eligible = score > -math.inf
    if clouds.count == 1 and length[0] < clouds.n_points:
        eligible = eligible & (score >= kth_smallest(score, clouds.n_points - int(length[0])))
    listed = indices_of(eligible)
    listed = listed[clouds.subset(listed).order(-score[listed], rank[listed])]
    owners = clouds.subset(listed)
    return listed[indices_of(owners.places(listed) < owners.spread(length, listed))]


def followers_by_head(head_of: Array, height: Array, n_heads: int) -> Array:
    """Count the points under each head. Those of no height say nothing for it."""
    return count_by(head_of[indices_of(height > 0)], n_heads)


def automatic_centers(points: Points, peaks: Peaks, density: Density) -> Array:
    xp, clouds, roots = namespace(peaks.rho), points.clouds, peaks.roots
    tops = to_host((peaks.rho - peaks.base)[roots]), to_host(peaks.delta[roots])
    score, height = scores(clouds, peaks, *tops, density.kind)
    listed = shortlisted(clouds, score, peaks.rank, shortlist_length(clouds.sizes))

    # The forest among the shortlist and the roots is all that it takes to size their subtrees.
    heads = xp.concat([listed, roots])
    head_of = assign(peaks.parent, heads)
    parents = np.append(to_host(head_of[peaks.parent[listed]]), np.full(clouds.count, -1))
    counted = followers_by_head(head_of, height, heads.shape[0])
    sizes = subtree_totals(parents, to_host(counted))[: listed.shape[0]]

    owners = clouds.subset(listed)
    denser = peaks.rank[listed] - owners.spread(clouds.starts, peaks.rank)
    shortlist = Shortlist(
        owners.table(score[listed], -np.inf), owners.table(sizes, 1), owners.table(denser, 0)
    )
    sample = points_in_sample(points, BACKGROUND_POINTS / clouds.sizes)
    background = Background(*(clouds.subset(sample).table(x[sample], np.nan) for x in (score, height)))

    chosen = choose(shortlist, background, clouds.sizes, points.dimensions)
    chosen = np.flatnonzero(chosen[np.isfinite(shortlist.score)])
    return xp.concat([roots, listed[asarray(chosen, listed)]])


def choose(shortlist: Shortlist, background: Background, n: HostArray, dimensions: int) -> HostArray:
    """Mark the centres on the shortlist, besides the roots."""
    if shortlist.score.shape[1] < 2:
        return np.zeros(shortlist.score.shape, bool)
    low, median, high, variation = _describe(background)
    n, place = n[:, None], np.arange(shortlist.score.shape[1])
    score = shortlist.score - median
    # In a region that is simply filled, a peak that leads m points is about m^(1/d) spacings from the next.
    isolation = score - np.log(shortlist.size) / dimensions

    running = np.isfinite(score)
    while True:
        order = np.argsort(~running, axis=1, stable=True)
        ranked, size, alone, live = (
            np.take_along_axis(x, order, 1) for x in (score, shortlist.size, isolation, running)
        )
        gaps = np.subtract(ranked[:, :-1], ranked[:, 1:], out=np.zeros_like(ranked[:, 1:]), where=live[:, 1:])
        # Gaps narrow down the ranking by chance alone; and a cut should not leave out an isolated point.
        width = (
            gaps
            * np.log(place[:-1] + 3)
            * size[:, :-1] ** 0.1
            * np.exp(-2 * np.maximum(alone[:, 1:] - BAR, 0))
        )
        last = width.argmax(axis=1, keepdims=True)
        chosen = running & (np.cumsum(running, axis=1) <= last + 1)
        tiny = chosen & (shortlist.size < np.clip(n / (last + 2) / 10, FEWEST_POINTS, ENOUGH_POINTS))
        if not tiny.any():
            break
        running &= ~tiny

    def total(values: HostArray) -> HostArray:
        return np.cumsum(np.where(chosen, values, 0) * shortlist.size, axis=1)[:, -1:]

    gap = np.take_along_axis(gaps, last, 1)
    # In uniform data ρ varies by noise alone, and any large basin holds one of the very densest points.
    contrast = variation / np.maximum(high - low, variation / 2)
    depth = np.maximum(total(np.maximum(shortlist.denser, 1)), 1) / n
    evidence = (
        total(isolation) / np.maximum(total(np.ones(1)), 1) + (gap + np.log(contrast)) / 2 + np.log(depth) / 4
    )
    return chosen & (evidence > BAR) & (gap > 0)


def _describe(background: Background) -> tuple[HostArray, ...]:
    """Return the quartiles of the score and the coefficient of variation of ρ, as columns."""
    scored = np.isfinite(background.score)
    ordered = np.sort(np.where(scored, background.score, np.inf), axis=1)
    count, place = scored.sum(axis=1, keepdims=True), np.arange(ordered.shape[1])
    # Near-copies of other points score far below all the rest, and say nothing of the spacing.
    above_copies = (ordered > np.roll(ordered, 1, axis=1) + COPY_GAP) & (4 * place < 3 * count)
    copies = np.max(above_copies * place, axis=1, keepdims=True)
    places = copies + (count - copies) * np.arange(1, 4) // 4
    low, median, high = np.nan_to_num(np.take_along_axis(ordered, places, 1), posinf=0).T[:, :, None]
    mean, spread = (f(background.height, axis=1, keepdims=True) for f in (np.nanmean, np.nanstd))
    return low, median, high, np.maximum(spread / np.maximum(mean, 1e-30), 1e-9)
