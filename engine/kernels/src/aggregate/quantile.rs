//! Exact quantiles, by selection.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::Float64Type;

use super::collected::Collected;
use super::{Accumulator, results, same_type};
use crate::keys::Group;
use crate::ranks::Ranked;

pub(super) struct Quantile {
    share: f64,
    all: Collected,
}

impl Quantile {
    pub fn new(share: f64) -> Self {
        Self { share, all: Collected::default() }
    }
}

impl Accumulator for Quantile {
    fn grow(&mut self, end: usize) {
        self.all.grow(end);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        self.all.update::<Float64Type>(groups, &inputs[0], rows);
    }

    fn seal(&mut self) {
        self.all.seal();
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        self.all.merge(into, &same_type::<Self>(other).all, from);
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let mut quantiles = Vec::with_capacity(counts.len());
        self.all.for_each_group(counts.len(), |ranks| quantiles.push(quantile(ranks, self.share)));
        results::<Float64Type>(quantiles, counts, 1)
    }
}

/// On the line between the two nearest values.
fn quantile(ranks: &mut [i64], share: f64) -> f64 {
    let Some(last) = ranks.len().checked_sub(1) else { return f64::NAN };
    let position = share * last as f64;
    let (below, &mut upper, _) = ranks.select_nth_unstable(position.ceil() as usize);
    let fraction = position.fract();
    let lower = if fraction > 0.0 { below.iter().copied().max() } else { None };
    let [lower, upper] = [lower.unwrap_or(upper), upper].map(Float64Type::unrank);
    if lower == upper || fraction == 0.0 {
        upper
    } else {
        // Not by their difference, which can overflow.
        lower * (1.0 - fraction) + upper * fraction
    }
}
