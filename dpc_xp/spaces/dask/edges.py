"""Getting a part the points beyond its edge that bear on its answers.

Within a fixed distance, the parts simply exchange their edges. Otherwise each part answers for itself first.
A point is *unsettled* if the ball that holds its answer touches another part, and only such points travel.
"""

from collections.abc import Callable
from functools import partial

from ...arrays import (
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
from ...engines.seam import NO_KEY
from ...geometry import rules
from ...geometry.elementwise import minimum
from ...geometry.index import GROUP
from ...geometry.metrics import Metric
from ..clouds import Clouds
from ..indexed.planner import SLACK
from .parts import Parts
from .routes import Route
from .setup import Setup
from .tables import Picks, Table, join, patch, select, size_of, split
from .tasks import Tasks, each, keep, keep_items

MOST_COPIES, SMALL_PART = 8, 2**17
"""A part may send out this many copies of its points. Below a size, that does no harm and is allowed."""

Question = Callable[[Table], Table]
"""Computes columns for an indexed table."""


def with_edges(parts: Parts, tables: Tasks, distance: HostArray, question: Question) -> Tasks:
    """Ask a question in which no two points count for each other unless they are nearer than a distance."""
    route = edge_route(parts, tables, distance)
    return keep(each(among, tables, route.send(tables), question=question, setup=parts.setup))


def edge_route(parts: Parts, tables: Tasks, distance: HostArray) -> Route:
    """Send each point to the other parts that are at most a distance away."""
    numbers = range(parts.count)
    return Route(
        each(_edge, tables, numbers, boxes=parts.boxes, distance=distance, setup=parts.setup), parts.count
    )


def with_neighbours(parts: Parts, tables: Tasks, k: int, question: Question) -> Tasks:
    """Ask a question that looks at each point's k nearest, and gives the length to the last as "reach"."""
    first = each(lambda part: (part, question(part)), tables)
    offer, decide = (
        partial(offer_neighbours, k=k, setup=parts.setup),
        partial(among, question=question, setup=parts.setup),
    )
    return settle(parts, tables, first, offer, decide)


def offer_neighbours(part: Table, unsettled: Table, k: int, setup: Setup) -> Array:
    # One more, as in its own part a point finds itself.
    bound = rules.measure_of(minimum(unsettled["reach"], setup.metric.ceiling), setup.metric.kind)
    places = setup.search(part).nearest_within(unsettled["coordinates"], part["place"], k + 1, bound)
    slots = take(invert(part["place"]), minimum(places, size_of(part) - 1))
    return namespace(slots).where(places == NO_KEY, -1, slots)


def settle(
    parts: Parts,
    tables: Tasks,
    first: Tasks,
    offer: Callable[[Table, Table], Array],
    decide: Callable[[Table, list[Table]], Table],
) -> Tasks:
    """Return the answers that the whole cloud gives, from those that each part gives by itself.

    `first` has two tables a part: the points that ask, and their answers, with the balls' radii as "reach".
    offer(part, unsettled) returns the slots of the points that may bear on each unsettled one, padded with −1.
    decide(unsettled, offers) answers again, from the offers of all parts that were touched, their own included.
    """
    return keep(each(_decide, *second_opinions(parts, tables, first, offer), decide=decide))


def second_opinions(
    parts: Parts, tables: Tasks, first: Tasks, offer: Callable[[Table, Table], Array]
) -> tuple[Tasks, Tasks, Tasks]:
    """The first half of `settle`. Returns each part's answers, its unsettled points, and the offers."""
    numbers, metric = range(parts.count), parts.setup.metric
    answers, unsettled, picks = keep_items(
        each(_find_unsettled, first, numbers, boxes=parts.boxes, metric=metric), 3
    )
    route = Route(picks, parts.count)
    offers = route.reply(each(_offer, tables, route.send(unsettled), offer=offer))
    return answers, unsettled, offers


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
                "out; lower dc, max_gap or n_neighbors, use fewer columns, or raise the setting dpc_xp.part_rows."
            )
    return picks


def _edge(part: Table, number: int, boxes: Table, distance: HostArray, setup: Setup) -> Picks:
    here, bound = part["coordinates"], setup.search(part).bound_below(distance, Clouds(1, size_of(part)))
    return _touching(here, full(size_of(part), bound, here), boxes, number, setup.metric)


def among(asking: Table, others: list[Table], question: Question, setup: Setup) -> Table:
    """Ask a question of some points together with others, and return the answers of the former."""
    rest = join(others)
    own = {name: asking[name] for name in rest} | {"entry": arange(size_of(asking), rest["row"])}
    table = setup.indexed(join([own, rest | {"entry": full(size_of(rest), -1, own["entry"])}]))
    kept = indices_of(table["entry"] >= 0)
    return select(question(table), kept[invert(table["entry"][kept])])


def _find_unsettled(first: tuple[Table, Table], number: int, boxes: Table, metric: Metric) -> list[object]:
    asking, answers = first[0], dict(first[1])
    reach = answers.pop("reach")
    xp = namespace(reach)
    picks = _touching(asking["coordinates"], rules.measure_of(reach, metric.kind), boxes, number, metric)
    at = distinct(xp.concat([arange(0, reach), *picks.values()]))
    picks = {other: xp.searchsorted(at, entries) for other, entries in picks.items()}
    unsettled = select(asking | {"reach": reach}, at) | {"at": at}
    return [answers, unsettled, picks | {number: arange(at.shape[0], at)}]


def _offer(part: Table, inbox: list[Table], offer: Callable[[Table, Table], Array]) -> list[Table]:
    unsettled = join(inbox)
    slots = offer(part, unsettled) if size_of(unsettled) else unsettled["at"]
    by_sender = (table["slot"] for table in split({"slot": slots}, [size_of(table) for table in inbox]))
    return [select(part, distinct(own[own >= 0])) for own in by_sender]


def _decide(
    answers: Table, unsettled: Table, offers: list[Table], decide: Callable[[Table, list[Table]], Table]
) -> Table:
    return patch(answers, unsettled["at"], decide(unsettled, offers)) if size_of(unsettled) else answers
