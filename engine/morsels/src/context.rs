//! What a thread knows of its scheduler, and the record of a task's segments.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::{Cores, lock};

/// A stretch of one task on one thread: a morsel, or what lies before or after some.
#[derive(Clone, Debug)]
pub struct Segment {
    /// The thread that ran it.
    pub thread: usize,
    /// When it started.
    pub start: Instant,
    /// When it ended.
    pub end: Instant,
    /// The positions of the task's segments that it waited for.
    pub after: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Context {
    pub cores: Arc<Cores>,
    pub thread: usize,
    record: Option<Arc<Mutex<Vec<Segment>>>>,
    /// The start of the segment that is running, and what that waited for.
    open: Option<(Instant, Vec<usize>)>,
}

thread_local! {
    static CURRENT: RefCell<Option<Context>> = const { RefCell::new(None) };
}

/// Puts the earlier context back, since a task may run a graph of its own.
struct Restore(Option<Context>);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

impl Context {
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub fn during<T>(self, run: impl FnOnce() -> T) -> T {
        let _earlier = Restore(CURRENT.replace(Some(self)));
        run()
    }

    pub fn on_thread(&self, thread: usize) -> Self {
        Self { thread, ..self.clone() }
    }
}

/// Lets all that `run` does on this thread borrow from `cores`.
pub fn enter<T>(cores: &Arc<Cores>, thread: usize, run: impl FnOnce() -> T) -> T {
    Context { cores: cores.clone(), thread, record: None, open: None }.during(run)
}

/// Runs a task, and gives its segments. The last is its end. There are none outside [`enter`].
pub fn record<T>(run: impl FnOnce() -> T) -> (T, Vec<Segment>) {
    let Some(context) = Context::current() else { return (run(), Vec::new()) };
    let segments = Arc::new(Mutex::default());
    let result = Context { record: Some(segments.clone()), ..context }.during(|| {
        open_segment(Vec::new);
        let result = run();
        close_segment();
        result
    });
    (result, std::mem::take(&mut lock(&segments)))
}

pub(crate) fn open_segment(after: impl FnOnce() -> Vec<usize>) {
    CURRENT.with_borrow_mut(|context| {
        if let Some(Context { record: Some(_), open, .. }) = context {
            *open = Some((Instant::now(), after()));
        }
    });
}

/// Gives its position, if segments are being recorded.
pub(crate) fn close_segment() -> Option<usize> {
    CURRENT.with_borrow_mut(|context| {
        let Context { thread, record, open, .. } = context.as_mut()?;
        let ((start, after), mut segments) = (open.take()?, lock(record.as_ref()?));
        segments.push(Segment { thread: *thread, start, end: Instant::now(), after });
        Some(segments.len() - 1)
    })
}
