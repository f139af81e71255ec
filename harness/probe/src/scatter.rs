//! Moves later allocations to another place in the heap, so that no one placement decides a verdict.
//!
//! A copy of this file is compiled into users' harnesses, so it keeps to Rust 1.66.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

/// Holds the seed. Both sides of a pair get the same one.
pub const VARIABLE: &str = "BENCHGATE_SCATTER";
/// Small blocks come from free lists, and larger ones from the top. Beyond a page, the system's
/// own randomness takes over.
const LARGEST_BLOCKS: [u64; 6] = [32, 64, 128, 256, 1024, 4096];
/// The sizes for which glibc keeps freed blocks at hand, and more blocks than it keeps of each.
const CACHED_SIZES: std::ops::RangeInclusive<usize> = 24..=1032;
const SIZE_STEP: usize = 16;
const BLOCKS_OF_EACH: usize = 8;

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

/// Takes the small blocks that set-up has freed, and holds them until the next call.
///
/// Whether a growing vector can stay in place depends on such holes. So code that is never timed
/// could otherwise move a small benchmark by 15%, and by the same amount in every process.
pub(crate) fn fill_holes() {
    static HELD: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    if std::env::var_os(VARIABLE).is_none() {
        return;
    }
    let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
    held.clear();
    held.reserve(CACHED_SIZES.step_by(SIZE_STEP).count() * BLOCKS_OF_EACH);
    // The largest first, so that smaller ones take what those leave of a hole.
    for size in CACHED_SIZES.rev().step_by(SIZE_STEP) {
        held.extend((0..BLOCKS_OF_EACH).map(|_| std::hint::black_box(Vec::with_capacity(size))));
    }
    scatter();
}
