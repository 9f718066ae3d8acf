"""The options that are not arrays, checked before any work starts."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from .geometry.metrics import KINDS

DensityName = Literal["auto", "gaussian", "cutoff", "knn"]
MetricName = Literal[
    "euclidean", "manhattan", "chebyshev", "cosine", "haversine", "precomputed", "l1", "l2", "cityblock"
]
EngineName = Literal["auto", "portable", "compiled"]
SearchName = Literal["auto", "exact", "approximate"]
Assignment = Literal["parent", "nearest"]
Period = float | Sequence[float | None] | None

METRIC_ALIASES = {"l1": "manhattan", "l2": "euclidean", "cityblock": "manhattan"}


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise ValueError(f"{name}={value!r} is unknown; use one of {', '.join(map(repr, choices))}.")


def check_count(name: str, value: Any, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name}={value!r} is not an integer; give a whole number, 1 or more.")
    if value < 1:
        raise ValueError(f"{name}={value} is too small; give 1 or more.")


def check_number(name: str, value: Any, above: float = -math.inf, up_to: float = math.inf) -> None:
    """Check an optional finite number. A 0-d array of any library is one too."""
    if value is None:
        return
    if isinstance(value, bool | str | complex) or not hasattr(value, "__float__") or np.ndim(value):
        raise TypeError(f"{name}={value!r} is not a number; give one, or None.")
    if not (math.isfinite(value) and above < float(value) <= up_to):
        limits = [f" above {above:g}"] * (above > -math.inf) + [f" up to {up_to:g}"] * (up_to < math.inf)
        raise ValueError(f"{name}={value} is out of range; give a finite number{' and'.join(limits)}.")


def check_exclusive(**options: Any) -> None:
    given = [
        f"{name}={value}" if isinstance(value, numbers.Number) else name
        for name, value in options.items()
        if value is not None
    ]
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} conflict; give only one of them.")


@dataclass(frozen=True)
class SearchOptions:
    """How distances are measured and computed. Every method takes these."""

    metric: MetricName = "euclidean"
    period: Period = None
    engine: EngineName = "auto"
    working_memory: float | None = None
    n_threads: int | None = None
    progress: bool | None = None
    search: SearchName = "exact"

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, [*KINDS, *METRIC_ALIASES])
        object.__setattr__(self, "metric", METRIC_ALIASES.get(self.metric, self.metric))
        check_choice("engine", self.engine, get_args(EngineName))
        check_choice("search", self.search, get_args(SearchName))
        check_choice("progress", self.progress, (None, True, False))
        check_number("working_memory", self.working_memory, above=0)
        check_count("n_threads", self.n_threads, optional=True)
        if self.period is not None and self.metric in ("cosine", "haversine", "precomputed"):
            raise ValueError(
                f"period={self.period!r} conflicts with metric={self.metric!r}; leave period out."
            )


@dataclass(frozen=True)
class DensityOptions:
    density: DensityName = "auto"
    dc: float | None = None
    neighbor_fraction: float | None = None
    n_neighbors: int = 16

    def __post_init__(self) -> None:
        check_choice("density", self.density, get_args(DensityName))
        check_number("dc", self.dc, above=0)
        check_number("neighbor_fraction", self.neighbor_fraction, above=0, up_to=1)
        check_count("n_neighbors", self.n_neighbors)
        check_exclusive(dc=self.dc, neighbor_fraction=self.neighbor_fraction)
        if self.density == "knn":
            check_exclusive(
                **{"density='knn'": "", "dc": self.dc, "neighbor_fraction": self.neighbor_fraction}
            )

    def check_given(self, rho: Any) -> None:
        if self.density != "auto":
            check_exclusive(**{f"density={self.density!r}": "", "rho": rho})

    def may_have_dc(self, rho: Any) -> bool:
        is_asked_for = self.dc is not None or self.neighbor_fraction is not None
        return is_asked_for or (self.density != "knn" and rho is None)


@dataclass(frozen=True)
class CutOptions:
    n_clusters: int | None = None
    min_rho: float | None = None
    min_delta: Any = None
    """A number, or one for each row."""
    min_cluster_size: int = 1
    centers: Any = None
    assign: Assignment = "parent"

    def __post_init__(self) -> None:
        check_count("n_clusters", self.n_clusters, optional=True)
        check_number("min_rho", self.min_rho)
        check_choice("assign", self.assign, get_args(Assignment))
        check_count("min_cluster_size", self.min_cluster_size)
        check_exclusive(n_clusters=self.n_clusters, min_rho=self.min_rho)
        check_exclusive(n_clusters=self.n_clusters, min_delta=self.min_delta)
        threshold = {"a threshold": self.min_rho if self.min_delta is None else self.min_delta}
        check_exclusive(centers=self.centers, n_clusters=self.n_clusters, **threshold)
        if not self.varies_by_row:
            check_number("min_delta", self.min_delta)
            if self.min_delta is not None and self.min_delta < 0:
                raise ValueError(f"min_delta={self.min_delta} is negative; give a distance, 0 or more.")

    @property
    def varies_by_row(self) -> bool:
        return isinstance(self.min_delta, list | tuple) or getattr(self.min_delta, "ndim", 0) > 0


@dataclass(frozen=True)
class GapOptions:
    max_gap: float
    min_samples: int = 1
    min_cluster_size: int = 1

    def __post_init__(self) -> None:
        if self.max_gap is None:
            raise TypeError("max_gap=None is not a number; give the length of the longest step in a group.")
        check_number("max_gap", self.max_gap, above=0)
        check_count("min_samples", self.min_samples)
        check_count("min_cluster_size", self.min_cluster_size)
