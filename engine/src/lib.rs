//! A lazy, partitioned engine in the manner of Dask: [`DataFrame`], [`Array`], [`Bag`], [`Delayed`]
//! and futures from a [`Client`], all on one kind of task [`graph`].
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
pub use shardframe_array::{Array, Block, Element, Float, ndarray};
pub use shardframe_bag::Bag;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use shardframe_frame::Sql;
#[cfg(feature = "polars")]
pub use shardframe_frame::polars;
pub use shardframe_frame::{
    Aggregate, AsOf, CacheEntry, DataFrame, DebugCache, DiskCache, Error, Expr, GroupBy, How, Keep,
    Literal, Merge, Native, Number, Order, Over, Reducer, Resample, Result, Returned, Rolling,
    Scalar, Series, Settings, Strategy, Table, Then, When, col, corr, datasets, lit, size, testing,
    when,
};
#[cfg(feature = "dashboard")]
pub use shardframe_graph::Dashboard;
pub use shardframe_graph::{
    Client, Collection, Data, Delayed, Function, Future, Progress, RawGraph, Replay, Scheduler,
    Status, TaskError, Trace, as_completed, compute, delayed, persist, try_delayed, wait,
};
pub use shardframe_io::{Csv, Format, JsonLines, Location, Output};
pub use shardframe_ml as ml;

/// Runs the same program on a Dask cluster.
///
/// ```no_run
/// use shardframe::Client;
/// use shardframe::cluster::{Cluster, Registry};
///
/// fn square(x: i64) -> i64 {
///     x * x
/// }
///
/// Registry::new().function(square).install();
/// let _cluster = Cluster::connect("tcp://127.0.0.1:8786")?;
/// assert_eq!(Client::default().submit(square, 7).result()?, 49);
/// # Ok::<(), shardframe::Error>(())
/// ```
#[cfg(unix)]
pub mod cluster {
    pub use shardframe_cluster::{
        Cluster, Estimate, Options, Registry, Usage, WorkerUsage, estimate,
    };
}

/// Layers, tasks and keys: for looking into a graph, and for a [`Collection`] of your own.
pub mod graph {
    pub use shardframe_graph::{
        Argument, Arguments, AsCompleted, Codec, Collections, Error, Graph, IntoFunction, Key,
        Layer, LayerInfo, Link, Observer, Operation, Optimization, Result, Span, Task, Value,
        from_fn,
    };
}
