//! The workloads that guard Shardframe, and their data.
