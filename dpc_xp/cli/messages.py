"""The library's errors in the command's words: its flags for Python's arguments, and its files for `X`."""

import argparse
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

import numpy as np

from .arguments import OPTIONS, flag_for

_FLAG_OF = {name: name for name in (*OPTIONS, "device")}
_FLAG_OF |= {"sample_weight": "weight_column", "rho": "rho_column"}
_ALSO_WORDS = {name for name in _FLAG_OF if "_" not in name} - {"dc", "period"}
"""Such as "density" or "noise". Without a value, these are mostly prose."""
_ARGUMENT = rf"(?<![-\w.])({'|'.join(_FLAG_OF)})\b(?:=('[^']*'|\[[^\]]*\]|[-+\w]+(?:\.[-+\w]+)?))?"
_PHRASES = {
    r" \(n_samples=\d+\)": "",
    r"pass X\.compute\(\)( instead)?": "leave --scheduler out",
    r"dpc_xp\.to_device\(X, 'cpu'\)": "--device cpu",
    r"convert degrees with numpy\.radians, or on the command line ": "",
    r"the setting dpc_xp\.part_rows": "DASK_DPC_XP__PART_ROWS",
    r", with None for": ", with none for",
    r"\bX\[": "entry [",
    r"^X\b": "The input",
    r"\bX\b": "the input",
}


@contextmanager
def in_flags(args: argparse.Namespace, rows: Sequence[int] = ()) -> Iterator[None]:
    """Reword what the library raises. `rows` counts those of each input."""
    try:
        yield
    except (ValueError, TypeError, MemoryError) as error:
        kind = next(kind for kind in (ValueError, TypeError, MemoryError) if isinstance(error, kind))
        raise kind(reworded(str(error), args, rows)) from error


def reworded(message: str, args: argparse.Namespace, rows: Sequence[int] = ()) -> str:
    def flag(found: re.Match[str]) -> str:
        name, value = found.groups()
        own = _FLAG_OF[name]
        if value is None and name in _ALSO_WORDS and not message.startswith(" conflict", found.end()):
            return name
        typed = getattr(args, own)
        if value in (None, "True", "False"):
            return flag_for(own, args)
        if isinstance(typed, float | list):  # Lengths may have been converted since they were typed.
            value = ",".join("none" if x is None else f"{x:.12g}" for x in np.ravel(typed))
        return f"{flag_for(own, args)} {value}".replace("'", "")

    def place(found: re.Match[str]) -> str:
        starts = list(accumulate(rows[:-1], initial=0))
        at = bisect_right(starts, int(found[1])) - 1
        return f"data row {int(found[1]) - starts[at] + 1} of {args.inputs[at]}"

    for phrase, instead in _PHRASES.items():
        message = re.sub(phrase, instead, message)
    message = re.sub(_ARGUMENT, flag, message)
    if not rows or args.metric == "precomputed":  # A matrix's errors also name entries, which count from 0.
        return message
    return re.sub(r"\brow (\d+)(?: of the input)?", place, message)
