"""The space of a Dask array, which gives the bits that one machine gives. Its modules import Dask.

Space is split into *parts*, and the rows of the input's *chunks* are sent to them. Each part is an indexed space,
and is asked the question. Where a point of another part could change an answer, the points that could are fetched,
and the question is asked again among those. So this package moves data, and defines nothing.

    tables, tasks, routes, columns    arrays in tasks, sending their entries to other tasks, and Dask arrays of them
    chunks, splits, setup, parts      from the input to the parts
    edges, parents, forest            the points near the parts' edges; δ; following links from part to part
    lists, groups                     neighbour lists; the groups by a gap
    space, ranking, peaks             the answers
"""
