//! Exact quantiles, by selection.
//!
//! The values of a group that is too large to keep are read several times instead. Each pass counts
//! them by sixteen more of their bits, and so finds that many bits of the wanted one.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Float64Type;

use super::collected::Collected;
use super::{Accumulator, Cause, Reread, results, same_type};
use crate::keys::Group;
use crate::ranks::Ranked;

const PASS_BITS: u32 = 16;

pub(super) struct Quantile {
    share: f64,
    all: Collected,
    is_keeping: bool,
    reread: Option<f64>,
}

impl Quantile {
    pub fn new(share: f64) -> Self {
        Self { share, all: Collected::default(), is_keeping: true, reread: None }
    }
}

impl Accumulator for Quantile {
    fn grow(&mut self, end: usize) {
        self.all.grow(end);
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        if self.is_keeping {
            self.all.update::<Float64Type>(groups, &inputs[0], rows);
        }
    }

    fn seal(&mut self) {
        self.all.seal();
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        self.all.merge(into, &same_type::<Self>(other).all, from);
    }

    fn stop_keeping(&mut self) {
        self.is_keeping = false;
    }

    fn reread(&mut self, count: u64, rows: &Reread) -> Result<(), Cause> {
        let Some(last) = count.checked_sub(1) else { return Ok(()) };
        let pass = |visit: &mut dyn FnMut(i64)| {
            self.all.merged_runs().flatten().for_each(|&rank| visit(rank));
            rows(&mut |inputs| {
                let values = inputs[0].as_primitive::<Float64Type>().iter().flatten();
                values.for_each(|value| visit(Float64Type::rank(value)));
            })
        };
        let position = self.share * last as f64;
        let (upper, is_repeat) = select(position.ceil() as u64, pass)?;
        let mut lower = upper;
        if position.fract() > 0.0 && !is_repeat {
            lower = i64::MIN;
            pass(&mut |rank| lower = if rank < upper { lower.max(rank) } else { lower })?;
        }
        self.reread = Some(between(lower, upper, position.fract()));
        Ok(())
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        let mut quantiles = Vec::with_capacity(counts.len());
        match self.reread {
            Some(only) => quantiles.push(only),
            None => (self.all)
                .for_each_group(counts.len(), |ranks| quantiles.push(quantile(ranks, self.share))),
        }
        results::<Float64Type>(quantiles, counts, 1)
    }
}

/// The rank at a position in their order, and whether the one before it is equal.
fn select(
    mut position: u64,
    pass: impl Fn(&mut dyn FnMut(i64)) -> Result<(), Cause>,
) -> Result<(i64, bool), Cause> {
    let unsigned = |rank: i64| (rank ^ i64::MIN).cast_unsigned();
    let mut known = 0;
    for shift in (0..u64::BITS).step_by(PASS_BITS as usize).rev() {
        let mut counts = vec![0_u64; 1 << PASS_BITS];
        pass(&mut |rank| {
            let bits = unsigned(rank) >> shift;
            counts[usize::from(bits as u16)] += u64::from(bits >> PASS_BITS == known);
        })?;
        let mut digit = 0;
        while position >= counts[digit] {
            (position, digit) = (position - counts[digit], digit + 1);
        }
        known = known << PASS_BITS | digit as u64;
    }
    Ok((known.cast_signed() ^ i64::MIN, position > 0))
}

fn quantile(ranks: &mut [i64], share: f64) -> f64 {
    let Some(last) = ranks.len().checked_sub(1) else { return f64::NAN };
    let position = share * last as f64;
    let (below, &mut upper, _) = ranks.select_nth_unstable(position.ceil() as usize);
    let fraction = position.fract();
    let lower = if fraction > 0.0 { below.iter().copied().max() } else { None };
    between(lower.unwrap_or(upper), upper, fraction)
}

/// On the line between the two nearest values.
fn between(lower: i64, upper: i64, fraction: f64) -> f64 {
    let [lower, upper] = [lower, upper].map(Float64Type::unrank);
    if lower == upper || fraction == 0.0 {
        upper
    } else {
        // Not by their difference, which can overflow.
        lower * (1.0 - fraction) + upper * fraction
    }
}
