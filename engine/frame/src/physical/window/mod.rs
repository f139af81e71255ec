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
//! A carry can draw on any number of partitions, so short and empty ones do no harm.

mod kernel;
mod running;
mod sliding;

use std::sync::Arc;

use serde_json::json;
use shardframe_graph::{Layer, Link, Value};

use self::running::Running;
use self::sliding::Sliding;
use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Window;
use crate::spill::{self, Store};

/// A value, its time, and their copies and results.
const ROW_BYTES: usize = 32;

/// The three layers of one kind of window. The first partition has no carry.
trait Carrier: Send + Sync {
    /// Rows that leave the same carry as the partition, and are few if that can be.
    fn tail(&self, store: &Store, partition: Value) -> spill::Result<Value>;

    fn carry(&self, store: &Store, carry: Option<&Value>, tail: &Value) -> spill::Result<Value>;

    /// For a carry and the partition after it.
    fn values(
        &self,
        store: &Store,
        rows: (Option<&Value>, &Value),
        output: &Selection,
    ) -> spill::Result<Value>;
}

/// Rounding follows from where morsels meet, so the way in which the rows came has no say.
fn morsel_count(store: &Store, rows: usize) -> usize {
    store.morsels_of(rows).max((rows * ROW_BYTES).div_ceil(store.chunk_bytes()).min(rows))
}

impl Operator for Window {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (window, Input { layer, held, partitions, .. }) = (*self, inputs[0].clone());
        let carrier: Arc<dyn Carrier> = match window {
            Self::Cumulative(_) => Arc::new(Running { window, held }),
            _ => Arc::new(Sliding { window, held }),
        };
        // The turn of a partition in the chain of carries, and the reverse.
        let turn = move |at: usize| if window.looks_ahead() { partitions - 1 - at } else { at };

        let (name, own) = (("window_tail", Some(json!(window))), carrier.clone());
        let links = vec![Link::picked(&layer, move |at| [turn(at)])];
        let tails = to.layer(name, partitions - 1, links, move |store, _, mut inputs| {
            own.tail(store, inputs.remove(0))
        })?;

        let (name, own) = (("window_carry", Some(json!(window))), carrier.clone());
        let links = vec![Link::aligned(&tails), Link::previous(1)];
        let carries = to.layer(name, partitions - 1, links, move |store, _, inputs| {
            own.carry(store, inputs.get(1), &inputs[0])
        })?;

        let links =
            vec![Link::aligned(&layer), Link::picked(&carries, move |at| turn(at).checked_sub(1))];
        to.layer(("window", Some(json!(window))), partitions, links, move |store, _, inputs| {
            carrier.values(store, (inputs.get(1), &inputs[0]), &output)
        })
    }
}
