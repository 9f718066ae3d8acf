"""Getting a part the points beyond its edge that bear on its answers.

Within a fixed distance, the parts simply exchange their edges. Otherwise each part answers for itself first.
A point is in *doubt* if the ball that holds its answer touches another part, and only such points travel.
"""

from collections.abc import Callable
from functools import partial

from ..arrays import (
    Array,
    HostArray,
    arange,
    coarsen,
    distinct,
    flat,
    full,
    indices_of,
    invert,
    namespace,
    take,
    to_host,
)
from ..engines.seam import NO_KEY
from ..geometry import rules
from ..geometry.elementwise import minimum
from ..geometry.index import GROUP
from ..geometry.metrics import Metric
from ..methods.density import bound_below
from ..neighbours.planner import SLACK
from .cloud import Cloud
from .routes import Route
from .space import Space
from .tables import Picks, Table, join, patch, select, size_of, split
from .tasks import Tasks, each, keep, keep_items

MOST_COPIES, SMALL_PART = 8, 2**17
"""A part may send out this many copies of its points. Below a size, that does no harm and is allowed."""

Method = Callable[[Table], Table]
"""Computes columns for an indexed table."""


def with_edges(cloud: Cloud, parts: Tasks, distance: HostArray, method: Method) -> Tasks:
    """Run a method in which no two points count for each other unless they are nearer than a distance."""
    numbers, space = range(cloud.n_parts), cloud.space
    edges = each(_edge, parts, numbers, boxes=cloud.boxes, distance=distance, space=space)
    route = Route(edges, cloud.n_parts)
    return keep(each(_among, parts, route.send(parts), method=method, space=space))


def with_neighbours(cloud: Cloud, parts: Tasks, k: int, method: Method) -> Tasks:
    """Run a method that looks at each point's k nearest, and gives the length to the last as "reach"."""
    space = cloud.space

    def answer(part: Table) -> tuple[Table, Table]:
        return part, method(part)

    def offer(part: Table, doubts: Table) -> Array:
        # One more, as in its own part a point finds itself.
        bound = rules.measure_of(minimum(doubts["reach"], space.metric.ceiling), space.metric.kind)
        places = space.search(part).nearest_within(doubts["coordinates"], part["place"], k + 1, bound)
        slots = take(invert(part["place"]), minimum(places, size_of(part) - 1))
        return namespace(slots).where(places == NO_KEY, -1, slots)

    return settle(cloud, parts, each(answer, parts), offer, partial(_among, method=method, space=space))


def settle(
    cloud: Cloud,
    parts: Tasks,
    first: Tasks,
    offer: Callable[[Table, Table], Array],
    decide: Callable[[Table, list[Table]], Table],
) -> Tasks:
    """Return the answers that the whole cloud gives, from those that each part gives by itself.

    `first` has two tables a part: the points that ask, and their answers, with the balls' radii as "reach".
    offer(part, doubts) returns the slots of the points that may bear on each doubt, padded with −1.
    decide(doubts, offers) answers again, from the offers of all parts that were touched, their own included.
    """
    numbers, metric = range(cloud.n_parts), cloud.space.metric
    answers, doubts, picks = keep_items(each(_doubt, first, numbers, boxes=cloud.boxes, metric=metric), 3)
    route = Route(picks, cloud.n_parts)
    offers = route.reply(each(_offer, parts, route.send(doubts), offer=offer))
    return keep(each(_decide, answers, doubts, offers, decide=decide))


def _touching(coordinates: Array, bound: Array, boxes: Table, own: int, metric: Metric) -> Picks:
    """Pick each point for the other parts whose boxes are within its bound, a measure."""
    xp, size, bound = namespace(bound), bound.shape[0], bound * SLACK
    if not size:
        return {}
    low, high = boxes["low"][:, :, None], boxes["high"][:, :, None]
    # Runs of the index are compact, so most of them rule a part out at once.
    runs = coarsen("min", coordinates, GROUP)[:, None, :], coarsen("max", coordinates, GROUP)[:, None, :]
    near = metric.gap(*runs, low, high) <= coarsen("max", bound, GROUP)
    picks, allowed = {}, min(MOST_COPIES, 0.9 * (size_of(boxes) - 1)) * max(size, SMALL_PART)
    for other in set(to_host(indices_of(xp.any(near, axis=1))).tolist()) - {own}:
        entries = flat(indices_of(near[other, :])[:, None] * GROUP + arange(GROUP, bound))
        entries = entries[entries < size]
        here = take(coordinates, entries)
        entries = entries[metric.gap(here, here, low[:, other], high[:, other]) <= bound[entries]]
        if entries.shape[0]:
            picks[other], allowed = entries, allowed - entries.shape[0]
        if allowed < 0:
            raise ValueError(
                f"The edge of a part of {size:,} points is nearly everything, so Dask cannot share the work "
                "out; lower dc or n_neighbors, use fewer columns, or raise the setting dpc_xp.part_rows."
            )
    return picks


def _edge(part: Table, number: int, boxes: Table, distance: HostArray, space: Space) -> Picks:
    bound = full(size_of(part), bound_below(space.points(part), distance), part["coordinates"])
    return _touching(part["coordinates"], bound, boxes, number, space.metric)


def _among(asking: Table, others: list[Table], method: Method, space: Space) -> Table:
    """Run a method on some points together with others, and return the answers of the former."""
    rest = join(others)
    own = {name: asking[name] for name in rest} | {"entry": arange(size_of(asking), rest["row"])}
    table = space.indexed(join([own, rest | {"entry": full(size_of(rest), -1, own["entry"])}]))
    kept = indices_of(table["entry"] >= 0)
    return select(method(table), kept[invert(table["entry"][kept])])


def _doubt(first: tuple[Table, Table], number: int, boxes: Table, metric: Metric) -> list[object]:
    asking, answers = first[0], dict(first[1])
    reach = answers.pop("reach")
    xp = namespace(reach)
    picks = _touching(asking["coordinates"], rules.measure_of(reach, metric.kind), boxes, number, metric)
    at = distinct(xp.concat([arange(0, reach), *picks.values()]))
    picks = {other: xp.searchsorted(at, entries) for other, entries in picks.items()}
    doubts = select(asking | {"reach": reach}, at) | {"at": at}
    return [answers, doubts, picks | {number: arange(at.shape[0], at)}]


def _offer(part: Table, inbox: list[Table], offer: Callable[[Table, Table], Array]) -> list[Table]:
    doubts = join(inbox)
    slots = offer(part, doubts) if size_of(doubts) else doubts["at"]
    by_sender = (table["slot"] for table in split({"slot": slots}, [size_of(table) for table in inbox]))
    return [select(part, distinct(own[own >= 0])) for own in by_sender]


def _decide(
    answers: Table, doubts: Table, offers: list[Table], decide: Callable[[Table, list[Table]], Table]
) -> Table:
    return patch(answers, doubts["at"], decide(doubts, offers)) if size_of(doubts) else answers
