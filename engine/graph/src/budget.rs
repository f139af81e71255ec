//! Counts the bytes that wait in memory for their readers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Settings;

/// The memory limit is this many times what may wait. Running tasks need the rest.
const WAITING_SHARE: u64 = 4;

/// What may wait in memory during one run.
pub struct Budget {
    bytes: usize,
    waiting: Arc<AtomicUsize>,
}

/// A part of a [`Budget`], which is given back when this is dropped.
pub struct Reservation {
    bytes: usize,
    waiting: Arc<AtomicUsize>,
}

impl Budget {
    /// There is none without a memory limit.
    pub fn new(settings: &Settings) -> Option<Self> {
        let bytes = usize::try_from(settings.memory_limit? / WAITING_SHARE).unwrap_or(usize::MAX);
        Some(Self { bytes, waiting: Arc::default() })
    }

    /// `None` if so many more bytes do not fit.
    pub fn reserve(&self, bytes: usize) -> Option<Reservation> {
        let add = |waiting: usize| waiting.checked_add(bytes).filter(|&sum| sum <= self.bytes);
        self.waiting.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Reservation { bytes, waiting: self.waiting.clone() })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.waiting.fetch_sub(self.bytes, Relaxed);
    }
}
