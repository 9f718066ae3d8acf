"""The fused tile loop, one source for the CPU and for CUDA.

A tile is a few blocks of 32 queries and a group of 32 candidate blocks. Each query is a *lane*: an element of a
vector on the CPU, a thread of a warp in CUDA. All lanes take every branch together, and the same 32 lanes
also test 32 boxes or 32 candidates at once. Nothing here runs as plain Python: `fused.bind` hands these
functions and the rules to an engine, which supplies the names of `intrinsics`.

A set of lanes is the bits of an integer. `bits & (bits - 1)` drops its first lane.
"""

from ..arrays import Array
from ..geometry.elementwise import maximum, minimum
from ..geometry.index import BLOCK
from ..geometry.rules import (
    add_axis,
    admits,
    around,
    axis_measure,
    gaussian,
    interval_gap,
    interval_span,
    length_of,
    measure_of,
)
from .intrinsics import (
    AXES,
    INFINITY,
    METRIC,
    PERIODIC,
    QUOTA,
    ballot,
    count_lanes,
    first_lane,
    lane_at,
    lane_max,
    lane_min,
    lanes_in,
    load,
    store,
    to_integer,
    where,
)
from .job import Job
from .lists import last_slot, may_improve, put_in_order, take_in
from .sets import roots_of, unite

TILE_BLOCKS = 8
"""Query blocks in a tile. The kernel prunes single blocks faster than the planner could."""


def axes_of(job: Job) -> int:
    return AXES if AXES else job.axes


def run_offset(job: Job, run: int) -> int:
    return run * axes_of(job) * BLOCK


def item_offset(job: Job, item: int) -> int:
    return run_offset(job, item // BLOCK) + item % BLOCK


def axis_gaps(job: Job, lows: Array, highs: Array, low: float, high: float, axis: int) -> Array:
    gaps = interval_gap(lows, highs, low, high)
    if PERIODIC:
        gaps = around(gaps, interval_span(lows, highs, low, high), job.period[axis])
    return axis_measure(gaps, METRIC)


def box_gaps(job: Job, lows: Array, highs: Array, run: int, low: Array, high: Array, item: int) -> Array:
    """The gaps from a run of 32 boxes to one box. Points are boxes whose corners coincide."""
    many = run_offset(job, run)
    one = item_offset(job, item)
    gaps = axis_gaps(job, load(lows, many), load(highs, many), low[one], high[one], 0)
    for axis in range(1, axes_of(job)):
        many = many + BLOCK
        one = one + BLOCK
        term = axis_gaps(job, load(lows, many), load(highs, many), low[one], high[one], axis)
        gaps = add_axis(gaps, term, METRIC)
    return gaps


def axis_measures(job: Job, many: Array, one: float, axis: int) -> Array:
    difference = many - one
    if PERIODIC:
        difference = around(abs(difference), abs(difference), job.period[axis])
    return axis_measure(difference, METRIC)


def point_measures(job: Job, points: Array, block: int, others: Array, other: int, member: int) -> Array:
    """The measures from the points of one block to a member of another."""
    many = run_offset(job, block)
    one = run_offset(job, other) + member
    measures = axis_measures(job, load(points, many), others[one], 0)
    for axis in range(1, axes_of(job)):
        term = axis_measures(job, load(points, many + axis * BLOCK), others[one + axis * BLOCK], axis)
        measures = add_axis(measures, term, METRIC)
    return measures


def group_gaps(job: Job, block: int, group: int, top_limit: int) -> Array:
    """The gaps from a query block to each block of a group; infinite where no key would be admitted."""
    gaps = box_gaps(job, job.lows, job.highs, group, job.query_lows, job.query_highs, block)
    return where(load(job.block_keys, group * BLOCK) < top_limit, gaps, INFINITY)


def members_near(job: Job, block: int, other: int, reach: float, top_limit: int) -> int:
    """The candidates of block `other` that are within reach of the query block's box, as bits."""
    gaps = box_gaps(job, job.points, job.points, other, job.query_lows, job.query_highs, block)
    return ballot((gaps <= reach) & (load(job.keys, other * BLOCK) < top_limit))


def add_value(job: Job, total: Array, counts: Array, measures: Array, sharpness: Array, point: int) -> Array:
    return where(counts, total + to_integer(job.values[point]), total)


def add_gaussian(
    job: Job, total: Array, counts: Array, measures: Array, sharpness: Array, point: int
) -> Array:
    terms = gaussian(measures, sharpness, METRIC) * job.values[point]
    return total + to_integer(where(counts, terms, 0.0))


def keep_largest(
    job: Job, best: Array, counts: Array, measures: Array, sharpness: Array, point: int
) -> Array:
    return where(counts, maximum(best, job.values[point]), best)


accumulate = add_value
"""One of the three above: `fused.bind` chooses."""


def sweep_within(job: Job, run: int) -> None:
    """Accumulate, for one block of queries, every candidate within their fixed bounds."""
    block = job.first_block + run
    here = run * BLOCK
    bound = load(job.bound, here)
    own = load(job.own, here)
    limit = load(job.limit, here)
    sharpness = load(job.sharpness, here)
    result = load(job.results, here)
    reach = lane_max(bound)
    top_limit = lane_max(limit)
    for tile in range(job.starts[run // TILE_BLOCKS], job.starts[run // TILE_BLOCKS + 1]):
        group = job.groups[tile]
        blocks = ballot(group_gaps(job, block, group, top_limit) <= reach)
        while blocks:
            other = group * BLOCK + first_lane(blocks)
            blocks = blocks & (blocks - 1)
            members = members_near(job, block, other, reach, top_limit)
            while members:
                member = first_lane(members)
                members = members & (members - 1)
                point = other * BLOCK + member
                measures = point_measures(job, job.query_points, block, job.points, other, member)
                counts = (measures <= bound) & admits(job.keys[point], own, limit)
                result = accumulate(job, result, counts, measures, sharpness, point)
            if QUOTA:
                bound = where(result < job.quota, bound, -1.0)
                reach = lane_max(bound)
    store(job.results, here, result)


def outside_of(roots: Array, asking: Array, theirs: Array) -> int:
    """The candidates, as bits, but for those that are in one set with all the asking queries."""
    root = lane_at(roots, first_lane(ballot(asking)))
    return ballot(theirs != (-1 if ballot(asking & (roots != root)) else root))


def unite_blocks(
    job: Job, block: int, other: int, members: int, known: Array, bound: Array, limit: Array
) -> Array:
    """Unite the queries with some candidates of block `other`. Returns the queries' roots, once `known`."""
    roots = known
    theirs = roots_of(job, other)
    waiting = members & outside_of(roots, limit > 0, theirs)
    while waiting:
        member = first_lane(waiting)
        waiting = waiting & (waiting - 1)
        root = lane_at(theirs, member)
        measures = point_measures(job, job.query_points, block, job.points, other, member)
        touching = ballot((measures <= bound) & (roots != root) & (job.keys[other * BLOCK + member] < limit))
        while touching:
            own_root = lane_at(roots, first_lane(touching))
            touching = touching & ballot(roots != own_root)
            unite(job, own_root, root)
            gone = maximum(own_root, root)
            root = minimum(own_root, root)
            roots = where(roots == gone, root, roots)
            theirs = where(theirs == gone, root, theirs)
            waiting = waiting & outside_of(roots, limit > 0, theirs)
    return roots


def sweep_unite(job: Job, run: int) -> None:
    """Unite one block of queries with every candidate within their bounds. Blocks of one set are passed over."""
    block = job.first_block + run
    bound = load(job.bound, run * BLOCK)
    limit = load(job.limit, run * BLOCK)
    reach = lane_max(bound)
    top_limit = lane_max(limit)
    roots = roots_of(job, block)
    for tile in range(job.starts[run // TILE_BLOCKS], job.starts[run // TILE_BLOCKS + 1]):
        group = job.groups[tile]
        blocks = ballot(group_gaps(job, block, group, top_limit) <= reach)
        while blocks:
            other = group * BLOCK + first_lane(blocks)
            blocks = blocks & (blocks - 1)
            members = outside_of(roots, limit > 0, load(job.values, other * BLOCK))
            if members:
                members = members & members_near(job, block, other, reach, top_limit)
            if members:
                roots = unite_blocks(job, block, other, members, roots, bound, limit)


def tightened(job: Job, here: int, bound: Array) -> Array:
    return minimum(bound, measure_of(load(job.results, last_slot(job, here)), METRIC))


def members_wanted(job: Job, block: int, other: int, needy: int, bound: Array, limit: Array) -> int:
    """The candidates of block `other` that are within the bound of one of a few queries, as bits."""
    keys = load(job.keys, other * BLOCK)
    waiting = needy
    members = needy & ~needy  # No lanes, in the type of a ballot: see `translate`.
    while waiting:
        lane = first_lane(waiting)
        waiting = waiting & (waiting - 1)
        measures = point_measures(job, job.points, other, job.query_points, block, lane)
        members = members | ballot((measures <= lane_at(bound, lane)) & (keys < lane_at(limit, lane)))
    return members


def sweep_nearest(job: Job, run: int) -> None:
    """Find the nearest candidates of one block of queries, taking near blocks first to tighten the bounds."""
    block = job.first_block + run
    here = run * BLOCK
    bound = load(job.bound, here)
    own = load(job.own, here)
    limit = load(job.limit, here)
    floor = load(job.floor, here)
    filled = job.k
    for tile in range(job.starts[run // TILE_BLOCKS], job.starts[run // TILE_BLOCKS + 1]):
        group = job.groups[tile]
        # One remote query stretches the reach of its whole block, so ask which lanes need a node themselves.
        own_gaps = box_gaps(
            job, job.query_points, job.query_points, block, job.group_lows, job.group_highs, group
        )
        asking = (own_gaps <= bound) & (job.group_keys[group] < limit)
        if not ballot(asking):
            continue
        asking = asking & may_improve(job, here, own_gaps, job.group_keys[group])
        if not ballot(asking):
            continue
        reach = lane_max(where(asking, bound, -1.0))
        top_limit = lane_max(where(asking, limit, 0))
        gaps = group_gaps(job, block, group, top_limit)
        while ballot(gaps <= reach):
            nearest = ballot(gaps == lane_min(gaps))
            nearest = nearest & -nearest  # Its lowest bit.
            gaps = where(lanes_in(nearest), INFINITY, gaps)
            other = group * BLOCK + first_lane(nearest)
            own_gaps = box_gaps(job, job.query_points, job.query_points, block, job.lows, job.highs, other)
            needy = (own_gaps <= bound) & (job.block_keys[other] < limit)
            if not ballot(needy):
                continue
            members = members_near(job, block, other, reach, top_limit)
            if 2 * count_lanes(ballot(needy)) < count_lanes(members):
                members = members_wanted(job, block, other, ballot(needy), bound, limit)
            while members:
                member = first_lane(members)
                members = members & (members - 1)
                key = job.keys[other * BLOCK + member]
                measures = point_measures(job, job.query_points, block, job.points, other, member)
                counts = (measures <= bound) & (measures > floor) & admits(key, own, limit)
                if ballot(counts):
                    filled = take_in(job, here, filled, length_of(measures, METRIC), key, counts)
                    bound = tightened(job, here, bound)
            reach = lane_max(where(asking, bound, -1.0))
    put_in_order(job, here, filled)
    store(job.bound, here, tightened(job, here, bound))
