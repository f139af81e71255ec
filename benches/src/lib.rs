//! Runs the suites under criterion and Benchgate.

use benchgate_probe::CountingAllocator;

mod cluster;
mod digest;
pub mod graphs;
pub mod h2o;
mod series;
mod timing;
pub mod tpch;

#[global_allocator]
static ALLOCATOR: CountingAllocator<suites::Allocator> = CountingAllocator::new(suites::Allocator);
