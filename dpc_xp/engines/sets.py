"""The part of `kernel` that unites disjoint sets, as `arrays.forest.DisjointSets` lays them out in `job.values`.

All blocks work on the links at once, without a lock. A link that is read may be out of date, but then leads to a
member of the same set. Only `unite` changes a root, and it does so atomically.
"""

from ..arrays import Array
from ..geometry.elementwise import maximum, minimum
from ..geometry.index import BLOCK
from .intrinsics import ballot, gather, load, lower, store_where
from .job import Job


def roots_of(job: Job, block: int) -> Array:
    """Return the roots of a block's points, and link the points straight to them."""
    held = load(job.values, block * BLOCK)
    roots = held
    above = gather(job.values, roots)
    while ballot(above != roots):
        roots = above
        above = gather(job.values, roots)
    if ballot(roots != held):
        store_where(job.values, block * BLOCK, roots != held, roots)
    return roots


def unite(job: Job, one: int, other: int) -> None:
    """If the higher of the two is no root any more, what it linked to has to be united as well."""
    high = maximum(one, other)
    low = minimum(one, other)
    while high != low:
        was = lower(job.values, high, low)
        if was == high:
            break
        high = maximum(was, low)
        low = minimum(was, low)
