//! The group-by and join questions of h2oai's db-benchmark, and some workloads in their style.

mod generate;
#[cfg(feature = "polars")]
pub mod polars;
mod shape;
mod stand_in;
mod tables;
mod workloads;

pub use generate::{generate_batch, generate_joined};
pub use shape::{Shape, ShapeError, Skew};
pub use tables::{Name, Storage, Tables};
pub(crate) use workloads::two_largest;
pub use workloads::{WORKLOADS, Workload, all_workloads};
