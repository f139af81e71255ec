use std::fmt;
use std::marker::PhantomData;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::job::{Handle, Listener};
use crate::remote::Shipment;
use crate::{Data, Delayed, Key, Layer, Operation, Result, TaskError, Value};

/// The result of a task that a [`Client`](crate::Client) is working on. Clones share it.
///
/// Once the last clone is dropped, and no unfinished task needs it, its result is freed. If it has
/// not started by then, it never does.
#[must_use = "a future that is dropped does not run"]
pub struct Future<T> {
    pub(super) handle: Handle,
    of: PhantomData<fn() -> T>,
}

/// How far a [`Future`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It waits for its inputs, or for a worker. On a cluster it may be running.
    Pending,
    /// A worker has it.
    Running,
    /// It has a result.
    Finished,
    /// It failed or panicked, or a task that it needs did.
    Failed,
    /// It was cancelled, or a task that it needs was.
    Cancelled,
}

impl<T> Future<T> {
    pub(super) fn new(handle: Handle) -> Self {
        Self { handle, of: PhantomData }
    }

    /// What errors call its task.
    pub fn key(&self) -> &str {
        &self.handle.job().key
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        self.handle.status()
    }

    /// Ends it, and all that need it, with [`Error::Cancelled`](crate::Error::Cancelled).
    ///
    /// In this process, a function that is running goes on, and its result is thrown away. On a
    /// cluster its process is killed. Returns `false` if the future had already ended.
    pub fn cancel(&self) -> bool {
        self.handle.cancel()
    }

    /// Waits until it ends, or at most this long. Returns whether it has ended.
    pub fn wait_for(&self, timeout: Duration) -> bool {
        self.handle.job().wait_for(timeout)
    }

    /// The same result as a delayed value, which can be part of any collection.
    pub fn to_delayed(&self) -> Delayed<T> {
        Delayed::from_key(self.to_key())
    }

    pub(crate) fn to_key(&self) -> Key {
        Key { layer: Layer::fitting(Awaited(self.handle.clone()), 1, []), index: 0 }
    }
}

impl<T: Data> Future<T> {
    /// Waits for it. An error names the task that first failed, which may be an input of this one.
    pub fn result(&self) -> Result<T> {
        self.handle.result()?.into_owned()
    }
}

impl<T> Clone for Future<T> {
    fn clone(&self) -> Self {
        Self::new(self.handle.clone())
    }
}

impl<T> fmt::Debug for Future<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Future({}, {:?})", self.key(), self.status())
    }
}

/// A future within a graph. A client makes it an edge, and other schedulers wait for it.
pub(super) struct Awaited(pub Handle);

impl Operation for Awaited {
    fn name(&self) -> &str {
        "future"
    }

    fn key(&self, _: usize) -> String {
        self.0.job().key.clone()
    }

    fn run(&self, _: usize, _: Vec<Value>) -> Result<Value, TaskError> {
        Ok(self.0.result()?)
    }

    /// The cluster cannot wait for a task of this process, so that is waited for now.
    fn ship(&self, _: usize) -> Result<Shipment, TaskError> {
        let held = self.0.held().cloned().map(Value::new);
        Ok(Shipment::Result(held.map_or_else(|| self.0.result(), Ok)?))
    }
}

/// Waits until all futures have ended, whether well or not.
pub fn wait<'a, T: 'a>(futures: impl IntoIterator<Item = &'a Future<T>>) {
    futures.into_iter().for_each(|future| drop(future.handle.job().result()));
}

/// The futures, each as soon as it has ended.
pub fn as_completed<T>(futures: impl IntoIterator<Item = Future<T>>) -> AsCompleted<T> {
    let ((sender, ended), futures) = (channel(), Vec::from_iter(futures));
    for (position, future) in futures.iter().enumerate() {
        future.handle.job().listen(Listener::Channel(sender.clone(), position));
    }
    AsCompleted { futures: futures.into_iter().map(Some).collect(), ended }
}

/// The iterator of [`as_completed`].
#[derive(Debug)]
pub struct AsCompleted<T> {
    futures: Vec<Option<Future<T>>>,
    ended: Receiver<usize>,
}

impl<T> Iterator for AsCompleted<T> {
    type Item = Future<T>;

    fn next(&mut self) -> Option<Future<T>> {
        self.futures[self.ended.recv().ok()?].take()
    }
}
