//! The lazy, partitioned DataFrame of Shardframe. Use it through the `shardframe` crate.

mod aggregate;
mod error;
mod expr;
mod frame;
mod group_by;
mod plan;
mod schema;
mod table;

pub use aggregate::{Aggregate, corr, size};
pub use error::{Error, Result};
pub use expr::{Expr, Literal, col, lit};
pub use frame::DataFrame;
pub use group_by::GroupBy;
pub use table::Table;
