"""Starting a Dask cluster. What runs on one is in `spaces.dask`."""
