//! Moves later allocations to another place in the heap, so that no one placement decides a verdict.
//!
//! A copy of this file is compiled into users' harnesses, so it keeps to Rust 1.66.

use std::sync::atomic::{AtomicU64, Ordering};

/// Holds the seed. Both sides of a pair get the same one.
pub const VARIABLE: &str = "BENCHGATE_SCATTER";
/// Small blocks come from free lists, and larger ones from the top. Beyond a page, the system's
/// own randomness takes over.
const LARGEST_BLOCKS: [u64; 6] = [32, 64, 128, 256, 1024, 4096];

/// Leaks a few blocks of random sizes, if Benchgate asked for that.
pub fn scatter() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let seed = std::env::var(VARIABLE).ok().and_then(|seed| seed.parse::<u64>().ok());
    let Some(seed) = seed else { return };
    let mut state = seed ^ CALLS.fetch_add(1, Ordering::Relaxed);
    for largest in LARGEST_BLOCKS {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let block = Vec::<u8>::with_capacity(1 + ((state >> 33) % largest) as usize);
        std::mem::forget(std::hint::black_box(block));
    }
}
