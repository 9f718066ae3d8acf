"""Timing, profiling by phase, checking a timed answer, and printing."""

import time
from collections import Counter
from contextlib import ExitStack
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np

import dpc_xp
from dpc_xp.arrays import to_host

PHASES = {
    "index": ["dpc_xp.spaces.indexed_space"],
    "ρ": [
        "dpc_xp.methods.classic.choose_density",
        "dpc_xp.methods.classic.local_density",
        "dpc_xp.methods.adaptive.survey",
        "dpc_xp.methods.similarity.Nearest.of",
    ],
    "δ": ["dpc_xp.spaces.indexed.space.find_peaks", "dpc_xp.spaces.dense.space.find_peaks"],
}


def timed(work, sync=lambda: None):
    sync()
    start = time.perf_counter()
    work()
    sync()
    return time.perf_counter() - start


def best_time(work, sync=lambda: None, repeats=3, patience=8):
    """Return the best of a few runs, or of fewer if they are long."""
    times = [timed(work, sync)]
    while len(times) < repeats and sum(times) < patience:
        times.append(timed(work, sync))
    return min(times)


def phases(fit, sync=lambda: None):
    """Run a fit, and return the milliseconds of each phase. "labels" is all that follows the graph."""
    spent = Counter(dict.fromkeys(PHASES, 0.0))

    def clocked(phase, function):
        def call(*args, **kwargs):
            result = []
            before = spent.total()
            seconds = timed(lambda: result.append(function(*args, **kwargs)), sync)
            spent[phase] += seconds - (spent.total() - before)  # Less that of the phases within it.
            return result[0]

        return call

    with ExitStack() as stack:
        for phase, names in PHASES.items():
            for name in names:
                stack.enter_context(patch(name, clocked(phase, resolve_name(name))))
        spent["labels"] = timed(fit, sync) - sum(spent[phase] for phase in PHASES)
    return {f"{phase} ms": f"{1000 * seconds:,.0f}" for phase, seconds in spent.items()}


def distances_from(X, row, model):
    """Brute force, in the library of `X`."""
    metric, period = model.metric, model.period
    if metric == "precomputed":
        return X[row]
    if metric == "cosine":
        unit = X / np.sqrt((X * X).sum(axis=1, keepdims=True))
        return ((unit - unit[row]) ** 2).sum(axis=1) / 2
    gaps = abs(X - X[row])
    if metric == "haversine":
        halves = np.sin(gaps / 2) ** 2
        return 2 * np.arcsin(np.sqrt(halves[:, 0] + np.cos(X[:, 0]) * np.cos(X[row, 0]) * halves[:, 1]))
    if period:
        gaps = np.minimum(gaps % period, period - gaps % period)
    if getattr(model, "scale", False):
        gaps = gaps / (X.max(axis=0) - X.min(axis=0))
    return np.linalg.norm(gaps, {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric], axis=1)


def confirm(model, X, samples=8):
    """Check δ, the classic densities, or the links of a gap, for a few rows by brute force."""
    for row in np.random.default_rng(0).choice(len(X), samples).tolist():
        if getattr(model, "max_gap", None):
            near = distances_from(X, row, model) < 0.999 * model.max_gap
            assert bool((model.labels_[near] == model.labels_[row]).all())
            continue
        d, rho = distances_from(X, row, model), model.rho_
        denser = rho > rho[row]
        denser[:row] |= rho[:row] == rho[row]
        if model.recall_ < 1:
            assert not denser.any() or float(model.delta_[row]) >= 0.999 * float(d[denser].min())
        elif denser.any():
            np.testing.assert_allclose(
                float(model.delta_[row]), float(d[denser].min()), rtol=1e-3, atol=1e-12
            )
        if not isinstance(model, dpc_xp.DensityPeaks):
            continue
        if model.graph_.density == "knn":
            nearest = to_host(np.sort(d)[:17]).astype(np.float64)
            if (d <= nearest[-1]).sum() == len(np.unique(nearest)):  # Else copies of a row may carry weight.
                np.testing.assert_allclose(float(rho[row]), np.mean(nearest[1:] ** 2) ** -0.5, rtol=1e-3)
        else:
            near = to_host(d[d < 4 * model.dc_]).astype(np.float64) / model.dc_
            terms = near < 1 if model.graph_.density == "cutoff" else np.exp(-(near**2))
            np.testing.assert_allclose(float(rho[row]), terms.sum() - 1, rtol=1e-3, atol=1e-3)


def table(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [
        columns,
        ["---"] * len(columns),
        *([str(row.get(column, "")) for column in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
