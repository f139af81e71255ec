//! Keeps the values that have a codec, while they wait for a reader.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::{Buffer, MemoryPool};
use crate::Value;
use crate::operation::caught;
use crate::remote::Parts;
use crate::value::Coding;

/// One of some values that share a buffer.
struct Waiting {
    buffer: Arc<Buffer<Vec<Value>>>,
    position: usize,
    /// Where it is, if the buffer is on disk.
    bytes: Range<u64>,
    coding: &'static Coding,
}

/// A task holds its inputs, its result, and about as much again while it works.
const COPIES: usize = 3;

/// The values that can be spilled in its place. One that the program holds too would free nothing.
fn spillable(value: &Value) -> Option<&[Value]> {
    let values = match value.is::<Parts>() {
        true => &value.get::<Parts>().ok()?.0,
        false => std::slice::from_ref(value),
    };
    let has_codecs = values.iter().all(|each| each.coding().is_some());
    (has_codecs && !value.is_shared()).then_some(values)
}

fn bytes_of(values: &[Value]) -> io::Result<usize> {
    let bytes = |value: &Value| value.coding().map_or(0, |coding| (coding.bytes)(value));
    caught(|| Ok(values.iter().map(bytes).sum()))
}

impl MemoryPool {
    /// Learns from a task's result how much memory tasks need.
    pub(crate) fn note_result(&self, value: &Value) -> io::Result<()> {
        self.note_task(spillable(value).map_or(Ok(0), bytes_of)?.saturating_mul(COPIES));
        Ok(())
    }

    /// A chain of tasks has ended, and freed what it worked on.
    pub(crate) fn after_tasks(&self) {
        if self.disk.is_used() {
            self.trimmer.keep_near(self.limit);
        }
    }

    /// Each of some [`Parts`] can later be fetched alone. A value without a codec stays as it is.
    pub(crate) fn put_away(&self, value: Value) -> io::Result<Value> {
        let Some(values) = spillable(&value) else { return Ok(value) };
        let codings = Vec::from_iter(values.iter().filter_map(Value::coding));
        let mut ranges = vec![0..0; values.len()];
        let buffer = Arc::new(self.keep(values.to_vec(), bytes_of(values)?, |values, to| {
            let mut to = Counted { to, bytes: 0 };
            for ((value, coding), range) in values.iter().zip(&codings).zip(&mut ranges) {
                let start = to.bytes;
                caught(|| (coding.encode)(value, &mut to))?;
                *range = start..to.bytes;
            }
            Ok(())
        })?);
        let places = ranges.into_iter().zip(codings).enumerate();
        let mut waiting = Vec::from_iter(places.map(|(position, (bytes, coding))| {
            Value::new(Waiting { buffer: buffer.clone(), position, bytes, coding })
        }));
        Ok(if value.is::<Parts>() { Value::new(Parts(waiting)) } else { waiting.remove(0) })
    }
}

/// The value itself, or the one that was put away.
pub(crate) fn fetch(value: Value) -> io::Result<Value> {
    let Ok(Waiting { buffer, position, bytes, coding }) = value.get() else { return Ok(value) };
    match &**buffer {
        Buffer::Memory(values, _) => Ok(values[*position].clone()),
        Buffer::Disk(extent) => caught(|| (coding.decode)(&mut &extent.read(bytes.clone())?[..])),
    }
}

struct Counted<'a> {
    to: &'a mut dyn io::Write,
    bytes: u64,
}

impl io::Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.to.write(bytes).inspect(|&count| self.bytes += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}
