//! Keeps rows between tasks: in memory while a budget lasts, and on disk after that.
//!
//! ```text
//! the memory limit   |  rows that wait  |  what running tasks work on, and their copies  |
//!                          a quarter         `work_bytes` for each thread, several times
//! ```
//!
//! A partition is a record batch. Under a limit it may also be [`Chunks`], so a skewed or
//! multiplied partition never has to be whole. Tasks read either kind as [`Piece`]s, and write
//! through a [`Sink`]. Where rows wait depends on timing. How they are cut never does.

mod file;
mod piece;
mod sink;

use std::ops::Range;

use arrow::array::RecordBatch;
use shardframe_graph::{Budget, Disk, Reservation, TaskError};
use shardframe_kernels::{bytes_of, concat_batches};

pub(crate) use piece::{Chunks, Piece, pieces_of, read_all, runs, whole};
pub(crate) use sink::Sink;

use crate::Settings;
use file::Spilled;

/// Joining or sorting rows takes several times their size, and a thread holds results besides.
const COPIES_PER_THREAD: usize = 12;

/// The memory of one run.
pub(crate) struct Store {
    /// How many bytes of rows a task should work on at once.
    pub work_bytes: usize,
    budget: Option<Budget>,
    disk: Disk,
}

impl Store {
    /// `usize::MAX` without a limit.
    pub fn work_bytes_under(settings: &Settings) -> usize {
        let limit = settings.memory_limit.map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let copies = COPIES_PER_THREAD * settings.scheduler.threads();
        limit.map_or(usize::MAX, |limit| (limit / copies).max(1))
    }

    pub fn new(settings: &Settings) -> Self {
        Self {
            work_bytes: Self::work_bytes_under(settings),
            budget: Budget::new(settings),
            disk: Disk::new(settings),
        }
    }

    pub fn has_limit(&self) -> bool {
        self.budget.is_some()
    }

    /// How many bytes of rows a task should stream at once.
    pub fn chunk_bytes(&self) -> usize {
        self.work_bytes.div_ceil(4)
    }

    /// Keeps a batch as one bucket.
    pub fn keep(&self, batch: RecordBatch) -> Result<Stored, TaskError> {
        let rows = batch.num_rows();
        self.keep_buckets(batch, &[0, rows])
    }

    /// Keeps a batch whose buckets can be read alone. `starts` ends with the number of rows.
    pub fn keep_buckets(&self, batch: RecordBatch, starts: &[usize]) -> Result<Stored, TaskError> {
        let filled = starts.windows(2).enumerate().filter(|(_, ends)| ends[0] < ends[1]);
        let (buckets, mut starts): (Vec<_>, Vec<_>) =
            filled.map(|(at, ends)| (at, ends[0])).unzip();
        starts.push(batch.num_rows());
        let bytes = if self.has_limit() { bytes_of(batch.columns()) } else { 0 };
        let place = match self.budget.as_ref().map(|budget| budget.reserve(bytes)) {
            Some(None) => Place::Disk(Spilled::write(&batch, &starts, &self.disk)?),
            reserved => Place::Memory(batch, reserved.flatten()),
        };
        Ok(Stored { buckets, starts, bytes, place })
    }
}

/// Rows that wait for their reader, in the order of their buckets.
pub(crate) struct Stored {
    /// Those that have rows, ascending.
    buckets: Vec<usize>,
    /// The first row of each of them, and then the number of rows.
    starts: Vec<usize>,
    /// Only measured under a limit.
    bytes: usize,
    place: Place,
}

enum Place {
    Memory(RecordBatch, #[expect(dead_code, reason = "it acts when dropped")] Option<Reservation>),
    Disk(Spilled),
}

impl Stored {
    /// The rows of some buckets, if they have any.
    pub fn piece(&self, buckets: Range<usize>) -> Option<Piece<'_>> {
        let place = |bucket| self.buckets.partition_point(|&filled| filled < bucket);
        let filled = place(buckets.start)..place(buckets.end);
        (!filled.is_empty()).then_some(Piece::Stored(self, filled))
    }

    fn rows(&self, filled: &Range<usize>) -> usize {
        self.starts[filled.end] - self.starts[filled.start]
    }

    fn bytes(&self, filled: &Range<usize>) -> usize {
        let share = self.rows(filled) as f64 / self.starts[self.buckets.len()] as f64;
        (self.bytes as f64 * share).ceil() as usize
    }

    fn read(&self, filled: &Range<usize>) -> Result<RecordBatch, TaskError> {
        match &self.place {
            Place::Memory(batch, _) => {
                Ok(batch.slice(self.starts[filled.start], self.rows(filled)))
            }
            Place::Disk(spilled) => {
                let batches = spilled.read(filled.clone())?;
                Ok(concat_batches(batches[0].schema_ref(), &batches)?)
            }
        }
    }
}
