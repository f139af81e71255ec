//! Tells a run's observers of its tasks.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Culled;
use crate::graph::Place;
use crate::{Graph, Result, Value};

pub(super) struct Watch<'a> {
    graph: &'a Graph,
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
        Some(Self { graph, left })
    }

    pub fn time(
        &self,
        task: Place,
        worker: usize,
        run: impl FnOnce() -> Result<Value>,
    ) -> Result<Value> {
        self.left[task.layer as usize].fetch_sub(1, Relaxed);
        let operation = self.graph.operation(task.layer).as_ref();
        self.graph.settings.observers.time((operation, task.index as usize), worker, run)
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
