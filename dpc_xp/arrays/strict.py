"""Lets pipelines be tested on array-api-strict's mock device without 64-bit types.

There, version 2.6 raises in each function that returns the default integer type, instead of returning int32.
"""

from functools import cache, partial
from types import SimpleNamespace
from typing import Any

_AFFECTED = "argmax argmin argsort count_nonzero cumulative_sum nonzero searchsorted sum"


@cache
def for_device(xp: Any, device: Any) -> Any:
    """Return array-api-strict's namespace, mended if the device needs it."""
    if "int64" in xp.__array_namespace_info__().dtypes(device=device):
        return xp

    def narrowed(x: Any) -> Any:
        return xp.asarray(xp.astype(x, xp.int32) if x.dtype == xp.int64 else x, device=device)

    def call(function: Any, *arrays: Any, **options: Any) -> Any:
        result = function(*(x.to_device(xp.Device("CPU_DEVICE")) for x in arrays), **options)
        return tuple(map(narrowed, result)) if isinstance(result, tuple) else narrowed(result)

    return SimpleNamespace(
        **vars(xp) | {name: partial(call, getattr(xp, name)) for name in _AFFECTED.split()}
    )
