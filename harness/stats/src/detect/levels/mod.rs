//! Cuts one series of logarithms into levels.
//!
//! ```text
//!                      . . .. .  . ..            .
//!    .      .         .  .   .. .     .
//!   . .. . . .. . ..                    .. . . ..  . .
//!                    ^ cut             ^ cut
//! ```
//!
//! Cuts are *proposed* generously, by two tests. Ranks find a small step between
//! long levels, whatever the shape of the noise. Leaps find a large step between
//! short ones, where ranks can prove nothing. Then the cuts are *settled*: each is
//! sized and placed against the levels on either side, and the weakest is dropped
//! until all are both certain and large enough. A slow drift comes out as a flight
//! of stairs, so last of all a cut is marked gradual if a slope fits better.

mod noise;
mod ranks;
mod sampled;
mod shift;

use std::collections::BTreeSet;
use std::ops::Range;

use self::noise::Noise;
pub(crate) use self::noise::NoiseMap;
pub(crate) use self::sampled::{Sampled, YOUNG};
use crate::detect::median;

/// Fewer points than this are a spike, or unconfirmed if they are the last.
pub(crate) const MIN_LEVEL: usize = 3;
/// The evidence that a cut needs, as a squared z-score. Pure noise passes it about
/// once in 30,000 points.
const EVIDENCE: f64 = 4.2 * 4.2;
/// A proposal needs this much less, since it is not yet in its best place.
const PROPOSAL_DISCOUNT: f64 = 2.0;
/// Noise comes in spells, so a shorter level must differ by more than the threshold.
const FULL_LEVEL: usize = 12;
/// A shorter level that ends where it began may be a busy spell of the machine.
const BURST: usize = 8;
/// How much better a slope must fit than a step, as a log-likelihood.
const GRADUAL: f64 = 2.0;
/// Next to a gradual cut, a cut is gradual too unless a step fits this much better.
const SUDDEN: f64 = 4.0;
/// Even then it is, if it is under this many thresholds, as a slope's own stairs are.
const STAIR: f64 = 1.5;
/// A rise over fewer points is reported as steps.
const MIN_DRIFT: usize = 20;

/// What a cut must show.
#[derive(Clone, Copy)]
pub(crate) struct Cutoff {
    /// The logarithm of the smallest ratio that matters.
    pub(crate) size: f64,
    /// Added to the evidence needed, where many series are searched together.
    pub(crate) caution: f64,
}

/// The border between two levels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    /// The first index of the new level.
    pub(crate) at: usize,
    /// The first and last index that `at` may really be.
    pub(crate) span: (usize, usize),
    /// The new level less the old.
    pub(crate) shift: f64,
    /// Whether it is one stair of a slope.
    pub(crate) gradual: bool,
    /// Below 1 if it is too small or too doubtful to keep.
    merit: f64,
}

/// A series, cut.
pub(crate) struct Levels {
    pub(crate) cuts: Vec<Cut>,
    /// Where the last points have left the last level, too few to be sure.
    pub(crate) unconfirmed: Option<Cut>,
}

struct Search<'a> {
    values: &'a [f64],
    noise: NoiseMap,
    cutoff: Cutoff,
}

impl Levels {
    pub(crate) fn of(values: &[f64], cutoff: Cutoff) -> Self {
        let search = Search { values, noise: NoiseMap::new(values, cutoff.size), cutoff };
        let mut cuts = search.settle(search.propose(BTreeSet::new()));
        if !cuts.is_empty() {
            // With the large steps in their places, smaller ones beside them can show.
            cuts = search.settle(search.propose(cuts.iter().map(|cut| cut.at).collect()));
        }
        search.mark_gradual(&mut cuts);
        Self { unconfirmed: search.last_points(&cuts), cuts }
    }

    /// The series without its noise.
    pub(crate) fn fitted(&self, values: &[f64]) -> Vec<f64> {
        let mut rises = vec![0.0; values.len()];
        for (index, cut) in self.cuts.iter().enumerate() {
            let both = around(&self.cuts, index, values.len());
            let reach = if cut.gradual { (cut.at - both.start).min(both.end - cut.at) } else { 0 };
            let ramp = &mut rises[cut.at - reach / 2..=cut.at + reach / 2];
            let rise = cut.shift / ramp.len() as f64;
            ramp.iter_mut().for_each(|each| *each += rise);
        }
        if let Some(cut) = self.unconfirmed {
            rises[cut.at] += cut.shift;
        }
        let climb =
            |height: &mut f64, rise: &f64| Some(*height + rise).inspect(|new| *height = *new);
        let heights: Vec<_> = rises.iter().scan(0.0, climb).collect();
        let base = crate::detect::quantile(values.iter().zip(&heights).map(|(v, h)| v - h), 0.5);
        heights.iter().map(|height| base + height).collect()
    }
}

/// The two levels that a cut divides.
pub(crate) fn around(cuts: &[Cut], index: usize, len: usize) -> Range<usize> {
    let start = index.checked_sub(1).map_or(0, |before| cuts[before].at);
    start..cuts.get(index + 1).map_or(len, |after| after.at)
}

impl Cut {
    fn at(at: usize) -> Self {
        Self { at, span: (at, at), shift: 0.0, gradual: false, merit: 0.0 }
    }
}

impl Search<'_> {
    fn levels(&self, cuts: &BTreeSet<usize>) -> Vec<Range<usize>> {
        let starts = [0].into_iter().chain(cuts.iter().copied());
        starts.zip(cuts.iter().copied().chain([self.values.len()])).map(|(a, b)| a..b).collect()
    }

    fn propose(&self, mut cuts: BTreeSet<usize>) -> BTreeSet<usize> {
        let needed = EVIDENCE + self.cutoff.caution - PROPOSAL_DISCOUNT;
        let mut leaps = Vec::new();
        for level in self.levels(&cuts) {
            let places = level.start + MIN_LEVEL..(level.end + 1).saturating_sub(MIN_LEVEL);
            leaps.extend(places.map(|at| (self.leap(&level, at), at)).filter(|l| l.0 > needed));
        }
        leaps.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, at) in leaps {
            if cuts.range(at + 1 - MIN_LEVEL..at + MIN_LEVEL).next().is_none() {
                cuts.insert(at);
            }
        }

        // Narrow windows first, since a window with two steps in it may show neither.
        let mut width = ranks::MIN_WINDOW * 3 / 2;
        loop {
            for level in self.levels(&cuts).into_iter().filter(|level| level.len() > width / 4) {
                let width = width.min(level.len());
                let last = level.end - width;
                let starts = (level.start..last).step_by(width / 2).chain([last]);
                let scan = |start: usize| {
                    let (evidence, at) = ranks::best(&self.values[start..start + width], 0..width);
                    (evidence > needed).then_some((evidence, start, start + at))
                };
                let mut found: Vec<_> = starts.filter_map(scan).collect();
                found.sort_by(|a, b| b.0.total_cmp(&a.0));
                for (_, start, at) in found {
                    if cuts.range(start + 1..start + width).next().is_none() {
                        cuts.insert(at);
                    }
                }
            }
            if width >= self.values.len() {
                return cuts;
            }
            width *= 2;
        }
    }

    fn leap(&self, within: &Range<usize>, at: usize) -> f64 {
        let (left, right) = (&self.values[within.start..at], &self.values[at..within.end]);
        self.noise.at(at).leap(left, right)
    }

    fn settle(&self, proposed: BTreeSet<usize>) -> Vec<Cut> {
        let mut cuts: Vec<_> = proposed.into_iter().map(Cut::at).collect();
        (0..cuts.len()).for_each(|index| self.assess(&mut cuts, index));
        loop {
            let weak = (0..cuts.len()).filter(|&index| cuts[index].merit < 1.0);
            let weakest = weak.min_by(|&a, &b| cuts[a].merit.total_cmp(&cuts[b].merit));
            let burst = || (1..cuts.len()).find(|&i| self.is_burst(&cuts[i - 1], &cuts[i]));
            let dropped = match weakest {
                Some(index) => index..index + 1,
                None => match burst() {
                    Some(end) => end - 1..end + 1,
                    None => return cuts,
                },
            };
            cuts.drain(dropped.clone());
            for neighbour in dropped.start.saturating_sub(1)..cuts.len().min(dropped.start + 1) {
                self.assess(&mut cuts, neighbour);
            }
        }
    }

    /// Moves a cut to its best place between its neighbours, and judges it there.
    fn assess(&self, cuts: &mut [Cut], index: usize) {
        let both = around(cuts, index, self.values.len());
        let values = &self.values[both.clone()];
        let width = self.noise.at(cuts[index].at).cluster_width;
        let size_at = |at| shift::size(&values[..at], &values[at..], width);
        let proposed = cuts[index].at - both.start;
        let first_size = size_at(proposed);
        let [first, at, last] = shift::place(values, proposed, first_size, width);
        let shift = if at == proposed { first_size } else { size_at(at) };

        let new_mix = shift::is_new_mix(&values[..at], &values[at..], shift, width);
        let shorter = at.min(values.len() - at);
        let needed_size = self.cutoff.size * (FULL_LEVEL as f64 / shorter as f64).max(1.0).sqrt();
        let evidence = ranks::near(values, at).max(self.leap(&both, both.start + at));
        let merit = (evidence / (EVIDENCE + self.cutoff.caution)).min(shift.abs() / needed_size);
        cuts[index] = Cut {
            at: both.start + at,
            span: (both.start + first, both.start + last),
            shift,
            gradual: false,
            merit: if shorter < MIN_LEVEL || new_mix { 0.0 } else { merit },
        };
    }

    /// A brief visit to another level counts only if it is large, and the machine
    /// has shown no lone spikes of that size.
    fn is_burst(&self, start: &Cut, end: &Cut) -> bool {
        let size = start.shift.abs().min(end.shift.abs());
        let noise = self.noise.at(start.at);
        (end.at - start.at < BURST && (start.shift + end.shift).abs() < size / 2.0)
            && (size < 4.0 * self.cutoff.size
                || size < 8.0 * noise.scale
                || noise.spikes_like(size) > 0)
    }

    fn mark_gradual(&self, cuts: &mut [Cut]) {
        let slopes: Vec<_> = (0..cuts.len()).map(|index| self.slope_gain(cuts, index)).collect();
        let mut first = 0;
        while first < cuts.len() {
            let is_stair =
                |i: usize| slopes[i] > -SUDDEN || cuts[i].shift.abs() < STAIR * self.cutoff.size;
            let alike = |&i: &usize| is_stair(i) && cuts[i].shift * cuts[first].shift > 0.0;
            let end = first + (first..cuts.len()).take_while(alike).count();
            if end > first {
                let len = self.values.len();
                let points = around(cuts, end - 1, len).end - around(cuts, first, len).start;
                let gradual =
                    points >= MIN_DRIFT && slopes[first..end].iter().any(|&s| s > GRADUAL);
                cuts[first..end].iter_mut().for_each(|cut| cut.gradual = gradual);
            }
            first = end.max(first + 1);
        }
    }

    /// How much better a line than a step joins the middles of the two sides of a cut.
    fn slope_gain(&self, cuts: &[Cut], index: usize) -> f64 {
        let (at, both) = (cuts[index].at, around(cuts, index, self.values.len()));
        let reach = (at - both.start).min(both.end - at);
        let values = &self.values[at - reach..at + reach];
        let (left, right) = (median(&values[..reach]), median(&values[reach..]));
        let noise = self.noise.at(at);
        let gain = |(i, value): (usize, &f64)| {
            let step = if i < reach { left } else { right };
            let line = left + (right - left) * ((i as f64 + 0.5) / reach as f64 - 0.5);
            noise.surprise(value - step) - noise.surprise(value - line)
        };
        values.iter().enumerate().map(gain).sum()
    }

    fn last_points(&self, cuts: &[Cut]) -> Option<Cut> {
        let start = cuts.last().map_or(0, |cut| cut.at);
        let level = &self.values[start..];
        let settled = level.len().checked_sub(MIN_LEVEL - 1)?.max(MIN_LEVEL);
        let before = median(level.get(settled.saturating_sub(2 * FULL_LEVEL)..settled)?);
        let noise: &Noise = self.noise.at(self.values.len() - 1);
        let last = level.last()? - before;
        let stands_out = |value: &&f64| {
            let gap = (*value - before) * last.signum();
            gap > self.cutoff.size && gap > last.abs() / 2.0 && noise.is_rare(gap)
        };
        let count = level[MIN_LEVEL..].iter().rev().take_while(stands_out).count();
        let at = self.values.len() - count;
        (count > 0).then(|| Cut { shift: median(&self.values[at..]) - before, ..Cut::at(at) })
    }
}
