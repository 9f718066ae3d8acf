"""Inputs without coordinates to index: neighbour graphs, and sparse rows. Each is a metric that lists its pairs.

given          `NeighborGraph`, and the edges of any input that holds some of the distances
known_pairs    those edges as a metric
space, paths   what the indexed space has to do otherwise where most distances are unknown
sparse_rows    distances by sparse products
build          from the input to the space
"""
