"""How near the compiled tile loop comes to the processor's peak, and how many pairs it measures in vain."""

import numba
import numpy as np
from inputs import mixture, radius_for
from measure import best_time

from dpc_xp.engines.lanes import load, store
from dpc_xp.geometry.index import BLOCK
from dpc_xp.options import SearchOptions
from dpc_xp.spaces import space_for


@numba.njit
def multiply_and_add(x, steps):
    """Enough independent chains to fill the arithmetic units, and no memory traffic."""
    a, b, c, d, e = load(x, 0), load(x, 32), load(x, 64), load(x, 96), load(x, 128)
    for _ in range(steps):
        a, b, c, d, e = a * 0.5 + 1.0, b * 0.5 + 1.0, c * 0.5 + 1.0, d * 0.5 + 1.0, e * 0.5 + 1.0
    store(x, 0, a + b + c + d + e)


def peak_flops(dtype, steps=10**7):
    return (
        2
        * 5
        * BLOCK
        * steps
        / best_time(lambda: multiply_and_add(np.ones(5 * BLOCK, dtype), steps), repeats=4)
    )


def visited_over_needed(search, bound):
    """A block of queries measures just the points that are within reach of its box."""
    (low, high), points = search.index.boxes(BLOCK), search.index.coordinates[:, : search.index.size]
    visited = needed = 0
    for block in np.random.default_rng(0).choice(search.index.size // BLOCK, 100):
        near = points[:, search.metric.gap(low[:, [block]], high[:, [block]], points, points) <= bound]
        queries = points[:, block * BLOCK : (block + 1) * BLOCK, None]
        visited += BLOCK * near.shape[1]
        needed += (search.metric.measure(queries, near[:, None]) <= bound).sum() - BLOCK
    return visited / needed


def tiles(args):
    """The cutoff loop on one core. A pair is 3·d − 1 operations; the peak is that of multiplies and adds."""
    for d, dtype in (2, np.float64), (3, np.float64), (3, np.float32), (8, np.float32), (128, np.float32):
        options, n = SearchOptions(engine="compiled", n_threads=1), 2**15 if d < 100 else 2**13
        search = space_for(np.random.default_rng(0).random((n, d), dtype), options).search
        search = (
            search
            if not search.index.screened
            else type(search).over(
                search.index.coordinates, search.metric, search.engine, search.workers, batch=True
            )
        )
        rate = n * n / best_time(lambda: search.sum_within(search.metric.ceiling**2, np.ones(n)), repeats=4)  # noqa: B023
        row = {"Input": f"{d}-D {dtype.__name__}", "Pairs a second": f"{rate / 1e9:.2g} billion"}
        row["Share of peak"] = f"{rate * (3 * d - 1) / peak_flops(dtype):.0%}"
        if d < 100:
            X = mixture(500_000 if args.full else 100_000, d, dtype=dtype)
            search = space_for(X, options).search
            row["Visited / needed, 50 neighbours"] = (
                f"{visited_over_needed(search, (radius_for(X, 50) * search.metric.scale) ** 2):.1f}"
            )
        yield row
