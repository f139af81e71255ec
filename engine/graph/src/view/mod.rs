//! Ways to see a graph, and to follow it as it runs.

#[cfg(feature = "dashboard")]
mod dashboard;
mod layout;
mod picture;
mod progress;
mod replay;
mod trace;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

#[cfg(feature = "dashboard")]
pub use dashboard::Dashboard;
pub use progress::Progress;
pub use replay::Replay;
use shardframe_morsels::Segment;
pub use trace::Trace;

use crate::{Operation, Result, Value};

/// Is told of tasks, on the threads that run them. Each planned task later runs or is skipped.
pub trait Observer: Send + Sync + 'static {
    /// So many more tasks of the operation `name` are to run.
    fn planned(&self, _name: &str, _tasks: usize) {}

    /// A task has ended.
    fn ran(&self, _span: &Span) {}

    /// So many planned tasks will not run, after a failure or a cancellation.
    fn skipped(&self, _name: &str, _tasks: usize) {}
}

/// One task that ran.
#[derive(Clone, Debug)]
pub struct Span<'a> {
    /// The name of its operation.
    pub name: &'a str,
    /// What errors call it.
    pub key: &'a str,
    /// The thread that ran it, counted from 0.
    pub worker: usize,
    /// When it started.
    pub start: Instant,
    /// When it ended.
    pub end: Instant,
    /// Whether it failed or panicked.
    pub failed: bool,
    /// A future has none.
    node: Option<Node<'a>>,
    segments: &'a [Segment],
}

/// A task's place in one run of a graph.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<'a> {
    pub run: u64,
    pub task: u32,
    pub inputs: &'a [u32],
}

#[derive(Clone, Default)]
pub(crate) struct Observers(Vec<Arc<dyn Observer>>);

impl Observers {
    pub fn with(&self, observer: impl Observer) -> Self {
        Self(self.0.iter().cloned().chain([Arc::new(observer) as _]).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn planned(&self, name: &str, tasks: usize) {
        self.tell(|observer| observer.planned(name, tasks));
    }

    pub fn skipped(&self, name: &str, tasks: usize) {
        self.tell(|observer| observer.skipped(name, tasks));
    }

    pub fn time(
        &self,
        (operation, index): (&dyn Operation, usize),
        (worker, node): (usize, Option<Node>),
        run: impl FnOnce() -> Result<Value>,
    ) -> Result<Value> {
        if self.is_empty() {
            return run();
        }
        let start = Instant::now();
        let (outcome, segments) = shardframe_morsels::record(run);
        let (end, key, failed) = (Instant::now(), operation.key(index), outcome.is_err());
        let (name, segments) = (operation.name(), &segments[..]);
        let span = Span { name, key: &key, worker, start, end, failed, node, segments };
        self.tell(|observer| observer.ran(&span));
        outcome
    }

    /// An observer that panics must not take a worker with it, and leave the others waiting.
    fn tell(&self, tell: impl Fn(&dyn Observer)) {
        for observer in &self.0 {
            drop(catch_unwind(AssertUnwindSafe(|| tell(observer.as_ref()))));
        }
    }
}

impl PartialEq for Observers {
    fn eq(&self, other: &Self) -> bool {
        let address = |observer: &Arc<dyn Observer>| Arc::as_ptr(observer).addr();
        self.0.iter().map(address).eq(other.0.iter().map(address))
    }
}

impl Eq for Observers {}

impl fmt::Debug for Observers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.len().fmt(f)
    }
}
