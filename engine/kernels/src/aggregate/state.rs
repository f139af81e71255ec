//! The accumulators of an aggregation, with the counts that they share.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, UInt64Array};
use arrow::datatypes::UInt64Type;

use super::{Accumulator, Aggregation, Cause, Function, Reread, pairs};
use crate::keys::{Group, NO_GROUP};
use crate::nulls::{for_each_null, if_any};
use crate::size::bytes_of_views;
use crate::types::cast;
use crate::views::from_views;
use crate::{Error, Result};

/// A guess at an accumulator's state for one group.
const STATE_BYTES: usize = 32;

/// What a value takes while it is kept, with its group and its sorted copy.
const KEPT_BYTES: usize = 12;

/// Rows are counted once for all reductions. Each reduction counts only the nulls that it skips.
pub(super) struct State {
    pub sizes: Vec<u64>,
    columns: Vec<Column>,
    groups_without_nulls: Vec<Group>,
}

struct Column {
    inputs: Range<usize>,
    accumulator: Option<Box<dyn Accumulator>>,
    /// Empty until the first null.
    skipped: Vec<u64>,
    keeps_all_values: bool,
    kept_values: usize,
    /// The longest that its texts have been on average.
    text_bytes: usize,
}

/// The result columns, and the number of rows that each group has in them if that is not one.
pub(super) type Finished = (Vec<ArrayRef>, Option<Vec<usize>>);

impl State {
    pub fn new(aggregation: &Aggregation) -> Self {
        let mut end = 0;
        let columns = aggregation.reductions.iter().map(|reduction| {
            let inputs = end..end + reduction.input_count();
            end = inputs.end;
            Column {
                inputs,
                accumulator: reduction.accumulator(),
                skipped: Vec::new(),
                keeps_all_values: reduction.keeps_all_values(),
                kept_values: 0,
                text_bytes: 0,
            }
        });
        let columns = columns.collect();
        let mut state = Self { sizes: Vec::new(), columns, groups_without_nulls: Vec::new() };
        state.grow(1);
        state
    }

    /// Makes room for the groups below `end`.
    pub fn grow(&mut self, end: usize) {
        if end > self.sizes.len() {
            self.sizes.resize(end, 0);
            self.accumulators().for_each(|accumulator| accumulator.grow(end));
        }
    }

    /// About the memory that it holds.
    pub fn bytes(&self) -> usize {
        let of_column = |Column { kept_values, text_bytes, .. }: &Column| {
            self.sizes.len() * (STATE_BYTES + text_bytes) + kept_values * (KEPT_BYTES + text_bytes)
        };
        size_of_val(&self.sizes[..]) + self.columns.iter().map(of_column).sum::<usize>()
    }

    pub fn stop_keeping(&mut self) {
        self.accumulators().for_each(|accumulator| accumulator.stop_keeping());
    }

    /// For a state of one group. `rows` gives the inputs of all reductions.
    pub fn reread(&mut self, rows: &Reread) -> Result<(), Cause> {
        let Some(size) = self.sizes.get(1) else { return Ok(()) };
        for Column { inputs, accumulator, skipped, .. } in &mut self.columns {
            if let Some(accumulator) = accumulator {
                let count = size - skipped.get(1).unwrap_or(&0);
                accumulator.reread(count, &|visit| rows(&mut |all| visit(&all[inputs.clone()])))?;
            }
        }
        Ok(())
    }

    fn accumulators(&mut self) -> impl Iterator<Item = &mut Box<dyn Accumulator>> {
        self.columns.iter_mut().filter_map(|column| column.accumulator.as_mut())
    }

    pub fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        let sizes = self.sizes.as_mut_slice();
        // In fours, which halves the instructions.
        let (fours, rest) = groups.as_chunks::<4>();
        fours.iter().for_each(|four| four.iter().for_each(|&group| sizes[group as usize] += 1));
        rest.iter().for_each(|&group| sizes[group as usize] += 1);
        for column in &mut self.columns {
            let inputs = &inputs[column.inputs.clone()];
            column.kept_values += if column.keeps_all_values { rows.len() } else { 0 };
            if let Some(texts) = inputs.first().and_then(|input| input.as_binary_view_opt()) {
                let each = bytes_of_views(&texts.views()[rows.clone()]) / rows.len().max(1);
                column.text_bytes = column.text_bytes.max(each);
            }
            let mut nulls = inputs.iter().filter_map(|input| if_any(input.nulls())).peekable();
            let mut groups = groups;
            if nulls.peek().is_some() {
                let kept = &mut self.groups_without_nulls;
                groups.clone_into(kept);
                column.skipped.resize(sizes.len(), 0);
                for nulls in nulls {
                    for_each_null(nulls, rows.clone(), |row| {
                        column.skipped[std::mem::replace(&mut kept[row], NO_GROUP) as usize] += 1;
                    });
                }
                groups = kept;
            }
            if let Some(accumulator) = &mut column.accumulator {
                accumulator.update(groups, inputs, rows.clone());
            }
        }
    }

    pub fn seal(&mut self) {
        self.accumulators().for_each(|accumulator| accumulator.seal());
    }

    pub fn merge(&mut self, into: &[Group], other: &Self, from: &[Group]) {
        for (into, from) in pairs(into, from) {
            self.sizes[into] += other.sizes[from];
        }
        for (column, other) in self.columns.iter_mut().zip(&other.columns) {
            if !other.skipped.is_empty() {
                column.skipped.resize(self.sizes.len(), 0);
                for (into, from) in pairs(into, from) {
                    column.skipped[into] += other.skipped.get(from).unwrap_or(&0);
                }
            }
            if let (Some(ours), Some(theirs)) = (&mut column.accumulator, &other.accumulator) {
                ours.merge(into, theirs.as_ref(), from);
            }
        }
    }

    /// The columns of a summary that follow its keys.
    pub fn save(&self, aggregation: &Aggregation, groups: &[Group]) -> Result<Vec<ArrayRef>> {
        let counts = |all: &[u64]| -> ArrayRef {
            let counts = groups.iter().map(|&group| all.get(group as usize).copied().unwrap_or(0));
            Arc::new(UInt64Array::from_iter_values(counts))
        };
        let mut saved = vec![counts(&self.sizes)];
        for (column, reduction) in self.columns.iter().zip(&aggregation.reductions) {
            saved.extend((!column.inputs.is_empty()).then(|| counts(&column.skipped)));
            if let Some(accumulator) = &column.accumulator {
                let overflow = || Error::Overflow(reduction.output().name().clone());
                saved.push(accumulator.save(groups).ok_or_else(overflow)?);
            }
        }
        Ok(saved)
    }

    /// From what [`save`](Self::save) gave. It can only be merged into others.
    pub fn load(aggregation: &Aggregation, saved: &[ArrayRef]) -> Self {
        let (mut state, mut saved) = (Self::new(aggregation), saved.iter());
        let mut next = || saved.next().expect("all summaries of an aggregation are made alike");
        let counts = |saved: &ArrayRef| saved.as_primitive::<UInt64Type>().values().to_vec();
        state.sizes = counts(next());
        for column in &mut state.columns {
            if !column.inputs.is_empty() {
                column.skipped = counts(next());
            }
            if let Some(accumulator) = &mut column.accumulator {
                accumulator.load(next());
            }
        }
        state
    }

    /// Finishes the groups from 1 up to `end`.
    pub fn finish(self, aggregation: &Aggregation, end: usize) -> Result<Finished> {
        let (mut arrays, mut repeats) = (Vec::new(), None);
        for (column, reduction) in self.columns.into_iter().zip(&aggregation.reductions) {
            let mut counts = std::borrow::Cow::from(&self.sizes[1..end]);
            for (group, skipped) in column.skipped.iter().take(end).skip(1).enumerate() {
                counts.to_mut()[group] -= skipped;
            }
            if let Function::Largest(n) = *reduction.function() {
                repeats = Some(counts.iter().map(|&count| n.min(count as usize)).collect());
            }
            let output = reduction.output();
            let array = match column.accumulator {
                Some(accumulator) => accumulator.finish(&counts),
                None => Some(Arc::new(Int64Array::from_iter_values(
                    counts.iter().map(|count| count.cast_signed()),
                )) as ArrayRef),
            };
            let array = array.ok_or_else(|| Error::Overflow(output.name().clone()))?;
            arrays.push(match array.as_binary_view_opt() {
                Some(texts) => from_views(texts.clone(), output.data_type())?,
                None => cast(&array, output.data_type())?,
            });
        }
        Ok((arrays, repeats))
    }
}
