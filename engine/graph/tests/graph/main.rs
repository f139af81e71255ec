//! Graphs, delayed values and futures, through the public interface.

#[cfg(feature = "dashboard")]
mod dashboard;
mod delayed;
mod futures;
mod ordering;
mod replay;
mod running;
mod views;

use std::num::NonZeroUsize;

use shardframe_graph::{Graph, Key, Result, Scheduler, Settings, Value};

const THREADED: Scheduler = Scheduler::Threaded(NonZeroUsize::new(4).unwrap());
const SCHEDULERS: [Scheduler; 2] = [Scheduler::Synchronous, THREADED];

fn run(scheduler: Scheduler, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Value>> {
    Graph::with_settings(&Vec::from_iter(keys), &Settings::default().scheduler(scheduler))?.run()
}

#[track_caller]
fn message<T>(result: Result<T>) -> String {
    result.err().expect("an error").to_string()
}
