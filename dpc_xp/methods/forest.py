"""Forests stored as arrays of links, walked by pointer doubling: log n array steps, however deep they are."""

from ..arrays import Array, arange, namespace


def follow(link: Array) -> Array:
    """Return the end of each chain of links. An end links to itself."""
    xp = namespace(link)
    while True:
        # Checking makes a device wait, so take several steps between checks.
        for _ in range(3):
            before, link = link, link[link]
        if bool(xp.all(link == before)):
            return link


def cut_at(parent: Array, ends: Array) -> Array:
    """Return the first point marked in `ends`, or else the root, on the way up from each point."""
    return follow(namespace(parent).where(ends | (parent < 0), arange(parent.shape[0], parent), parent))
