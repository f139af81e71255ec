//! Runs graphs on a Dask cluster. Use it through the `shardframe` crate.
//!
//! ```text
//! your program <--> Python, with Dask's client <--> scheduler <--> dask worker <--> your program
//!                   bridge.rs, bridge.py                           worker.py, worker.rs
//! ```
//!
//! Dask schedules the tasks, and holds, moves and spills their results as bytes. Each worker starts
//! copies of the program, which do the work. Both ends speak [`message`]s over a socket pair.

#![cfg(unix)]

mod bridge;
mod cluster;
mod estimate;
mod message;
mod python;
mod registry;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cluster::{Cluster, Options, Usage, WorkerUsage};
pub use estimate::{Estimate, estimate};
pub use registry::Registry;

/// No user's code runs under these locks, so a panic elsewhere leaves their data whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
