"""Which columns to cluster by: a position, else a vector, else the measurements. Doubt is refused."""

import re
import shlex
from collections.abc import Sequence

import numpy as np

from ._axes import words_of
from ._errors import FileError
from ._names import is_unnamed
from ._point_file import Array, PointFile

_HEAD_ROWS = 200
_FEWEST_JUDGED_ROWS = 10  # In fewer, measurements may well happen to count up.
_LONG_VECTOR = 16
_VECTOR_NAME = r"(?i)emb|vec|feat|xy|coord|pos|point"
_ID_NAME = r"id( .*)?|.* id|idx|index|(f|g|o|u|row|object)id"
_TIME_NAME = r"t|(.* )?(time|timestamp|frame|step)( .*)?"
_SERIAL_NAME = r".*(id|\b(no|nr|number|key|code|row|index|idx))"


def choose_columns(
    source: PointFile, requested: Sequence[str] | None, exclude: Sequence[str] = (), metric: str | None = None
) -> list[str]:
    """Return the names of those `requested`, or else of the default ones less `exclude`."""
    excluded = {source.find(name) for name in exclude}
    if requested:
        chosen = [part for name in requested for part in _parts(source, source.find(name))]
        if len(set(chosen)) < len(chosen):
            raise FileError(source.path, "a column is chosen twice; name each once in --columns")
    elif metric == "precomputed":
        chosen = _numeric(source, excluded)
    else:
        chosen = [name for name in _default(source, excluded, metric) if name not in excluded]
    if not chosen:
        choices = source.listed(source.columns)
        raise FileError(
            source.path, f"no numeric columns to cluster by; choose from {choices} with --columns"
        )
    return chosen


def _parts(source: PointFile, name: str) -> list[str]:
    return source.vectors[name].parts if name in source.vectors else [name]


def _default(source: PointFile, excluded: set[str], metric: str | None) -> list[str]:
    vectors = [name for name, vector in source.vectors.items() if not vector.axes]
    positions = source.positions(geographic=metric == "haversine")
    # Cosine compares embeddings, not places.
    if positions and not (vectors and metric == "cosine"):
        position = _position(source, positions)
        return position[:2] if metric == "haversine" else position
    measured = [name for name in _numeric(source, excluded) if not _is_id(source, name)]
    if vectors:
        return _vector(source, vectors, measured)
    _check_counters(source, measured)
    _check_other_kinds(source, measured)
    return measured


def _position(source: PointFile, positions: list[list[str]]) -> list[str]:
    position = positions[0]
    if len(positions) > 1:
        rivals = " and ".join(f"({', '.join(names)})" for names in positions[:2])
        raise _doubt(source, f"both {rivals} could be the position", position)
    if is_unnamed(position[0]) and len(source.columns) > 3:
        _check_counters(source, position[:1], instead=list(source.columns)[1:4])
    if position[0] in source.columns and source.axis(position[0]).geographic:
        return sorted(position, key=list(source.columns).index)  # The order that --period is given in.
    return position


def _numeric(source: PointFile, excluded: set[str]) -> list[str]:
    """The numeric columns, but for a row index and the results of an earlier run."""
    # Without a label beside them, rho and delta are the user's own quantities.
    results = rf"(?i)({'label|rho|delta' if 'label' in source.columns else 'label'})(_\d+)?"
    left_out = excluded | set(source.index_columns())
    names = (name for name in source.columns if name not in left_out and not re.fullmatch(results, name))
    return [name for name in names if source.is_numeric(name)]


def _vector(source: PointFile, vectors: list[str], measured: list[str]) -> list[str]:
    parts = source.vectors[vectors[0]].parts
    if len(vectors) > 1:
        raise _doubt(source, f"both {vectors[0]!r} and {vectors[1]!r} hold vectors", vectors[:1])
    if measured and len(parts) < _LONG_VECTOR and not re.search(_VECTOR_NAME, vectors[0]):
        rivals = f"the lists in column {vectors[0]!r} or the columns {source.listed(measured)}"
        raise _doubt(source, f"either {rivals} could be meant", measured)
    return parts


def _check_counters(source: PointFile, names: list[str], instead: Sequence[str] = ()) -> None:
    """Refuse a column that counts the rows beside others, which it would outweigh."""
    if len(source) < _FEWEST_JUDGED_ROWS or len([*names, *instead]) < 2:
        return
    if counters := [name for name in names if _counts_rows(source, name)]:
        others = instead or [name for name in names if name not in counters] or names
        raise _doubt(source, f"column {counters[0]!r} looks like a row number, an id or a time", others)


def _check_other_kinds(source: PointFile, names: list[str]) -> None:
    """Refuse a mixture of coordinates and what was recorded at them."""
    if biases := [name for name in names if re.search(r"\.r?bias$", name)]:
        others = [name for name in names if "." not in name] or names
        raise _doubt(source, f"column {biases[0]!r} looks like a bias of PLUMED, not a coordinate", others)
    # Scans have up to ten columns: x, y, z, an intensity, a colour and a normal.
    may_be_a_scan = 3 < len(names) <= 10 and all(map(is_unnamed, names))
    if may_be_a_scan and _looks_like_a_scan(_complete_rows(source, names)):
        problem = "its unnamed columns look like x, y and z followed by colours, intensities or normals"
        raise _doubt(source, problem, names[:3])


def _is_id(source: PointFile, name: str) -> bool:
    """Whether its name says so. Fractions are something else, such as an inner diameter."""
    if not re.fullmatch(_ID_NAME, " ".join(words_of(name))):
        return False
    try:
        return bool(_whole(np.nan_to_num(source.first_values(name, _HEAD_ROWS))))
    except FileError:  # Ids may hold letters.
        return True


def _counts_rows(source: PointFile, name: str) -> bool:
    """Whether a column is a clock, or a number that each row has to itself."""
    first, words = source.first_values(name, _HEAD_ROWS), " ".join(words_of(name))
    is_timed = bool(re.fullmatch(_TIME_NAME, words))
    is_distinct = len(np.unique(first)) == len(first)
    if not (is_timed or (is_distinct and (_whole(first) or (first[1:] > first[:-1]).all()))):
        return False
    values = _complete_rows(source, [name])[:, 0].astype(np.float64)
    if len(values) < _FEWEST_JUDGED_ROWS:
        return False
    steps = np.diff(values)
    if is_timed and steps.min() >= 0:
        return bool(steps.any())
    if not _whole(values):
        return bool(np.ptp(steps) < 0.01 * steps.min())  # Even steps, allowing for rounding.
    is_serial = re.fullmatch(_SERIAL_NAME, words) or np.ptp(values) == len(values) - 1
    return bool(steps.min() > 0 or (is_serial and len(np.unique(values)) == len(values)))


def _complete_rows(source: PointFile, names: list[str]) -> Array:
    table = source.numbers(names, finite=False)
    return table[np.isfinite(table).all(axis=1)]


def _looks_like_a_scan(table: Array) -> bool:
    if len(table) < _FEWEST_JUDGED_ROWS:
        return False
    sample = table[:: len(table) // 10_000 + 1]
    position, rest = sample[:, :3], sample[:, 3:]
    if _whole(position).any():
        return False
    whole, spread = _whole(rest), np.ptp(rest, axis=0)
    # More values than classes would have.
    is_channel = whole & (rest.min(axis=0) >= 0) & (rest.max(axis=0) <= 65535) & (spread > 31)
    triples = [slice(at, at + 3) for at in range(rest.shape[1] - 2)]
    has_colours = any(is_channel[triple].all() for triple in triples)
    has_normals = any(
        np.allclose(np.linalg.norm(rest[:, triple], axis=1), 1, atol=0.01) for triple in triples
    )
    has_intensity = whole.all() and spread.max() > max(31, np.ptp(position, axis=0).max())
    return bool(has_colours or has_normals or has_intensity)


def _whole(values: Array) -> Array:
    """Whether each column holds only whole numbers."""
    return np.asarray((values == values.round()).all(axis=0))


def _doubt(source: PointFile, problem: str, suggested: Sequence[str]) -> FileError:
    shown = shlex.join(suggested[:12]) + " ..." * (len(suggested) > 12)
    return FileError(source.path, f"{problem}; say what to cluster by, such as --columns {shown}")
