"""Shardframe programs as Dagster assets, and Benchgate's gate as an asset check."""

from shardframe_dagster._gate import gate_check
from shardframe_dagster._resource import ShardframeResource

__all__ = ["ShardframeResource", "gate_check"]
