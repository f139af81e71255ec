//! Turns samples into verdicts. It knows nothing of how they were taken.
//!
//! A sample is the mean time that each of one fresh pair of processes showed. The estimate is B's
//! total over A's, so a slow call counts in full, however rare it is. Three mistakes are rationed
//! separately:
//!
//! - Misplacing a ratio by more than its interval is held to [`CONFIDENCE`].
//! - Calling unchanged code regressed must be rare over a whole suite, so each benchmark gets a
//!   small share of [`FALSE_ALARM_RATE`]. That gives the firm lower bound.
//! - Passing a large slowdown is held to [`MISS_RATE`]. That gives the firm upper bound.
//!
//! Looking at the samples more than once gives chance more tries, so each ration is split between
//! the looks.

mod mean;
mod reported;
mod robust;
pub mod separate_runs;
pub mod unpaired;

use self::mean::{LogRatio, critical_value, mean};
pub use self::mean::{error_of_median, error_of_ratio, ratio_of_means};
pub use self::reported::summarise_reported;
use crate::decision::Allowance;
use crate::{Estimate, Metric, Sample, Verdict};

/// An unchanged suite reports any regression in at most this share of runs.
pub const FALSE_ALARM_RATE: f64 = 0.01;
/// A ratio lies above its firm upper bound in at most this share of runs.
pub const MISS_RATE: f64 = 0.001;
/// The usual level of an equivalence test: 5% of error on each side.
pub const CONFIDENCE: f64 = 0.90;
/// Processes may settle at one of two speeds and be steady there. With fewer
/// pairs than this, luck too often puts B at the slower speed in all of them.
pub const MIN_PAIRS: usize = 8;
/// A benchmark is found fine before its budget ends only after this many calls. They show a slow
/// call in a hundred 19 times in 20.
pub const FEWEST_CALLS: u64 = 300;
/// A gated benchmark that is still in doubt gets up to this many more budgets, which halves its interval.
pub const EXTRA_BUDGETS: u32 = 3;
/// Heap use moves by a few percent with thread timing and growth steps.
pub const MEMORY_THRESHOLD: f64 = 0.10;

/// The part of the false alarms set aside for memory, which is nearly exact
/// and needs little.
const MEMORY_SHARE: f64 = 0.1;
/// The part of each ration that all early looks share. They only need to catch
/// the plain cases, and the last look should keep nearly its full power.
const EARLY_SHARE: f64 = 0.2;
/// The standard error that two builds add to a ratio, if each is measured in only one link order.
/// Small benchmarks scatter by up to 4% between orders, and most by less than 1%.
const LINK_ORDER_ERROR: f64 = 0.015;
/// The same for what no link order changes. An unrelated edit can make the compiler add an
/// instruction to a function, and so move a small benchmark by 2.5%.
const COMPILER_ERROR: f64 = 0.008;
/// Whoever asks for a finer threshold wants to hear of such changes too.
const COMPILER_ERROR_PER_THRESHOLD: f64 = 0.4;
/// A smaller change of memory matters to nobody, whatever its ratio.
pub(crate) const MEMORY_FLOOR_BYTES: f64 = 1024.0 * 1024.0;

/// Judges one metric of one benchmark.
#[derive(Clone, Copy, Debug)]
pub struct Judge {
    threshold: f64,
    /// The smallest change that matters, in the metric's unit.
    floor: f64,
    false_alarm_rate: f64,
    /// What the gate lets pass, if this is gated.
    allowance: Option<Allowance>,
    luck: BuildLuck,
}

/// The luck of two builds that all samples share, so that more samples do not lessen it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildLuck {
    /// Both sides run the same code, or are commands that are compared as they are.
    None,
    /// Each was compiled once, and is linked anew for each sample.
    Compiler,
    /// Each was compiled and linked once.
    LinkOrder,
}

/// What some samples show.
#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    /// What to conclude.
    pub verdict: Verdict,
    /// The size of the change.
    pub estimate: Estimate,
}

/// What some samples say about the noise that they were taken in.
#[derive(Clone, Copy, Debug)]
pub struct Power {
    /// The smallest change that they tell from noise: 0.05 is 5%.
    pub resolution: f64,
    /// How many such samples it takes to bring that down to the threshold.
    pub pairs_needed: f64,
}

impl Judge {
    /// The judge for a benchmark in a suite of `benchmarks`.
    pub fn new(metric: Metric, threshold: f64, benchmarks: usize) -> Self {
        let (floor, share) = match metric {
            Metric::PeakMemory => (MEMORY_FLOOR_BYTES, MEMORY_SHARE),
            _ => (0.0, 1.0 - MEMORY_SHARE),
        };
        let false_alarm_rate = FALSE_ALARM_RATE * share / benchmarks.max(1) as f64;
        Self { threshold, floor, false_alarm_rate, allowance: None, luck: BuildLuck::None }
    }

    /// With an allowance, it asks for samples until the gate's answer is clear too.
    pub fn gated(self, allowance: Option<Allowance>) -> Self {
        Self { allowance, ..self }
    }

    /// Allows for the luck of the two builds.
    pub fn allowing_for(self, luck: BuildLuck) -> Self {
        Self { luck, ..self }
    }

    /// The verdict, if it is clear already. Call it after each new sample.
    pub fn early(&self, samples: &[Sample]) -> Option<Judgement> {
        let look = early_look(samples.len())? as f64;
        // 1/2 + 1/6 + 1/12 + ... is 1, however long the sampling goes on.
        let share = EARLY_SHARE / ((look + 1.0) * (look + 2.0));
        let judgement = self.look(samples, share, share)?;
        let estimate = &judgement.estimate;
        let is_fine = estimate.high <= self.tolerated(estimate) && !self.is_in_doubt(estimate);
        let is_clear = is_fine || self.is_plainly_slower(estimate);
        (is_clear && judgement.verdict != Verdict::Inconclusive).then_some(judgement)
    }

    /// The verdict at the end of a budget. None below [`MIN_PAIRS`].
    pub fn last(&self, samples: &[Sample]) -> Option<Judgement> {
        let budgets = if self.allowance.is_some() { 1 + EXTRA_BUDGETS } else { 1 };
        let share = 1.0 - EARLY_SHARE;
        self.look(samples, share, share / f64::from(budgets))
    }

    /// Whether the gate could neither pass nor block this, so that it is worth another budget.
    pub fn is_in_doubt(&self, estimate: &Estimate) -> bool {
        let looks_slower = estimate.low > self.tolerated(estimate);
        self.allowance.is_some_and(|allowance| {
            !allowance.is_exceeded_by(estimate) && (looks_slower || !allowance.covers(estimate))
        })
    }

    /// Whether more samples could only confirm a regression.
    pub fn is_plainly_slower(&self, estimate: &Estimate) -> bool {
        estimate.firm_low > self.accepted() && estimate.low > self.tolerated(estimate)
    }

    /// What this noise allows. None below [`MIN_PAIRS`].
    pub fn power(&self, samples: &[Sample]) -> Option<Power> {
        let (logs, taken) = (log_ratio(samples)?, samples.len() as f64);
        let resolution = |pairs: f64| {
            let errors = critical_value(pairs - 1.0, self.false_alarm_rate * (1.0 - EARLY_SHARE));
            (errors * logs.standard_error * (taken / pairs).sqrt()).exp_m1()
        };
        let more = |pairs: &f64| Some((pairs * 1.05).ceil()).filter(|pairs| pairs.is_finite());
        let mut counts = std::iter::successors(Some(MIN_PAIRS as f64), more);
        let pairs_needed = counts.find(|&pairs| resolution(pairs) <= self.threshold)?;
        Some(Power { resolution: resolution(taken), pairs_needed })
    }

    fn accepted(&self) -> f64 {
        self.allowance.map_or(1.0, |allowance| allowance.accepted)
    }

    /// The largest ratio that does not matter.
    fn tolerated(&self, estimate: &Estimate) -> f64 {
        self.accepted() * (1.0 + estimate.threshold)
    }

    /// The shares are those of the interval's ration, and of the firm bounds'.
    fn look(&self, samples: &[Sample], share: f64, firm_share: f64) -> Option<Judgement> {
        // The compiler's luck is a true difference between these two builds. So it leaves the
        // interval alone, and only counts as chance.
        let (of_linking, of_compiling) = match self.luck {
            BuildLuck::None => (0.0, 0.0),
            BuildLuck::Compiler => {
                (0.0, COMPILER_ERROR.min(self.threshold * COMPILER_ERROR_PER_THRESHOLD))
            }
            BuildLuck::LinkOrder => (LINK_ORDER_ERROR, 0.0),
        };
        let logs = log_ratio(samples)?.widened_by(of_linking);
        let ordinary = logs.margin((1.0 - CONFIDENCE) / 2.0 * share);
        let beyond_chance =
            logs.widened_by(of_compiling).margin(self.false_alarm_rate * firm_share);
        let a = mean(samples.iter().map(|sample| sample.a));
        let b = mean(samples.iter().map(|sample| sample.b));
        let estimate = Estimate {
            ratio: logs.ratio_at(0.0),
            low: logs.ratio_at(-ordinary),
            high: logs.ratio_at(ordinary),
            firm_low: logs.ratio_at(-beyond_chance),
            firm_high: logs.ratio_at(logs.margin(MISS_RATE * firm_share)),
            threshold: self.threshold.max(self.floor / a.min(b).max(1.0)),
            a,
            b,
        };
        Some(Judgement {
            verdict: verdict_of(&estimate, logs.mean.abs() > beyond_chance),
            estimate,
        })
    }
}

/// Reduces a pair's turns, each A's and B's seconds for one call, to one sample.
pub fn summarise_turns(turns: &[[f64; 2]]) -> Sample {
    let [a, b] = [0, 1].map(|side| mean(turns.iter().map(|turn| turn[side])));
    Sample { a, b, ratio: b / a }
}

fn log_ratio(samples: &[Sample]) -> Option<LogRatio> {
    (samples.len() >= MIN_PAIRS).then(|| LogRatio::of(samples))
}

fn verdict_of(estimate: &Estimate, is_beyond_chance: bool) -> Verdict {
    let limit = 1.0 + estimate.threshold;
    if is_beyond_chance && estimate.ratio > limit {
        Verdict::Regressed
    } else if is_beyond_chance && estimate.ratio < 1.0 / limit {
        Verdict::Improved
    } else if estimate.low >= 1.0 / limit && estimate.high <= limit {
        Verdict::Unchanged
    } else {
        Verdict::Inconclusive
    }
}

/// Which early look, if any, falls at this many pairs: 8, 12, 18, 27, 40, ...
fn early_look(pairs: usize) -> Option<usize> {
    std::iter::successors(Some(MIN_PAIRS), |at| Some(at + at / 2))
        .take_while(|&at| at <= pairs)
        .position(|at| at == pairs)
}
