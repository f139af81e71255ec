//! Grouped aggregation, in two stages.
//!
//! ```text
//! partitions   0 -> 1 -> 2       3 -> 4 -> 5      a Lane folds a run of them into one state
//!                        |                 |
//! partials        [buckets ....]    [buckets ....]
//!                     |       \      /       |
//! result          Merger           Merger             one bucket at a time, lane after lane
//! ```
//!
//! A lane aggregates while that pays. When keys turn out to be nearly unique, or its room is full, it stops.
//! The remaining rows are sorted into buckets, which the second stage aggregates within the cache.
//! Every choice follows from the data and the plan, never from timing, so floats repeat exactly.

mod backlog;
mod collected;
mod corr;
mod custom;
mod first_last;
mod function;
mod lane;
mod largest;
mod merge;
mod min_max;
mod nunique;
mod quantile;
mod state;
mod sum;
mod summary;
mod var_std;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, PrimitiveArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::ArrowPrimitiveType;

pub use custom::{Custom, Reducer};
pub use function::{Function, Reduction};
pub use lane::{Lane, Partial, Room};
pub use merge::Merger;
pub(crate) use var_std::Moments;

use crate::Result;
use crate::keys::{Group, KeyLayout, PackedKeys};
use crate::nulls::if_any;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Hands over the input columns of some rows, a batch at a time, whenever it is called.
type Reread<'a> = dyn Fn(&mut dyn FnMut(&[ArrayRef])) -> Result<(), Cause> + 'a;

/// A group-by with its reductions.
///
/// It reads batches that hold the key columns, then the inputs of each reduction in turn.
#[derive(Debug)]
pub struct Aggregation {
    /// How the keys are packed.
    pub keys: Arc<KeyLayout>,
    /// What is computed for each group. [`Function::Largest`] stands alone.
    pub reductions: Vec<Reduction>,
}

impl Aggregation {
    /// The reductions of one group that has no rows.
    pub fn of_no_rows(&self) -> Result<Vec<ArrayRef>> {
        let mut state = state::State::new(self);
        state.grow(2);
        Ok(state.finish(self, 2)?.0)
    }

    /// Rows as a [`Merger`] takes them: their packed keys, and then the inputs in their working types.
    pub fn pack(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let (keys, inputs) = self.keys_and_inputs(batch)?;
        packed_batch(self.keys.pack(&self.keys.with_plain_texts(keys)?)?, inputs)
    }

    /// The keys of such rows, of a lane's groups, or of summaries.
    pub fn keys_of(&self, packed: &RecordBatch) -> PackedKeys {
        PackedKeys::split_from(&self.keys, packed.columns()).0
    }

    fn key_count(&self) -> usize {
        self.keys.fields().len()
    }

    fn casts_inputs_of(&self, batch: &RecordBatch) -> bool {
        let types = self.reductions.iter().flat_map(|reduction| &reduction.working_types);
        let mut inputs = batch.columns()[self.key_count()..].iter().zip(types);
        inputs.any(|(input, to)| to.is_numeric() && input.data_type() != to)
    }

    fn keys_and_inputs<'a>(
        &self,
        batch: &'a RecordBatch,
    ) -> Result<(&'a [ArrayRef], Vec<ArrayRef>)> {
        let (keys, inputs) = batch.columns().split_at(self.key_count());
        let types = self.reductions.iter().flat_map(|reduction| &reduction.working_types);
        let inputs = inputs.iter().zip(types).map(|(input, to)| function::prepare(input, to));
        Ok((keys, inputs.collect::<Result<_>>()?))
    }
}

fn packed_batch(keys: PackedKeys, rest: Vec<ArrayRef>) -> Result<RecordBatch> {
    let columns = keys.into_columns().chain(rest).map(|column| ("", column, true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

/// The running state of one reduction, for every group.
///
/// It never sees a null: those rows come with `NO_GROUP`, whose result is dropped.
trait Accumulator: Any + Send + Sync {
    /// Makes room for the groups below `end`.
    fn grow(&mut self, end: usize);

    /// Adds `rows` of the `inputs` to their `groups`.
    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>);

    /// Ends the updates, before the state is merged into others.
    fn seal(&mut self) {}

    /// Adds the groups `from` of a sealed accumulator of the same type to the groups `into`.
    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]);

    /// Says that it gets one group, whose values are too many to keep.
    fn stop_keeping(&mut self) {}

    /// Makes up for that, given the group's number of values, and those that came by `update`.
    fn reread(&mut self, _count: u64, _rows: &Reread) -> Result<(), Cause> {
        Ok(())
    }

    /// The results of the groups from 1 on, given the number of values that each received.
    /// `None` means that one of them overflowed.
    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef>;

    /// The state of each of `groups` as one value. `None` after an overflow, and for the
    /// reductions that have no [summaries](Aggregation::has_summaries).
    fn save(&self, _groups: &[Group]) -> Option<ArrayRef> {
        None
    }

    /// Takes the states that `save` gave as its groups, from 0 on.
    fn load(&mut self, _saved: &ArrayRef) {}
}

fn same_type<A: Accumulator>(other: &dyn Accumulator) -> &A {
    (other as &dyn Any).downcast_ref().expect("all states of an aggregation are made alike")
}

fn values<T: ArrowPrimitiveType>(input: &ArrayRef, rows: Range<usize>) -> &[T::Native] {
    &input.as_primitive::<T>().values()[rows]
}

fn pairs<'a>(into: &'a [Group], from: &'a [Group]) -> impl Iterator<Item = (usize, usize)> + 'a {
    into.iter().zip(from).map(|(&into, &from)| (into as usize, from as usize))
}

/// One result a group, which is null where the group has fewer than `min_count` values.
fn results<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    counts: &[u64],
    min_count: u64,
) -> Option<ArrayRef> {
    let valid = BooleanBuffer::collect_bool(counts.len(), |group| counts[group] >= min_count);
    let nulls = if_any(Some(&NullBuffer::new(valid))).cloned();
    Some(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)))
}
