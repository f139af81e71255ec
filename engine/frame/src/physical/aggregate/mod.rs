//! Lowers a grouped aggregation to three layers: fold, seal and merge.

mod cluster;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{
    self as kernels, Aggregation, BUCKETS, Lane, Partial, Reduction, Shuffled,
};

use super::{Input, Lowering, Operator, Selection, Target, buckets_of};
use crate::Result;
use crate::logical::{Aggregate, share};
use crate::spill::{Piece, Sink, Store, Stored, pieces_of, runs};

/// A guess at what a group takes in a lane: for its key and slot, and as much for each reduction.
const BYTES_PER_STATE: usize = 48;

impl Aggregate {
    /// A guess with all reductions, wanted or not, since the order of the groups follows from it.
    fn bytes_per_group(&self) -> usize {
        match self.reductions.iter().any(Reduction::keeps_all_values) {
            true => usize::MAX,
            false => BYTES_PER_STATE * (1 + self.reductions.len()),
        }
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct HashAggregate {
    aggregate: Arc<Aggregate>,
    /// None on a cluster, where no state can be handed from task to task.
    lanes: Option<usize>,
}

impl HashAggregate {
    /// Each lane adds a state to merge, so there are only as many as the machine has cores.
    pub fn new(aggregate: &Arc<Aggregate>, partitions: usize, target: &Target) -> Self {
        let lanes = if aggregate.is_local { partitions } else { partitions.min(target.cores) };
        Self { aggregate: aggregate.clone(), lanes: (!target.is_on_cluster).then_some(lanes) }
    }
}

impl Operator for HashAggregate {
    fn name(&self) -> Option<String> {
        Some(match self.lanes {
            _ if self.aggregate.is_local => "hash_aggregate within partitions".to_owned(),
            Some(lanes) => format!("hash_aggregate in {lanes} lanes"),
            None => "hash_aggregate by shuffle".to_owned(),
        })
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let step = &*self.aggregate;
        let needed = (0..step.reductions.len()).filter(|&r| step.is_needed(r, &output.columns));
        let reductions = needed.map(|reduction| step.reductions[reduction].clone()).collect();
        let aggregation = Arc::new(Aggregation { keys: step.keys.clone(), reductions });
        let arguments = arguments_of(&aggregation);
        let merge = Merge { aggregation: aggregation.clone(), output, is_total: step.is_total };
        let Some(lanes) = self.lanes else {
            return step.lower_for_cluster(to, &inputs[0], (merge, arguments));
        };

        let (rows, group_bytes) = (inputs[0].rows, step.bytes_per_group());
        let (from, inputs, is_local) = (&inputs[0].layer, inputs[0].partitions, step.is_local);
        let partition_of = move |task| [share(inputs, lanes, task % lanes).start + task / lanes];
        let (name, shared) = (("group_by_fold", arguments.clone()), aggregation.clone());
        let links = vec![Link::picked(from, partition_of), Link::previous(lanes)];
        let folded = to.layer(name, inputs, links, move |store, _, mut values| {
            let mut state = match values.drain(1..).next() {
                Some(previous) => previous.take()?,
                None => (new_lane(&shared, rows / lanes as u64, group_bytes, store), Vec::new()),
            };
            for piece in pieces_of(&values[0])? {
                fold(&mut state, &piece.read()?, store)?;
            }
            Ok(Value::new(state))
        })?;

        let last_of = move |lane| [(share(inputs, lanes, lane).len() - 1) * lanes + lane];
        let ends = vec![Link::picked(&folded, last_of)];
        let sealed =
            to.layer(("group_by_seal", Some(json!({}))), lanes, ends, |_, _, mut ends| {
                let (lane, passed_on) = ends.remove(0).take::<Folding>()?;
                Ok(Value::new((lane.finish()?, passed_on)))
            })?;

        let (partitions, columns) = (step.partitions, merge.output.names());
        let arguments =
            arguments.map(|of| json!({ "of": of, "partitions": partitions, "columns": columns }));
        let link = if is_local { Link::aligned(&sealed) } else { Link::all(&sealed) };
        to.layer(("group_by_merge", arguments), partitions, vec![link], move |store, at, lanes| {
            merge.run(store, if is_local { 0..BUCKETS } else { buckets_of(at, partitions) }, &lanes)
        })
    }
}

fn arguments_of(aggregation: &Aggregation) -> Option<serde_json::Value> {
    let keys: Vec<_> = aggregation.keys.fields().iter().map(|key| key.name()).collect();
    let reductions = aggregation.reductions.iter().map(|r| (r.output().name(), r.function()));
    let reductions = serde_json::to_value(reductions.collect::<Vec<_>>()).ok()?;
    Some(json!({ "keys": keys, "reductions": reductions }))
}

/// A lane, and under a memory limit the rows that it passed on.
type Folding = (Lane, Vec<Stored>);

fn new_lane(aggregation: &Arc<Aggregation>, rows: u64, group_bytes: usize, store: &Store) -> Lane {
    let lane = Lane::new(aggregation.clone(), rows);
    if store.has_limit() { lane.with_max_groups(store.work_bytes / group_bytes) } else { lane }
}

fn fold((lane, kept): &mut Folding, batch: &RecordBatch, store: &Store) -> Result<(), TaskError> {
    lane.add(batch)?;
    if store.has_limit() {
        for (columns, starts) in lane.take_passed_on().into_iter().map(Shuffled::into_columns) {
            let batch = RecordBatch::try_from_iter(columns.into_iter().map(|array| ("", array)))?;
            kept.push(store.keep_buckets(batch, &starts)?);
        }
    }
    Ok(())
}

struct Merge {
    aggregation: Arc<Aggregation>,
    output: Selection,
    is_total: bool,
}

impl Merge {
    fn run(
        &self,
        store: &Store,
        buckets: Range<usize>,
        lanes: &[Value],
    ) -> Result<Value, TaskError> {
        let lanes = lanes.iter().map(Value::get::<(Partial, Vec<Stored>)>);
        let lanes = lanes.collect::<Result<Vec<_>, _>>()?;
        let bytes = |bucket| {
            let kept = lanes.iter().flat_map(|(_, kept)| kept);
            kept.filter_map(|kept| kept.piece(bucket..bucket + 1)).map(|piece| piece.bytes()).sum()
        };
        let merged = runs(buckets, store.chunk_bytes(), bytes).into_iter().map(|buckets| {
            let read = lanes.iter().map(|(_, kept)| self.read(kept, buckets.clone()));
            let read = read.collect::<Result<Vec<_>, _>>()?;
            let partials: Vec<_> = lanes.iter().zip(&read).map(|(l, r)| (&l.0, &r[..])).collect();
            Ok(kernels::merge(&self.aggregation, &partials, buckets)?)
        });
        self.finish(store, merged)
    }

    /// The partition of some runs of groups, each with all keys and the needed reductions.
    fn finish(
        &self,
        store: &Store,
        runs: impl IntoIterator<Item = Result<Vec<ArrayRef>, TaskError>>,
    ) -> Result<Value, TaskError> {
        let (mut sink, mut groups) = (Sink::new(store, &self.output), 0);
        for merged in runs {
            let merged = merged?;
            let (keys, reduced) = merged.split_at(self.aggregation.keys.fields().len());
            groups += keys[0].len();
            sink.push(self.wanted(keys, reduced), keys[0].len())?;
        }
        if self.is_total && groups == 0 {
            let key: ArrayRef = Arc::new(arrow::array::Int64Array::from(vec![0]));
            sink.push(self.wanted(&[key], &self.aggregation.of_no_rows()?), 1)?;
        }
        sink.finish()
    }

    /// One run of rows for each bucket that has any.
    fn read(&self, kept: &[Stored], buckets: Range<usize>) -> Result<Vec<Shuffled>, TaskError> {
        let mut read = Vec::new();
        for bucket in buckets.filter(|_| !kept.is_empty()) {
            let pieces: Vec<Piece> =
                kept.iter().filter_map(|k| k.piece(bucket..bucket + 1)).collect();
            let batches = pieces.iter().map(Piece::read).collect::<Result<Vec<_>, _>>()?;
            let Some(first) = batches.first() else { continue };
            let fields = first.schema_ref().fields().iter().enumerate();
            let columns = fields.map(|(at, field)| {
                kernels::concat(field.data_type(), batches.iter().map(|b| b.column(at).as_ref()))
            });
            let columns = columns.collect::<Result<Vec<_>, _>>()?;
            read.push(Shuffled::of_bucket(&self.aggregation.keys, bucket, &columns));
        }
        Ok(read)
    }

    /// Every key is there, but of the reductions only the needed ones.
    fn wanted(&self, keys: &[ArrayRef], reduced: &[ArrayRef]) -> Vec<ArrayRef> {
        let wanted_keys = self.output.columns.iter().filter_map(|&column| keys.get(column));
        wanted_keys.chain(reduced).take(self.output.columns.len()).cloned().collect()
    }
}
