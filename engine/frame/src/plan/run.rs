//! Runs a plan, and does something with each of its partitions.

use std::any::Any;
use std::ops::Range;
use std::sync::Mutex;

use shardframe_graph::{Graph, Layer, Link, TaskError, Value, from_fn};

use super::Plan;
use crate::spill::{Piece, pieces_of};
use crate::{Result, Settings};

impl Plan {
    pub(super) fn all_columns(&self) -> Vec<usize> {
        (0..self.width()).collect()
    }

    /// What `visit` makes of the `columns` of each of some `partitions`, given its number.
    pub fn visit<T: Any + Send + Sync>(
        &self,
        (name, settings): (&'static str, &Settings),
        columns: &[usize],
        partitions: Range<usize>,
        visit: impl Fn(usize, &[Piece]) -> Result<T, TaskError> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let layer = self.to_pieces(columns, settings).map(name, move |index, partition| {
            Ok(Value::new(visit(index, &pieces_of(&partition)?)?))
        });
        let keys: Vec<_> = partitions.map(|partition| layer.key(partition)).collect();
        let values = Graph::with_settings(&keys, settings)?.run()?;
        Ok(values.into_iter().map(Value::take).collect::<Result<_, _>>()?)
    }

    /// Hands `state` each partition in turn, while the next few are being made.
    pub fn fold<S: Send + 'static>(
        &self,
        (name, settings): (&'static str, &Settings),
        state: S,
        add: impl Fn(&mut S, &[Piece]) -> Result<(), TaskError> + Send + Sync + 'static,
    ) -> Result<S> {
        let state = std::sync::Arc::new(Mutex::new(state));
        let shared = state.clone();
        let links =
            vec![Link::aligned(&self.to_pieces(&self.all_columns(), settings)), Link::previous(1)];
        let add = from_fn(name, move |_, inputs| {
            let mut state = shared.lock().map_err(|_| "an earlier task panicked")?;
            add(&mut state, &pieces_of(&inputs[0])?)?;
            Ok(Value::new(()))
        });
        let layer = Layer::new(add, self.partitions, links)?;
        Graph::with_settings(&[layer.key(self.partitions - 1)], settings)?.run_paced()?;
        drop(layer);
        let state = std::sync::Arc::into_inner(state).and_then(|state| state.into_inner().ok());
        Ok(state.expect("the graph is gone, and no task panicked"))
    }
}
