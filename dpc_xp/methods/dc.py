"""The cutoff distance dc: the distance within which a given fraction of all pairs lie."""

from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Array,
    HostArray,
    arange,
    asarray,
    cast,
    flat,
    full,
    indices_of,
    namespace,
    take,
    to_host,
    widest,
)
from ..geometry.elementwise import minimum
from ..neighbours.search import Search
from .clouds import Clouds
from .points import Points

EXACT_UP_TO = 10_000
SAMPLED_PAIRS = 8e6
"""A sample holds this many pairs within dc: enough for 10%, even if one small clump owns most of them."""
LISTED = 16
"""Pairs listed a point, once counting has come close."""


def default_fraction(n: HostArray) -> HostArray:
    """The paper's 2%, bounded so that a point has 4 to 100 neighbours on average."""
    others = np.maximum(n - 1, 1)
    return np.minimum(np.clip(0.02 * others, 4, 100) / others, 0.5)


def sampled_share(n: HostArray, fraction: HostArray) -> HostArray:
    return np.minimum(np.maximum(EXACT_UP_TO, np.sqrt(2 * SAMPLED_PAIRS / fraction)) / n, 1)


def in_sample(row: Array, share: Array) -> Array:
    """Choose a share of the rows by a hash of their numbers: the same ones on every device."""
    hashed = cast(row, namespace(row).int32)
    for multiplier in 0x7FEB352D, 0x46CA68B1, 0x2C1B3C6D:
        hashed = (hashed ^ ((hashed >> 15) & 0x1FFFF)) * multiplier
    return cast((hashed >> 8) & 0xFFFFFF, widest("float", row)) < share * 2**24


def dc_from_fraction(points: Points, fraction: HostArray) -> HostArray:
    """Return each cloud's dc, from all points or, above `EXACT_UP_TO`, from a sample."""
    search, clouds = points.search, points.clouds
    share, estimated = sampled_share(clouds.sizes, fraction), clouds.sizes > EXACT_UP_TO
    if (share < 1).any():
        sample = points_in_sample(points, share)
        # An estimate depends on the index, so that must depend on the sample alone.
        search = Search.over(
            search.coordinates(sample), search.metric, search.engine, search.workers, clouds.count > 1
        )
        clouds = clouds.subset(sample[search.index.order])
    return pair_quantile(search, clouds, fraction, estimated)


def points_in_sample(points: Points, share: HostArray) -> Array:
    """Return a share of each cloud's points, in the order of their rows."""
    sample = indices_of(in_sample(points.row_in_cloud, points.clouds.spread(share, points.weight)))
    return sample[points.clouds.subset(sample).order(points.row[sample])]


def pair_quantile(search: Search, clouds: Clouds, fraction: HostArray, estimated: HostArray) -> HostArray:
    """Return the distance at a fraction of the sorted positive pair distances; 1 if there is none.

    No list of all the nearer pairs is made. Counting narrows a bracket around the answer, and then only
    the pairs inside it are listed. Where an estimate will do, a count within 1% ends the search.
    """
    pairs, n = _Pairs(search, clouds), clouds.sizes
    low, high = np.zeros(n.shape), np.full(n.shape, search.metric.ceiling)
    # Counts are of ordered pairs. Throughout, below = count(low) < wanted ≤ count(high) = above.
    below, above = pairs.count(low, n > 1), n * (n - 1)
    wanted = np.minimum(below + 2 * np.maximum(1, np.floor(fraction * above / 2 + 0.5)), above)
    answer = np.where(below < above, np.nan, 0.0)
    guess, growth = pairs.guess(wanted / np.maximum(above, 1))
    guess, leeway = np.where(guess > 0, guess, high * 2.0**-30), np.minimum(n, wanted / 4)

    def probe(length: HostArray, where: HostArray) -> HostArray:
        count = pairs.count(length, where)
        short, enough = where & (count < wanted), where & (count >= wanted)
        low[short], below[short], high[enough], above[enough] = (
            length[short],
            count[short],
            length[enough],
            count[enough],
        )
        return count

    last_guess, last_count = guess, np.zeros(n.shape)
    while (searching := np.isnan(answer)).any():
        guess, before = pairs.rounded(guess), above - below
        count = probe(guess, searching)
        answer = np.where(searching & estimated & (abs(count - wanted) <= wanted / 100), guess, answer)
        # Tied distances can keep the bracket wide for ever. It then stops shrinking.
        stuck = (above - below == before) & (high <= 2 * low) | (high <= low * 1.0001)
        close = np.isnan(answer) & ((above - below <= 4 * leeway) & (high < search.metric.ceiling) | stuck)
        if close.any():
            candidate, complete = pairs.listed(low, high, wanted - below, close)
            answer = np.where(close & (candidate <= complete), candidate, answer)
            if (unsure := close & np.isnan(answer)).any():
                answer = np.where(unsure & (probe(complete, unsure) >= wanted), complete, answer)

        # Counts grow about as a power of the length. Aim just past the answer, on the side further from it.
        with np.errstate(all="ignore"):
            measured = np.log(count / last_count) / np.log(guess / last_guess)
            growth = np.where(np.isfinite(measured) & (measured > 0), measured, growth)
            aim = np.where(wanted - below > above - wanted, wanted - leeway, wanted + leeway)
            aimed = guess * np.clip((aim / count) ** (1 / growth), 1 / 16, 4)
        middle = np.where(low > 0, np.sqrt(low * np.minimum(high, 16 * low)), high / 16)
        halving = above - below <= before * 0.9
        last_guess, last_count = guess, count
        guess = np.where((low < aimed) & (aimed < high) & (halving | (count < wanted / 2)), aimed, middle)
    return np.where(answer > 0, search.metric.distance(answer), 1.0)


@dataclass(frozen=True)
class _Pairs:
    """Questions about each cloud's ordered pairs. Clouds outside `where` cost nothing."""

    search: Search
    clouds: Clouds

    def rounded(self, length: HostArray) -> HostArray:
        return length.astype(self.search.metric.host_dtype).astype(np.float64)

    def bound(self, length: HostArray, where: HostArray) -> Array:
        measure = self.search.metric.measure_up_to(np.where(where, length, 0))
        return self.clouds.spread(np.where(where, measure, -1), self.search.index.coordinates)

    def count(self, length: HostArray, where: HostArray) -> HostArray:
        like = self.search.index.coordinates
        counts = self.search.sum_within(
            self.bound(length, where), full(self.clouds.n_points, 1, like, widest("float", like))
        )
        return self.clouds.total(cast(counts, widest("int", like))).astype(np.int64)

    def listed(
        self, low: HostArray, high: HostArray, rank: HostArray, where: HostArray
    ) -> tuple[HostArray, HostArray]:
        """List pairs in (low, high]. Return the rank-th length, and the length up to which none is missing."""
        like, n = self.search.index.coordinates, self.clouds.n_points
        xp = namespace(like)
        (lengths,) = self.search.nearest(
            LISTED, arange(n, like), floor=self.bound(low, where), bound=self.bound(high, where), keyed=False
        )
        complete = self.clouds.smallest(lengths[-1, :])
        found = indices_of(xp.isfinite(lengths))
        owners, lengths = self.clouds.subset(found % n), flat(lengths)[found]
        enough = where & (rank <= owners.sizes)
        ordered = xp.concat([lengths[owners.order(lengths)], full(1, np.inf, lengths)])
        places = np.where(enough, owners.starts + rank - 1, found.shape[0]).astype(np.int64)
        candidate = to_host(ordered[asarray(places, found)])
        return candidate.astype(np.float64), np.minimum(complete, high)

    def guess(self, fraction: HostArray) -> tuple[HostArray, HostArray]:
        """Return a rough answer from all pairs of a few points, and the power by which counts grow there."""
        search, clouds, like = self.search, self.clouds, self.search.index.coordinates
        xp, everyone = namespace(like), arange(clouds.n_points, like)
        few = int(np.clip(np.sqrt(300 / max(fraction.min(), 1e-9)), 2, min(1024, max(2, clouds.sizes.max()))))
        places = clouds.starts[:, None] + np.random.default_rng(0).random(few) * clouds.sizes[:, None]
        chosen = asarray(places.astype(np.int64).ravel(), everyone)
        chosen = chosen if clouds.of is None else clouds.order(everyone)[chosen]
        sample = xp.reshape(search.coordinates(chosen), (-1, clouds.count, few))

        def from_points(part: slice) -> Array:
            point = arange(part.stop - part.start, like) + part.start
            here = take(xp.reshape(sample, (sample.shape[0], -1)), point)
            lengths = search.metric.length(here[:, :, None], take(sample, point // few, axis=1))
            return xp.where(lengths > 0, lengths, asarray(search.metric.ceiling, like)).T

        lengths = search.workers.each(from_points, clouds.count * few, few * sample.shape[0])
        ordered = xp.sort(xp.reshape(lengths.T, (clouds.count, -1)), axis=1, stable=False)
        rank = asarray(np.maximum(fraction * few * (few - 1), 8).astype(np.int64), everyone)
        at, halfway = (
            to_host(ordered[arange(clouds.count, like), minimum(place, few * (few - 1) - 1)]).astype(
                np.float64
            )
            for place in (rank, rank // 2)
        )
        growth = np.log(2) / np.maximum(np.log(at / halfway), 1e-3)
        return np.where(at < search.metric.ceiling, at, 0), growth
