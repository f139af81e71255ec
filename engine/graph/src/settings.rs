use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::Observer;
use crate::remote::Site;
use crate::view::Observers;

/// A plan is cut no finer than for this many.
const MAX_CORES: usize = 1 << 12;

/// Where tasks run. The default is a thread for each core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheduler {
    /// One task after another on the calling thread, which suits a debugger or a profiler.
    Synchronous,
    /// On this many threads, of which the calling thread is one.
    Threaded(NonZeroUsize),
}

impl Default for Scheduler {
    fn default() -> Self {
        // Asking reads the control group's files, which takes longer than a small graph.
        static CORES: LazyLock<NonZeroUsize> =
            LazyLock::new(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
        Self::Threaded(*CORES)
    }
}

impl Scheduler {
    /// The number of tasks that run at once.
    pub fn threads(&self) -> usize {
        match self {
            Self::Synchronous => 1,
            Self::Threaded(threads) => threads.get(),
        }
    }
}

/// Something that is done to a graph before it runs. None changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optimization {
    /// Leaves out the tasks of a layer that no output needs.
    Cull,
    /// Runs a linear chain of tasks as one.
    Fuse,
    /// Orders tasks so that results are released early. Without it they go layer by layer.
    Order,
}

/// How a collection is computed.
///
/// By default it is optimised, keeps within three quarters of the machine's or the container's
/// memory, and runs on all cores, or on the cluster if one is connected.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Settings {
    #[doc(hidden)]
    pub scheduler: Scheduler,
    #[doc(hidden)]
    pub memory_limit: Option<u64>,
    #[doc(hidden)]
    pub optimize: bool,
    pub(crate) spill_folder: Option<PathBuf>,
    cores: Option<NonZeroUsize>,
    skipped: Vec<Optimization>,
    pub(crate) observers: Observers,
    /// `None` leaves it to whether a cluster is connected.
    pub(crate) site: Option<Site>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scheduler: Scheduler::default(),
            memory_limit: None,
            optimize: true,
            spill_folder: None,
            cores: None,
            skipped: Vec::new(),
            observers: Observers::default(),
            site: None,
        }
    }
}

impl Settings {
    /// Where tasks run. That is in this process, even while a cluster is connected.
    pub fn scheduler(self, scheduler: Scheduler) -> Self {
        Self { scheduler, site: Some(Site::Here), ..self }
    }

    #[doc(hidden)]
    pub fn is_on_cluster(&self) -> bool {
        self.site.clone().unwrap_or_else(Site::by_default) != Site::Here
    }

    /// Keeps the engine's own data within about this many bytes, by spilling the rest to disk.
    ///
    /// What you hold in memory does not count, nor does the result that `compute` returns. Fewer
    /// tasks run at once if no more would fit.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Where spilled data goes. By default it is the system's folder for temporary files.
    pub fn spill_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { spill_folder: Some(folder.into()), ..self }
    }

    /// Cuts the work as for a machine with so many cores, whichever threads then run it. It is
    /// for a [`Replay`](crate::Replay), or to get the same last digits of floats on two machines.
    pub fn plan_for_cores(self, cores: NonZeroUsize) -> Self {
        Self { cores: Some(cores), ..self }
    }

    pub(crate) fn planned_cores(&self) -> usize {
        self.cores.map_or(Scheduler::default().threads(), |cores| cores.get().min(MAX_CORES))
    }

    /// Whether collections rewrite their plans. Turn it off to see each step run as written.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }

    /// Turns off one of the optimisations of the task graph.
    pub fn without(mut self, optimization: Optimization) -> Self {
        self.skipped.push(optimization);
        self
    }

    /// Tells `observer` of every task, as well as any that were given before.
    pub fn observe(self, observer: impl Observer) -> Self {
        Self { observers: self.observers.with(observer), ..self }
    }

    pub(crate) fn applies(&self, optimization: Optimization) -> bool {
        !self.skipped.contains(&optimization)
    }
}
