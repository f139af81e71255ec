//! Finds steps among a series' first points, where each has samples of its own.
//!
//! A few values cannot say how noisy they are, so the other tests must assume the worst of them.
//! Samples can say. They are believed only where they roughly explain how far neighbours differ,
//! since those of one run know nothing of how the next run will fare.

use std::ops::Range;

use super::{Cut, Cutoff, EVIDENCE, FULL_LEVEL, Levels, MIN_LEVEL};
use crate::detect::{median, scatter};

/// After this many points, the values alone are evidence enough.
pub(crate) const YOUNG: usize = 24;
/// The least standard deviation of a point that was measured against a reference build. Each build
/// has its own luck.
const LEAST_PAIRED: f64 = 0.015;
/// The same without a reference, where the machine's speed counts too.
const LEAST_UNPAIRED: f64 = 0.02;
/// Neighbours may differ by this many times what their samples explain.
const UNEXPLAINED: f64 = 2.0;

/// What the first points' own samples say.
#[derive(Clone)]
pub(crate) struct Sampled {
    /// The standard error of each.
    errors: Vec<f64>,
    is_paired: bool,
    /// How far neighbours differ in other series of the same runs.
    machine_scatter: f64,
}

/// A place between two levels.
struct Split {
    left: Range<usize>,
    right: Range<usize>,
}

impl Sampled {
    pub(crate) fn new(errors: &[f32], is_paired: bool) -> Option<Self> {
        let errors = Vec::from_iter(Self::early(errors).iter().map(|&error| f64::from(error)));
        let are_known = errors.iter().all(|error| error.is_finite());
        are_known.then_some(Self { errors, is_paired, machine_scatter: 0.0 })
    }

    /// The part of a series that a step among its first points is judged by.
    pub(crate) fn early<T>(series: &[T]) -> &[T] {
        &series[..series.len().min(YOUNG + FULL_LEVEL)]
    }

    pub(crate) fn allow_for_the_machine(&mut self, scatter: f64) {
        self.machine_scatter = scatter;
    }

    /// With more points like the usual one.
    pub(crate) fn extended_by(&self, points: usize) -> Self {
        let mut longer = self.clone();
        longer.errors.extend(std::iter::repeat_n(median(&self.errors), points));
        longer
    }

    /// The variance of the mean of these points. None if their samples are not to be believed.
    fn variance(&self, points: &Range<usize>, scatter: f64) -> Option<f64> {
        let count = points.len() as f64;
        let squares: f64 = self.errors[points.clone()].iter().map(|error| error * error).sum();
        let least = if self.is_paired { LEAST_PAIRED } else { LEAST_UNPAIRED };
        let own = (squares / count).sqrt().max(least);
        let scatter = scatter.max(self.machine_scatter);
        (scatter <= UNEXPLAINED * own).then(|| own.max(scatter).powi(2) / count)
    }

    /// The cut at a split, if it is certain and large enough.
    fn cut(&self, values: &[f64], Split { left, right }: Split, cutoff: Cutoff) -> Option<Cut> {
        let at = right.start;
        // The first point of all may be a level by itself, if the machine's speed is out of it.
        let shortest = if self.is_paired && left.start == 0 { 1 } else { MIN_LEVEL };
        if left.len() < shortest {
            return None;
        }
        let near_left = left.start.max(at.saturating_sub(FULL_LEVEL))..at;
        let near_right = at..right.end.min(at + FULL_LEVEL);
        let before = median(&values[near_left.clone()]);
        let shift = median(&values[near_right.clone()]) - before;

        let is_new = |value: &f64| (value - before) / shift > 0.5;
        let is_sharp = values[near_right.clone()].iter().take(MIN_LEVEL).all(is_new)
            && !values[near_left.clone()].iter().rev().take(MIN_LEVEL).any(is_new);
        let shorter = near_left.len().min(near_right.len()).max(MIN_LEVEL);
        let is_large = shift.abs() >= cutoff.size * (FULL_LEVEL as f64 / shorter as f64).sqrt();
        if !(is_sharp && is_large && is_new(&median(&values[right]))) {
            return None;
        }
        let scatter = scatter(Self::early(values));
        let variance = self.variance(&near_left, scatter)? + self.variance(&near_right, scatter)?;
        let merit = shift * shift / variance / (EVIDENCE + cutoff.caution);
        (merit >= 1.0).then_some(Cut { shift, merit, ..Cut::at(at) })
    }
}

impl Levels {
    /// Adds the steps that the values alone could not prove.
    pub(crate) fn add_sampled_steps(&mut self, values: &[f64], sampled: &Sampled, cutoff: Cutoff) {
        let best = |levels: &Self, is_wanted: fn(&Split, usize) -> bool| {
            let splits =
                (1..values.len().min(YOUNG)).filter_map(|at| levels.split(at, values.len()));
            let wanted = splits.filter(|split| is_wanted(split, values.len()));
            let cuts = wanted.filter_map(|split| sampled.cut(values, split, cutoff));
            cuts.max_by(|a, b| a.merit.total_cmp(&b.merit))
        };
        while let Some(cut) = best(self, |split, _| split.right.len() >= MIN_LEVEL) {
            self.unconfirmed.take_if(|last| last.at < cut.at + MIN_LEVEL);
            self.cuts.insert(self.cuts.partition_point(|other| other.at < cut.at), cut);
        }
        let is_last = |split: &Split, len| split.right.end == len && split.right.len() < MIN_LEVEL;
        self.unconfirmed = self.unconfirmed.or_else(|| best(self, is_last));
    }

    /// None at a cut, or on a slope.
    fn split(&self, at: usize, len: usize) -> Option<Split> {
        let next = self.cuts.partition_point(|cut| cut.at <= at);
        let (before, after) = (self.cuts[..next].last(), self.cuts.get(next));
        let (start, end) = (before.map_or(0, |cut| cut.at), after.map_or(len, |cut| cut.at));
        let is_on_a_slope = before.into_iter().chain(after).any(|cut| cut.gradual);
        (start < at && !is_on_a_slope).then_some(Split { left: start..at, right: at..end })
    }
}
