//! Runs a graph: each worker takes the ready task that comes first in the order.

mod cull;
mod fuse;
mod order;
mod pace;
mod spill;
mod watch;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use cull::Node;
pub(crate) use cull::{Culled, cull};
pub(crate) use fuse::fuse;
pub(crate) use order::order;
use pace::{AHEAD_PER_THREAD, Pace, peak_of};
use spill::Spill;
use watch::Watch;

use crate::operation::call;
use crate::{Error, Graph, Optimization, Result, Value, lock};

pub(crate) fn run(graph: &Graph, is_paced: bool) -> Result<Vec<Value>> {
    let run = Run::new(graph, cull(graph)?, is_paced);
    let workers = graph.settings.scheduler.threads().min(lock(&run.state).unfinished);
    // Threads of its own, not a pool, so that a task can run another graph without deadlock.
    thread::scope(|scope| {
        let run = &run;
        for worker in 1..workers {
            // If the system refuses a thread, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, move || run.work(worker));
        }
        run.work(0);
    });
    let mut state = lock(&run.state);
    match state.failure.take() {
        Some(failure) => Err(failure),
        None => {
            let values = run.tasks.outputs.iter().map(|&node| state.read(node)).collect();
            run.fetch(values).map_err(Error::other)
        }
    }
}

struct Run<'a> {
    graph: &'a Graph,
    tasks: Culled,
    fused_after: Vec<Option<Node>>,
    /// Of each node that starts a fused chain, that chain's place in the order.
    ranks: Vec<u32>,
    spill: Option<Spill>,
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
    /// How many of `values` there are.
    held: usize,
    /// Fused chains that have not finished.
    unfinished: usize,
    idle_workers: usize,
    failure: Option<Error>,
    pace: Pace,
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
        self.roots.pop_if(|root| *root == first).or_else(|| self.ready.pop().map(|task| task.0))
    }

    /// The last reader gets the scheduler's own reference, so the value dies with that task.
    fn read(&mut self, node: Node) -> Value {
        let node = node as usize;
        self.uses_left[node] -= 1;
        self.held -= usize::from(self.uses_left[node] == 0);
        let slot = &mut self.values[node];
        let value = if self.uses_left[node] == 0 { slot.take() } else { slot.clone() };
        value.expect("a value is kept from its task's end to its last use")
    }
}

impl<'a> Run<'a> {
    fn new(graph: &'a Graph, tasks: Culled, is_paced: bool) -> Self {
        let (settings, len) = (&graph.settings, tasks.places.len());
        let fused_after =
            if settings.applies(Optimization::Fuse) { fuse(&tasks) } else { vec![None; len] };
        let mut chains = match settings.applies(Optimization::Order) {
            true => order(&tasks),
            false => tasks.nodes().collect(),
        };
        let peak = (!is_paced).then(|| peak_of(&tasks, &chains));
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
            held: 0,
            unfinished: chains.len(),
            idle_workers: 0,
            failure: None,
            pace: Pace::new(chains.len(), threads, peak),
        };
        Self {
            graph,
            fused_after,
            ranks,
            spill: Spill::new(settings),
            watch: Watch::new(graph, &tasks),
            tasks,
            state: Mutex::new(state),
            changed: Condvar::new(),
            failed: AtomicBool::new(false),
        }
    }

    fn work(&self, worker: usize) {
        let mut state = lock(&self.state);
        while state.unfinished > 0 && state.failure.is_none() {
            let Some((rank, node)) = state.next_ready() else {
                state.idle_workers += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_workers -= 1;
                continue;
            };
            let inputs = self.tasks.inputs.of(node).iter().map(|&input| state.read(input));
            let inputs = inputs.collect();
            if state.idle_workers > 0 && state.peek().is_some() {
                self.changed.notify_one();
            }
            drop(state);
            let outcome = self.run_chain(worker, node, inputs);
            state = lock(&self.state);
            state.pace.finish(rank);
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
    fn run_chain(
        &self,
        worker: usize,
        first: Node,
        inputs: Vec<Value>,
    ) -> Result<Option<(Node, Value)>> {
        let inputs = self.fetch(inputs).map_err(Error::other)?;
        let (mut node, mut value) = (first, self.run_task(worker, first, inputs)?);
        while let Some(next) = self.fused_after[node as usize] {
            if self.failed.load(Ordering::Relaxed) {
                return Ok(None);
            }
            (node, value) = (next, self.run_task(worker, next, vec![value])?);
        }
        if let Some(spill) = &self.spill {
            let ahead = self.graph.settings.scheduler.threads().saturating_mul(AHEAD_PER_THREAD);
            let soon = ahead.saturating_add(self.ranks[first as usize] as usize);
            let is_late = |&reader: &Node| self.ranks[reader as usize] as usize > soon;
            if self.tasks.readers.of(node).iter().any(is_late) {
                value = spill.put_away(value).map_err(Error::other)?;
            }
        }
        Ok(Some((node, value)))
    }

    fn fetch(&self, values: Vec<Value>) -> std::io::Result<Vec<Value>> {
        if self.spill.is_none() {
            Ok(values)
        } else {
            values.into_iter().map(Spill::fetch).collect()
        }
    }

    fn run_task(&self, worker: usize, node: Node, inputs: Vec<Value>) -> Result<Value> {
        let task = self.tasks.places[node as usize];
        let run = || call(self.graph.operation(task.layer).as_ref(), task.index as usize, inputs);
        match &self.watch {
            Some(watch) => watch.time(task, worker, run),
            None => run(),
        }
    }

    fn finish(&self, state: &mut State, node: Node, value: Value) {
        if state.uses_left[node as usize] > 0 {
            state.values[node as usize] = Some(value);
            state.held += 1;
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
