//! Keeps results that must wait: in memory while a budget lasts, and on disk after that.

use std::io;

use crate::operation::caught;
use crate::value::Coding;
use crate::{Budget, Disk, Extent, Reservation, Settings, Value};

pub(super) struct Spill {
    budget: Budget,
    disk: Disk,
}

enum Waiting {
    Memory(Value, #[expect(dead_code, reason = "it acts when dropped")] Reservation),
    Disk(Extent, &'static Coding),
}

impl Spill {
    pub fn new(settings: &Settings) -> Option<Self> {
        Some(Self { budget: Budget::new(settings)?, disk: Disk::new(settings) })
    }

    /// A value without a codec stays as it is.
    pub fn put_away(&self, value: Value) -> io::Result<Value> {
        let Some(coding) = value.coding() else { return Ok(value) };
        Ok(Value::new(match self.budget.reserve(caught(|| Ok((coding.bytes)(&value)))?) {
            Some(reservation) => Waiting::Memory(value, reservation),
            None => {
                Waiting::Disk(self.disk.keep(|to| caught(|| (coding.encode)(&value, to)))?, coding)
            }
        }))
    }

    pub fn fetch(value: Value) -> io::Result<Value> {
        match value.get() {
            Ok(Waiting::Memory(value, _)) => Ok(value.clone()),
            Ok(Waiting::Disk(extent, coding)) => {
                caught(|| (coding.decode)(&mut &extent.read_all()?[..]))
            }
            Err(_) => Ok(value),
        }
    }
}
