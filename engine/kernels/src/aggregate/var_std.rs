//! Variance and standard deviation, from a count, a mean and a sum of squared deviations.
//!
//! Values are added by Welford's method and states merged by Chan's. Both work on the distance
//! from the group's first value: a mean of timestamps near 1e9 would otherwise round away the
//! digits that their spread lies in, and differently at each partitioning.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::Float64Type;

use super::summary::{loaded_numbers, saved_numbers};
use super::{Accumulator, pairs, results, same_type, values};
use crate::keys::Group;
use crate::prefetch::prefetch_after;

/// The moments of one variable. Its owner keeps the count.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moments {
    origin: f64,
    mean: f64,
    pub squares: f64,
}

impl Moments {
    /// With one number of its owner's.
    pub(super) fn to_numbers(self, other: f64) -> [f64; 4] {
        [other, self.origin, self.mean, self.squares]
    }

    pub(super) fn from_numbers([other, origin, mean, squares]: [f64; 4]) -> (f64, Self) {
        (other, Self { origin, mean, squares })
    }

    /// Adds the `count`th value. Returns its distance from the old mean and from the new.
    #[inline]
    pub fn add(&mut self, value: f64, count: f64) -> (f64, f64) {
        if count == 1.0 {
            self.origin = value;
        }
        let value = value - self.origin;
        let before = value - self.mean;
        self.mean += before * count.recip();
        let after = value - self.mean;
        self.squares += before * after;
        (before, after)
    }

    /// Adds `theirs` values, at least one, to `ours`. Returns the distance between the means.
    pub fn merge(&mut self, ours: f64, other: &Self, theirs: f64) -> f64 {
        if ours == 0.0 {
            *self = *other;
            return 0.0;
        }
        let distance = (other.origin - self.origin) + (other.mean - self.mean);
        let share = theirs / (ours + theirs);
        self.mean += distance * share;
        self.squares += other.squares + distance * distance * ours * share;
        distance
    }
}

pub(super) struct Variance {
    groups: Vec<(f64, Moments)>,
    from_variance: fn(f64) -> f64,
}

impl Variance {
    pub fn new(from_variance: fn(f64) -> f64) -> Self {
        Self { groups: Vec::new(), from_variance }
    }
}

impl Accumulator for Variance {
    fn grow(&mut self, end: usize) {
        self.groups.resize(end, Default::default());
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        let states = self.groups.as_mut_slice();
        for (&group, value) in groups.iter().zip(values::<Float64Type>(&inputs[0], rows)) {
            prefetch_after(value);
            let (count, moments) = &mut states[group as usize];
            *count += 1.0;
            moments.add(*value, *count);
        }
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let other = same_type::<Self>(other);
        for (into, from) in pairs(into, from) {
            let ((ours, moments), (theirs, other)) = (&mut self.groups[into], &other.groups[from]);
            if *theirs > 0.0 {
                moments.merge(*ours, other, *theirs);
                *ours += theirs;
            }
        }
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let groups = self.groups[1..=counts.len()].iter();
        let variances = groups.map(|(count, moments)| moments.squares / (count - 1.0));
        results::<Float64Type>(variances.map(self.from_variance).collect(), counts, 2)
    }

    fn save(&self, groups: &[Group]) -> Option<ArrayRef> {
        saved_numbers(groups, 4, |group| self.groups[group].1.to_numbers(self.groups[group].0))
    }

    fn load(&mut self, saved: &ArrayRef) {
        self.groups = loaded_numbers(saved).into_iter().map(Moments::from_numbers).collect();
    }
}
