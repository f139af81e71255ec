//! The second stage: finishes the groups of some buckets.

use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::UInt32Type;

use super::state::State;
use super::{Aggregation, Cause, Partial, values};
use crate::Result;
use crate::keys::{Group, Grouper, PackedKeys, blocks};

/// Buckets differ a little in their number of groups, and running out of room copies the state.
const ROOM_TO_SPARE: f64 = 1.05;

/// Takes in the groups and the rows of one lane after another. Floats are added in that order.
pub struct Merger<'a> {
    aggregation: &'a Aggregation,
    pub(super) grouper: Grouper,
    pub(super) state: State,
    groups: Vec<Group>,
}

impl<'a> Merger<'a> {
    /// Without any group.
    pub fn new(aggregation: &'a Aggregation) -> Self {
        let (grouper, state) = (Grouper::new(&aggregation.keys), State::new(aggregation));
        Self { aggregation, grouper, state, groups: Vec::new() }
    }

    /// For one key, with more rows than fit the memory. It needs [`reread`](Self::reread) at the end.
    pub fn of_one_group(aggregation: &'a Aggregation) -> Self {
        let mut merger = Self::new(aggregation);
        merger.state.stop_keeping();
        merger
    }

    /// About the memory that it holds.
    pub fn bytes(&self) -> usize {
        self.grouper.bytes() + self.state.bytes()
    }

    /// Adds some of the groups that a lane ended with.
    pub fn add_groups(
        &mut self,
        of: &Partial,
        groups: &RecordBatch,
        rows: Range<usize>,
    ) -> Result<()> {
        self.add(groups, rows, |state, into, numbers, rows| {
            state.merge(into, &of.0, values::<UInt32Type>(&numbers[0], rows));
        })
    }

    /// Adds some rows of what [`Aggregation::pack`] gave.
    pub fn add_rows(&mut self, packed: &RecordBatch, rows: Range<usize>) -> Result<()> {
        self.add(packed, rows, State::update)
    }

    /// `add` is given the groups of a block, the columns after the keys, and the block.
    pub(super) fn add(
        &mut self,
        batch: &RecordBatch,
        rows: Range<usize>,
        add: impl Fn(&mut State, &[Group], &[ArrayRef], Range<usize>),
    ) -> Result<()> {
        let (keys, rest) = PackedKeys::split_from(&self.aggregation.keys, batch.columns());
        for rows in blocks(rows) {
            self.grouper.assign(&keys, rows.clone(), &mut self.groups)?;
            self.state.grow(self.grouper.end());
            add(&mut self.state, &self.groups, rest, rows);
        }
        Ok(())
    }

    /// Says that no key so far will come again, which keeps the table within the cache.
    pub fn end_bucket(&mut self) {
        self.grouper.forget();
    }

    /// Makes room for so many times the groups that it has.
    pub fn expect_times(&mut self, times: usize) {
        let expected = ((self.grouper.end() * times) as f64 * ROOM_TO_SPARE) as usize;
        self.grouper.reserve(expected - self.grouper.end());
        self.state.grow(expected);
    }

    /// Finds the quantiles of its one group. Each call of `rows` hands over all that were added.
    pub fn reread(
        &mut self,
        rows: impl Fn(&mut dyn FnMut(&RecordBatch)) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let keys = self.aggregation.keys.words() + self.aggregation.keys.texts();
        self.state.reread(&|visit| rows(&mut |batch| visit(&batch.columns()[keys..])))
    }

    /// The key columns, then the reductions.
    pub fn finish(self) -> Result<Vec<ArrayRef>> {
        let Self { aggregation, grouper, state, .. } = self;
        let all = 1..grouper.end() as Group;
        let (reduced, repeats) = state.finish(aggregation, grouper.end())?;
        let keys = match &repeats {
            None => grouper.into_keys(all)?,
            Some(repeats) => {
                let repeated =
                    all.zip(repeats).flat_map(|(group, &n)| std::iter::repeat_n(group, n));
                grouper.into_keys(repeated)?
            }
        };
        let mut columns = aggregation.keys.unpack(keys)?;
        columns.extend(reduced);
        Ok(columns)
    }
}
