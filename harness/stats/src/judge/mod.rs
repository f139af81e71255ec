//! Turns samples into verdicts. It knows nothing of how they were taken.
//!
//! A sample is the ratio that one fresh pair of processes showed, and the
//! estimate is a trimmed mean of their logarithms, with a t interval. Two
//! mistakes are rationed separately:
//!
//! - Calling unchanged code regressed must be rare over a whole suite, so each
//!   benchmark gets a small share of [`FALSE_ALARM_RATE`].
//! - Misplacing a ratio by more than its interval concerns one benchmark, and
//!   is held to [`CONFIDENCE`].
//!
//! One interval serves both: it is the ordinary one, stretched to reach 1 unless
//! the stricter test rules 1 out. Looking at the samples more than once gives
//! chance more tries, so both rations are split between the looks.

mod reported;
mod robust;
pub mod unpaired;

use crate::{Estimate, Metric, Sample, Verdict};
use statrs::distribution::{ContinuousCDF, StudentsT};

pub use self::reported::summarise_reported;

/// An unchanged suite reports any regression in at most this share of runs.
pub const FALSE_ALARM_RATE: f64 = 0.01;
/// The usual level of an equivalence test: 5% of error on each side.
pub const CONFIDENCE: f64 = 0.90;
/// Processes may settle at one of two speeds and be steady there. With fewer
/// pairs than this, luck too often puts B at the slower speed in all of them.
pub const MIN_PAIRS: usize = 8;

/// The part of the false alarms set aside for memory, which is nearly exact
/// and needs little.
const MEMORY_SHARE: f64 = 0.1;
/// The part of each ration that all early looks share. They only need to catch
/// the plain cases, and the last look should keep nearly its full power.
const EARLY_SHARE: f64 = 0.2;
/// The share of pairs dropped at each end, so that a pair that met a burst of
/// other work does not widen the interval.
const TRIM: f64 = 0.2;
/// The share of a pair's turns dropped at each end: those in which something
/// else took the CPU from one side only.
const TURN_TRIM: f64 = 0.25;
/// With more degrees of freedom, the t distribution no longer changes.
const NEARLY_NORMAL: f64 = 1000.0;
/// Heap use moves by a few percent with thread timing and growth steps.
pub const MEMORY_THRESHOLD: f64 = 0.10;
/// A smaller change of memory matters to nobody, whatever its ratio.
const MEMORY_FLOOR_BYTES: f64 = 1024.0 * 1024.0;

/// Judges one metric of one benchmark.
#[derive(Clone, Copy, Debug)]
pub struct Judge {
    threshold: f64,
    /// The smallest change that matters, in the metric's unit.
    floor: f64,
    false_alarm_rate: f64,
}

/// What some samples show.
#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    /// What to conclude.
    pub verdict: Verdict,
    /// The size of the change.
    pub estimate: Estimate,
    /// An estimate this far from 1 would have been told from noise: 0.05 is 5%.
    pub resolution: f64,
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
        Self {
            threshold,
            floor,
            false_alarm_rate: FALSE_ALARM_RATE * share / benchmarks.max(1) as f64,
        }
    }

    /// The verdict, if it is clear already. Call it after each new sample.
    pub fn early(&self, samples: &[Sample]) -> Option<Judgement> {
        let look = early_look(samples.len())? as f64;
        // 1/2 + 1/6 + 1/12 + ... is 1, however long the sampling goes on.
        let share = EARLY_SHARE / ((look + 1.0) * (look + 2.0));
        self.look(samples, share).filter(|judgement| judgement.verdict != Verdict::Inconclusive)
    }

    /// The verdict when no more samples will come. None below [`MIN_PAIRS`].
    pub fn last(&self, samples: &[Sample]) -> Option<Judgement> {
        self.look(samples, 1.0 - EARLY_SHARE)
    }

    /// What this noise allows. None below [`MIN_PAIRS`].
    pub fn power(&self, samples: &[Sample]) -> Option<Power> {
        let (logs, taken) = (logarithms(samples)?, samples.len() as f64);
        let resolution = |pairs: f64| {
            let freedom = ((logs.degrees_of_freedom + 1.0) * pairs / taken - 1.0).max(1.0);
            let t = StudentsT::new(0.0, 1.0, freedom.min(NEARLY_NORMAL)).ok()?;
            let errors = -t.inverse_cdf(self.false_alarm_rate * (1.0 - EARLY_SHARE));
            Some((errors * logs.standard_error * (taken / pairs).sqrt()).exp_m1())
        };
        let mut counts =
            std::iter::successors(Some(MIN_PAIRS as f64), |pairs| Some((pairs * 1.05).ceil()));
        let pairs_needed =
            counts.find(|&pairs| !resolution(pairs).is_some_and(|r| r > self.threshold))?;
        Some(Power { resolution: resolution(taken)?, pairs_needed })
    }

    fn look(&self, samples: &[Sample], share: f64) -> Option<Judgement> {
        let logs = logarithms(samples)?;
        let t = StudentsT::new(0.0, 1.0, logs.degrees_of_freedom).ok()?;
        let margin = |error_rate: f64| -t.inverse_cdf(error_rate * share) * logs.standard_error;
        let ordinary = margin((1.0 - CONFIDENCE) / 2.0);
        let strict = margin(self.false_alarm_rate);
        let (mut low, mut high) = (logs.mean - ordinary, logs.mean + ordinary);
        if logs.mean.abs() <= strict {
            (low, high) = (low.min(0.0), high.max(0.0));
        }

        let a = robust::median(samples.iter().map(|sample| sample.a));
        let b = robust::median(samples.iter().map(|sample| sample.b));
        let estimate = Estimate {
            ratio: logs.mean.exp(),
            low: low.exp(),
            high: high.exp(),
            threshold: self.threshold.max(self.floor / a.min(b).max(1.0)),
            a,
            b,
        };
        Some(Judgement {
            verdict: verdict_of(&estimate),
            estimate,
            resolution: strict.exp_m1().max(estimate.threshold),
        })
    }
}

/// Reduces a pair's turns, each A's and B's seconds, to one sample.
pub fn summarise_turns(turns: &[[f64; 2]]) -> Sample {
    Sample {
        a: robust::median(turns.iter().map(|turn| turn[0])),
        b: robust::median(turns.iter().map(|turn| turn[1])),
        ratio: turn_logarithms(turns).mean.exp(),
    }
}

/// The standard error of that sample's ratio, as a share, from the scatter of its own turns.
pub fn error_of_turns(turns: &[[f64; 2]]) -> f64 {
    turn_logarithms(turns).standard_error
}

fn turn_logarithms(turns: &[[f64; 2]]) -> robust::Trimmed {
    let cut = (turns.len() as f64 * TURN_TRIM) as usize;
    robust::trimmed(turns.iter().map(|[a, b]| (b / a).ln()), cut)
}

fn logarithms(samples: &[Sample]) -> Option<robust::Trimmed> {
    // Trimming starts gently: among few pairs, a dissenting one is evidence.
    let cut =
        (samples.len().checked_sub(MIN_PAIRS)? / 3).min((samples.len() as f64 * TRIM) as usize);
    Some(robust::trimmed(samples.iter().map(|sample| sample.ratio.ln()), cut))
}

fn verdict_of(estimate: &Estimate) -> Verdict {
    let limit = 1.0 + estimate.threshold;
    if estimate.low > 1.0 && estimate.ratio > limit {
        Verdict::Regressed
    } else if estimate.high < 1.0 && estimate.ratio < 1.0 / limit {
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
