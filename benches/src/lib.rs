//! Runs the suites under criterion and Benchgate.

use benchgate_probe::CountingAllocator;

mod digest;
pub mod h2o;
mod series;

#[global_allocator]
static ALLOCATOR: CountingAllocator<suites::Allocator> = CountingAllocator::new(suites::Allocator);
