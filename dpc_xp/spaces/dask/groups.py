"""The groups that short steps connect, across parts.

Each part finds its own groups, and names each by one of its points. The points near the edges then show which
groups touch, and one task joins those.
"""

import numpy as np

from ...arrays import Array, arange, distinct, indices_of, lexsort, namespace, run_starts, take
from ...arrays.forest import join_components
from ...geometry.elementwise import minimum
from .edges import edge_route
from .parts import Parts
from .setup import Setup
from .tables import Picks, Table, join, only, select, size_of
from .tasks import Tasks, beside, each, keep, once


def find_roots(parts: Parts, tables: Tasks, distance: float) -> Tasks:
    """Give the points of a group one of their ids. If the tables have a column "among", only those take steps."""
    setup = parts.setup
    named = keep(each(_name_within_part, tables, distance=distance, setup=setup))
    tables, route = beside(tables, named), edge_route(parts, parts.tables, np.array([distance]))
    inboxes = route.send(tables, "coordinates", "row", "root", "among")
    touching = each(_touching, tables, route.picks, inboxes, distance=distance, setup=setup)
    (renaming,) = keep([once(_renaming, touching)])
    return keep(each(_renamed, named, renaming=renaming))


def _name_within_part(part: Table, distance: float, setup: Setup) -> Table:
    return {"root": part["id"][setup.space(part).connected(distance, part.get("among"))]}


def _touching(part: Table, picks: Picks, inbox: list[Table], distance: float, setup: Setup) -> Table:
    """Return pairs of names, "a" and "b". An own point that is near one received has itself been sent."""
    xp, received = namespace(part["root"]), join(inbox)
    if not size_of(received):
        return {"a": received["root"], "b": received["root"]}
    sent = distinct(xp.concat([arange(0, part["root"]), *picks.values()]))
    near = setup.indexed(join([select(only(part, *received), sent), received]))
    a, b = near["root"], near["root"][setup.space(near).connected(distance, near.get("among"))]
    order = lexsort(a, b)
    a, b = a[order], b[order]
    return select({"a": a, "b": b}, indices_of((run_starts(a) | run_starts(b)) & (a != b)))


def _renaming(touching: list[Table]) -> Table:
    pairs = join(touching)
    xp = namespace(pairs["a"])
    names = distinct(xp.concat([pairs["a"], pairs["b"]]))
    ends = (xp.searchsorted(names, pairs[end]) for end in "ab")
    return {"old": names, "new": names[join_components(arange(names.shape[0], names), *ends)]}


def _renamed(named: Table, renaming: Table) -> Array:
    xp, root, old = namespace(named["root"]), named["root"], renaming["old"]
    if not old.shape[0]:
        return root
    at = minimum(xp.searchsorted(old, root), old.shape[0] - 1)
    return xp.where(old[at] == root, take(renaming["new"], at), root)
