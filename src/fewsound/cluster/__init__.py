"""Jobs on a Dask distributed cluster."""

from fewsound.cluster.mapping import map_on_cluster

__all__ = ["map_on_cluster"]
