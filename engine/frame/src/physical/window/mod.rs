//! Shifts, running totals and rolling windows, across the borders of partitions.
//!
//! ```text
//! partitions    0        1        2
//!               | \      | \      |
//! tail          |  t0    |  t1    |      what later rows need of each, found in parallel
//!               |  |     |  |     |
//! carry         |  c0 ---|- c1 ---|      what they need of all so far
//!               |    \   |    \   |
//! result        0      - 1      - 2      computed on carry + partition, without the carry
//! ```
//!
//! A carry can draw on any number of partitions, so short and empty ones do no harm. The morsels of
//! one partition hand a carry on in the same way.

mod kernel;

use arrow::array::RecordBatch;
use serde_json::json;
use shardframe_graph::{Layer, Link, Value};
use shardframe_morsels as morsels;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Window;
use crate::spill::{self, Piece, Store, cut, pieces_of, read_all, rows_in, whole};

/// A value, its time, and their copies and results.
const ROW_BYTES: usize = 32;

struct Slider {
    window: Window,
    held: Selection,
}

impl Slider {
    /// In the order in which the carry passes them. Rounding follows from where they meet, so the
    /// way in which the rows came has no say.
    fn morsels<'a>(&self, store: &Store, rows: &'a Value) -> spill::Result<Vec<Vec<Piece<'a>>>> {
        let pieces = pieces_of(rows)?;
        let rows = rows_in(&pieces);
        let by_bytes = (rows * ROW_BYTES).div_ceil(store.chunk_bytes()).min(rows);
        let mut morsels = cut(&pieces, store.morsels_of(rows).max(by_bytes));
        if self.window.looks_ahead() {
            morsels.reverse();
        }
        Ok(morsels)
    }

    fn read(&self, pieces: &[Piece]) -> spill::Result<RecordBatch> {
        read_all(&self.held.schema, pieces)
    }

    /// The carry before each morsel, and after the last. There is none at the start.
    fn carries(
        &self,
        first: Option<&Value>,
        morsels: &[Vec<Piece>],
    ) -> spill::Result<Vec<RecordBatch>> {
        let nothing = || Ok(RecordBatch::new_empty(self.held.schema.clone()));
        let mut carries = vec![first.map_or_else(nothing, |it| whole(&self.held.schema, it))?];
        let tails = morsels::try_map(morsels, |pieces| self.window.tail(&self.read(pieces)?))?;
        for (tail, pieces) in tails.into_iter().zip(morsels) {
            let rows = tail.map_or_else(|| self.read(pieces), Ok)?;
            carries.push(self.window.carry(&carries[carries.len() - 1], &rows)?);
        }
        Ok(carries)
    }

    /// Rows that leave the same carry as the partition, and are few if that can be.
    fn tail(&self, store: &Store, partition: Value) -> spill::Result<Value> {
        if !self.window.has_short_tail(&self.held.schema) {
            return Ok(partition);
        }
        // A sum that overflows by itself may not do so after the carry.
        let carries = self.carries(None, &self.morsels(store, &partition)?);
        Ok(carries.ok().and_then(|mut all| all.pop()).map_or(partition, Value::new))
    }
}

impl Operator for Window {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (window, Input { layer, held, partitions, .. }) = (*self, inputs[0].clone());
        let slider = std::sync::Arc::new(Slider { window, held });
        // The turn of a partition in the chain of carries, and the reverse.
        let turn = move |at: usize| if window.looks_ahead() { partitions - 1 - at } else { at };

        let (name, own) = (("window_tail", Some(json!(window))), slider.clone());
        let links = vec![Link::picked(&layer, move |at| [turn(at)])];
        let tails = to.layer(name, partitions - 1, links, move |store, _, mut inputs| {
            own.tail(store, inputs.remove(0))
        })?;

        let (name, own) = (("window_carry", Some(json!(window))), slider.clone());
        let links = vec![Link::aligned(&tails), Link::previous(1)];
        let carries = to.layer(name, partitions - 1, links, move |store, _, inputs| {
            let mut carries = own.carries(inputs.get(1), &own.morsels(store, &inputs[0])?)?;
            Ok(Value::new(carries.remove(carries.len() - 1)))
        })?;

        let links =
            vec![Link::aligned(&layer), Link::picked(&carries, move |at| turn(at).checked_sub(1))];
        to.layer(("window", Some(json!(window))), partitions, links, move |store, _, inputs| {
            let morsels = slider.morsels(store, &inputs[0])?;
            let carries = slider.carries(inputs.get(1), &morsels[..morsels.len() - 1])?;
            let mut morsels = Vec::from_iter(carries.into_iter().zip(morsels));
            if window.looks_ahead() {
                morsels.reverse();
            }
            store.partition(&output, morsels, |(carry, pieces), sink| {
                let values = window.values_after(&carry, &slider.read(&pieces)?)?;
                sink.push(output.pick(&[values]), rows_in(&pieces))
            })
        })
    }
}
