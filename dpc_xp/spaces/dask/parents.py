"""δ and parent; and the nearest point to rows that are not among the points."""

from functools import partial

from ...arrays import Array, indices_of, namespace, running_count, take
from ...engines.seam import NO_KEY
from ...geometry.elementwise import minimum
from ..clouds import Clouds
from ..indexed.peaks import farthest, find_parents
from .edges import settle
from .parts import Parts
from .routes import Route
from .setup import Setup, ranked
from .splits import divide
from .tables import Table, join, only, patch, select, size_of
from .tasks import Task, Tasks, each, fetch, keep, once


def find_links(parts: Parts, tables: Tasks) -> tuple[Tasks, Task]:
    """Return each point's "climb", and its parent's id and row, "parent" and "parent_row"; and the root."""
    setup = parts.setup
    (tops,) = keep([once(join, each(_densest, tables))])
    (root,) = keep([once(_densest, tops)])
    length = max(fetch(each(_farthest, tables, root=root, setup=setup)))
    first = each(_link_within, tables, tops=tops, setup=setup)
    links = settle(parts, tables, first, partial(_offer, setup=setup), partial(_decide, setup=setup))
    return keep(each(_with_climb, links, root_length=length)), root


def nearest_points(parts: Parts, tables: Tasks, rows: Tasks) -> Tasks:
    """For tables of "coordinates", return the "id" of the nearest point, and the "distance" to it."""
    setup, splits = parts.setup, parts.splits
    route = Route(each(lambda table: divide(splits, table["coordinates"]), rows), parts.count)
    first = each(_nearest_within, tables, route.send(rows, "coordinates"), setup=setup)
    links = settle(parts, tables, first, partial(_offer, setup=setup), partial(_decide, setup=setup))
    return keep(route.answer(each(_with_distance, links, setup=setup)))


def count_denser(part: Table, asking: Table) -> Array:
    """Return how many of a part's points are denser than each asking point."""
    count = size_of(asking)
    # Those who ask come first, so that a point is not denser than itself.
    order, rank = ranked(join([only(asking, "rho", "row"), only(part, "rho", "row")]))
    return take(running_count(order >= count), rank[:count])


def _nearest(indexed: Table, asking: Table, setup: Setup) -> tuple[Array, Array]:
    """Return the length to the nearest point and its slot, or −1. Who asks with a ρ wants a denser one."""
    (order, rank), limit = ranked(indexed), count_denser(indexed, asking) if "rho" in asking else NO_KEY
    length, found = setup.search(indexed).nearest_to(asking["coordinates"], rank, limit)
    slots = take(order, minimum(found, size_of(indexed) - 1))
    return length, namespace(slots).where(found == NO_KEY, -1, slots)


def _links(table: Table, length: Array, slots: Array) -> Table:
    parents = select({"parent": table["id"], "parent_row": table["row"]}, slots)
    return {"length": length} | {name: namespace(x).where(slots < 0, -1, x) for name, x in parents.items()}


def _link_within(part: Table, tops: Table, setup: Setup) -> tuple[Table, Table]:
    order, rank = ranked(part)
    length, slots = find_parents(setup.search(part), order, rank, order[:1])
    # A part's densest point need look no farther than to the densest point of another. The root has none.
    outward, found = _nearest(setup.indexed(tops), select(part, order[:1]), setup)
    reach = patch({"reach": length}, order[:1], {"reach": namespace(found).where(found < 0, 0, outward)})
    return only(part, "coordinates", "rho", "row"), _links(part, length, slots) | reach


def _nearest_within(part: Table, inbox: list[Table], setup: Setup) -> tuple[Table, Table]:
    asking = join(inbox)
    nothing = asking["coordinates"][0, :0], part["place"][:0]
    length, slots = _nearest(part, asking, setup) if size_of(asking) else nothing
    return asking, _links(part, length, slots) | {"reach": length}


def _offer(part: Table, unsettled: Table, setup: Setup) -> Array:
    return _nearest(part, unsettled, setup)[1]


def _decide(unsettled: Table, offers: list[Table], setup: Setup) -> Table:
    offered = join(offers)
    if not size_of(offered):  # Only the root asked.
        return {"length": unsettled["reach"], "parent": -1, "parent_row": -1}
    offered = setup.indexed(offered)
    return _links(offered, *_nearest(offered, unsettled, setup))


def _densest(table: Table) -> Table:
    tied = indices_of(table["rho"] == namespace(table["rho"]).max(table["rho"]))
    table = select(only(table, "coordinates", "rho", "row", "id"), tied)
    return select(table, ranked(table)[0][:1])


def _farthest(part: Table, root: Table, setup: Setup) -> float:
    return float(farthest(setup.search(part), Clouds(1, size_of(part)), root["coordinates"])[0])


def _with_climb(links: Table, root_length: float) -> Table:
    length = namespace(links["length"]).where(links["parent"] < 0, root_length, links["length"])
    return only(links, "parent", "parent_row") | {"climb": length}


def _with_distance(links: Table, setup: Setup) -> Table:
    return {"id": links["parent"], "distance": setup.metric.distance(links["length"])}
