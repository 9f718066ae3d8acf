"""Spreading labels from the centres, in rounds: cores first, then by votes, then by nearness."""

from dataclasses import dataclass

from ...arrays import (
    Array,
    arange,
    asarray,
    cast,
    distinct,
    flat,
    full,
    indices_of,
    kth_smallest,
    lexsort,
    namespace,
    run_starts,
    running_count,
    scatter,
    take,
    to_host,
    widest,
)
from ...geometry.elementwise import maximum
from ...spaces.protocol import LocalSpace
from .similar import Grouped

CONFIDENCE = 0.9
"""A round labels the points whose best total is at least this share of the best of all."""
HURRY_FROM, HURRY_SHARE = 10_000, 8
"""Among more points, it labels at least the most confident eighth too, which keeps the rounds few."""
FEW_VOTES = 2**23
"""The host is through with so many before a device has launched its hundreds of rounds."""


@dataclass(frozen=True, eq=False)
class Votes:
    """Once `source` has a label, it adds `value` to that label's total at `target`."""

    source: Array
    target: Array
    value: Array

    def without(self, sources: Array) -> "Votes":
        kept = indices_of(~sources[self.source])
        return Votes(self.source[kept], self.target[kept], self.value[kept])


def grow_cores(centers: Array, lists: Array, accepted: Array) -> Array:
    """Label the centres' lists, and then whatever labelled points list and is `accepted`; the rest −1.

    The lowest label wins a point in its round, just as with one shared queue.
    """
    xp, count = namespace(lists), centers.shape[0]
    label = scatter("set", full(lists.shape[1], count, centers, xp.int32), centers, arange(count, centers))
    frontier, seeding = centers, True
    while frontier.shape[0]:
        offered = take(lists, frontier)
        free = take(label, offered) == count
        offers = indices_of(free if seeding else free & take(accepted, frontier))
        targets = cast(flat(offered)[offers], centers.dtype)
        label = scatter("min", label, targets, label[frontier[offers % frontier.shape[0]]])
        frontier, seeding = distinct(targets), False
    return cast(xp.where(label < count, label, asarray(-1, label)), centers.dtype)


def spread_by_votes(label: Array, votes: Votes) -> Array:
    """Give unlabelled points the label of their largest total, the most confident first."""
    if votes.value.shape[0] > FEW_VOTES:
        return _in_rounds(label, votes)
    on_host = Votes(*map(to_host, (votes.source, votes.target, votes.value)))
    return asarray(_in_rounds(to_host(label), on_host), label)


def _in_rounds(label: Array, votes: Votes) -> Array:
    xp, n, integer = namespace(label), label.shape[0], widest("int", label)
    value = cast(maximum(votes.value * 2.0 ** (xp.iinfo(integer).bits - 12), 1), integer)
    incoming, outgoing = Grouped.by(votes.target, n), Grouped.by(votes.source, n)
    best, choice = full(n, 0, value), full(n, -1, label)
    touched = waiting = distinct(votes.target[indices_of(label[votes.source] >= 0)])
    while waiting.shape[0]:
        if touched.shape[0]:
            cast_votes, voter = incoming.of(touched)
            totals, favourites = _tally(voter, label[votes.source[cast_votes]], value[cast_votes])
            best, choice = scatter("set", best, touched, totals), scatter("set", choice, touched, favourites)
        confidence = cast(best[waiting], votes.value.dtype)
        bar = xp.max(confidence) * CONFIDENCE
        if n > HURRY_FROM:
            bar = xp.minimum(
                bar, kth_smallest(confidence, (waiting.shape[0] - 1) * (HURRY_SHARE - 1) // HURRY_SHARE)
            )
        decided, waiting = waiting[indices_of(confidence >= bar)], waiting[indices_of(confidence < bar)]
        label = scatter("set", label, decided, choice[decided])
        touched = distinct(votes.target[outgoing.of(decided)[0]])
        touched = touched[indices_of(label[touched] < 0)]
        waiting = xp.concat([waiting, touched[indices_of(best[touched] == 0)]])
    return label


def _tally(voter: Array, label: Array, value: Array) -> tuple[Array, Array]:
    """Return each voter's largest total and its label, the lower one in a tie. All have a labelled vote."""
    counted = indices_of(label >= 0)
    counted = counted[lexsort(voter[counted], label[counted])]
    starts = run_starts(voter[counted]) | run_starts(label[counted])
    first = counted[indices_of(starts)]
    totals = scatter("add", full(first.shape, 0, value), running_count(starts) - 1, value[counted])
    voter, label = voter[first], label[first]
    largest = scatter("max", full(int(voter[-1]) + 1, 0, totals), voter, totals)
    winners = indices_of(totals == largest[voter])
    return largest, label[winners[indices_of(run_starts(voter[winners]))]]


def label_leftovers(space: LocalSpace, label: Array) -> Array:
    """Give what is still unlabelled the label of the nearest labelled point."""
    left = indices_of(label < 0)
    return (
        scatter("set", label, left, label[space.nearest_marked(left, label >= 0)]) if left.shape[0] else label
    )
