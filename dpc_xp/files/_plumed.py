"""The header of PLUMED's tables: `#! FIELDS time phi`, then lines such as `#! SET min_phi -pi`."""

import math
from pathlib import Path

from ._errors import FileError


def header(path: Path, lines: list[str], width: int) -> dict[str, float | None]:
    """Each column's name and period, or nothing if there is no such header. A restart repeats it."""
    rows = [line.split()[1:] for line in lines]
    fields = {tuple(words[1:]) for words in rows if words[:1] == ["FIELDS"]}
    if len(fields) > 1 or any(len(set(names)) != width for names in fields):
        raise FileError(path, f"its FIELDS lines do not all name the same {width} columns; split the file")
    ends = {words[1]: words[2] for words in rows if words[:1] == ["SET"] and len(words) == 3}
    ranges = {name: (ends.get(f"min_{name}"), ends.get(f"max_{name}")) for name in next(iter(fields), ())}
    return {
        name: _number(high) - _number(low) if low and high else None for name, (low, high) in ranges.items()
    }


def _number(text: str) -> float:
    factor, pi, _ = text.lower().partition("pi")  # Such as -pi, 2*pi or 1.5.
    return float(factor.rstrip("*") + "1" * (factor in ("", "+", "-"))) * (math.pi if pi else 1)
