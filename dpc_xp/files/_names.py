"""What columns and files are called in an output."""

import re
from collections.abc import Iterable


def is_unnamed(name: str) -> bool:
    """Whether a column is known only by its number, in an input or in our output of one."""
    return name.removeprefix("column_").isdecimal()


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


def header_words(names: Iterable[str], reserved: Iterable[str]) -> list[str]:
    """`output_names` for a header that is ASCII and parts its words by spaces."""
    return output_names((re.sub(r"[^!-~]", "_", name) or "_" for name in names), reserved)


def plain_laz_name(name: str) -> str:
    """`name` without the .copc that makes readers expect an index, which our output does not have."""
    return re.sub(r"(?i)\.copc(?=\.laz$)", "", name)
