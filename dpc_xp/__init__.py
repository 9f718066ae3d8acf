"""Exact Density Peaks Clustering on CPUs and GPUs, written once against the Array API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .arrays.devices import to_device
from .config import show_config
from .results.clusters import Clusters, PeakClusters
from .results.gaps import GapClusters, gap_clusters
from .results.graph import DecisionGraph, decision_graph
from .results.neighbours import neighbor_graph
from .results.peaks import PeakGraph, PointSet
from .results.sweep import DcSweep, dc_sweep
from .results.tree import MergeTree, TreeClusters
from .spaces.graph.given import NeighborGraph

if TYPE_CHECKING:
    from .estimators import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks

__version__ = "0.2.0"
__all__ = [
    "AdaptiveDensityPeaks",
    "Clusters",
    "DcSweep",
    "DecisionGraph",
    "DensityPeaks",
    "GapClusters",
    "MergeTree",
    "NeighborGraph",
    "PeakClusters",
    "PeakGraph",
    "PointSet",
    "SimilarityDensityPeaks",
    "TreeClusters",
    "dc_sweep",
    "decision_graph",
    "gap_clusters",
    "neighbor_graph",
    "show_config",
    "to_device",
]


def __getattr__(name: str) -> Any:
    """scikit-learn and matplotlib are slow to import, so what needs them is loaded when first used."""
    if name == "plot":
        return import_module(f"{__name__}.plot")
    if name in __all__:
        return getattr(import_module(f"{__name__}.estimators"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
