//! Each partition keeps its own first rows, and a tree of tasks then keeps the first of those.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError};
use shardframe_kernels::{concat_batches, gather_batch};
use shardframe_morsels as morsels;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Limit, Node};
use crate::spill::{Piece, Store, pieces_of_all};

/// A task merges the rows of this many others.
const FAN_IN: usize = 16;

impl Limit {
    fn first_of(&self, held: &Selection, pieces: &[Piece]) -> Result<RecordBatch, TaskError> {
        let mut kept = RecordBatch::new_empty(held.schema.clone());
        for piece in pieces {
            if self.ordering.is_none() && kept.num_rows() == self.rows {
                break;
            }
            let own = self.first(held, &piece.read()?)?;
            kept = self.first(held, &concat_batches(&held.schema, &[kept, own])?)?;
        }
        Ok(kept)
    }

    /// Each morsel keeps its best rows first.
    fn best_of(
        &self,
        store: &Store,
        held: &Selection,
        pieces: &[Piece],
    ) -> Result<RecordBatch, TaskError> {
        let morsels = store.cut(pieces);
        if self.ordering.is_none() || morsels.len() == 1 {
            return self.first_of(held, pieces);
        }
        let best = morsels::try_map(morsels, |pieces| self.first_of(held, &pieces))?;
        self.first(held, &concat_batches(&held.schema, &best)?)
    }

    /// A copy, so that it does not keep the batch alive.
    fn first(&self, held: &Selection, batch: &RecordBatch) -> Result<RecordBatch, TaskError> {
        let positions = match &self.ordering {
            Some(by) => by.order.first(&held.of(batch, &by.keys), self.rows)?,
            None => {
                UInt32Array::from_iter_values(0..u32::try_from(batch.num_rows().min(self.rows))?)
            }
        };
        Ok(gather_batch(batch, &positions)?)
    }
}

impl Operator for Limit {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let Input { mut layer, held, mut partitions, .. } = inputs[0].clone();
        let shared = Arc::new((self.clone(), held, output));
        for fan_in in [1].into_iter().chain(std::iter::repeat(FAN_IN)) {
            let (tasks, all, shared) = (partitions.div_ceil(fan_in), partitions, shared.clone());
            let link = Link::picked(&layer, move |at| at * fan_in..all.min((at + 1) * fan_in));
            let name = ("limit", Some(json!({ "keep": self.describe(), "tasks": tasks })));
            layer = to.layer(name, tasks, vec![link], move |store, _, inputs| {
                let (step, held, output) = &*shared;
                let (kept, own) = (
                    step.best_of(store, held, &pieces_of_all(&inputs)?)?,
                    if tasks == 1 { output } else { held },
                );
                own.partition(held.of(&kept, &own.columns), kept.num_rows())
            })?;
            partitions = tasks;
            if partitions == 1 {
                break;
            }
        }
        Ok(layer)
    }
}
