//! The memory of a run: who may keep bytes in it, and how many tasks fit it at once.
//!
//! ```text
//! the limit   | running tasks | results that wait for their reader | spare |
//!               up to a half    the rest, or else they go to disk   a quarter
//! ```
//!
//! Whoever is about to hold bytes for later asks the pool, and spills them if it refuses. So where
//! data waits depends on timing. [`MemoryPool::work_bytes`], by which work is cut, never does.

mod disk;
mod machine;
mod trim;
mod waiting;

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use disk::Disk;
pub use disk::Extent;
use trim::Trimmer;
pub(crate) use waiting::fetch;

use crate::Settings;

/// Joining or sorting rows takes this many times their size.
const COPIES: usize = 6;

/// Where many cores would get less than the first each, fewer are used. More than the second would
/// make no task faster.
const WORK_BYTES: (usize, usize) = (4 << 20, 256 << 20);

/// What the scheduler and the tasks of one run ask for memory.
pub struct MemoryPool {
    limit: usize,
    cores: usize,
    reserved: Arc<AtomicUsize>,
    /// What a task is taken to need, until one has been noted.
    first_task_bytes: usize,
    /// One more than the most that a task has needed.
    task_bytes: AtomicUsize,
    threads: usize,
    disk: Disk,
    trimmer: Trimmer,
}

/// Bytes that count towards the limit, until this is dropped.
pub struct Reservation {
    bytes: usize,
    reserved: Arc<AtomicUsize>,
}

/// Something that waits, in memory or on disk.
pub enum Buffer<T> {
    /// The pool had room.
    Memory(T, Reservation),
    /// What was written of it.
    Disk(Extent),
}

impl MemoryPool {
    /// Runs without a limit of their own share the default one. On a cluster, Dask keeps to its own.
    pub fn new(settings: &Settings) -> Self {
        static SHARED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
        let (limit, reserved) = match settings.memory_limit {
            _ if settings.is_on_cluster() => return Self::unlimited(),
            Some(limit) => (limit, Arc::default()),
            None => (*machine::DEFAULT_LIMIT, SHARED.clone()),
        };
        let limit = usize::try_from(limit).unwrap_or(usize::MAX);
        let cores_with_room = (limit / (2 * COPIES * WORK_BYTES.0)).max(2);
        let cores = settings.planned_cores().min(cores_with_room);
        let is_tight = settings.memory_limit.is_some();
        Self {
            limit,
            cores,
            reserved,
            first_task_bytes: if is_tight { limit / 2 / cores } else { 0 },
            task_bytes: AtomicUsize::new(0),
            threads: settings.scheduler.threads(),
            disk: Disk::new(settings.spill_folder.clone()),
            trimmer: Trimmer::default(),
        }
    }

    /// For one core, as a cluster's worker gives each task.
    pub fn unlimited() -> Self {
        Self {
            limit: usize::MAX,
            cores: 1,
            reserved: Arc::default(),
            first_task_bytes: 0,
            task_bytes: AtomicUsize::new(0),
            threads: 1,
            disk: Disk::new(None),
            trimmer: Trimmer::default(),
        }
    }

    /// The number of cores to plan for.
    pub fn cores(&self) -> usize {
        self.cores
    }

    /// How many bytes of rows a task should work on at once. The scheduler's threads have no say,
    /// or they would change the order of some results.
    pub fn work_bytes(&self) -> usize {
        match self.limit {
            usize::MAX => usize::MAX,
            limit => (limit / (2 * COPIES * self.cores)).clamp(1, WORK_BYTES.1),
        }
    }

    /// The size up to which the state of one core may grow.
    pub fn state_bytes(&self) -> usize {
        self.limit / (COPIES * self.cores)
    }

    /// The size up to which the tables that all tasks share may grow, together.
    pub fn table_bytes(&self) -> usize {
        self.limit / 2
    }

    /// A rough guess at what a task will need. It never keeps a core idle.
    pub fn expect_task(&self, bytes: usize) {
        self.note_task(bytes.min(self.limit / 2 / self.cores));
    }

    /// A task has needed this much memory, and so may the next ones.
    pub fn note_task(&self, bytes: usize) {
        if self.task_bytes.load(Relaxed) <= bytes {
            self.task_bytes.fetch_max(bytes.saturating_add(1), Relaxed);
        }
    }

    /// The next tasks will each join, sort or group this many bytes of rows.
    pub fn note_work(&self, bytes: usize) {
        self.note_task(bytes.min(self.work_bytes()).saturating_mul(COPIES));
    }

    fn task_bytes(&self) -> usize {
        match self.task_bytes.load(Relaxed) {
            0 => self.first_task_bytes,
            noted => noted - 1,
        }
    }

    /// How many tasks, or their results, fit the running tasks' half.
    pub(crate) fn fitting_tasks(&self) -> usize {
        (self.limit / 2).checked_div(self.task_bytes()).map_or(usize::MAX, |tasks| tasks.max(1))
    }

    fn waiting_bytes(&self) -> usize {
        let planned = self.work_bytes().saturating_mul(COPIES * self.cores);
        let running = planned.max(self.task_bytes().saturating_mul(self.threads));
        self.limit / 4 * 3 - running.min(self.limit / 4 * 2)
    }

    /// Whether so many bytes could wait in memory, with nothing else there.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        bytes <= self.limit as u64 / 4
    }

    /// Whether so much waits that it is worth some work to make it smaller.
    pub fn is_filling(&self) -> bool {
        self.reserved.load(Relaxed) > self.waiting_bytes() / 4
    }

    fn reserve(&self, bytes: usize) -> Option<Reservation> {
        let most = self.waiting_bytes();
        let add = |reserved: usize| reserved.checked_add(bytes).filter(|&sum| sum <= most);
        self.reserved.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Reservation { bytes, reserved: self.reserved.clone() })
    }

    /// For what cannot be spilled. Others then spill sooner.
    pub fn claim(&self, bytes: usize) -> Reservation {
        self.reserved.fetch_add(bytes, Relaxed);
        Reservation { bytes, reserved: self.reserved.clone() }
    }

    /// Keeps an item of so many bytes in memory if there is room, and otherwise what `write` writes.
    pub fn keep<T>(
        &self,
        item: T,
        bytes: usize,
        write: impl FnOnce(&T, &mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Buffer<T>> {
        Ok(match self.reserve(bytes) {
            Some(reservation) => Buffer::Memory(item, reservation),
            None => {
                let extent = self.disk.append(|to| write(&item, to))?;
                drop(item);
                self.trimmer.keep_near(self.limit);
                Buffer::Disk(extent)
            }
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.reserved.fetch_sub(self.bytes, Relaxed);
    }
}
