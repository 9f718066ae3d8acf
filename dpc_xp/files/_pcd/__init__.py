"""PCD, the format of the Point Cloud Library (PCL).

header, body  the lines up to DATA; the fields' values in each of the three encodings
conventions   packed colours, unsigned labels, and the types in which PCL looks for a field

pypcd4 is not used: version 1.5 scrambles compressed fields of several numbers, and zeroes colours in ASCII.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from .._names import distinct
from .._point_file import Array, PointFile
from . import body, conventions, header
from .header import PcdHeader


@dataclass(eq=False, repr=False)
class PcdFile(PointFile):
    header: PcdHeader
    fields: dict[str, Array]  # As stored, whereas `columns` hold what they mean.

    def attributes(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, column in self.columns.items():
            vector = self.vectors.get(name)
            found |= dict(zip(vector.parts, column.T, strict=True)) if vector else {name: column}
        return found


def read(path: Path) -> PointFile:
    with path.open("rb") as stream:
        head, declared = header.read(path, stream)
        fields = body.read(path, stream.read(), head, declared)
    return PcdFile(path, conventions.columns_of(fields), head, fields, marks_missing=True)


def check(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> None:
    body.check_size(path, *_output(path, source, added, coordinates))


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    head, fields = _output(path, source, added, coordinates)
    body.check_size(path, head, fields)
    header.write(stream, head, fields)
    body.write(stream, head, fields)


def _output(
    path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> tuple[PcdHeader, dict[str, Array]]:
    if isinstance(source, PcdFile):
        head = source.header
        fields = dict(zip(distinct(source.fields, reserved=added), source.fields.values(), strict=True))
    else:
        head, fields = PcdHeader(len(source)), conventions.converted(path, source, coordinates, added)
    if head.encoding == "ascii":
        fields = conventions.with_integer_colours(fields)
    return head, fields | conventions.added_fields(added)
