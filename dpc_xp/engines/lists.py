"""The part of `kernel` that keeps each lane's list of its k nearest, in order, one slot a `job.stride`.

A short list takes each candidate in at once, which costs k steps. A long one lets up to k candidates wait in
further slots, and sorts them in together at about log² k steps each.
"""

from ..arrays import Array
from ..geometry.elementwise import maximum, minimum
from ..geometry.rules import closer, length_of
from .intrinsics import INFINITY, KEYED, LONG_LISTS, METRIC, SINGLE, ballot, load, store, where
from .job import Job
from .seam import NO_KEY


def last_slot(job: Job, here: int) -> int:
    return here if SINGLE else here + (job.k - 1) * job.stride


def may_improve(job: Job, here: int, gaps: Array, lowest_key: int) -> Array:
    """Whether a node could hold a candidate closer than the last of each list.

    A bound lets ties through. Seen from a remote query all candidates tie, and one warp would try them all.
    """
    last = last_slot(job, here)
    least = length_of(gaps, METRIC)
    held = load(job.results, last)
    return closer(least, lowest_key, held, load(job.result_keys, last)) if KEYED else least < held


def insert_length(job: Job, here: int, filled: int, lengths: Array, key: int, counts: Array) -> int:
    """Sort a candidate into the lists of the lanes that it counts for. Returns the number of filled slots."""
    offered = where(counts, lengths, INFINITY)
    slot = last_slot(job, here)
    held = load(job.results, slot)
    while slot != here:
        before = load(job.results, slot - job.stride)
        store(job.results, slot, maximum(before, minimum(held, offered)))
        slot = slot - job.stride
        held = before
    store(job.results, slot, minimum(held, offered))
    return filled


def insert(job: Job, here: int, filled: int, lengths: Array, key: int, counts: Array) -> int:
    """As `insert_length`, with the key.

    Comparing keys at each step would double its cost. So among equal lengths, only the last slot is kept right,
    as it is the next to go. `put_in_order` sees to the others.
    """
    offered = where(counts, lengths, INFINITY)
    slot = last_slot(job, here)
    held = load(job.results, slot)
    held_keys = load(job.result_keys, slot)
    enters = counts & closer(offered, key, held, held_keys)
    while slot != here:
        before = load(job.results, slot - job.stride)
        before_keys = load(job.result_keys, slot - job.stride)
        passes = offered < before
        store(job.result_keys, slot, where(passes, before_keys, where(enters, key, held_keys)))
        store(job.results, slot, maximum(before, minimum(held, offered)))
        slot = slot - job.stride
        held = before
        held_keys = before_keys
        enters = passes
    store(job.result_keys, slot, where(enters, key, held_keys))
    store(job.results, slot, minimum(held, offered))
    break_tie(job, here, last_slot(job, here))
    return filled


def break_tie(job: Job, here: int, slot: int) -> None:
    """Give a slot the highest key among it and the earlier ones of equal length."""
    lengths = load(job.results, slot)
    early = slot
    while early != here:
        early = early - job.stride
        if not ballot((load(job.results, early) == lengths) & (lengths < INFINITY)):
            break
        order_pair(job, early, slot)


def append(job: Job, here: int, filled: int, lengths: Array, key: int, counts: Array) -> int:
    """As `insert`, but the candidate waits in the next free slot until all are filled."""
    slot = here + filled * job.stride
    store(job.results, slot, where(counts, lengths, INFINITY))
    if KEYED:
        store(job.result_keys, slot, where(counts, key, NO_KEY))
    if filled + 1 < 2 * job.k:
        return filled + 1
    sort_waiting(job, here, filled + 1)
    return job.k


take_in = insert
"""Or `insert_length`, or `append`: `fused.bind` chooses."""


def put_in_order(job: Job, here: int, filled: int) -> None:
    """Finish what `take_in` has left."""
    if LONG_LISTS and filled > job.k:
        sort_waiting(job, here, filled)
    if KEYED and not LONG_LISTS:
        for place in range(1, job.k - 1):
            break_tie(job, here, last_slot(job, here) - place * job.stride)


def sort_waiting(job: Job, here: int, filled: int) -> None:
    """A bitonic sort, as its steps are the same for all lanes. Each round merges runs into ones of `size`."""
    size = 2
    while size < 2 * filled:
        first = job.k // size * size  # Runs within the list are in order already.
        order_pairs(job, here, first, filled, size - 1)
        apart = size // 4
        while apart:
            order_pairs(job, here, first, filled, apart)
            apart = apart // 2
        size = 2 * size


def order_pairs(job: Job, here: int, first: int, filled: int, bits: int) -> None:
    """Put in order each two filled slots whose numbers differ in the given bits."""
    for place in range(first, filled):
        partner = place ^ bits
        if place < partner and partner < filled:
            order_pair(job, here + place * job.stride, here + partner * job.stride)


def order_pair(job: Job, early: int, late: int) -> None:
    early_lengths = load(job.results, early)
    late_lengths = load(job.results, late)
    if KEYED:
        early_keys = load(job.result_keys, early)
        late_keys = load(job.result_keys, late)
        swap = closer(late_lengths, late_keys, early_lengths, early_keys)
        store(job.result_keys, early, where(swap, late_keys, early_keys))
        store(job.result_keys, late, where(swap, early_keys, late_keys))
    store(job.results, early, minimum(early_lengths, late_lengths))
    store(job.results, late, maximum(early_lengths, late_lengths))
