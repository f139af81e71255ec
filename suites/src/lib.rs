//! The workloads that guard Shardframe, and their data.

pub mod graphs;
pub mod h2o;
pub mod scaling;
pub mod tpch;

use shardframe::cluster::Registry;

/// The allocator of every program that is timed.
///
/// It keeps freed pages for a while. The system allocator hands a large array back to the kernel
/// at once, and faulting those pages in again takes longer than most workloads.
pub use mimalloc::MiMalloc as Allocator;

/// What the workloads need on a cluster. Install it first in `main`.
pub fn registry() -> Registry {
    graphs::register(Registry::new()).function(h2o::two_largest)
}
