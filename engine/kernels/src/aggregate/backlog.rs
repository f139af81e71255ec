//! Puts off the updates of a state that is far larger than the cache.
//!
//! Taken as they come, rows touch a new cache line of every accumulator. Here they are sorted into
//! runs of neighbouring groups, and wait until there are several for each group. Then each run of
//! the state is loaded once for all of them. A group's rows keep their order, and so its floats.

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::UInt32Type;

use super::state::State;
use crate::keys::{Group, blocks};
use crate::{Bucketed, Result, gather};

/// The states of fewer groups are found in the cache often enough.
const MIN_GROUPS: usize = 1 << 19;

/// A run's states fit the second-level cache.
const RUN_BITS: u32 = 12;

/// The waiting rows then take a few times as much memory as the state does.
const ROWS_PER_GROUP: usize = 4;

pub(super) struct Backlog {
    groups: usize,
    chunks: Vec<Chunk>,
    rows: usize,
}

/// Some rows, in the order of their runs.
struct Chunk {
    groups: ArrayRef,
    inputs: Vec<ArrayRef>,
    starts: Vec<usize>,
}

impl Backlog {
    /// For the groups below `end`, if they are so many that it pays.
    pub fn for_groups(end: usize) -> Option<Self> {
        (end >= MIN_GROUPS).then(|| Self { groups: end, chunks: Vec::new(), rows: 0 })
    }

    fn runs(&self) -> usize {
        self.groups.div_ceil(1 << RUN_BITS)
    }

    pub fn add(
        &mut self,
        groups: Vec<Group>,
        inputs: &[ArrayRef],
        state: &mut State,
    ) -> Result<()> {
        let runs = groups.iter().map(|group| (group >> RUN_BITS) as usize);
        let Bucketed { order, starts } = Bucketed::new(runs, self.runs());
        let inputs = inputs.iter().map(|input| gather(input, &order)).collect::<Result<_, _>>()?;
        self.rows += groups.len();
        self.chunks.push(Chunk {
            groups: gather(&UInt32Array::from(groups), &order)?,
            inputs,
            starts,
        });
        if self.rows >= ROWS_PER_GROUP * self.groups {
            self.work_off(state);
        }
        Ok(())
    }

    pub fn work_off(&mut self, state: &mut State) {
        for run in 0..self.runs() {
            for Chunk { groups, inputs, starts } in &self.chunks {
                let groups = groups.as_primitive::<UInt32Type>().values();
                for rows in blocks(starts[run]..starts[run + 1]) {
                    state.update(&groups[rows.clone()], inputs, rows);
                }
            }
        }
        self.chunks.clear();
        self.rows = 0;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Arc;

    use arrow::array::{Float64Array, Int32Array, RecordBatch};
    use arrow::datatypes::{Float64Type, Int32Type};

    use super::*;
    use crate::{Aggregation, Domain, Function, KeyLayout, Lane, Merger, Reduction, Room};

    #[test]
    fn waiting_rows_are_added_in_their_order_as_by_a_plain_loop() {
        // Enough rows to work the backlog off once on the way, on keys from all of its runs.
        let (rows, mut rng) = (ROWS_PER_GROUP * MIN_GROUPS / 4 * 5, fastrand::Rng::with_seed(1));
        let keys = Int32Array::from_iter_values((0..rows).map(|_| rng.i32(0..=4096) * 128));
        let values =
            Float64Array::from_iter((0..rows).map(|_| Some(rng.f64()).filter(|v| *v > 0.1)));
        let mut expected = HashMap::<i32, f64>::new();
        for (key, value) in keys.values().iter().zip(&values) {
            *expected.entry(*key).or_default() += value.unwrap_or(0.0);
        }

        let columns = [("key", Arc::new(keys) as ArrayRef), ("value", Arc::new(values))];
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        let domain =
            Domain::Range { min: 0, max: MIN_GROUPS as i128, nulls: false, is_claimed: false };
        let keys = Arc::new(KeyLayout::new([(batch.schema_ref().field(0), &domain)]).unwrap());
        let sum = Reduction::new("sum", Function::Sum, &[batch.schema().field(1).clone()]).unwrap();
        let aggregation = Arc::new(Aggregation { keys, reductions: vec![sum] });
        let mut lane = Lane::new(aggregation.clone(), Room::for_rows(rows as u64));
        lane.add(&batch).unwrap();
        let ((partial, groups), mut merger) = (lane.finish().unwrap(), Merger::new(&aggregation));
        let groups = groups.unwrap();
        merger.add_groups(&partial, &groups, 0..groups.num_rows()).unwrap();
        let found = merger.finish().unwrap();
        let keys = found[0].as_primitive::<Int32Type>().values().iter().copied();
        let sums = found[1].as_primitive::<Float64Type>().values().iter().copied();
        assert!(HashMap::from_iter(keys.zip(sums)) == expected);
    }
}
