"""Distances, and the spatial index that bounds them."""
