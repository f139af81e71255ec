//! Checks the answers of Shardframe against polars.
