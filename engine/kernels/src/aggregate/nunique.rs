//! The number of distinct values.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::ops::Range;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int64Type;

use super::collected::Collected;
use super::{Accumulator, pairs, results, same_type};
use crate::keys::{Group, NO_GROUP};
use crate::ranks::Ranked;

pub(super) struct Distinct<T>(Collected, PhantomData<fn() -> T>);

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self(Collected::default(), PhantomData)
    }
}

impl<T: Ranked> Accumulator for Distinct<T> {
    fn grow(&mut self, end: usize) {
        self.0.grow(end);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        self.0.update::<T>(groups, &inputs[0], rows);
    }

    fn seal(&mut self) {
        self.0.seal();
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        self.0.merge(into, &same_type::<Self>(other).0, from);
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let mut distinct = Vec::with_capacity(counts.len());
        self.0.for_each_group(counts.len(), |ranks| {
            ranks.sort_unstable();
            distinct.push(ranks.chunk_by(i64::eq).count() as i64);
        });
        results::<Int64Type>(distinct, counts, 0)
    }
}

#[derive(Default)]
pub(super) struct DistinctText(Vec<BTreeSet<Box<[u8]>>>);

impl DistinctText {
    fn offer(&mut self, group: usize, value: &[u8]) {
        if group != NO_GROUP as usize && !self.0[group].contains(value) {
            self.0[group].insert(value.into());
        }
    }
}

impl Accumulator for DistinctText {
    fn grow(&mut self, end: usize) {
        self.0.resize_with(end, BTreeSet::new);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        let texts = inputs[0].as_binary_view();
        for (&group, row) in groups.iter().zip(rows) {
            self.offer(group as usize, texts.value(row));
        }
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let other = same_type::<Self>(other);
        for (into, from) in pairs(into, from) {
            other.0[from].iter().for_each(|value| self.offer(into, value));
        }
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let distinct = self.0[1..=counts.len()].iter().map(|values| values.len() as i64);
        results::<Int64Type>(distinct.collect(), counts, 0)
    }
}
