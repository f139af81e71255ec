//! Minimum and maximum.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, PrimitiveArray};
use arrow::datatypes::{ArrowNativeTypeOp, ArrowPrimitiveType};

use super::{Accumulator, pairs, results, same_type, values};
use crate::keys::Group;
use crate::prefetch::stream_with;

pub(super) struct Extreme<T: ArrowPrimitiveType, const MAX: bool> {
    best: Vec<T::Native>,
}

impl<T: ArrowPrimitiveType, const MAX: bool> Extreme<T, MAX> {
    pub fn new() -> Self {
        Self { best: Vec::new() }
    }

    #[inline(always)]
    fn offer(&mut self, candidates: impl Iterator<Item = (usize, T::Native)>) {
        let best = self.best.as_mut_slice();
        for (group, value) in candidates {
            let old = best[group];
            let is_nan = old.partial_cmp(&old).is_none();
            let is_better = if MAX { value > old } else { value < old };
            best[group] = std::hint::select_unpredictable(is_better | is_nan, value, old);
        }
    }
}

impl<T: ArrowPrimitiveType, const MAX: bool> Accumulator for Extreme<T, MAX> {
    fn grow(&mut self, end: usize) {
        // For floats both ends are NaN, which any value replaces.
        let worst = if MAX { T::Native::MIN_TOTAL_ORDER } else { T::Native::MAX_TOTAL_ORDER };
        self.best.resize(end, worst);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        stream_with(
            groups,
            values::<T>(&inputs[0], rows),
            #[inline(always)]
            |groups, values| {
                self.offer(
                    groups.iter().zip(values).map(|(&group, &value)| (group as usize, value)),
                );
            },
        );
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let other = same_type::<Self>(other);
        self.offer(pairs(into, from).map(|(into, from)| (into, other.best[from])));
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        results::<T>(self.best[1..=counts.len()].to_vec(), counts, 1)
    }

    fn save(&self, groups: &[Group]) -> Option<ArrayRef> {
        let best = groups.iter().map(|&group| self.best[group as usize]);
        Some(Arc::new(PrimitiveArray::<T>::from_iter_values(best)))
    }

    fn load(&mut self, saved: &ArrayRef) {
        self.best = saved.as_primitive::<T>().values().to_vec();
    }
}

/// One string a group: the minimum, the maximum, the first or the last.
pub(super) struct ChosenText {
    /// Whether a new value takes the place of the old.
    replaces: fn(&[u8], &[u8]) -> bool,
    best: Vec<Option<Vec<u8>>>,
}

impl ChosenText {
    pub fn new(replaces: fn(&[u8], &[u8]) -> bool) -> Self {
        Self { replaces, best: Vec::new() }
    }

    fn offer(&mut self, group: usize, value: &[u8]) {
        let best = &mut self.best[group];
        if best.as_deref().is_none_or(|old| (self.replaces)(value, old)) {
            value.clone_into(best.get_or_insert_default());
        }
    }
}

impl Accumulator for ChosenText {
    fn grow(&mut self, end: usize) {
        self.best.resize(end, None);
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
            if let Some(value) = &other.best[from] {
                self.offer(into, value);
            }
        }
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let best = self.best[1..=counts.len()].iter().map(Option::as_deref);
        Some(Arc::new(best.collect::<BinaryViewArray>()))
    }

    fn save(&self, groups: &[Group]) -> Option<ArrayRef> {
        let best = groups.iter().map(|&group| self.best[group as usize].as_deref());
        Some(Arc::new(best.collect::<BinaryViewArray>()))
    }

    fn load(&mut self, saved: &ArrayRef) {
        self.best = saved.as_binary_view().iter().map(|best| best.map(Vec::from)).collect();
    }
}
