//! A task that was handed to a client.
//!
//! ```text
//! futures, and jobs that have not run --Handle--> job --listeners--> the jobs that wait for it
//! ```
//!
//! When the last handle goes, the job is cancelled if it has not finished, and its result is
//! freed if it has. Failures and cancellations spread in a loop, so a chain can be of any length.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::Status;
use super::pool::Pool;
use crate::operation::call;
use crate::remote::Held;
use crate::view::Observers;
use crate::{Error, Operation, Result, Value, lock};

pub(super) struct Job {
    /// Rises with the time of submission.
    pub number: u64,
    pub key: String,
    state: Mutex<State>,
    settled: Condvar,
}

#[derive(Default)]
struct State {
    /// Gone once it has started, or cannot start any more.
    work: Option<Work>,
    missing_inputs: usize,
    outcome: Option<Result<Value>>,
    listeners: Vec<Listener>,
}

pub(super) struct Work {
    pub operation: Arc<dyn Operation>,
    pub index: usize,
    pub inputs: Vec<Handle>,
    pub retries: usize,
    pub pool: Arc<Pool>,
    pub observers: Observers,
}

pub(super) enum Listener {
    Dependant(Arc<Job>),
    /// Is sent the number.
    Channel(Sender<usize>, usize),
}

/// Jobs that are to end, and how.
type Pending = Vec<(Arc<Job>, Result<Value>)>;

/// Keeps a job, and later its result, alive.
#[derive(Clone)]
pub(super) struct Handle(Arc<Owner>);

struct Owner {
    job: Arc<Job>,
    is_released: bool,
    /// Where the result is, if the task runs on a cluster.
    held: Option<Held>,
}

impl Handle {
    /// A job that waits for its inputs, and for one call of [`Job::start`].
    pub fn waiting(work: Work) -> Self {
        work.observers.planned(work.operation.name(), 1);
        let inputs: Vec<_> = work.inputs.iter().map(|input| input.job().clone()).collect();
        let (key, missing_inputs) = (work.operation.key(work.index), inputs.len() + 1);
        let handle =
            Self::of(key, State { work: Some(work), missing_inputs, ..State::default() }, None);
        inputs.iter().for_each(|input| input.listen(Listener::Dependant(handle.job().clone())));
        handle
    }

    pub fn settled(key: String, outcome: Result<Value>) -> Self {
        Self::of(key, State { outcome: Some(outcome), ..State::default() }, None)
    }

    /// A job that ends when a task on the cluster does.
    pub fn on_cluster(held: Held) -> Self {
        let handle = Self::of(held.ending().key.clone(), State::default(), Some(held.clone()));
        let job = handle.job().clone();
        held.listen(move |outcome| _ = job.settle_now(outcome.map(Value::new)));
        handle
    }

    fn of(key: String, state: State, held: Option<Held>) -> Self {
        static JOBS: AtomicU64 = AtomicU64::new(0);
        let (number, state) = (JOBS.fetch_add(1, Relaxed), Mutex::new(state));
        let job = Arc::new(Job { number, key, state, settled: Condvar::new() });
        Self(Arc::new(Owner { job, is_released: false, held }))
    }

    pub fn job(&self) -> &Arc<Job> {
        &self.0.job
    }

    pub fn held(&self) -> Option<&Held> {
        self.0.held.as_ref()
    }

    /// Waits for the result, and leaves it where it is.
    pub fn result_in_place(&self) -> Result<Value> {
        let value = self.job().result()?;
        Ok(self.held().cloned().map_or(value, Value::new))
    }

    pub fn result(&self) -> Result<Value> {
        Held::resolve(self.result_in_place()?)
    }

    pub fn status(&self) -> Status {
        match self.job().status() {
            // A cluster does not say when a task starts.
            Status::Running if self.held().is_some() => Status::Pending,
            status => status,
        }
    }

    pub fn cancel(&self) -> bool {
        let was_open = self.job().cancel();
        self.held().filter(|_| was_open).into_iter().for_each(Held::cancel);
        was_open
    }

    /// Drops it. If it was the last, its job is left to the caller to cancel.
    fn release(self, pending: &mut Pending) {
        if let Some(mut owner) = Arc::into_inner(self.0) {
            owner.is_released = true;
            owner.job.free_result();
            pending.push((owner.job.clone(), Err(owner.job.cancellation())));
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if !self.is_released && !self.job.cancel() {
            self.job.free_result();
        }
    }
}

impl Job {
    pub fn start(self: &Arc<Self>) {
        let mut pending = Pending::new();
        self.count_input(&mut pending);
        settle_all(pending);
    }

    pub fn listen(&self, listener: Listener) {
        let mut state = lock(&self.state);
        let Some(outcome) = &state.outcome else { return state.listeners.push(listener) };
        let (failure, mut pending) = (outcome.as_ref().err().cloned(), Pending::new());
        drop(state);
        listener.tell(failure.as_ref(), &mut pending);
        settle_all(pending);
    }

    fn count_input(self: &Arc<Self>, pending: &mut Pending) {
        let mut state = lock(&self.state);
        state.missing_inputs -= 1;
        let ready = state.work.as_ref().filter(|_| state.missing_inputs == 0);
        let pool = ready.map(|work| work.pool.clone());
        drop(state);
        if let Some(Err(refusal)) = pool.map(|pool| pool.push(self)) {
            pending.push((self.clone(), Err(refusal)));
        }
    }

    pub fn run(self: &Arc<Self>, worker: usize) {
        let Some(work) = lock(&self.state).work.take() else { return };
        let Work { operation, index, inputs, retries, observers, .. } = work;
        // Each handle goes as it is read, so that a task can take an input that only it reads.
        let inputs: Result<Vec<_>> = inputs.into_iter().map(|input| input.result()).collect();
        let outcome = observers.time((operation.as_ref(), index), (worker, None), || {
            let inputs = inputs?;
            for _ in 0..retries {
                let outcome = call(operation.as_ref(), index, inputs.clone());
                if outcome.is_ok() || self.status() != Status::Running {
                    return outcome;
                }
            }
            call(operation.as_ref(), index, inputs)
        });
        drop(operation);
        self.settle_now(outcome);
    }

    /// Whether it had not ended before.
    pub fn cancel(self: &Arc<Self>) -> bool {
        lock(&self.state).outcome.is_none() && self.settle_now(Err(self.cancellation()))
    }

    pub fn cancellation(&self) -> Error {
        Error::Cancelled { task: self.key.clone() }
    }

    fn settle_now(&self, outcome: Result<Value>) -> bool {
        let mut pending = Pending::new();
        let is_first = self.settle(outcome, &mut pending);
        settle_all(pending);
        is_first
    }

    /// Only the first outcome counts.
    fn settle(&self, outcome: Result<Value>, pending: &mut Pending) -> bool {
        let failure = outcome.as_ref().err().cloned();
        let mut state = lock(&self.state);
        if state.outcome.is_some() {
            drop(state);
            return false;
        }
        state.outcome = Some(outcome);
        let (work, listeners) = (state.work.take(), std::mem::take(&mut state.listeners));
        drop(state);
        self.settled.notify_all();
        if let Some(work) = work {
            work.observers.skipped(work.operation.name(), 1);
            work.inputs.into_iter().for_each(|input| input.release(pending));
        }
        listeners.into_iter().for_each(|listener| listener.tell(failure.as_ref(), pending));
        true
    }

    fn free_result(&self) {
        let mut state = lock(&self.state);
        let result = state.outcome.as_mut().and_then(|outcome| outcome.as_mut().ok());
        let freed = result.map(|value| std::mem::replace(value, Value::new(())));
        drop(state);
        drop(freed);
    }

    fn status(&self) -> Status {
        let state = lock(&self.state);
        match &state.outcome {
            None if state.work.is_some() => Status::Pending,
            None => Status::Running,
            Some(Ok(_)) => Status::Finished,
            Some(Err(Error::Cancelled { .. })) => Status::Cancelled,
            Some(Err(_)) => Status::Failed,
        }
    }

    /// Whether it ended in time.
    pub fn wait_for(&self, timeout: Duration) -> bool {
        let is_open = |state: &mut State| state.outcome.is_none();
        let waited = self.settled.wait_timeout_while(lock(&self.state), timeout, is_open);
        waited.unwrap_or_else(PoisonError::into_inner).0.outcome.is_some()
    }

    pub fn result(&self) -> Result<Value> {
        let waited = self.settled.wait_while(lock(&self.state), |state| state.outcome.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).outcome.clone().expect("it has ended")
    }
}

fn settle_all(mut pending: Pending) {
    while let Some((job, outcome)) = pending.pop() {
        job.settle(outcome, &mut pending);
    }
}

impl Listener {
    fn tell(self, failure: Option<&Error>, pending: &mut Pending) {
        match (self, failure) {
            (Self::Dependant(job), Some(failure)) => pending.push((job, Err(failure.clone()))),
            (Self::Dependant(job), None) => job.count_input(pending),
            // Whoever asked may have stopped listening.
            (Self::Channel(sender, number), _) => sender.send(number).unwrap_or_default(),
        }
    }
}
