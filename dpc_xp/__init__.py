"""Density Peaks Clustering on CPUs and GPUs, written once against the Array API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .arrays.devices import to_device
    from .config import show_config
    from .estimators import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks
    from .results.clusters import Clusters, PeakClusters
    from .results.gaps import GapClusters, gap_clusters
    from .results.graph import DecisionGraph, decision_graph
    from .results.neighbours import neighbor_graph
    from .results.peaks import PeakGraph, PointSet
    from .results.sweep import DcSweep, dc_sweep
    from .results.tree import MergeTree, TreeClusters
    from .spaces.graph.given import NeighborGraph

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
_NAMES_IN = {
    ".arrays.devices": ["to_device"],
    ".config": ["show_config"],
    ".estimators": ["AdaptiveDensityPeaks", "DensityPeaks", "SimilarityDensityPeaks"],
    ".results.clusters": ["Clusters", "PeakClusters"],
    ".results.gaps": ["GapClusters", "gap_clusters"],
    ".results.graph": ["DecisionGraph", "decision_graph"],
    ".results.neighbours": ["neighbor_graph"],
    ".results.peaks": ["PeakGraph", "PointSet"],
    ".results.sweep": ["DcSweep", "dc_sweep"],
    ".results.tree": ["MergeTree", "TreeClusters"],
    ".spaces.graph.given": ["NeighborGraph"],
}


def __getattr__(name: str) -> Any:
    """Names load when first used, so that the command starts at once, and only estimators load scikit-learn."""
    if name == "plot":
        return import_module(f"{__name__}.plot")
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
