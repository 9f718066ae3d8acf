"""Numba's disk cache, made harmless: whatever is wrong with it costs a compilation, and never a fit."""

import hashlib
import pickle
from contextlib import suppress
from typing import Any

from numba.core import caching, serialize


class _Checksummed(caching.CompileResultCacheImpl):
    """Damage inside the machine code would unpickle well, and then crash the process."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, context: Any, saved: tuple[bytes, bytes]) -> Any:
        checksum, content = saved
        if hashlib.sha256(content).digest() != checksum:
            raise ValueError("The cached kernel is damaged.")
        return super().rebuild(context, pickle.loads(content))


class _ForgivingCache(caching.FunctionCache):
    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first sets its whole compiler up, which is slow. The kernel needs none of it."""
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()  # Saving reads the index too, so it could not replace a damaged one.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # The disk is full, or a damaged index cannot be overwritten.
            super().save_overload(signature, compiled)


def enable_caching(dispatcher: Any) -> None:
    """As the dispatcher's own `enable_caching`, which takes no other kind of cache."""
    with suppress(RuntimeError, OSError):  # No folder is writable: compile in each process.
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)
