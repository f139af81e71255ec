//! Stands in for the `test` crate in Benchgate's builds, so that `#[bench]` functions take turns.
//!
//! It is compiled by the project's own compiler, beside a copy of the hook, so it keeps to Rust 1.66.

#![feature(test)]

extern crate test as libtest;

mod benchgate;

use std::time::Instant;

pub use libtest::*;

pub use self::TestFn::{StaticBenchFn, StaticTestFn};

pub mod bench {
    pub use super::{Bencher, black_box};
}

pub struct Bencher {
    pub bytes: u64,
}

impl Bencher {
    #[inline(never)]
    pub fn iter<T, F: FnMut() -> T>(&mut self, mut routine: F) {
        let mut turns = benchgate::Turns::new(1);
        while let Some(iterations) = turns.begin() {
            let start = Instant::now();
            for _ in 0..iterations {
                std::hint::black_box(routine());
            }
            turns.end(start.elapsed().as_nanos() as f64);
        }
    }
}

pub enum TestFn {
    StaticTestFn(fn() -> Result<(), String>),
    StaticBenchFn(fn(&mut Bencher) -> Result<(), String>),
}

pub struct TestDescAndFn {
    pub desc: TestDesc,
    pub testfn: TestFn,
}

/// What the `main` that the compiler writes calls.
pub fn test_main_static(tests: &[&TestDescAndFn]) {
    for test in tests.iter().filter(|test| !test.desc.ignore) {
        let StaticBenchFn(benchmark) = test.testfn else { continue };
        benchgate::visit(test.desc.name.as_slice(), "None", "ns", &mut || {
            if let Err(message) = benchmark(&mut Bencher { bytes: 0 }) {
                panic!("{message}");
            }
        });
    }
}
