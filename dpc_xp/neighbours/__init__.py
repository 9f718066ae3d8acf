"""Which pairs of points matter, and the searches built on that."""
