use std::path::PathBuf;

use shardframe_graph::Scheduler;

/// How a frame is computed. Give them to one with [`with_settings`](crate::DataFrame::with_settings).
///
/// By default it is optimised, runs on all cores, and has no memory limit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Settings {
    pub(crate) scheduler: Scheduler,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) spill_folder: Option<PathBuf>,
    pub(crate) optimize: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let scheduler = Scheduler::default();
        Self { scheduler, memory_limit: None, spill_folder: None, optimize: true }
    }
}

impl Settings {
    /// Where tasks run.
    pub fn scheduler(self, scheduler: Scheduler) -> Self {
        Self { scheduler, ..self }
    }

    /// Keeps the engine's own data within about this many bytes, by spilling the rest to disk.
    ///
    /// Frames that you hold in memory do not count, nor does the table that `compute` returns.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Where spilled data goes. By default it is the system's folder for temporary files.
    pub fn spill_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { spill_folder: Some(folder.into()), ..self }
    }

    /// Whether the plan is rewritten before it runs. Turn it off to see each step run as written.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }
}
