//! The lazy, partitioned DataFrame of Shardframe.
