"""Which way a column points and in what unit, as far as its name tells."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Unit(NamedTuple):
    """A length has a size in metres and an angle on the globe one in radians. Pixels have neither."""

    name: str
    metres: float | None = None
    radians: float | None = None


class Axis(NamedTuple):
    direction: str = ""  # x, y or z; empty for a column that is no part of a position.
    unit: Unit | None = None
    geographic: bool = False  # Whether x is a longitude and y a latitude.


METRE, DEGREE, RADIAN = Unit("metre", 1.0), Unit("degree", radians=math.pi / 180), Unit("radian", radians=1.0)

_UNITS = {
    spelling: unit
    for spellings, unit in {
        "å angstrom": Unit("ångström", 1e-10),
        "nm": Unit("nanometre", 1e-9),
        "um μm micron microns": Unit("micrometre", 1e-6),
        "mm": Unit("millimetre", 1e-3),
        "cm": Unit("centimetre", 1e-2),
        "m metre metres meter meters": METRE,
        "km": Unit("kilometre", 1e3),
        "ft foot feet": Unit("foot", 0.3048),
        "px pix pixel pixels": Unit("pixel"),
        "° deg degree degrees": DEGREE,
        "rad radian radians": RADIAN,
    }.items()
    for spelling in spellings.split()
}

# For each word, its direction and the kind of position that it belongs to.
_AXIS_WORDS = (
    {axis: (axis, "plain") for axis in "xyz"}
    | {"easting": ("x", "map"), "northing": ("y", "map")}
    | dict.fromkeys(["elevation", "elev", "altitude", "alt", "height"], ("z", "map"))
    | dict.fromkeys(["longitude", "lon", "long", "lng"], ("x", "globe"))
    | dict.fromkeys(["latitude", "lat"], ("y", "globe"))
)
# With these, x and y are a place, as they are not in acc_x and acc_y.
_PLACE_WORDS = (
    r"pos(ition)?|coord(inate)?s?|centroid|cent(er|re)|loc(ation)?|utm|global|world"
    r"|point|geom(etry)?|shape|wkb"
)


class _Name(NamedTuple):
    axis: Axis
    kind: str
    other_words: tuple[str, ...]


def words_of(name: str) -> list[str]:
    """The lower-case words of names such as pos_x, PosX, xpos or "Position X"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^[xyzXYZ])(?=[Cc]oord|[Pp]os|[Cc]ent)", " ", name)
    return re.findall(r"[^\W_]+|°", spaced.casefold())


def axis_of(name: str) -> Axis:
    parsed = _parse(name)
    return parsed.axis if parsed else Axis()


def positions_among(names: Iterable[str], geographic: bool = False) -> list[list[str]]:
    """The sets of columns that have the best claim to be x, y and perhaps z. Several are rivals.

    Bare names come before those with further words, and x and y before longitude and latitude, unless
    those are wanted as `geographic`.
    """
    groups: dict[tuple[str, tuple[str, ...]], list[tuple[str, str]]] = defaultdict(list)
    for name in names:
        if parsed := _parse(name):
            groups[parsed.kind, parsed.other_words].append((parsed.axis.direction, name))
            if parsed.kind == "plain" and parsed.axis.direction == "z":
                groups["map", parsed.other_words].append(("z", name))
    ranked: dict[tuple[bool, bool, int], list[list[str]]] = defaultdict(list)
    for (kind, other_words), members in groups.items():
        rank = geographic and kind != "globe", bool(other_words), ["plain", "map", "globe"].index(kind)
        if positions := _positions_in(members):
            ranked[rank] += positions
    return ranked[min(ranked)] if ranked else []


def _positions_in(members: list[tuple[str, str]]) -> list[list[str]]:
    xs, ys, zs = ([name for direction, name in members if direction == axis] for axis in "xyz")
    if not (xs and ys):
        return []
    # A bare x comes before x [px], and beside y it comes before X, which is R's name for row numbers.
    y = min(ys, key=len)
    xs, zs = (sorted(axis, key=lambda name: (len(name), name.isupper() != y.isupper())) for axis in (xs, zs))
    if len(xs[0]) == len(y) == 1 or len(xs) == len(ys) == 1:
        return [[xs[0], y, *zs[:1]]]
    return [[x, y, *zs[:1]] for x in xs for y in ys]


def _parse(name: str) -> _Name | None:
    # What stands in brackets is a unit or a remark, unless it is a number as in x[0].
    bracketed = r"[\[(](?!\d+[\])])(.*?)[\])]"
    words, remark = words_of(re.sub(bracketed, " ", name)), words_of(" ".join(re.findall(bracketed, name)))
    unit = _UNITS[words.pop()] if len(words) > 1 and words[-1] in _UNITS else _UNITS.get(" ".join(remark))
    if len(named := [word for word in words if word in _AXIS_WORDS]) != 1:
        return None
    direction, kind = _AXIS_WORDS[named[0]]
    others = tuple(word for word in words if word != named[0])
    may_be_anything = kind == "plain" or direction == "z"
    if may_be_anything and not all(re.fullmatch(_PLACE_WORDS, word) for word in others):
        return None
    return _Name(Axis(direction, unit, kind == "globe"), kind, others)
