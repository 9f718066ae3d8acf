"""Where the command's steps run. A step is a function of one file, and is the same wherever it runs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np

from .. import files
from ..arrays import Array, HostArray, to_host
from ..arrays.devices import to_device
from ..arrays.workers import Workers

Note = TypeVar("Note")
Arrays: TypeAlias = dict[str, HostArray]
Read: TypeAlias = Callable[[Path], files.PointFile]


class Runner(Protocol):
    """Maps steps over the files, and joins their arrays into those of the whole cloud."""

    read: Read
    """How a step gets at a file."""

    def each(self, step: Callable[..., Note], *per_file: Iterable[Any], **shared: Any) -> list[Note]:
        """Run a step for each file, and bring its small results here."""

    def gather(
        self, step: Callable[..., tuple[Note, Arrays]], *per_file: Iterable[Any], **shared: Any
    ) -> tuple[list[Note], dict[str, Array]]:
        """`each` for a step that also returns arrays. Those that every file has are joined, row after row."""

    def split(self, array: Array, sizes: Sequence[int]) -> list[Any]:
        """Cut an array into one argument of a step for each file."""

    def for_fit(self, X: Array) -> Array:
        """Put the coordinates where they are clustered."""

    def from_fit(self, result: Array) -> Array:
        """Put a fit's array where the joined ones are."""

    def sampling(self, share: float) -> AbstractContextManager[object]:
        """Within this, a share of the points is indexed for all of them to be looked up in."""


class ThreadRunner:
    """All in this process, which keeps each file from reading it to writing it."""

    def __init__(self, workers: Workers, device: Literal["auto", "cpu", "cuda"]) -> None:
        self._workers, self._device = workers, device
        self.read: Read = cache(files.read)

    def each(self, step: Callable[..., Note], *per_file: Iterable[Any], **shared: Any) -> list[Note]:
        arguments = list(zip(*per_file, strict=True))
        return list(
            self._workers.map(lambda own: step(*own, **shared), arguments, "files" * (len(arguments) > 1))
        )

    def gather(
        self, step: Callable[..., tuple[Note, Arrays]], *per_file: Iterable[Any], **shared: Any
    ) -> tuple[list[Note], dict[str, Array]]:
        notes, arrays = zip(*self.each(step, *per_file, **shared), strict=True)
        if len(arrays) == 1:
            return list(notes), arrays[0]
        names = joinable([{name: x.shape for name, x in own.items()} for own in arrays])
        return list(notes), {name: np.concatenate([own.pop(name) for own in arrays]) for name in names}

    def split(self, array: Array, sizes: Sequence[int]) -> list[Any]:
        return np.split(array, np.cumsum(sizes)[:-1])

    def for_fit(self, X: Array) -> Array:
        return to_device(X, self._device)

    def from_fit(self, result: Array) -> Array:
        return to_host(result)

    def sampling(self, share: float) -> AbstractContextManager[object]:
        return nullcontext()


def joinable(shapes: Sequence[dict[str, tuple[int, ...]]]) -> list[str]:
    """The names of the arrays that every file has, with rows of one length."""
    return [
        name
        for name, first in shapes[0].items()
        if all(name in own and own[name][1:] == first[1:] for own in shapes)
    ]
