//! The states of groups as rows, which can be shuffled between machines like any others.
//!
//! ```text
//! packed keys | rows in the group | for each reduction: the nulls that it skipped, and its state
//! ```
//!
//! A key may have several rows, which are merged in their order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, RecordBatch};
use arrow::buffer::Buffer;
use arrow::datatypes::UInt32Type;
use bytemuck::Pod;

use super::state::State;
use super::{Aggregation, Function, Lane, Merger, Partial, Room, packed_batch, values};
use crate::keys::{Group, PackedKeys};
use crate::{Result, concat_batches};

impl Aggregation {
    /// Whether each state is small and known to the engine. If not, the rows must be shuffled.
    pub fn has_summaries(&self) -> bool {
        let mut reductions = self.reductions.iter();
        !reductions.any(|r| r.keeps_all_values() || matches!(r.function(), Function::Custom(_)))
    }

    /// The summaries of one partition.
    pub fn summarise(self: &Arc<Self>, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut lane = Lane::new(self.clone(), Room::for_rows(batch.num_rows() as u64));
        let taken = lane.add(batch)?;
        let ((Partial(state), groups), mut parts) = (lane.finish()?, Vec::new());
        if let Some(groups) = groups {
            let (keys, numbers) = PackedKeys::split_from(&self.keys, groups.columns());
            let numbers = values::<UInt32Type>(&numbers[0], 0..groups.num_rows());
            parts.push(packed_batch(keys, state.save(self, numbers)?)?);
        }
        let rest = self.pack(&batch.slice(taken, batch.num_rows() - taken))?;
        let (keys, inputs) = PackedKeys::split_from(&self.keys, rest.columns());
        let (mut alone, each) = (State::new(self), Vec::from_iter(1..=keys.len() as Group));
        alone.grow(each.len() + 1);
        alone.update(&each, inputs, 0..each.len());
        parts.push(packed_batch(keys, alone.save(self, &each)?)?);
        Ok(concat_batches(parts[0].schema_ref(), &parts)?)
    }

    /// The same summaries, with one row for each key.
    pub fn combine(&self, summaries: &RecordBatch) -> Result<RecordBatch> {
        let Merger { grouper, state, .. } = self.merged(summaries)?;
        let all = Vec::from_iter(1..grouper.end() as Group);
        packed_batch(grouper.into_keys(all.iter().copied())?, state.save(self, &all)?)
    }

    /// A merger that has taken in these summaries.
    pub fn merged(&self, summaries: &RecordBatch) -> Result<Merger<'_>> {
        let saved = State::load(self, PackedKeys::split_from(&self.keys, summaries.columns()).1);
        let mut merger = Merger::new(self);
        merger.add(summaries, 0..summaries.num_rows(), |state, groups, _, rows| {
            state.merge(groups, &saved, &Vec::from_iter(rows.map(|row| row as Group)));
        })?;
        Ok(merger)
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
