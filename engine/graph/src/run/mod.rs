//! Runs a graph: each worker takes the ready task that comes first in the order.

mod cull;
mod fuse;
mod order;
mod pace;
mod watch;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, Scope};

use cull::Node;
pub(crate) use cull::{Culled, cull};
pub(crate) use fuse::fuse;
pub(crate) use order::order;
pub(crate) use pace::Lead;
use pace::{Held, Pace, peak_of};
use shardframe_morsels::{Cores, enter};
use watch::Watch;

use crate::memory::fetch;
use crate::operation::call;
use crate::{Error, Graph, Optimization, Result, Value, lock};

pub(crate) fn run(graph: &Graph, lead: Lead) -> Result<Vec<Value>> {
    let run = Run::new(graph, cull(graph)?, lead);
    // Threads of its own, not a pool, so that a task can run another graph without deadlock.
    thread::scope(|scope| run.work(scope, 0));
    let mut state = lock(&run.state);
    match state.failure.take() {
        Some(failure) => Err(failure),
        None => fetch_all(run.tasks.outputs.iter().map(|&node| state.read(node)).collect()),
    }
}

fn fetch_all(values: Vec<Value>) -> Result<Vec<Value>> {
    values.into_iter().map(fetch).collect::<Result<_, _>>().map_err(Error::other)
}

struct Run<'a> {
    graph: &'a Graph,
    tasks: Culled,
    fused_after: Vec<Option<Node>>,
    /// Of each node that starts a fused chain, that chain's place in the order.
    ranks: Vec<u32>,
    /// Those without a task, which running ones may borrow for their morsels.
    cores: Arc<Cores>,
    watch: Option<Watch<'a>>,
    state: Mutex<State>,
    changed: Condvar,
    /// Lets a fused chain stop early without taking the lock.
    failed: AtomicBool,
}

struct State {
    /// The tasks without inputs that have not started, the earliest last. They can be millions,
    /// and would make the heap slow.
    roots: Vec<(u32, Node)>,
    ready: BinaryHeap<Reverse<(u32, Node)>>,
    missing_inputs: Vec<u32>,
    uses_left: Vec<u32>,
    values: Vec<Option<Value>>,
    is_counted: Vec<bool>,
    held: Held,
    /// Fused chains that have not finished.
    unfinished: usize,
    /// Each is started when there is a task for it, since an allocator keeps memory for every thread.
    workers: usize,
    idle_workers: usize,
    failure: Option<Error>,
    pace: Pace,
}

/// The last node of a chain.
struct Finished {
    node: Node,
    value: Value,
    is_put_away: bool,
}

impl State {
    /// The earliest task that is ready, if it may start.
    fn peek(&self) -> Option<(u32, Node)> {
        let ready = self.ready.peek().map(|task| task.0);
        let first = ready.into_iter().chain(self.roots.last().copied()).min()?;
        self.pace.allows(first.0, self.held).then_some(first)
    }

    fn next_ready(&mut self) -> Option<(u32, Node)> {
        let first = self.peek()?;
        self.pace.start();
        self.roots.pop_if(|root| *root == first).or_else(|| self.ready.pop().map(|task| task.0))
    }

    /// The last reader gets the scheduler's own reference, so the value dies with that task.
    fn read(&mut self, node: Node) -> Value {
        let node = node as usize;
        self.uses_left[node] -= 1;
        if self.uses_left[node] == 0 {
            self.held.all -= 1;
            self.held.uncounted -= usize::from(!self.is_counted[node]);
        }
        let slot = &mut self.values[node];
        let value = if self.uses_left[node] == 0 { slot.take() } else { slot.clone() };
        value.expect("a value is kept from its task's end to its last use")
    }
}

impl<'a> Run<'a> {
    fn new(graph: &'a Graph, tasks: Culled, lead: Lead) -> Self {
        let (settings, len) = (&graph.settings, tasks.places.len());
        let fused_after =
            if settings.applies(Optimization::Fuse) { fuse(&tasks) } else { vec![None; len] };
        let mut chains = match settings.applies(Optimization::Order) {
            true => order(&tasks),
            false => tasks.nodes().collect(),
        };
        let peak = peak_of(&tasks, &chains);
        let mut starts_chain = vec![true; len];
        fused_after.iter().flatten().for_each(|&node| starts_chain[node as usize] = false);
        chains.retain(|&node| starts_chain[node as usize]);
        let mut ranks = vec![0; len];
        for (&node, rank) in chains.iter().zip(0..) {
            ranks[node as usize] = rank;
        }

        let threads = settings.scheduler.threads();
        let roots = chains.iter().rev().filter(|&&node| tasks.inputs.of(node).is_empty());
        let state = State {
            roots: roots.map(|&node| (ranks[node as usize], node)).collect(),
            ready: BinaryHeap::new(),
            missing_inputs: tasks.nodes().map(|node| tasks.inputs.of(node).len() as u32).collect(),
            uses_left: tasks.uses(),
            values: vec![None; len],
            is_counted: vec![false; len],
            held: Held::default(),
            unfinished: chains.len(),
            workers: 1,
            idle_workers: 0,
            failure: None,
            pace: Pace::new(chains.len(), (threads, graph.pool.fitting_tasks()), peak, lead),
        };
        Self {
            graph,
            fused_after,
            ranks,
            cores: Arc::new(Cores::new(threads)),
            watch: Watch::new(graph, &tasks),
            tasks,
            state: Mutex::new(state),
            changed: Condvar::new(),
            failed: AtomicBool::new(false),
        }
    }

    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, worker: usize) {
        enter(&self.cores, worker, || self.take_tasks(scope, worker));
    }

    fn take_tasks<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, worker: usize) {
        let mut state = lock(&self.state);
        while state.unfinished > 0 && state.failure.is_none() {
            let Some((rank, node)) = state.next_ready() else {
                self.cores.set_spare(state.pace.vacancies());
                state.idle_workers += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_workers -= 1;
                continue;
            };
            let inputs = self.tasks.inputs.of(node).iter().map(|&input| state.read(input));
            let inputs = inputs.collect();
            let is_another_ready = state.peek().is_some();
            self.cores.set_spare(if is_another_ready { 0 } else { state.pace.vacancies() });
            // A worker that has been started may not have taken its first task yet.
            let is_needed = is_another_ready && state.workers == state.pace.running();
            if state.idle_workers > 0 && is_another_ready {
                self.changed.notify_one();
            }
            let (soon, number) = (state.pace.ahead().saturating_add(rank as usize), state.workers);
            state.workers += usize::from(is_needed);
            drop(state);
            if is_needed {
                // If the system refuses a thread, the others do its share.
                let _ =
                    thread::Builder::new().spawn_scoped(scope, move || self.work(scope, number));
            }
            let outcome = self.run_chain(worker, (node, soon), inputs);
            state = lock(&self.state);
            state.pace.finish(rank, self.graph.pool.fitting_tasks());
            match outcome {
                Ok(Some(finished)) => self.finish(&mut state, finished),
                Ok(None) => {}
                Err(failure) => {
                    state.failure.get_or_insert(failure);
                    self.failed.store(true, Ordering::Relaxed);
                }
            }
        }
        self.changed.notify_all();
    }

    /// Returns `None` if another task failed meanwhile.
    /// The value is put away if a reader's rank is past `soon`.
    fn run_chain(
        &self,
        worker: usize,
        (first, soon): (Node, usize),
        inputs: Vec<Value>,
    ) -> Result<Option<Finished>> {
        let (mut node, mut value) = (first, self.run_task(worker, first, fetch_all(inputs)?)?);
        while let Some(next) = self.fused_after[node as usize] {
            if self.failed.load(Ordering::Relaxed) {
                return Ok(None);
            }
            (node, value) = (next, self.run_task(worker, next, vec![value])?);
        }
        let is_late = |&reader: &Node| self.ranks[reader as usize] as usize > soon;
        let is_put_away = self.tasks.readers.of(node).iter().any(is_late);
        if is_put_away {
            let operation = self.graph.operation(self.tasks.places[node as usize].layer);
            value = operation.put_away(value, &self.graph.pool).map_err(Error::other)?;
        }
        self.graph.pool.after_tasks();
        Ok(Some(Finished { node, value, is_put_away }))
    }

    fn run_task(&self, worker: usize, node: Node, inputs: Vec<Value>) -> Result<Value> {
        let task = self.tasks.places[node as usize];
        let run = || call(self.graph.operation(task.layer).as_ref(), task.index as usize, inputs);
        let value = match &self.watch {
            Some(watch) => watch.time((&self.tasks, node), worker, run),
            None => run(),
        }?;
        self.graph.pool.note_result(&value).map_err(Error::other)?;
        Ok(value)
    }

    fn finish(&self, state: &mut State, Finished { node, value, is_put_away }: Finished) {
        if state.uses_left[node as usize] > 0 {
            state.values[node as usize] = Some(value);
            // An output is not counted towards the limit at all.
            let is_counted = is_put_away || self.tasks.readers.of(node).is_empty();
            state.is_counted[node as usize] = is_counted;
            state.held.all += 1;
            state.held.uncounted += usize::from(!is_counted);
        }
        state.unfinished -= 1;
        for &reader in self.tasks.readers.of(node) {
            state.missing_inputs[reader as usize] -= 1;
            if state.missing_inputs[reader as usize] == 0 {
                state.ready.push(Reverse((self.ranks[reader as usize], reader)));
            }
        }
    }
}
