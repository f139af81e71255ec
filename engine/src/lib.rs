//! A lazy, partitioned dataframe engine in the manner of Dask, over Arrow record batches.
//!
//! ```
//! use shardframe::arrow::array::{AsArray, record_batch};
//! use shardframe::arrow::datatypes::Float64Type;
//! use shardframe::{DataFrame, col, lit, size};
//!
//! let sales = record_batch!(
//!     ("city", Utf8, ["Oslo", "Lima", "Oslo", "Lima"]),
//!     ("price", Float64, [2.0, 1.0, 4.0, 5.0]),
//!     ("units", Int32, [10, 20, 30, 0])
//! )?;
//! let revenue = DataFrame::from_batch(&sales, 2)?
//!     .filter(col("units").gt(0))?
//!     .assign("revenue", col("price") * col("units"))?
//!     .group_by(["city"])?
//!     .agg([col("revenue").sum(), size()])?;
//!
//! // Nothing has run yet.
//! let oslo = revenue.filter(col("city").eq(lit("Oslo")))?.compute()?.to_batch()?;
//! assert_eq!(oslo["revenue"].as_primitive::<Float64Type>().value(0), 140.0);
//! # Ok::<(), shardframe::Error>(())
//! ```

pub use arrow;
pub use chrono;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use shardframe_frame::Sql;
#[cfg(feature = "polars")]
pub use shardframe_frame::polars;
pub use shardframe_frame::{
    Aggregate, CacheEntry, DataFrame, DebugCache, DiskCache, Error, Expr, GroupBy, How, Keep,
    Literal, Merge, Native, Order, Reducer, Resample, Result, Rolling, Scalar, Series, Settings,
    Strategy, Table, Then, When, col, corr, datasets, lit, size, testing, when,
};
pub use shardframe_graph as graph;
pub use shardframe_graph::{Scheduler, TaskError};
pub use shardframe_io::{Csv, Format, JsonLines, Location, Output};
