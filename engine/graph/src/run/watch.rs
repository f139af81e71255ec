//! Tells a run's observers of its tasks.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::Culled;
use crate::view::Node;
use crate::{Graph, Result, Value};

pub(super) struct Watch<'a> {
    graph: &'a Graph,
    run: u64,
    /// For each layer, its tasks that have not run.
    left: Vec<AtomicUsize>,
}

impl<'a> Watch<'a> {
    pub fn new(graph: &'a Graph, tasks: &Culled) -> Option<Self> {
        if graph.settings.observers.is_empty() {
            return None;
        }
        let left: Vec<_> = (0..graph.layer_count()).map(|_| AtomicUsize::new(0)).collect();
        for places in tasks.places.chunk_by(|a, b| a.layer == b.layer) {
            left[places[0].layer as usize].store(places.len(), Relaxed);
            graph.settings.observers.planned(graph.operation(places[0].layer).name(), places.len());
        }
        static RUNS: AtomicU64 = AtomicU64::new(0);
        Some(Self { graph, run: RUNS.fetch_add(1, Relaxed), left })
    }

    pub fn time(
        &self,
        (tasks, node): (&Culled, u32),
        worker: usize,
        run: impl FnOnce() -> Result<Value>,
    ) -> Result<Value> {
        let task = tasks.places[node as usize];
        let node = Node { run: self.run, task: node, inputs: tasks.inputs.of(node) };
        self.left[task.layer as usize].fetch_sub(1, Relaxed);
        let operation = self.graph.operation(task.layer).as_ref();
        self.graph.settings.observers.time(
            (operation, task.index as usize),
            (worker, Some(node)),
            run,
        )
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        for (left, layer) in self.left.iter().zip(0..) {
            if let tasks @ 1.. = left.load(Relaxed) {
                self.graph.settings.observers.skipped(self.graph.operation(layer).name(), tasks);
            }
        }
    }
}
