//! The lazy, partitioned DataFrame of Shardframe. Use it through the `shardframe` crate.

mod aggregate;
mod cache;
pub mod datasets;
mod error;
mod expr;
mod frame;
mod group_by;
mod logical;
mod native;
mod physical;
mod pivot;
mod schema;
mod series;
mod spill;
mod table;
pub mod testing;

pub use aggregate::{Aggregate, corr, size};
pub use cache::{CacheEntry, DebugCache, DiskCache};
pub use error::{Error, Result};
pub use expr::{Expr, Literal, Then, When, col, lit, when};
#[cfg(feature = "sql")]
pub use frame::Sql;
pub use frame::{AsOf, DataFrame, Merge, Number, Order, Resample};
pub use group_by::GroupBy;
pub use logical::{How, Strategy};
pub use native::Native;
#[cfg(feature = "polars")]
pub use polars;
pub use series::{Over, Returned, Rolling, Scalar, Series};
pub use shardframe_graph::Settings;
pub use shardframe_kernels::{Keep, Reducer};
pub use table::Table;
