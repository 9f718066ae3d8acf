"""`--where`: a column compared with a value. The text is parsed, and never run."""

import operator
import re
from argparse import ArgumentTypeError
from typing import NamedTuple

OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MEANT = {"=": "==", "===": "==", "=>": ">=", "=<": "<=", "<>": "!=", "~=": "!=", "=!": "!=", "!==": "!="}
_QUOTED = r""""[^"]*"|'[^']*'|`[^`]*`"""
_PARTS = rf"(?s)\s*({_QUOTED}|[^<>=]*?)\s*([!~]?[<>=][<>=!]*)\s*(.*?)\s*"
NUMBER = r"(?ai)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?|inf|infinity)"
DATE = r"\d{4}-\d\d-\d\d([T ][\d:.]+)?"


class Condition(NamedTuple):
    name: str
    comparison: str
    value: str
    is_quoted: bool = False  # Whether the value is text even if it looks like a number.

    def __str__(self) -> str:
        return f"{self.name} {self.comparison} {repr(self.value) if self.is_quoted else self.value}"


def parse_condition(text: str) -> Condition:
    def wrong(problem: str) -> ArgumentTypeError:
        return ArgumentTypeError(f'"{text}" {problem}')

    if not (parts := re.fullmatch(_PARTS, text)):
        example = '--where "z > 2", since a shell takes a bare < or > for a file'
        raise wrong(f"has none of {' '.join(OPERATORS)}; put the whole condition in quotes, as in {example}")
    name, comparison, value = parts.groups()
    if comparison not in OPERATORS:
        remedy = _MEANT.get(comparison, f"one of {' '.join(OPERATORS)}")
        raise wrong(f"compares by {comparison}; write {remedy}")
    if not (name and value):
        raise wrong(f'lacks a {"value" if name else "column"}; write a condition like "z > 2"')
    is_quoted = bool(re.fullmatch(_QUOTED, value))
    if not is_quoted and (problem := _problem_with_bare(value)):
        raise wrong(problem)
    if any(part[0] in "\"'`" and not re.fullmatch(_QUOTED, part) for part in (name, value)):
        raise wrong("opens a quote that it does not close; add the closing one")
    name, value = (part[1:-1] if re.fullmatch(_QUOTED, part) else part for part in (name, value))
    if comparison not in ("==", "!=") and not re.fullmatch(f"{NUMBER}|{DATE}", value):
        remedy = "write the column first, and then a number like -1234.5, without a unit"
        raise wrong(f"compares by {comparison} with {value!r}, which is no number; {remedy}")
    return Condition(name, comparison, value, is_quoted)


def _problem_with_bare(value: str) -> str | None:
    """Taken as text, these would quietly match nothing."""
    as_text = "text that holds such a word or sign goes in quotes of its own"
    if re.search(r"(?i)\sor\s|\|", value):
        return (
            f"offers a choice, but all conditions must hold; rule the rest out with != or a range ({as_text})"
        )
    if re.search(r"(?i)\sand\s|[&<>=]", value):
        return f"holds several conditions; give --where once for each ({as_text})"
    if value.lower() in ("nan", "null"):
        return (
            "tests for a missing value, which meets no condition; to leave such rows out, give --skip-missing"
        )
    if value[-1] in "\"'`" and value[0] not in "\"'`":
        return "closes a quote that it does not open; add the opening one"
    return None
