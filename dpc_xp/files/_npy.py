"""NumPy arrays: points in, labels out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ._errors import FileError
from ._point_file import Array, PointFile, float_type


@dataclass(eq=False, repr=False)
class NpyFile(PointFile):
    array: Array

    def _matrix(self, names: list[str]) -> Array:
        if names == list(self.columns):
            return np.ascontiguousarray(self.array, float_type([self.array]))
        return super()._matrix(names)


def read(path: Path) -> PointFile:
    np.lib.format.open_memmap(path, "r")  # Checks the shape against the file's size, at no cost in memory.
    with path.open("rb") as stream:
        # Unlike `np.load`, this takes neither an archive nor a pickle for an array.
        array = np.lib.format.read_array(stream, allow_pickle=False)
        if stream.read(1):
            raise FileError(path, f"holds more than its first array of shape {array.shape}; save one array")
    if array.dtype.names and array.ndim == 1:
        return PointFile(path, {name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        found = f"{array.dtype} of shape {array.shape}"
        raise FileError(path, f"holds {found}; save real numbers of shape (points, dimensions)")
    if array.ndim == 1:
        array = array[:, None]
    return NpyFile(path, {str(number): column for number, column in enumerate(array.T, 1)}, array)


def check(path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]) -> None:
    """Any source has labels."""


def write(
    stream: BinaryIO, path: Path, source: PointFile, added: Mapping[str, Array], coordinates: Sequence[str]
) -> None:
    # `np.save` would report a full disk without its cause.
    labels = np.ascontiguousarray(added["label"])
    np.lib.format.write_array_header_1_0(stream, np.lib.format.header_data_from_array_1_0(labels))
    stream.write(labels.data)
