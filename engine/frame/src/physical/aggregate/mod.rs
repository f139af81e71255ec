//! Lowers a grouped aggregation to three layers: fold, seal and merge.

mod cluster;
mod fold;
mod merge;

use std::sync::Arc;

use serde_json::json;
use shardframe_graph::{Layer, Link, Value};
use shardframe_kernels::{Aggregation, Reduction, Room};

use self::fold::{Fold, Sealed};
use self::merge::Merge;
use super::{Input, Lowering, Operator, Selection, Target};
use crate::Result;
use crate::logical::{Aggregate, share};
use crate::spill::{Store, pieces_of, rows_in, within};

/// A guess at what a group takes in a lane: for its key and slot, and as much for each reduction.
const BYTES_PER_STATE: u64 = 48;

/// The table of a bucket should fit the second-level cache. Its slots take the second for each key.
const BUCKET_BYTES: (u64, u64) = (768 << 10, 24);

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct HashAggregate {
    aggregate: Arc<Aggregate>,
    /// None on a cluster, where no state can be handed from task to task.
    lanes: Option<Lanes>,
}

/// The input is cut into slices, and each lane folds a run of those.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Lanes {
    count: usize,
    slices_per_partition: usize,
}

impl HashAggregate {
    /// Each lane adds a state to merge, so there are only as many as the machine has cores.
    pub fn new(
        aggregate: &Arc<Aggregate>,
        (partitions, rows): (usize, u64),
        target: &Target,
    ) -> Self {
        let each = usize::try_from(rows / partitions as u64).unwrap_or(usize::MAX);
        let slices_per_partition = Store::new(&target.pool, partitions).morsels_of(each);
        let slices = partitions * slices_per_partition;
        let count = if aggregate.is_local { slices } else { slices.min(target.pool.cores()) };
        let lanes = (!target.is_on_cluster).then_some(Lanes { count, slices_per_partition });
        Self { aggregate: aggregate.clone(), lanes }
    }
}

impl Operator for HashAggregate {
    fn name(&self) -> Option<String> {
        Some(match self.lanes {
            _ if self.aggregate.is_local => "hash_aggregate within partitions".to_owned(),
            Some(Lanes { count, .. }) => format!("hash_aggregate in {count} lanes"),
            None => "hash_aggregate by shuffle".to_owned(),
        })
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (step, input) = (&*self.aggregate, &inputs[0]);
        let needed = (0..step.reductions.len()).filter(|&r| step.is_needed(r, &output.columns));
        let reductions = needed.map(|reduction| step.reductions[reduction].clone()).collect();
        let aggregation = Arc::new(Aggregation { keys: step.keys.clone(), reductions });
        let arguments = arguments_of(&aggregation);
        let merge = Merge { aggregation: aggregation.clone(), output, is_total: step.is_total };
        let Some(Lanes { count: lanes, slices_per_partition }) = self.lanes else {
            return step.lower_for_cluster(to, input, (merge, arguments));
        };

        // These guesses count all reductions, wanted or not, since the order of the groups follows from them.
        let group_bytes = BYTES_PER_STATE * (1 + step.reductions.len() as u64);
        let groups = match step.reductions.iter().any(Reduction::keeps_all_values) {
            true if !step.is_total => input.rows,
            _ => input.rows.min(step.keys.max_groups().unwrap_or(u64::MAX)),
        };
        let cached_groups =
            (BUCKET_BYTES.0 / (step.keys.key_bytes() as u64 + BUCKET_BYTES.1)).max(1);
        let (partitions, is_local) = (step.partitions, step.is_local);
        let each = to.buckets_per_reader(
            (groups / cached_groups, groups.saturating_mul(group_bytes)),
            partitions,
        );
        let (room, bytes) = (Room::for_rows(input.rows / lanes as u64), to.pool.state_bytes());
        let room =
            Room { bytes, direct_groups: room.direct_groups.min(bytes as u64 / group_bytes) };
        let fold = Arc::new(Fold {
            aggregation,
            room,
            buckets: if is_local { each } else { each * partitions },
        });

        let slices = input.partitions * slices_per_partition;
        let slice_of = move |task: usize| share(slices, lanes, task % lanes).start + task / lanes;
        let own = Link::picked(&input.layer, move |task| [slice_of(task) / slices_per_partition]);
        let (name, shared) = (("group_by_fold", arguments.clone()), fold.clone());
        let folded = to.layer(
            name,
            slices,
            vec![own, Link::previous(lanes)],
            move |store, task, mut values| {
                let mut state =
                    values.drain(1..).next().map_or_else(|| Ok(shared.start()), Value::take)?;
                let pieces = pieces_of(&values[0])?;
                let rows = share(
                    rows_in(&pieces),
                    slices_per_partition,
                    slice_of(task) % slices_per_partition,
                );
                shared.add(store, &mut state, &within(&pieces, rows))?;
                Ok(Value::new(state))
            },
        )?;

        let last_of = move |lane| [(share(slices, lanes, lane).len() - 1) * lanes + lane];
        let (name, ends) =
            (("group_by_seal", Some(json!({}))), vec![Link::picked(&folded, last_of)]);
        let sealed = to.layer(name, lanes, ends, move |store, _, mut ends| {
            let sealed = fold.seal(store, ends.remove(0).take()?)?;
            store.pool.note_work(sealed.bytes() * lanes / partitions);
            Ok(Value::new(sealed))
        })?;

        let columns = merge.output.names();
        let arguments =
            arguments.map(|of| json!({ "of": of, "partitions": partitions, "columns": columns }));
        let link = match is_local {
            true => Link::picked(&sealed, move |at| share(lanes, partitions, at)),
            false => Link::all(&sealed),
        };
        to.layer(("group_by_merge", arguments), partitions, vec![link], move |store, at, lanes| {
            let lanes = lanes.iter().map(Value::get).collect::<Result<Vec<&Sealed>, _>>()?;
            let first = if is_local { 0 } else { at * each };
            merge.run(store, &lanes, first..first + each)
        })
    }
}

fn arguments_of(aggregation: &Aggregation) -> Option<serde_json::Value> {
    let keys: Vec<_> = aggregation.keys.fields().iter().map(|key| key.name()).collect();
    let reductions = aggregation.reductions.iter().map(|r| (r.output().name(), r.function()));
    let reductions = serde_json::to_value(reductions.collect::<Vec<_>>()).ok()?;
    Some(json!({ "keys": keys, "reductions": reductions }))
}
