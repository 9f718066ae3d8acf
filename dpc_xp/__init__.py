"""Exact Density Peaks Clustering on CPUs and GPUs, written once against the Array API."""

from importlib import import_module
from types import ModuleType

from .arrays.devices import to_device
from .clusters import Clusters, PeakClusters
from .config import show_config
from .estimators.adaptive import AdaptiveDensityPeaks
from .estimators.classic import DensityPeaks
from .estimators.similarity import SimilarityDensityPeaks
from .graph import DecisionGraph, decision_graph
from .sweep import DcSweep, dc_sweep
from .tree import MergeTree, TreeClusters

__version__ = "0.2.0"
__all__ = [
    "AdaptiveDensityPeaks",
    "Clusters",
    "DcSweep",
    "DecisionGraph",
    "DensityPeaks",
    "MergeTree",
    "PeakClusters",
    "SimilarityDensityPeaks",
    "TreeClusters",
    "dc_sweep",
    "decision_graph",
    "show_config",
    "to_device",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # It needs matplotlib, which is optional and slow to import.
        return import_module(f"{__name__}.plot")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
