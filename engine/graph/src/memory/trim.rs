//! Has the C library give freed pages back, while a run spills.
//!
//! glibc keeps the pages between the small allocations that stay, such as the indexes of spilled
//! rows. The process would then grow with its data, however little of that is alive.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The resident size at which pages are next given back.
#[derive(Default)]
pub(super) struct Trimmer(AtomicUsize);

impl Trimmer {
    pub fn keep_near(&self, limit: usize) {
        let most = self.0.load(Relaxed).max(limit / 8 * 7);
        if resident_bytes().is_some_and(|bytes| bytes > most) {
            trim();
            // What is left is alive, and may be the program's own.
            let left = resident_bytes().unwrap_or(0);
            self.0.store(left + left.min(limit) / 4, Relaxed);
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn resident_bytes() -> Option<usize> {
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    Some(sizes.split(' ').nth(1)?.parse::<usize>().ok()? * rustix::param::page_size())
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn trim() {
    // SAFETY: it takes no pointer, and only touches memory that has been freed.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn resident_bytes() -> Option<usize> {
    None
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn trim() {}
