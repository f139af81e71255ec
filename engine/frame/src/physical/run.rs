//! Runs a plan, and does something with each of its partitions.

use std::any::Any;
use std::ops::Range;
use std::sync::Mutex;

use shardframe_graph::remote::{Cbor, Code, Wire};
use shardframe_graph::{Graph, Key, Layer, Link, TaskError, Value, from_fn};

use crate::logical::Plan;
use crate::spill::{Piece, pieces_of};
use crate::{Result, Settings};

impl Plan {
    /// What `look` makes of the `columns` of some partitions, wherever they are computed. It
    /// captures nothing, and is given `arguments` instead.
    pub fn survey<A: Wire, T: Wire>(
        &self,
        (name, settings): (&'static str, &Settings),
        (columns, partitions): (&[usize], Range<usize>),
        arguments: A,
        look: fn(&A, usize, Value) -> Result<T, TaskError>,
    ) -> Result<Vec<T>> {
        let (pieces, shared) = (self.to_pieces(columns, settings), (Code(look), arguments));
        let layer = pieces.map_with(name, shared, |(look, with), index, partition| {
            look.0(with, index, partition).map(Value::with_codec::<Cbor<T>>)
        });
        results(&Vec::from_iter(partitions.map(|partition| layer.key(partition))), settings)
    }

    /// What `visit` makes of each partition, given its number. It runs in this process.
    pub fn visit<T: Any + Send + Sync>(
        &self,
        (name, settings): (&'static str, &Settings),
        visit: impl Fn(usize, &[Piece]) -> Result<T, TaskError> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let (pieces, settings) = self.pieces_here(settings)?;
        let layer = pieces.map(name, move |index, partition| {
            Ok(Value::new(visit(index, &pieces_of(&partition)?)?))
        });
        results(&Vec::from_iter(layer.keys()), &settings)
    }

    /// The partitions, and the settings to read them with in this process. A cluster computes
    /// them now, and each is fetched when it is read.
    fn pieces_here(&self, settings: &Settings) -> Result<(Layer, Settings)> {
        let mut pieces = self.to_pieces(&self.all_columns(), settings);
        if settings.is_on_cluster() {
            let held = Graph::with_settings(&Vec::from_iter(pieces.keys()), settings)?.hold()?;
            pieces = Layer::of_values("fetch", held);
        }
        Ok((pieces, settings.clone().scheduler(settings.scheduler)))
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
        let (pieces, settings) = &self.pieces_here(settings)?;
        let links = vec![Link::aligned(pieces), Link::previous(1)];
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

fn results<T: Any + Send + Sync>(keys: &[Key], settings: &Settings) -> Result<Vec<T>> {
    let values = Graph::with_settings(keys, settings)?.run()?;
    Ok(values.into_iter().map(Value::take).collect::<Result<_, _>>()?)
}
