//! The states of groups as rows, which can be shuffled between machines like any others.
//!
//! ```text
//! packed keys | rows in the group | for each reduction: the nulls that it skipped, and its state
//! ```
//!
//! A key may have several rows, which are merged in their order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, RecordBatch, UInt32Array};
use arrow::buffer::Buffer;
use bytemuck::Pod;

use super::state::State;
use super::{Aggregation, Function, Lane, Partial, merge, values};
use crate::keys::{Group, Grouper, PackedKeys, blocks};
use crate::{BUCKETS, Bucketed, Result, Shuffled, concat_batches};

impl Aggregation {
    /// Whether each state is small and known to the engine. If not, the rows must be shuffled.
    pub fn has_summaries(&self) -> bool {
        let mut reductions = self.reductions.iter();
        !reductions.any(|r| r.keeps_all_values() || matches!(r.function(), Function::Custom(_)))
    }

    /// The summaries of one partition.
    pub fn summarise(self: &Arc<Self>, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut lane = Lane::new(self.clone(), batch.num_rows() as u64);
        lane.add(batch)?;
        let Partial { groups, state, rows } = lane.finish()?;
        let Some(groups) = groups else {
            let keys = self.keys.pack(&batch.columns()[..self.keys.fields().len()])?;
            return self.to_rows(keys, &state, &[]);
        };
        let numbers =
            values::<arrow::datatypes::UInt32Type>(&groups.columns[0], 0..groups.keys.len());
        let mut parts = vec![self.to_rows(groups.keys, &state, numbers)?];
        for Shuffled { keys, columns, .. } in rows {
            let (mut alone, each) = (State::new(self), Vec::from_iter(1..=keys.len() as Group));
            alone.grow(each.len() + 1);
            alone.update(&each, &columns, 0..each.len());
            parts.push(self.to_rows(keys, &alone, &each)?);
        }
        Ok(concat_batches(parts[0].schema_ref(), &parts)?)
    }

    /// The same summaries, with one row for each key.
    pub fn combine(&self, summaries: &RecordBatch) -> Result<RecordBatch> {
        let (keys, saved) = self.of_rows(summaries);
        let (mut grouper, mut state) = (Grouper::new(&self.keys), State::new(self));
        let mut groups = Vec::new();
        for rows in blocks(0..keys.len()) {
            grouper.assign(&keys, rows.clone(), &mut groups)?;
            state.grow(grouper.end());
            state.merge(&groups, &saved, &Vec::from_iter(rows.map(|row| row as Group)));
        }
        let all = Vec::from_iter(1..grouper.end() as Group);
        self.to_rows(grouper.into_keys(all.iter().copied())?, &state, &all)
    }

    /// Sorts summaries into `count` buckets by their keys.
    pub fn bucket(&self, summaries: &RecordBatch, count: usize) -> Bucketed {
        Bucketed::of_keys(&PackedKeys::split_from(&self.keys, summaries.columns()).0, count)
    }

    /// The key columns, then the reductions.
    pub fn finish(&self, summaries: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let (keys, state) = self.of_rows(summaries);
        let numbers: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..keys.len() as Group));
        let groups = Some(Shuffled::new(&keys, &[numbers])?);
        merge(self, &[(&Partial { groups, state, rows: Vec::new() }, &[])], 0..BUCKETS)
    }

    fn to_rows(&self, keys: PackedKeys, state: &State, groups: &[Group]) -> Result<RecordBatch> {
        let columns = keys.into_columns().chain(state.save(self, groups)?);
        Ok(RecordBatch::try_from_iter_with_nullable(columns.map(|column| ("", column, true)))?)
    }

    /// The state has a group for each row, from 0 on.
    fn of_rows(&self, summaries: &RecordBatch) -> (PackedKeys, State) {
        let (keys, saved) = PackedKeys::split_from(&self.keys, summaries.columns());
        (keys, State::load(self, saved))
    }
}

/// A value for each of `groups`, which has the `width` numbers that `of` gives.
pub(super) fn saved_numbers<N: Pod, I: IntoIterator<Item = N>>(
    groups: &[Group],
    width: usize,
    of: impl Fn(usize) -> I,
) -> Option<ArrayRef> {
    let mut numbers = Vec::with_capacity(groups.len() * width);
    groups.iter().for_each(|&group| numbers.extend(of(group as usize)));
    let bytes = Buffer::from(bytemuck::cast_slice::<N, u8>(&numbers));
    Some(Arc::new(FixedSizeBinaryArray::new((width * size_of::<N>()) as i32, bytes, None)))
}

/// Undoes [`saved_numbers`].
pub(super) fn loaded_numbers<N: Pod>(saved: &dyn Array) -> Vec<N> {
    let bytes = saved.as_fixed_size_binary().value_data();
    bytes.chunks_exact(size_of::<N>()).map(bytemuck::pod_read_unaligned).collect()
}
