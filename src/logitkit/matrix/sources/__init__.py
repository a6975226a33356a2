"""Homes for blocks of rows: threads in this process, a spill to disk, or the workers of a Dask cluster."""
