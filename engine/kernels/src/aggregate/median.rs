//! The exact median, by selection.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::Float64Type;

use super::collected::Collected;
use super::{Accumulator, results, same_type};
use crate::keys::Group;
use crate::ranks::Ranked;

#[derive(Default)]
pub(super) struct Median(Collected);

impl Accumulator for Median {
    fn grow(&mut self, end: usize) {
        self.0.grow(end);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        self.0.update::<Float64Type>(groups, &inputs[0], rows);
    }

    fn seal(&mut self) {
        self.0.seal();
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        self.0.merge(into, &same_type::<Self>(other).0, from);
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let mut medians = Vec::with_capacity(counts.len());
        self.0.for_each_group(counts.len(), |ranks| medians.push(median(ranks)));
        results::<Float64Type>(medians, counts, 1)
    }
}

fn median(ranks: &mut [i64]) -> f64 {
    let len = ranks.len();
    if len == 0 {
        return f64::NAN;
    }
    let (below, &mut upper, _) = ranks.select_nth_unstable(len / 2);
    let lower = if len.is_multiple_of(2) { below.iter().copied().max() } else { None };
    f64::midpoint(Float64Type::unrank(lower.unwrap_or(upper)), Float64Type::unrank(upper))
}
