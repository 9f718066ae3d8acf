"""Cutting work into slices that fit the working memory, and running them on threads."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from .basics import Array, empty
from .primitives import set_slice

Item = TypeVar("Item")
Result = TypeVar("Result")

BYTES_PER_ELEMENT = 128
"""A step holds up to about sixteen temporaries of 8 bytes an element."""
FEW_ELEMENTS = 2**19

_thread = threading.local()
_thread_pools = cache(ThreadpoolController)
_blas_lock, _blas_limits = threading.Lock(), list[Any]()


def checkpoint() -> None:
    """Leave a long task if its caller has been interrupted."""
    if hasattr(_thread, "abandoned") and _thread.abandoned.is_set():
        raise CancelledError


@dataclass(frozen=True)
class Workers:
    """The threads and memory that one fit may use. Neither changes any result."""

    threads: int
    memory: int
    """Bytes for the temporaries of all threads together."""
    on_cpu: bool
    progress: bool | None

    @property
    def elements(self) -> int:
        """The size of temporary arrays. A CPU wants them in its cache, a GPU enough to fill it."""
        allowed = max(self.memory // (self.threads * BYTES_PER_ELEMENT), 1024)
        return min(allowed, 2**17 if self.on_cpu else 2**25)

    @property
    def idle_threads(self) -> int:
        """Within a task of `map`, the others are busy."""
        return 1 if hasattr(_thread, "abandoned") else self.threads

    def for_light_steps(self, elements: int) -> "Workers":
        """Threads that take short steps over so few elements lose more in passing the GIL than they gain."""
        return replace(self, threads=1) if self.threads > 1 and elements < FEW_ELEMENTS else self

    def slice_length(self, total: int, width: int = 1, least: int = 1) -> int:
        """Return a power of two such that slices of so many items, each `width` elements, fit in memory."""
        width = max(1, width)
        length = max(self.elements // width, least)
        if self.threads > 1:
            length = min(length, max(total // (2 * self.threads), 2**12 // width, least))
        return 1 << (length.bit_length() - 1)

    def map(self, task: Callable[[Item], Result], items: Sequence[Item], title: str = "") -> Iterator[Result]:
        """Yield each item's result, in order. With a title, a long run shows a progress bar."""
        results = (
            self._on_threads(task, items) if min(self.idle_threads, len(items)) > 1 else map(task, items)
        )
        if not (title and (_someone_watches() if self.progress is None else self.progress)):
            return results
        from tqdm.auto import tqdm  # It is slow to import.

        return iter(
            tqdm(results, title, len(items), leave=False, delay=0 if self.progress else 1, unit="part")
        )

    def in_slices(
        self, task: Callable[[slice], Sequence[Array]], total: int, length: int, title: str = ""
    ) -> list[Array]:
        """Run `task` on consecutive slices of `range(total)` and join its results along their last axis."""
        slices = [slice(start, min(start + length, total)) for start in range(0, max(total, 1), length)]
        if len(slices) == 1:
            return list(*self.map(task, slices, title)) if title else list(task(slices[0]))
        joined, lock = list[Array](), threading.Lock()

        def fill(where: slice) -> None:
            parts = task(where)
            with lock:
                joined[:] = joined or [empty((*part.shape[:-1], total), part) for part in parts]
            for at, part in enumerate(parts):  # Only NumPy gets threads, and it writes in place.
                joined[at] = set_slice(joined[at], where, part)

        list(self.map(fill, slices, title))
        return joined

    def each(self, task: Callable[[slice], Array], total: int, width: int = 1) -> Array:
        """`in_slices` for one result whose temporaries have `width` elements an item."""
        workers = self.for_light_steps(total * width)
        return workers.in_slices(lambda part: [task(part)], total, workers.slice_length(total, width))[0]

    def gather(self, values: Array, indices: Array) -> Array:
        """`values[indices]` for 1-D arrays. Large ones wait on memory, which threads can do side by side."""
        if self.threads == 1 or indices.shape[0] < 4 * self.elements:
            return values[indices]
        out = empty(indices.shape, values)
        parts = [slice(start, start + self.elements) for start in range(0, len(out), self.elements)]
        # Only NumPy gets threads. Unless it may wrap indices, it writes to a buffer first.
        list(self.map(lambda part: values.take(indices[part], out=out[part], mode="wrap"), parts))
        return out

    def own_blas_threads(self) -> AbstractContextManager[object]:
        """Keep BLAS from starting threads of its own inside each of ours."""
        return one_blas_thread() if self.on_cpu else nullcontext()

    def _on_threads(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        # The pool lives for one call only, so a forked child inherits no dead threads.
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(
            self.threads, initializer=setattr, initargs=(_thread, "abandoned", abandoned)
        )
        try:
            ahead: deque[Future[Result]] = deque()
            for item in items:
                ahead.append(pool.submit(task, item))
                if len(ahead) > 4 * self.threads:  # Results must not pile up behind a slow consumer.
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads go on spinning long after a product, and take the cores from the steps that follow."""
    # The limit is the whole process's, so of fits that overlap, the first sets it and the last lifts it.
    with _blas_lock:
        _blas_limits.append(
            _blas_limits[0] if _blas_limits else _thread_pools().limit(limits=1, user_api="blas")
        )
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


def _someone_watches() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
