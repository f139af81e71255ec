//! A result that stays on the cluster for as long as this process refers to it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::Remote;
use crate::{Result, Value, lock};

type Listener = Box<dyn FnOnce(Result<()>) + Send>;

/// Tells how an output's task ended.
pub struct Ending {
    /// What the cluster knows the result by.
    pub id: u64,
    /// What errors call its task.
    pub key: String,
    state: Mutex<(Option<Result<()>>, Vec<Listener>)>,
}

impl Ending {
    /// Only the first outcome counts.
    pub fn end(&self, outcome: Result<()>) {
        let mut state = lock(&self.state);
        let outcome = state.0.get_or_insert(outcome).clone();
        let listeners = std::mem::take(&mut state.1);
        drop(state);
        listeners.into_iter().for_each(|listener| listener(outcome.clone()));
    }
}

/// A result on the cluster. Clones share it.
#[derive(Clone)]
pub struct Held(Arc<Lease>);

struct Lease {
    remote: Arc<dyn Remote>,
    ending: Arc<Ending>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.remote.release(self.ending.id);
    }
}

impl Held {
    pub(super) fn new(remote: Arc<dyn Remote>, key: String) -> Self {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let ending = Ending { id: IDS.fetch_add(1, Relaxed), key, state: Mutex::default() };
        Self(Arc::new(Lease { remote, ending: Arc::new(ending) }))
    }

    /// How its task ends.
    pub fn ending(&self) -> &Arc<Ending> {
        &self.0.ending
    }

    pub(super) fn is_on(&self, remote: &Arc<dyn Remote>) -> bool {
        Arc::ptr_eq(&self.0.remote, remote)
    }

    pub(crate) fn listen(&self, listener: impl FnOnce(Result<()>) + Send + 'static) {
        let mut state = lock(&self.ending().state);
        match state.0.clone() {
            Some(outcome) => {
                drop(state);
                listener(outcome);
            }
            None => state.1.push(Box::new(listener)),
        }
    }

    pub(crate) fn cancel(&self) {
        self.0.remote.cancel(self.ending().id);
    }

    /// The value itself, or what it stands for if it is a `Held`.
    pub(crate) fn resolve(value: Value) -> Result<Value> {
        if value.get::<Self>().is_ok() { Ok(fetch_all(vec![value])?.remove(0)) } else { Ok(value) }
    }
}

/// Replaces each [`Held`] by its value.
pub fn fetch_all(values: Vec<Value>) -> Result<Vec<Value>> {
    let remote_of = |value: &Value| value.get::<Held>().ok().map(|held| held.0.remote.clone());
    let site_of = |value: &Value| remote_of(value).map(|remote| Arc::as_ptr(&remote).addr());
    let mut fetched = Vec::with_capacity(values.len());
    for run in values.chunk_by(|a, b| site_of(a) == site_of(b)) {
        let ids = run.iter().filter_map(|value| Some(value.get::<Held>().ok()?.ending().id));
        match remote_of(&run[0]) {
            Some(remote) => fetched.extend(remote.fetch(&Vec::from_iter(ids))?),
            None => fetched.extend_from_slice(run),
        }
    }
    Ok(fetched)
}
