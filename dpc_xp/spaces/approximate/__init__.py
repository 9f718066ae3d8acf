"""Neighbours in many dimensions, where no index prunes: each point is compared only with those that share a cell.

tiles     the nearest within given groups of points, by matrix products
cells     overlapping cells
plan      how many of them a point must join, for a recall
search    the indexed space's searches, with these in place of the exact ones for the nearest
"""
