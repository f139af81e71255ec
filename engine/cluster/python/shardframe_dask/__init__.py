"""The Python half of Shardframe's bridge to Dask distributed.

A Shardframe program starts it by itself. Only `local_cluster` is meant for other Python code.
"""

from .local import local_cluster

__all__ = ["local_cluster"]
