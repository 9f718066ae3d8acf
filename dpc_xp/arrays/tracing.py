"""What JAX's and PyTorch's compilers need beyond the Array API. Whoever uses one has imported it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from .basics import Array, is_traced

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def outside_torch_compile(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Let `torch.compile`, which fails on the way in, end its graph before this function and resume after it."""

    @wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # Asking whether it is compiling would not do: it may pass over this call, and enter those within.
        if "torch._dynamo" in sys.modules:
            return sys.modules["torch"].compiler.disable(function)(*args, **kwargs)
        return function(*args, **kwargs)

    return wrapper


def untraceable(what: str) -> TypeError:
    return TypeError(
        f"{what} cannot be traced by jax.jit or jax.vmap, as it has to read values. What can is "
        "decision_graph(X, density='knn').cut(n_clusters); call this outside the traced function."
    )


@contextmanager
def explaining_tracers() -> Iterator[None]:
    """Whichever step has read a traced value, say what to do instead."""
    try:
        yield
    except TypeError as error:
        if "jax" in sys.modules and isinstance(error, sys.modules["jax"].errors.JAXTypeError):
            raise untraceable("This result") from error
        raise


def as_jax_array(x: Any) -> Array:
    """Make a JAX array of a constant that is to be combined with traced arrays."""
    return sys.modules["jax"].numpy.asarray(x)


def without_gradient(x: Array) -> Array:
    return sys.modules["jax"].lax.stop_gradient(x) if is_traced(x) else x


def computed_once(x: Array) -> Array:
    """Keep the compiler from working `x` out afresh for each use, where it may round differently."""
    return sys.modules["jax"].lax.optimization_barrier(x) if is_traced(x) else x


def window(x: Array, start: int | Array, length: int, axis: int) -> Array:
    """Slice the first or the second axis, from a start that may be traced."""
    if is_traced(start):
        return sys.modules["jax"].lax.dynamic_slice_in_dim(x, start, length, axis)
    return x[:, start : start + length, ...] if axis else x[start : start + length, ...]


def traced_loop(step: Callable[[Array], Sequence[Array]], count: int) -> Sequence[Array]:
    """Stack a step's results for the numbers below `count`. It is compiled once, however large that is."""
    jax = sys.modules["jax"]
    return jax.lax.map(step, jax.numpy.arange(count))
