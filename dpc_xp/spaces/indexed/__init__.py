"""The space of one machine: points in a spatial index, searched by an engine."""
