//! Runs a graph: each worker takes the ready task that comes first in the order.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::cull::{Culled, Node, cull};
use crate::fuse::fuse;
use crate::order::order;
use crate::pace::Pace;
use crate::{Error, Graph, Key, Value};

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
            LazyLock::new(|| thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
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

    /// Runs the tasks that `outputs` need, once each, and returns the values of `outputs`.
    ///
    /// After a task fails or panics no other starts. Those already running are waited for.
    pub fn run(&self, graph: &Graph, outputs: &[Key]) -> Result<Vec<Value>, Error> {
        self.run_all(Run::new(graph, cull(graph, outputs)?, None))
    }

    /// Like [`run`](Self::run), but loads wait for their consumers.
    ///
    /// No task starts more than `ahead` places after the earliest one that is unfinished, where a
    /// fused chain takes one place. So threads hold at most `ahead` results more than a single
    /// one would, at the price of idling behind a slow task.
    pub fn run_paced(
        &self,
        graph: &Graph,
        outputs: &[Key],
        ahead: usize,
    ) -> Result<Vec<Value>, Error> {
        self.run_all(Run::new(graph, cull(graph, outputs)?, Some(ahead)))
    }

    fn run_all(&self, run: Run) -> Result<Vec<Value>, Error> {
        let workers = self.threads().min(run.lock().unfinished);
        // Threads of its own, not a pool, so that a task can run another graph without deadlock.
        thread::scope(|scope| {
            for _ in 1..workers {
                // If the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, || run.work());
            }
            run.work();
        });
        let mut state = run.lock();
        match state.failure.take() {
            Some(failure) => Err(failure),
            None => Ok(run.tasks.outputs.iter().map(|&node| state.read(node)).collect()),
        }
    }
}

struct Run<'a> {
    graph: &'a Graph,
    tasks: Culled,
    fused_after: Vec<Option<Node>>,
    ranks: Vec<u32>,
    state: Mutex<State>,
    changed: Condvar,
    /// Lets a fused chain stop early without taking the lock.
    failed: AtomicBool,
}

struct State {
    ready: BinaryHeap<Reverse<(u32, Node)>>,
    missing_inputs: Vec<usize>,
    uses_left: Vec<usize>,
    values: Vec<Option<Value>>,
    /// Fused chains that have not finished.
    unfinished: usize,
    idle_workers: usize,
    failure: Option<Error>,
    pace: Option<Pace>,
}

impl State {
    fn next_ready(&mut self) -> Option<(u32, Node)> {
        let &Reverse((rank, _)) = self.ready.peek()?;
        let may_start = self.pace.as_ref().is_none_or(|pace| pace.allows(rank));
        may_start.then(|| self.ready.pop()).flatten().map(|Reverse(task)| task)
    }

    /// The last reader gets the scheduler's own reference, so the value dies with that task.
    fn read(&mut self, node: Node) -> Value {
        let node = node as usize;
        self.uses_left[node] -= 1;
        let slot = &mut self.values[node];
        let value = if self.uses_left[node] == 0 { slot.take() } else { slot.clone() };
        value.expect("a value is kept from its task's end to its last use")
    }
}

impl<'a> Run<'a> {
    fn new(graph: &'a Graph, tasks: Culled, ahead: Option<usize>) -> Self {
        let fused_after = fuse(&tasks);
        let mut starts_chain = vec![true; tasks.keys.len()];
        fused_after.iter().flatten().for_each(|&node| starts_chain[node as usize] = false);
        let mut ranks = vec![0; tasks.keys.len()];
        let chains = order(&tasks).into_iter().filter(|&node| starts_chain[node as usize]);
        for (rank, node) in chains.enumerate() {
            ranks[node as usize] = rank as u32;
        }
        let unfinished = fused_after.iter().filter(|next| next.is_none()).count();
        let roots = tasks.nodes().filter(|&node| tasks.inputs.of(node).is_empty());
        let state = State {
            ready: roots.map(|node| Reverse((ranks[node as usize], node))).collect(),
            missing_inputs: tasks.nodes().map(|node| tasks.inputs.of(node).len()).collect(),
            uses_left: tasks.uses(),
            values: vec![None; tasks.keys.len()],
            unfinished,
            idle_workers: 0,
            failure: None,
            pace: ahead.map(|ahead| Pace::new(unfinished, ahead)),
        };
        Self {
            graph,
            tasks,
            fused_after,
            ranks,
            state: Mutex::new(state),
            changed: Condvar::new(),
            failed: AtomicBool::new(false),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        let mut state = self.lock();
        while state.unfinished > 0 && state.failure.is_none() {
            let Some((rank, node)) = state.next_ready() else {
                state.idle_workers += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_workers -= 1;
                continue;
            };
            if state.idle_workers > 0 && !state.ready.is_empty() {
                self.changed.notify_one();
            }
            let inputs = self.tasks.inputs.of(node).iter().map(|&input| state.read(input));
            let inputs = inputs.collect();
            drop(state);
            let outcome = self.run_chain(node, inputs);
            state = self.lock();
            if let Some(pace) = &mut state.pace {
                pace.finish(rank);
            }
            match outcome {
                Ok(Some((last, value))) => self.finish(&mut state, last, value),
                Ok(None) => {}
                Err(failure) => {
                    state.failure.get_or_insert(failure);
                    self.failed.store(true, Ordering::Relaxed);
                }
            }
        }
        self.changed.notify_all();
    }

    /// Returns the chain's last node and its value, or `None` if another task failed meanwhile.
    fn run_chain(&self, first: Node, inputs: Vec<Value>) -> Result<Option<(Node, Value)>, Error> {
        let (mut node, mut value) = (first, self.run_task(first, inputs)?);
        while let Some(next) = self.fused_after[node as usize] {
            if self.failed.load(Ordering::Relaxed) {
                return Ok(None);
            }
            (node, value) = (next, self.run_task(next, vec![value])?);
        }
        Ok(Some((node, value)))
    }

    fn run_task(&self, node: Node, inputs: Vec<Value>) -> Result<Value, Error> {
        let key = self.tasks.keys[node as usize];
        let operation = self.graph.operation(key);
        let task = || format!("{}[{}]", operation.name(), key.index);
        match catch_unwind(AssertUnwindSafe(|| operation.run(key.index, inputs))) {
            Ok(result) => result.map_err(|cause| Error::TaskFailed { task: task(), cause }),
            Err(panic) => Err(Error::TaskPanicked { task: task(), message: message_of(&*panic) }),
        }
    }

    fn finish(&self, state: &mut State, node: Node, value: Value) {
        state.values[node as usize] = Some(value);
        state.unfinished -= 1;
        for &reader in self.tasks.readers.of(node) {
            state.missing_inputs[reader as usize] -= 1;
            if state.missing_inputs[reader as usize] == 0 {
                state.ready.push(Reverse((self.ranks[reader as usize], reader)));
            }
        }
    }
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("(no message)").to_owned()
}
