//! Runs a plan, and does something with each of its partitions.

use std::any::Any;
use std::ops::Range;
use std::sync::Mutex;

use shardframe_graph::remote::{Cbor, Code, Parts, Wire, fetch_all};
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

    /// What `visit` makes of each partition, given its number. A worker may decline one by giving None,
    /// and this process is then handed that partition. If it `waits_for_all`, no task outlasts a failure.
    pub fn visit<A: Wire + Clone, T: Wire + Clone>(
        &self,
        (name, settings): (&'static str, &Settings),
        (arguments, waits_for_all): (A, bool),
        visit: fn(&A, usize, Value) -> Result<Option<T>, TaskError>,
    ) -> Result<Vec<T>> {
        let here = |partitions: Vec<(usize, Key)>,
                    rows_of: fn(Value) -> Result<Value, TaskError>| {
            let (numbers, keys): (Vec<_>, Vec<_>) =
                partitions.into_iter().map(|(at, key)| (at, [key])).unzip();
            let (len, arguments) = (numbers.len(), arguments.clone());
            let run = from_fn(name, move |at, mut inputs| {
                let visited = visit(&arguments, numbers[at], rows_of(inputs.remove(0))?)?;
                Ok(Value::new(visited.ok_or("only a worker may decline")?))
            });
            let layer = Layer::new(run, len, [Link::listed(keys)])?;
            results::<T>(
                &Vec::from_iter(layer.keys()),
                &settings.clone().scheduler(settings.scheduler),
            )
        };
        let pieces = self.to_pieces(&self.all_columns(), settings);
        if !settings.is_on_cluster() {
            return here(pieces.keys().enumerate().collect(), Ok);
        }

        let offered =
            pieces.map_with(name, (Code(visit), arguments.clone()), |(visit, with), at, rows| {
                let visited = visit.0(with, at, rows.clone())?;
                let declined = visited.is_none().then_some(rows);
                let parts =
                    [Value::with_codec::<Cbor<Option<T>>>(visited)].into_iter().chain(declined);
                Ok(Value::new(Parts(parts.collect())))
            });
        let reports = offered.pick_parts("report", offered.len(), |at| (at, vec![0]));
        let graph =
            Graph::with_settings(&Vec::from_iter(offered.keys().chain(reports.keys())), settings)?;
        let mut held = if waits_for_all { graph.hold_to_the_end() } else { graph.hold() }?;
        let reports = fetch_all(held.split_off(self.partitions))?;
        let reports = reports.iter().map(|it| it.get::<Parts>()?.0[0].get::<Option<T>>().cloned());
        let reports = reports.collect::<Result<Vec<_>, _>>()?;
        let offered = Layer::of_values("fetch", held);
        let declined = offered.keys().enumerate().filter(|(at, _)| reports[*at].is_none());
        let mut rest =
            here(declined.collect(), |parts| Ok(parts.get::<Parts>()?.0[1].clone()))?.into_iter();
        Ok(reports.into_iter().filter_map(|report| report.or_else(|| rest.next())).collect())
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
