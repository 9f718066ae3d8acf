"""Splitting space into parts of about equal size. No result depends on where the splits fall."""

from dataclasses import dataclass

from ...arrays import Array, arange, indices_of, kth_smallest, namespace, take
from .tables import Picks


@dataclass(frozen=True)
class Split:
    """A plane across an axis. On either side is another split, or the number of a part."""

    axis: int
    value: float
    below: "Split | int"
    above: "Split | int"


def split_up(sample: Array, wanted: int, first: int = 0) -> tuple[Split | int, int]:
    """Split `(axes, n)` coordinates into up to `wanted` parts, none empty, numbered from `first`.

    Returns the splits, and the next free number.
    """
    xp = namespace(sample)
    spread = xp.mean(abs(sample - kth_smallest(sample, sample.shape[1] // 2)[:, None]), axis=1)
    axis = int(xp.argmax(spread))
    if wanted == 1 or not float(spread[axis]):
        return first, first + 1
    values, share = sample[axis, :], wanted // 2
    value = max(
        float(kth_smallest(values, values.shape[0] * share // wanted)),
        float(xp.min(values[values > xp.min(values)])),
    )
    # Ties may have moved the split, so share the parts out as the points are.
    share = min(max(round(wanted * int(xp.count_nonzero(values < value)) / values.shape[0]), 1), wanted - 1)
    below, first = split_up(take(sample, indices_of(values < value)), share, first)
    above, first = split_up(take(sample, indices_of(values >= value)), wanted - share, first)
    return Split(axis, value, below, above), first


def divide(split: Split | int, coordinates: Array, entries: Array = None) -> Picks:
    """Pick each point, or each given entry, for the part that it lies in. They keep their order."""
    if entries is None:
        entries = arange(coordinates.shape[1], coordinates, namespace(coordinates).int32)
    if isinstance(split, int):
        return {split: entries} if entries.shape[0] else {}
    below = take(coordinates[split.axis, :], entries) < split.value
    sides = (split.below, entries[below]), (split.above, entries[~below])
    return {n: x for side, at in sides if at.shape[0] for n, x in divide(side, coordinates, at).items()}
