//! Spreads the work of one task over the cores that its scheduler has left idle.
//!
//! ```text
//! the task's thread   ---- morsel 0 | morsel 3 | ------ the task goes on
//! a helper                 morsel 1 | morsel 4 |
//! a helper                   morsel 2          |
//! ```
//!
//! A task cuts its work into morsels and calls [`map`]. Before each morsel, a thread starts a helper
//! if a core is spare. Results come in the order of the morsels, so timing never changes them. Outside
//! a scheduler, the calling thread runs them all.
//!
//! This crate is internal to Shardframe, and its interface may change in any release.

mod context;
mod cores;
mod fork;

use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use context::{Segment, enter, record};
pub use cores::Cores;
pub use fork::try_map;

/// So many rows take long enough to be worth a thread, and their columns stay in the cache.
pub const MORSEL_ROWS: usize = 1 << 17;

/// What `run` gives for each morsel, in their order.
pub fn map<M: Send, T: Send>(
    morsels: impl IntoIterator<Item = M>,
    run: impl Fn(M) -> T + Sync,
) -> Vec<T> {
    let Ok(results) = try_map(morsels, |morsel| Ok::<_, Infallible>(run(morsel)));
    results
}

/// Cuts `0..rows` into morsels.
pub fn ranges(rows: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    (0..rows).step_by(MORSEL_ROWS).map(move |start| start..rows.min(start + MORSEL_ROWS))
}

/// No caller's code runs under these locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
