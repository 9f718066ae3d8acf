"""The distance within which a given fraction of all pairs lie."""

from dataclasses import dataclass

import numpy as np

from ...arrays import (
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
from ...geometry.elementwise import minimum
from ..clouds import Clouds
from .search import Search

EXACT_UP_TO = 10_000
SAMPLED_PAIRS = 8e6
"""A sample holds this many pairs within dc: enough for 10%, even if one small clump owns most of them."""
LISTED = 16
"""Pairs listed a point, once counting has come close."""


def sampled_share(n: HostArray, fraction: HostArray) -> HostArray:
    return np.minimum(np.maximum(EXACT_UP_TO, np.sqrt(2 * SAMPLED_PAIRS / fraction)) / n, 1)


def in_sample(row: Array, share: Array) -> Array:
    """Choose a share of the rows by a hash of their numbers: the same ones on every device."""
    hashed = cast(row, namespace(row).int32)
    for multiplier in 0x7FEB352D, 0x46CA68B1, 0x2C1B3C6D:
        hashed = (hashed ^ ((hashed >> 15) & 0x1FFFF)) * multiplier
    return cast((hashed >> 8) & 0xFFFFFF, widest("float", row)) < share * 2**24


def pair_quantile(search: Search, clouds: Clouds, fraction: HostArray, n_whole: HostArray) -> HostArray:
    """Return the distance at a fraction of the sorted positive pair distances; 1 if there is none.

    No list of all the nearer pairs is made. Counting narrows a bracket around the answer, and then only the
    pairs inside it are listed. These may be samples of clouds of `n_whole` points, for which 1% is near enough.
    """
    pairs = _Pairs(search, clouds)
    bracket = _Bracket(pairs, fraction)
    guesses = _Guesses(pairs, bracket)
    answer = np.where(bracket.width > 0, np.nan, 0.0)
    while (searching := np.isnan(answer)).any():
        length, width_before = pairs.rounded(guesses.length), bracket.width
        count = bracket.narrow(length, searching)
        near_enough = (n_whole > EXACT_UP_TO) & (abs(count - bracket.wanted) <= bracket.wanted / 100)
        answer = np.where(searching & near_enough, length, answer)
        if (listable := np.isnan(answer) & bracket.is_listable(width_before)).any():
            answer = np.where(listable, bracket.answer_by_listing(listable), answer)
        guesses.learn(length, count, is_shrinking=bracket.width <= width_before * 0.9)
    return np.where(answer > 0, search.metric.distance(answer), 1.0)


class _Bracket:
    """Two lengths a cloud, and the ordered pairs up to each: `below` at `low` < `wanted` ≤ `above` at `high`."""

    def __init__(self, pairs: "_Pairs", fraction: HostArray) -> None:
        self.pairs, self.ceiling, n = pairs, pairs.search.metric.ceiling, pairs.clouds.sizes
        self.low, self.high = np.zeros(n.shape), np.full(n.shape, self.ceiling)
        self.below, self.above = pairs.count(self.low, n > 1), n * (n - 1)
        rank = np.maximum(1, np.floor(fraction * self.above / 2 + 0.5))
        self.wanted = np.minimum(self.below + 2 * rank, self.above)
        self.leeway = np.minimum(n, self.wanted / 4)

    @property
    def width(self) -> HostArray:
        return self.above - self.below

    def narrow(self, length: HostArray, where: HostArray) -> HostArray:
        """Count the pairs up to a length, move one end there, and return the count."""
        count = self.pairs.count(length, where)
        short, enough = where & (count < self.wanted), where & (count >= self.wanted)
        self.low[short], self.below[short] = length[short], count[short]
        self.high[enough], self.above[enough] = length[enough], count[enough]
        return count

    def is_listable(self, width_before: HostArray) -> HostArray:
        few = (self.width <= 4 * self.leeway) & (self.high < self.ceiling)
        # Tied distances can keep the bracket wide for ever. It then stops shrinking.
        stuck = (self.width == width_before) & (self.high <= 2 * self.low)
        return few | stuck | (self.high <= self.low * 1.0001)

    def answer_by_listing(self, where: HostArray) -> HostArray:
        """Return NaN where the lists were too short. The bracket is then narrower."""
        length, complete = self.pairs.listed(self.low, self.high, self.wanted - self.below, where)
        answer = np.where(length <= complete, length, np.nan)
        if (unsure := where & np.isnan(answer)).any():
            answer = np.where(unsure & (self.narrow(complete, unsure) >= self.wanted), complete, answer)
        return answer


class _Guesses:
    """The `length` to try next. Counts grow about as a power of the length, and `growth` is that power."""

    def __init__(self, pairs: "_Pairs", bracket: _Bracket) -> None:
        length, self.growth = pairs.guess(bracket.wanted / np.maximum(bracket.above, 1))
        self.bracket, self.length = bracket, np.where(length > 0, length, bracket.high * 2.0**-30)
        self.last_length, self.last_count = self.length, np.zeros(length.shape)

    def learn(self, length: HostArray, count: HostArray, is_shrinking: HostArray) -> None:
        """Aim just past the answer, to bring in the bracket's farther end. If aiming fails, bisect."""
        bracket, low, high, wanted = self.bracket, self.bracket.low, self.bracket.high, self.bracket.wanted
        low_is_farther = wanted - bracket.below > bracket.above - wanted
        aim = np.where(low_is_farther, wanted - bracket.leeway, wanted + bracket.leeway)
        with np.errstate(all="ignore"):
            measured = np.log(count / self.last_count) / np.log(length / self.last_length)
            self.growth = np.where(np.isfinite(measured) & (measured > 0), measured, self.growth)
            aimed = length * np.clip((aim / count) ** (1 / self.growth), 1 / 16, 4)
        middle = np.where(low > 0, np.sqrt(low * np.minimum(high, 16 * low)), high / 16)
        trusted = (low < aimed) & (aimed < high) & (is_shrinking | (count < wanted / 2))
        self.length, self.last_length, self.last_count = np.where(trusted, aimed, middle), length, count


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
