//! Task graphs and schedulers for Shardframe.
