//! Pearson's correlation, from the moments of both inputs and their co-moment.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::Float64Type;

use super::summary::{loaded_numbers, saved_numbers};
use super::var_std::Moments;
use super::{Accumulator, pairs, results, same_type, values};
use crate::keys::Group;

/// Exactly one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Comoments {
    count: f64,
    x: Moments,
    y: Moments,
    products: f64,
}

#[derive(Default)]
pub(super) struct Corr {
    groups: Vec<Comoments>,
}

impl Accumulator for Corr {
    fn grow(&mut self, end: usize) {
        self.groups.resize(end, Comoments::default());
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        let [xs, ys] = [0, 1].map(|input| values::<Float64Type>(&inputs[input], rows.clone()));
        let states = self.groups.as_mut_slice();
        for ((&group, &x), &y) in groups.iter().zip(xs).zip(ys) {
            let state = &mut states[group as usize];
            state.count += 1.0;
            let (x_before, _) = state.x.add(x, state.count);
            let (_, y_after) = state.y.add(y, state.count);
            state.products += x_before * y_after;
        }
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let other = same_type::<Self>(other);
        for (into, from) in pairs(into, from) {
            let (state, other) = (&mut self.groups[into], &other.groups[from]);
            let (ours, theirs) = (state.count, other.count);
            if theirs > 0.0 {
                let x = state.x.merge(ours, &other.x, theirs);
                let y = state.y.merge(ours, &other.y, theirs);
                state.count += theirs;
                state.products += other.products + x * y * ours * theirs / state.count;
            }
        }
    }

    /// Without two pairs, or without spread, this is 0 / 0: NaN, as in Polars.
    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let correlations = self.groups[1..=counts.len()].iter().map(|state| {
            (state.products / (state.x.squares.sqrt() * state.y.squares.sqrt())).clamp(-1.0, 1.0)
        });
        results::<Float64Type>(correlations.collect(), counts, 0)
    }

    fn save(&self, groups: &[Group]) -> Option<ArrayRef> {
        saved_numbers(groups, 2, |group| {
            let Comoments { count, x, y, products } = self.groups[group];
            [x.to_numbers(count), y.to_numbers(products)]
        })
    }

    fn load(&mut self, saved: &ArrayRef) {
        let load = |numbers: [_; 2]| {
            let [(count, x), (products, y)] = numbers.map(Moments::from_numbers);
            Comoments { count, x, y, products }
        };
        self.groups = loaded_numbers(saved).into_iter().map(load).collect();
    }
}
