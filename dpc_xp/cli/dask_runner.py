"""`--scheduler`: the steps as tasks. The workers read and write the files, and no process holds all the points."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from .. import files
from ..arrays import Array
from .runners import Arrays, Note, Read, joinable

try:
    import dask
    import dask.array as da
    from distributed import Client, KilledWorker
except ModuleNotFoundError as error:
    remedy = 'run `pip install ".[dask]"` in a clone of dpc_xp'
    raise ImportError(f"--scheduler needs {error.name}; {remedy}") from error

from ..distributed.local import local_client
from ..spaces.dask import tasks
from ..spaces.dask.parts import PART_ROWS

_FEWEST_PART_ROWS = 1024


@contextmanager
def connected(scheduler: str) -> Iterator["DaskRunner"]:
    try:
        with local_client() if scheduler == "local" else Client(scheduler):
            yield DaskRunner()
    except KilledWorker as error:
        raise MemoryError(
            "workers kept dying, most likely for lack of memory; give them more, split the largest files, "
            "or lower DASK_DPC_XP__PART_ROWS"
        ) from error


class DaskRunner:
    """A `Runner` whose arrays have a chunk for each file with rows. Each step that needs a file reads it anew."""

    def __init__(self) -> None:
        self.read: Read = files.read

    def each(self, step: Callable[..., Note], *per_file: Iterable[Any], **shared: Any) -> list[Note]:
        return tasks.fetch(tasks.each(step, *per_file, **shared))

    def gather(
        self, step: Callable[..., tuple[Note, Arrays]], *per_file: Iterable[Any], **shared: Any
    ) -> tuple[list[Note], dict[str, Array]]:
        notes, arrays = tasks.keep_items(tasks.each(step, *per_file, **shared), 2)
        shapes, dtypes = zip(*self.each(_layout, arrays), strict=True)
        names = joinable(shapes)
        # Held one by one, each array is spilled and released by itself.
        held = tasks.keep_all(*([tasks.item(own, name) for own in arrays] for name in names))
        joined = {}
        for name, blocks in zip(names, held, strict=True):
            parts = zip(blocks, shapes, dtypes, strict=True)
            joined[name] = da.concatenate(
                [da.from_delayed(x, shape[name], kind[name]) for x, shape, kind in parts]
            )
        return tasks.fetch(notes), joined

    def split(self, array: Array, sizes: Sequence[int]) -> list[Any]:
        nothing = np.empty((0, *array.shape[1:]), array.dtype)
        if not any(sizes):
            return [nothing] * len(sizes)
        by_file = array.rechunk((tuple(filter(None, sizes)), *array.shape[1:]))
        chunks = iter(by_file.to_delayed(optimize_graph=False).ravel())
        return [next(chunks) if size else nothing for size in sizes]

    def for_fit(self, X: Array) -> Array:
        return X

    def from_fit(self, result: Array) -> Array:
        return result.persist()

    def sampling(self, share: float) -> AbstractContextManager[object]:
        """One task looks up all the rows that lie in a part, so the parts shrink with the share."""
        rows = dask.config.get("dpc_xp.part_rows", PART_ROWS)
        return dask.config.set({"dpc_xp.part_rows": max(int(rows * share), min(rows, _FEWEST_PART_ROWS))})


def _layout(arrays: Arrays) -> tuple[dict[str, tuple[int, ...]], dict[str, Any]]:
    return {name: x.shape for name, x in arrays.items()}, {name: x.dtype for name, x in arrays.items()}
