"""Density Peaks on Dask, with the bits that one machine gives. Importing this package imports Dask.

Space is cut into *parts*, and the rows of the input's *chunks* are sent to them. Every step then runs one
of the package's methods inside each part. Where a point of another part could change an answer, the points
that could are fetched, and the same method runs on them. So this layer moves data, and defines nothing.

    tables, tasks, routes      arrays in tasks, and sending their entries to other tasks
    chunks, cuts, space        the input, the cuts through it, and a table as the methods' `Points`
    cloud, edges               the parts, and the points near their edges
    density, links             ρ; δ and parent
    forest, centers            labels over the small graph between parts; the choice of centres
    rows, graph, clusters      results, back in the input's order and chunks
"""

from .cloud import Cloud
from .graph import DaskDecisionGraph

__all__ = ["Cloud", "DaskDecisionGraph"]
