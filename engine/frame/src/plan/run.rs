//! Runs a plan, and does something with each of its partitions.

use std::any::Any;
use std::ops::Range;
use std::sync::Mutex;

use arrow::array::RecordBatch;
use serde_json::json;
use shardframe_graph::{Graph, Key, LayerId, Link, TaskError, Value};

use super::{Input, Lowering, Plan};
use crate::spill::{Piece, pieces_of, read_all};
use crate::{Result, Settings};

/// How far ahead of the earliest unfinished task each thread may work, when memory matters.
const AHEAD_PER_THREAD: usize = 2;

impl Plan {
    fn all_columns(&self) -> Vec<usize> {
        (0..self.width()).collect()
    }

    /// The graph, and the layer whose values are this plan's partitions, as record batches.
    pub fn to_graph(&self, settings: &Settings) -> Result<(Graph, LayerId)> {
        let (mut to, Input { layer, held, .. }) = self.lower(&self.all_columns(), settings)?;
        if !to.store.has_limit() {
            return Ok((to.graph, layer));
        }
        let (name, links) = (("collect", Some(json!({}))), vec![Link::Aligned(layer)]);
        let layer = to.layer(name, self.partitions, links, move |_, _, inputs| {
            let batch = read_all(&held.schema, &pieces_of(&inputs[0])?)?;
            held.partition(batch.columns().to_vec(), batch.num_rows())
        })?;
        Ok((to.graph, layer))
    }

    pub fn collect(&self, settings: &Settings) -> Result<Vec<RecordBatch>> {
        let (graph, layer) = self.to_graph(settings)?;
        let keys: Vec<_> = graph.keys(layer).collect();
        let values = run(&graph, &keys, settings, settings.memory_limit.is_some())?;
        Ok(values.iter().map(|value| value.get().cloned()).collect::<Result<_, _>>()?)
    }

    /// What `visit` makes of the `columns` of each of some `partitions`, given its number.
    pub fn visit<T: Any + Send + Sync>(
        &self,
        (name, settings): (&'static str, &Settings),
        columns: &[usize],
        partitions: Range<usize>,
        visit: impl Fn(usize, &[Piece]) -> Result<T, TaskError> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let (mut to, input) = self.lower(columns, settings)?;
        let links = vec![Link::Aligned(input.layer)];
        let layer = to.layer((name, None), self.partitions, links, move |_, index, inputs| {
            Ok(Value::new(visit(index, &pieces_of(&inputs[0])?)?))
        })?;
        let keys: Vec<_> = partitions.map(|partition| layer.key(partition)).collect();
        let values = run(&to.graph, &keys, settings, to.store.has_limit())?;
        Ok(values.into_iter().map(Value::take).collect::<Result<_, _>>()?)
    }

    /// Hands `state` each partition in turn, while the next few are being made.
    pub fn fold<S: Send + 'static>(
        &self,
        (name, settings): (&'static str, &Settings),
        state: S,
        add: impl Fn(&mut S, &[Piece]) -> Result<(), TaskError> + Send + Sync + 'static,
    ) -> Result<S> {
        let (mut to, input): (Lowering, _) = self.lower(&self.all_columns(), settings)?;
        let state = std::sync::Arc::new(Mutex::new(state));
        let shared = state.clone();
        let links = vec![Link::Aligned(input.layer), Link::Previous { lanes: 1 }];
        let layer = to.layer((name, None), self.partitions, links, move |_, _, inputs| {
            let mut state = shared.lock().map_err(|_| "an earlier task panicked")?;
            add(&mut state, &pieces_of(&inputs[0])?)?;
            Ok(Value::new(()))
        })?;
        run(&to.graph, &[layer.key(self.partitions - 1)], settings, true)?;
        drop(to);
        let state = std::sync::Arc::into_inner(state).and_then(|state| state.into_inner().ok());
        Ok(state.expect("the graph is gone, and no task panicked"))
    }
}

fn run(graph: &Graph, keys: &[Key], settings: &Settings, is_paced: bool) -> Result<Vec<Value>> {
    let scheduler = settings.scheduler;
    Ok(if is_paced {
        scheduler.run_paced(graph, keys, AHEAD_PER_THREAD * scheduler.threads())?
    } else {
        scheduler.run(graph, keys)?
    })
}
