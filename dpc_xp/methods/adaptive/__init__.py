"""Peak merging: points climb to small basins, and basins merge unless something real separates them."""
