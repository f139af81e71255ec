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
pub use shardframe_frame::{
    Aggregate, DataFrame, Error, Expr, GroupBy, Literal, Result, Table, col, corr, lit, size,
};
pub use shardframe_graph as graph;
pub use shardframe_graph::{Scheduler, TaskError};
