"""What one launch of the kernel works on."""

from typing import NamedTuple

from ..arrays import Array


class Job(NamedTuple):
    """The flat arrays of `seam.Candidates`, `seam.Queries` and `seam.Tiles`, and the results so far."""

    runs: int
    """The number of query blocks."""
    axes: int
    k: int
    first_block: int
    stride: int
    """From a query's result to its next one."""
    quota: int
    period: Array
    points: Array
    lows: Array
    highs: Array
    group_lows: Array
    group_highs: Array
    keys: Array
    block_keys: Array
    group_keys: Array
    values: Array
    """Or the links of the disjoint sets."""
    query_points: Array
    query_lows: Array
    query_highs: Array
    bound: Array
    own: Array
    limit: Array
    floor: Array
    sharpness: Array
    starts: Array
    """The blocks of query node i meet `groups[starts[i]:starts[i + 1]]`."""
    groups: Array
    results: Array
    result_keys: Array
