"""Runs over an archive, here or on a Dask cluster."""
