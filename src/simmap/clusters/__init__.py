"""Clustering, and whether the data is clustered at all."""

from simmap.clusters._analysis import ClusterAnalysis, analyze_clusters
from simmap.clusters._gaps import Gap
from simmap.clusters._groups import GapTest
from simmap.clusters._kmeans import gla, random_swap, sweep
from simmap.clusters._solutions import Clustering, Sweep, centroid_index

__all__ = [
    "ClusterAnalysis",
    "Clustering",
    "Gap",
    "GapTest",
    "Sweep",
    "analyze_clusters",
    "centroid_index",
    "gla",
    "random_swap",
    "sweep",
]
