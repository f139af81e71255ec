//! A grouped aggregation on a cluster, where no state can be handed from task to task.
//!
//! Each partition is summarised alone, and the summaries are shuffled by key. Where a state would
//! be as large as its rows, or is a user's own, the rows are shuffled instead.

use std::sync::Arc;

use arrow::array::RecordBatch;
use serde_json::{Value as Json, json};
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::Merger;

use super::Merge;
use crate::logical::{Aggregate, Properties};
use crate::physical::exchange::route;
use crate::physical::grouped::Grouping;
use crate::physical::{Input, Lowering, Selection};
use crate::spill::{Partitioner, Piece, Store, whole};
use crate::{Error, Result};

/// More than this come from keys that are nearly unique, and combining them would only take memory.
const FEW_SUMMARIES: usize = 1 << 17;

impl Aggregate {
    pub(super) fn lower_for_cluster(
        &self,
        to: &mut Lowering,
        input: &Input,
        (merge, arguments): (Merge, Option<Json>),
    ) -> Result<Layer> {
        let (partitions, schema) = (self.partitions, input.held.schema.clone());
        let name = ("group_by_merge", arguments);
        if self.is_local {
            let links = vec![Link::aligned(&input.layer)];
            return to.layer(name, partitions, links, move |store, _, inputs| {
                merge.of_rows(store, &whole(&schema, &inputs[0])?)
            });
        }
        let has_summaries = merge.aggregation.has_summaries();
        let (link, reader) = if has_summaries {
            let (summaries, groups) = self.summarise(to, input, &merge)?;
            let (keyed, combine) = (merge.aggregation.clone(), merge.aggregation.clone());
            let by_key = route(move |_| {
                let keyed = keyed.clone();
                Ok(Partitioner::by_hash(partitions, move |rows| Ok(keyed.keys_of(rows).hashes())))
            });
            let combine = Arc::new(move |rows: RecordBatch| {
                let pays = rows.num_rows() <= FEW_SUMMARIES || rows.num_rows() as u64 / 2 > groups;
                Ok(if pays { combine.combine(&rows)? } else { rows })
            });
            let how = (by_key, Some((combine as _, groups)));
            to.relay(json!({}), (&summaries, partitions), None, how)?
        } else {
            let keys =
                Grouping { layout: self.keys.clone(), keys: (0..self.key_count()).collect() };
            to.exchange(
                json!({}),
                (input, partitions),
                None,
                route(move |_| Ok(keys.partitioner(partitions))),
            )?
        };
        to.layer(name, partitions, vec![link], move |store, at, inputs| {
            let exchanged = reader.open(&inputs)?.0;
            let rows =
                exchanged.pieces(at..at + 1).remove(0).first().map(Piece::read).transpose()?;
            drop(inputs);
            match rows {
                None => merge.of_merger(store, Merger::new(&merge.aggregation)),
                Some(summaries) if has_summaries => {
                    merge.of_merger(store, merge.aggregation.merged(&summaries)?)
                }
                Some(rows) => merge.of_rows(store, &rows),
            }
        })
    }

    /// With a bound on the number of groups.
    fn summarise(&self, to: &mut Lowering, input: &Input, merge: &Merge) -> Result<(Input, u64)> {
        let (aggregation, schema) = (merge.aggregation.clone(), input.held.schema.clone());
        let empty = aggregation.summarise(&RecordBatch::new_empty(schema.clone()));
        let properties = Properties::new(empty.map_err(Error::from_kernel)?.schema(), 0, 0);
        let held = Selection::new(&properties, (0..properties.width()).collect())?;
        let (name, links) = (("group_by_fold", Some(json!({}))), vec![Link::aligned(&input.layer)]);
        let layer = to.layer(name, input.partitions, links, move |_, _, inputs| {
            Ok(Value::new(aggregation.summarise(&whole(&schema, &inputs[0])?)?))
        })?;
        Ok((Input { layer, held, ..input.clone() }, self.keys.max_groups().unwrap_or(u64::MAX)))
    }
}

impl Merge {
    /// For a batch that holds whole groups.
    fn of_rows(&self, store: &Store, rows: &RecordBatch) -> Result<Value, TaskError> {
        let mut merger = Merger::new(&self.aggregation);
        merger.add_rows(&self.aggregation.pack(rows)?, 0..rows.num_rows())?;
        self.of_merger(store, merger)
    }
}
