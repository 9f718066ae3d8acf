"""Exact Density Peaks Clustering on CPUs and GPUs, written once against the Array API."""

from .arrays.devices import to_device
from .clusters import Clusters, PeakClusters
from .estimators.classic import DensityPeaks
from .graph import DecisionGraph, decision_graph

__all__ = ["Clusters", "DecisionGraph", "DensityPeaks", "PeakClusters", "decision_graph", "to_device"]
