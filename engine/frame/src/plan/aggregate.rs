//! Lowers a grouped aggregation to three layers: fold, seal and merge.

use std::sync::Arc;

use arrow::array::RecordBatch;
use serde_json::json;
use shardframe_graph::{Graph, LayerId, Link, Operation, Scheduler, TaskError, Value};
use shardframe_kernels::{
    self as kernels, Aggregation, Function, KeyLayout, Lane, Partial, Reduction,
};

use super::{MAX_SHUFFLED_PARTITIONS, Plan, Selection, Step, buckets_of, share, unknown_domains};
use crate::{Result, schema};

/// Merging this many summaries takes less time than handing out a second task.
const GROUPS_IN_ONE_PARTITION: u64 = 1 << 12;

/// Its input holds the keys, then the inputs of each reduction in turn.
struct Aggregate {
    keys: Arc<KeyLayout>,
    reductions: Vec<Reduction>,
    partitions: usize,
}

impl Plan {
    /// Groups by the first `keys` columns. The others are the inputs of `reductions`, in turn.
    pub fn aggregate(&self, keys: usize, reductions: Vec<Reduction>) -> Result<Self> {
        let keys = self.key_layout(&Vec::from_iter(0..keys))?;
        let fields = keys.fields().iter().chain(reductions.iter().map(Reduction::output));
        let schema = schema::distinct(fields.cloned().collect::<Vec<_>>(), "give one an alias")?;

        let is_small = keys.max_groups().is_some_and(|groups| groups <= GROUPS_IN_ONE_PARTITION)
            && !reductions.iter().any(Reduction::keeps_all_values);
        let partitions = if is_small { 1 } else { self.partitions.min(MAX_SHUFFLED_PARTITIONS) };
        let step = Aggregate { keys, reductions, partitions };
        Ok(Self { partitions, ..self.then(step, schema.clone(), unknown_domains(&schema)) })
    }
}

impl Aggregate {
    fn key_count(&self) -> usize {
        self.keys.fields().len()
    }

    /// `nlargest` decides the number of rows, so it runs even if its column is not wanted.
    fn is_needed(&self, reduction: usize, wanted: &[usize]) -> bool {
        wanted.binary_search(&(self.key_count() + reduction)).is_ok()
            || matches!(self.reductions[reduction].function(), Function::Largest(_))
    }
}

impl Step for Aggregate {
    fn reads(&self, wanted: &[usize]) -> Vec<usize> {
        let mut columns = Vec::from_iter(0..self.key_count());
        let mut end = self.key_count();
        for (index, reduction) in self.reductions.iter().enumerate() {
            let inputs = end..end + reduction.input_count();
            end = inputs.end;
            if self.is_needed(index, wanted) {
                columns.extend(inputs);
            }
        }
        columns
    }

    fn lower(
        &self,
        graph: &mut Graph,
        from: LayerId,
        _: Selection,
        output: Selection,
    ) -> Result<LayerId> {
        let needed = (0..self.reductions.len()).filter(|&r| self.is_needed(r, &output.columns));
        let reductions = needed.map(|reduction| self.reductions[reduction].clone()).collect();
        let aggregation = Arc::new(Aggregation { keys: self.keys.clone(), reductions });

        // Each lane adds a state to merge, so there are only as many as the machine has cores. The
        // scheduler has no say: that would change the order in which floats are added.
        let inputs = graph.keys(from).len();
        let lanes = inputs.min(Scheduler::default().threads());
        let partition_of = |task: usize| share(inputs, lanes, task % lanes).start + task / lanes;
        let partitions = (0..inputs).map(|task| vec![from.key(partition_of(task))]).collect();
        let fold = Fold { aggregation: aggregation.clone(), partitions_a_lane: inputs / lanes };
        let folded = graph.add_layer(
            fold,
            inputs,
            vec![Link::Listed(partitions), Link::Previous { lanes }],
        )?;

        let last_of = |lane| folded.key((share(inputs, lanes, lane).len() - 1) * lanes + lane);
        let ends = (0..lanes).map(|lane| vec![last_of(lane)]).collect();
        let sealed = graph.add_layer(Seal, lanes, vec![Link::Listed(ends)])?;

        let merge = Merge { aggregation, partitions: self.partitions, output };
        Ok(graph.add_layer(merge, self.partitions, vec![Link::All(sealed)])?)
    }
}

fn arguments_of(aggregation: &Aggregation) -> serde_json::Value {
    let keys: Vec<_> = aggregation.keys.fields().iter().map(|key| key.name()).collect();
    let reductions = aggregation.reductions.iter().map(|r| (r.output().name(), r.function()));
    json!({ "keys": keys, "reductions": reductions.collect::<Vec<_>>() })
}

struct Fold {
    aggregation: Arc<Aggregation>,
    partitions_a_lane: usize,
}

impl Operation for Fold {
    fn name(&self) -> &str {
        "group_by_fold"
    }

    fn arguments(&self) -> Option<serde_json::Value> {
        Some(arguments_of(&self.aggregation))
    }

    fn run(&self, _: usize, mut inputs: Vec<Value>) -> Result<Value, TaskError> {
        let mut lane = match inputs.drain(1..).next() {
            Some(previous) => previous.take::<Lane>()?,
            None => Lane::new(self.aggregation.clone(), self.partitions_a_lane),
        };
        lane.add(inputs[0].get::<RecordBatch>()?)?;
        Ok(Value::new(lane))
    }
}

struct Seal;

impl Operation for Seal {
    fn name(&self) -> &str {
        "group_by_seal"
    }

    fn arguments(&self) -> Option<serde_json::Value> {
        Some(json!({}))
    }

    fn run(&self, _: usize, mut inputs: Vec<Value>) -> Result<Value, TaskError> {
        Ok(Value::new(inputs.remove(0).take::<Lane>()?.finish()?))
    }
}

struct Merge {
    aggregation: Arc<Aggregation>,
    partitions: usize,
    output: Selection,
}

impl Operation for Merge {
    fn name(&self) -> &str {
        "group_by_merge"
    }

    fn arguments(&self) -> Option<serde_json::Value> {
        let aggregation = arguments_of(&self.aggregation);
        Some(
            json!({ "of": aggregation, "partitions": self.partitions, "columns": self.output.names() }),
        )
    }

    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        let partials = inputs.iter().map(Value::get::<Partial>).collect::<Result<Vec<_>, _>>()?;
        let merged =
            kernels::merge(&self.aggregation, &partials, buckets_of(index, self.partitions))?;
        // Every key is there, but of the reductions only the needed ones.
        let (keys, reduced) = merged.split_at(self.aggregation.keys.fields().len());
        let wanted_keys = self.output.columns.iter().filter_map(|&column| keys.get(column));
        let columns = wanted_keys.chain(reduced).take(self.output.columns.len());
        self.output.partition(columns.cloned().collect(), keys[0].len())
    }
}
