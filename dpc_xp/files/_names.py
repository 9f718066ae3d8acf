"""What columns are called."""

from collections.abc import Iterable


def axes_among(names: Iterable[str]) -> list[str]:
    """The columns called x, y and (if there is one) z, in any case; none unless x and y are there."""
    by_axis = {name.lower(): name for name in reversed(list(names))}
    return [by_axis[axis] for axis in "xyz" if axis in by_axis] if {"x", "y"} <= by_axis.keys() else []


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """`names`, with _1, _2, ... appended to any that is reserved or repeats an earlier one."""
    names = list(names)
    original, taken = set(names), set(reserved)
    result = []
    for name in names:
        candidate, count = name, 0
        while candidate in taken or (count and candidate in original):
            count += 1
            candidate = f"{name}_{count}"
        taken.add(candidate)
        result.append(candidate)
    return result


def output_names(names: Iterable[str], added: Iterable[str]) -> list[str]:
    """What an input's columns are called in an output that gains the columns `added`."""
    # A header of bare numbers would be read back as a point.
    spelled = (f"column_{name}" if name.isdecimal() else name for name in names)
    return distinct(spelled, reserved=added)
