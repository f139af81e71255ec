//! Keeps results that must wait: in memory while a budget lasts, and on disk after that.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::value::Coding;
use crate::{Disk, Extent, Settings, Value};

/// The limit is this many times what may wait in memory. Running tasks need the rest.
const WAITING_SHARE: u64 = 4;

pub(super) struct Spill {
    budget: usize,
    waiting: Arc<AtomicUsize>,
    disk: Disk,
}

enum Waiting {
    Memory(Value, #[expect(dead_code, reason = "it acts when dropped")] Reservation),
    Disk(Extent, &'static Coding),
}

struct Reservation {
    bytes: usize,
    waiting: Arc<AtomicUsize>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.waiting.fetch_sub(self.bytes, Relaxed);
    }
}

impl Spill {
    pub fn new(settings: &Settings) -> Option<Self> {
        let budget = usize::try_from(settings.memory_limit? / WAITING_SHARE).unwrap_or(usize::MAX);
        Some(Self { budget, waiting: Arc::default(), disk: Disk::new(settings) })
    }

    /// A value without a codec stays as it is.
    pub fn put_away(&self, value: Value) -> io::Result<Value> {
        let Some(coding) = value.coding() else { return Ok(value) };
        let bytes = (coding.bytes)(&value);
        let reserve = |waiting: usize| waiting.checked_add(bytes).filter(|&sum| sum <= self.budget);
        Ok(Value::new(match self.waiting.fetch_update(Relaxed, Relaxed, reserve) {
            Ok(_) => Waiting::Memory(value, Reservation { bytes, waiting: self.waiting.clone() }),
            Err(_) => Waiting::Disk(self.disk.keep(|to| (coding.encode)(&value, to))?, coding),
        }))
    }

    pub fn fetch(value: Value) -> io::Result<Value> {
        match value.get() {
            Ok(Waiting::Memory(value, _)) => Ok(value.clone()),
            Ok(Waiting::Disk(extent, coding)) => (coding.decode)(&mut &extent.read_all()?[..]),
            Err(_) => Ok(value),
        }
    }
}
