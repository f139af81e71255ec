//! The number of distinct values.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::ops::Range;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use foldhash::HashSet;

use super::collected::Collected;
use super::{Accumulator, pairs, results, same_type, values};
use crate::keys::{Group, NO_GROUP};
use crate::ranks::Ranked;

pub(super) struct Distinct<T> {
    all: Collected,
    /// For one large group, each of its values once.
    of_one_group: Option<HashSet<i64>>,
    of: PhantomData<fn() -> T>,
}

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self { all: Collected::default(), of_one_group: None, of: PhantomData }
    }
}

impl<T: Ranked> Accumulator for Distinct<T> {
    fn grow(&mut self, end: usize) {
        self.all.grow(end);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        let Some(seen) = &mut self.of_one_group else {
            return self.all.update::<T>(groups, &inputs[0], rows);
        };
        let valid =
            values::<T>(&inputs[0], rows).iter().zip(groups).filter(|(_, g)| **g != NO_GROUP);
        valid.for_each(|(&value, _)| _ = seen.insert(T::rank(value)));
    }

    fn seal(&mut self) {
        self.all.seal();
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        self.all.merge(into, &same_type::<Self>(other).all, from);
    }

    fn stop_keeping(&mut self) {
        self.of_one_group = Some(HashSet::default());
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        if let Some(mut seen) = self.of_one_group {
            self.all.merged_runs().flatten().for_each(|&rank| _ = seen.insert(rank));
            return results::<Int64Type>(vec![seen.len() as i64; counts.len()], counts, 0);
        }
        let mut distinct = Vec::with_capacity(counts.len());
        self.all.for_each_group(counts.len(), |ranks| {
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
