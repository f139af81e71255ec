//! The first and the last value. Updates and merges come in the order of the rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, PrimitiveArray};
use arrow::datatypes::ArrowPrimitiveType;

use super::{Accumulator, pairs, same_type, values};
use crate::keys::Group;

pub(super) struct End<T: ArrowPrimitiveType> {
    is_last: bool,
    chosen: Vec<Option<T::Native>>,
}

impl<T: ArrowPrimitiveType> End<T> {
    pub fn new(is_last: bool) -> Self {
        Self { is_last, chosen: Vec::new() }
    }

    #[inline]
    fn offer(&mut self, group: usize, value: Option<T::Native>) {
        let chosen = &mut self.chosen[group];
        *chosen = if self.is_last { value.or(*chosen) } else { chosen.or(value) };
    }
}

impl<T: ArrowPrimitiveType> Accumulator for End<T> {
    fn grow(&mut self, end: usize) {
        self.chosen.resize(end, None);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        for (&group, &value) in groups.iter().zip(values::<T>(&inputs[0], rows)) {
            self.offer(group as usize, Some(value));
        }
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let other = same_type::<Self>(other);
        pairs(into, from).for_each(|(into, from)| self.offer(into, other.chosen[from]));
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        Some(Arc::new(PrimitiveArray::<T>::from_iter(
            self.chosen[1..=counts.len()].iter().copied(),
        )))
    }

    fn save(&self, groups: &[Group]) -> Option<ArrayRef> {
        let chosen = groups.iter().map(|&group| self.chosen[group as usize]);
        Some(Arc::new(PrimitiveArray::<T>::from_iter(chosen)))
    }

    fn load(&mut self, saved: &ArrayRef) {
        self.chosen = saved.as_primitive::<T>().iter().collect();
    }
}
