//! The library that a measured program links, so that Benchgate can run it in
//! lock-step with another build of itself. It has no dependencies.
//!
//! A bench target with `harness = false` registers its benchmarks in a
//! [`Suite`]:
//!
//! ```
//! use std::alloc::System;
//! use benchgate_probe::{CountingAllocator, Digest, Suite, Value};
//!
//! #[global_allocator]
//! static ALLOCATOR: CountingAllocator<System> = CountingAllocator::new(System);
//!
//! fn digest(numbers: &[i64]) -> Digest {
//!     let mut digest = Digest::new();
//!     for &number in numbers {
//!         digest.add_row(&[Value::Int(number.into())]);
//!     }
//!     digest
//! }
//!
//! let mut suite = Suite::new();
//! suite.add("evens", |bencher| {
//!     let numbers: Vec<i64> = (0..1000).collect();
//!     bencher.input(|| digest(&numbers)).iter_checked(
//!         || numbers.iter().copied().filter(|n| n % 2 == 0).collect::<Vec<_>>(),
//!         |evens| digest(evens),
//!     );
//! });
//! suite.run();
//! ```

mod allocator;
mod bencher;
mod channel;
mod digest;
#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod protocol;
mod reading;
#[doc(hidden)]
pub mod scatter;
mod stopwatch;
mod suite;

pub use allocator::CountingAllocator;
pub use bencher::Bencher;
pub use digest::{Digest, Value};
pub use reading::Reading;
pub use suite::{Suite, is_driven};

/// The files that Benchgate compiles into its builds of other harnesses.
#[doc(hidden)]
pub const HOOK_SOURCES: [(&str, &str); 3] = [
    ("hook.rs", include_str!("hook.rs")),
    ("scatter.rs", include_str!("scatter.rs")),
    ("stopwatch.rs", include_str!("stopwatch.rs")),
];
