"""δ and parent; and the nearest point to rows that are not among the points."""

from functools import partial
from typing import NamedTuple

from ..arrays import Array, HostArray, indices_of, namespace, running_count, take, to_host
from ..engines.seam import NO_KEY
from ..geometry.elementwise import minimum
from ..methods.delta import farthest, nearest_denser
from .cloud import Cloud
from .cuts import divide
from .edges import settle
from .routes import Route
from .space import Space, ranked
from .tables import Table, join, only, patch, select, size_of
from .tasks import Tasks, each, fetch, keep, once


class Root(NamedTuple):
    """The densest point, in host arrays of one entry."""

    id: HostArray
    row: HostArray
    rho: HostArray
    delta: HostArray


def find_links(cloud: Cloud, parts: Tasks) -> tuple[Tasks, Root]:
    """Return each point's "delta", and its parent's id and row: "parent" and "parent_row"."""
    space = cloud.space
    (tops,) = keep([once(join, each(_densest, parts))])
    top = once(_densest, tops)
    length = max(fetch(each(_farthest, parts, root=top, space=space)))
    first = each(_link_within, parts, tops=tops, space=space)
    links = settle(cloud, parts, first, partial(_offer, space=space), partial(_decide, space=space))
    (root,) = fetch([once(_describe, top, length, space=space)])
    return keep(each(_with_delta, links, root_length=length, space=space)), root


def nearest_points(cloud: Cloud, parts: Tasks, rows: Tasks) -> Tasks:
    """For tables of "coordinates", return the "id" of the nearest point, and the "distance" to it."""
    space, cuts = cloud.space, cloud.cuts
    route = Route(each(lambda table: divide(cuts, table["coordinates"]), rows), cloud.n_parts)
    first = each(_nearest_within, parts, route.send(rows, "coordinates"), space=space)
    links = settle(cloud, parts, first, partial(_offer, space=space), partial(_decide, space=space))
    return route.answer(each(_as_hosts, links, space=space))


def count_denser(part: Table, asking: Table) -> Array:
    """Return how many of a part's points are denser than each asking point."""
    count = size_of(asking)
    # Those who ask come first, so that a point is not denser than itself.
    order, rank = ranked(join([only(asking, "rho", "row"), only(part, "rho", "row")]))
    return take(running_count(order >= count), rank[:count])


def _nearest(indexed: Table, asking: Table, space: Space) -> tuple[Array, Array]:
    """Return the length to the nearest point and its slot, or −1. Who asks with a ρ wants a denser one."""
    (order, rank), limit = ranked(indexed), count_denser(indexed, asking) if "rho" in asking else NO_KEY
    length, found = space.search(indexed).nearest_to(asking["coordinates"], rank, limit)
    slots = take(order, minimum(found, size_of(indexed) - 1))
    return length, namespace(slots).where(found == NO_KEY, -1, slots)


def _links(table: Table, length: Array, slots: Array) -> Table:
    parents = select({"parent": table["id"], "parent_row": table["row"]}, slots)
    return {"length": length} | {name: namespace(x).where(slots < 0, -1, x) for name, x in parents.items()}


def _link_within(part: Table, tops: Table, space: Space) -> tuple[Table, Table]:
    order, rank = ranked(part)
    length, slots = nearest_denser(space.points(part), order, rank)
    # A part's densest point need look no farther than to the densest point of another. The root has none.
    outward, found = _nearest(space.indexed(tops), select(part, order[:1]), space)
    reach = patch({"reach": length}, order[:1], {"reach": namespace(found).where(found < 0, 0, outward)})
    return only(part, "coordinates", "rho", "row"), _links(part, length, slots) | reach


def _nearest_within(part: Table, inbox: list[Table], space: Space) -> tuple[Table, Table]:
    asking = join(inbox)
    nothing = asking["coordinates"][0, :0], part["place"][:0]
    length, slots = _nearest(part, asking, space) if size_of(asking) else nothing
    return asking, _links(part, length, slots) | {"reach": length}


def _offer(part: Table, doubts: Table, space: Space) -> Array:
    return _nearest(part, doubts, space)[1]


def _decide(doubts: Table, offers: list[Table], space: Space) -> Table:
    offered = join(offers)
    if not size_of(offered):  # Only the root asked.
        return {"length": doubts["reach"], "parent": -1, "parent_row": -1}
    offered = space.indexed(offered)
    return _links(offered, *_nearest(offered, doubts, space))


def _densest(table: Table) -> Table:
    tied = indices_of(table["rho"] == namespace(table["rho"]).max(table["rho"]))
    table = select(only(table, "coordinates", "rho", "row", "id"), tied)
    return select(table, ranked(table)[0][:1])


def _farthest(part: Table, root: Table, space: Space) -> float:
    return float(farthest(space.points(part), root["coordinates"])[0])


def _describe(top: Table, length: float, space: Space) -> Root:
    delta = space.metric.distance(namespace(top["rho"]).full_like(top["coordinates"][0, :], length))
    return Root(*map(to_host, (top["id"], top["row"], top["rho"], delta)))


def _with_delta(links: Table, root_length: float, space: Space) -> Table:
    length = namespace(links["length"]).where(links["parent"] < 0, root_length, links["length"])
    return only(links, "parent", "parent_row") | {"delta": space.metric.distance(length)}


def _as_hosts(links: Table, space: Space) -> Table:
    return {"id": links["parent"], "distance": space.metric.distance(links["length"])}
