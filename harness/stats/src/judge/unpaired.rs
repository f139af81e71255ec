//! Judges two files of results that were measured apart.
//!
//! Independent samples get Yuen's test: Welch's, on trimmed means of logarithms,
//! with false alarms rationed over the suite as for pairs. A file does not say which slow samples
//! were the machine's fault, so where the plain means look worse, they have the last word.
//!
//! Weaker evidence must show more. Timings of one process know nothing of how the next process will
//! fare, and a lone figure knows nothing at all.

use std::collections::{HashMap, HashSet};

use crate::imported::{Evidence, Reading};
use crate::{Estimate, Metric, Row, Sampling, Verdict, percent};

use super::mean::critical_value;
use super::{CONFIDENCE, FALSE_ALARM_RATE, MEMORY_FLOOR_BYTES, MEMORY_THRESHOLD, robust};

const THRESHOLD: f64 = 0.02;
/// Two processes of one binary can settle a few percent apart, and be steady there.
const ONE_PROCESS_THRESHOLD: f64 = 0.05;
/// With no samples, only a change this large is worth calling one.
const SUMMARY_THRESHOLD: f64 = 0.10;
/// The share of samples dropped at each end.
const TRIM: f64 = 0.2;
/// Zero has no logarithm, and counts as this share of the largest value.
const ZERO: f64 = 1e-6;

/// A row for each benchmark and metric of either file. A `threshold` replaces the
/// defaults of all metrics but peak memory.
///
/// Where nothing bounds a ratio, the ends of its interval are NaN.
pub fn compare(old: &[Reading], new: &[Reading], threshold: Option<f64>) -> Vec<Row> {
    fn key(reading: &Reading) -> (&str, Metric) {
        (&reading.name, reading.metric)
    }
    let [olds, news] =
        [old, new].map(|all| all.iter().map(|r| (key(r), r)).collect::<HashMap<_, _>>());
    let false_alarm_rate = FALSE_ALARM_RATE / olds.len().max(1) as f64;
    let mut seen = HashSet::new();
    let row = |reading: &Reading| {
        let [a, b] = [&olds, &news].map(|side| side.get(&key(reading)).copied());
        let (verdict, estimate, reason) = match obstacle(a, b) {
            Ok((a, b)) => judge(a, b, threshold, false_alarm_rate),
            Err((verdict, reason)) => (verdict, None, Some(reason)),
        };
        let sampling = estimate.map(|_| Sampling::Imported);
        Row {
            metric: reading.metric,
            estimate,
            sampling,
            reason,
            ..Row::unmeasured(&reading.name, verdict, "")
        }
    };
    old.iter().chain(new).filter(|reading| seen.insert(key(reading))).map(row).collect()
}

/// Both readings, or why they cannot be compared.
fn obstacle<'a>(
    old: Option<&'a Reading>,
    new: Option<&'a Reading>,
) -> Result<(&'a Reading, &'a Reading), (Verdict, String)> {
    let troubles = [("B", new), ("A", old)].map(|(side, reading)| match &reading?.evidence {
        Evidence::Failed(why) => Some((Verdict::Failed, format!("in {side}, {why}"))),
        Evidence::Skipped(why) => Some((Verdict::Skipped, format!("in {side}, {why}"))),
        _ => None,
    });
    match (troubles.into_iter().flatten().min_by_key(|trouble| trouble.0), old, new) {
        (Some(trouble), ..) => Err(trouble),
        (_, None, _) => Err((Verdict::Missing, "only B has it".into())),
        (_, _, None) => Err((Verdict::Missing, "only A has it".into())),
        (_, Some(a), Some(b)) => match (&a.workload, &b.workload) {
            (Some(was), Some(is)) if was != is => {
                Err((Verdict::WorkloadChanged, format!("its work was {was:.40}, and is {is:.40}")))
            }
            _ => Ok((a, b)),
        },
    }
}

fn values(evidence: &Evidence) -> &[f64] {
    match evidence {
        Evidence::Samples(values) | Evidence::Iterations(values) => values,
        Evidence::Summary { value, .. } => std::slice::from_ref(value),
        Evidence::Failed(_) | Evidence::Skipped(_) => &[],
    }
}

fn judge(
    old: &Reading,
    new: &Reading,
    threshold: Option<f64>,
    false_alarm_rate: f64,
) -> (Verdict, Option<Estimate>, Option<String>) {
    let sides = [&old.evidence, &new.evidence];
    let [mut a, mut b] = sides.map(|side| robust::median(values(side).iter().copied()));
    let largest = sides.into_iter().flat_map(values).copied().fold(f64::MIN_POSITIVE, f64::max);
    let log = |value: f64| value.max(largest * ZERO).ln();
    let sampled = sides.iter().all(|side| values(side).len() > 1);
    let independent = sides.iter().all(|side| matches!(side, Evidence::Samples(_)));
    let threshold = match (old.metric, threshold) {
        (Metric::PeakMemory, _) => {
            MEMORY_THRESHOLD.max(MEMORY_FLOOR_BYTES / a.min(b).max(largest * ZERO).max(1.0))
        }
        (_, Some(threshold)) => threshold,
        _ if independent => THRESHOLD,
        _ if sampled => ONE_PROCESS_THRESHOLD,
        _ => SUMMARY_THRESHOLD,
    };
    let limit = 1.0 + threshold;
    let ([low, ratio, high], [firm_low, firm_high]) = if sampled {
        let trimmed = sides.map(|side| trimmed_logarithms(values(side), log));
        let means = sides.map(|side| mean_logarithm(values(side), log));
        let centres = [&trimmed, &means].map(|both| both.each_ref().map(|side| side.mean.exp()));
        let (typical, overall) = (Shift::between(trimmed), Shift::between(means));
        let sign = if old.metric.higher_is_better() { -1.0 } else { 1.0 };
        let is_worse = sign * typical.mean > limit.ln().max(typical.margin(false_alarm_rate));
        let hides_slow_samples = !is_worse && sign * (overall.mean - typical.mean) > limit.ln();
        // The two values are those that the ratio is made of.
        let is_zero = |centre: f64| centre < 2.0 * largest * ZERO;
        [a, b] =
            centres[usize::from(hides_slow_samples)].map(|it| if is_zero(it) { 0.0 } else { it });
        if hides_slow_samples { overall } else { typical }.bounds(false_alarm_rate)
    } else {
        let [least, shift, most] = spreads(sides, log(b) - log(a), log);
        ([f64::NAN, shift, f64::NAN], [least, most])
    };
    let [low, ratio, high, firm_low, firm_high] =
        [low, ratio, high, firm_low, firm_high].map(f64::exp);

    let (rose, fell) = (firm_low > 1.0 && ratio > limit, firm_high < 1.0 && ratio < 1.0 / limit);
    let verdict = if rose || fell {
        if rose == old.metric.higher_is_better() { Verdict::Improved } else { Verdict::Regressed }
    } else if sampled && low >= 1.0 / limit && high <= limit {
        Verdict::Unchanged
    } else {
        Verdict::Inconclusive
    };
    let shown = percent(threshold);
    let reason = if firm_low.is_nan() {
        Some("one value a side gives no interval, so any change could be noise".to_owned())
    } else if !sampled {
        Some(format!(
            "one value a side gives no interval, so only a change over {shown} and outside both \
             spreads counts"
        ))
    } else if verdict == Verdict::Inconclusive {
        Some(old.metric.at_worst(low, high))
    } else {
        (!independent)
            .then(|| format!("one process a side, so a change under {shown} does not count"))
    };
    (verdict, Some(Estimate { ratio, low, high, firm_low, firm_high, threshold, a, b }), reason)
}

fn trimmed_logarithms(values: &[f64], log: impl Fn(f64) -> f64) -> robust::Trimmed {
    // Among a handful of samples, a dissenting one is evidence.
    let cut = (values.len().saturating_sub(4) / 3).min((values.len() as f64 * TRIM) as usize);
    robust::trimmed(values.iter().map(|&value| log(value)), cut)
}

fn mean_logarithm(values: &[f64], log: impl Fn(f64) -> f64) -> robust::Trimmed {
    let plain = robust::trimmed(values.iter().copied(), 0);
    let mean = log(plain.mean);
    robust::Trimmed { mean, standard_error: plain.standard_error / mean.exp(), ..plain }
}

/// The logarithm of B over A, with Welch's uncertainty.
struct Shift {
    mean: f64,
    standard_error: f64,
    degrees_of_freedom: f64,
}

impl Shift {
    fn between([a, b]: [robust::Trimmed; 2]) -> Self {
        let error = a.standard_error.hypot(b.standard_error);
        let doubt = |side: &robust::Trimmed| {
            (side.standard_error / error).powi(4) / side.degrees_of_freedom
        };
        let degrees_of_freedom = 1.0 / (doubt(&a) + doubt(&b));
        Self { mean: b.mean - a.mean, standard_error: error, degrees_of_freedom }
    }

    fn margin(&self, error_rate: f64) -> f64 {
        // There is no distribution where both sides are exact, as counts of allocations are.
        if self.standard_error == 0.0 {
            return 0.0;
        }
        critical_value(self.degrees_of_freedom, error_rate) * self.standard_error
    }

    /// The estimate within its interval, and the bounds that are beyond chance.
    fn bounds(&self, false_alarm_rate: f64) -> ([f64; 3], [f64; 2]) {
        let ordinary = self.margin((1.0 - CONFIDENCE) / 2.0);
        let firm = self.margin(false_alarm_rate);
        let at = |offset| self.mean + offset;
        ([-ordinary, 0.0, ordinary].map(at), [-firm, firm].map(at))
    }
}

/// The logarithms of the least, the typical and the greatest ratio that two spreads allow.
fn spreads(sides: [&Evidence; 2], shift: f64, log: impl Fn(f64) -> f64) -> [f64; 3] {
    let spread = |side: &Evidence| match side {
        Evidence::Summary { spread, .. } => *spread,
        _ => values(side).iter().map(|&v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
    };
    match sides.map(spread) {
        [Some(a), Some(b)] => {
            [(log(b.0) - log(a.1)).min(shift), shift, (log(b.1) - log(a.0)).max(shift)]
        }
        _ => [f64::NAN, shift, f64::NAN],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(name: &str, evidence: Evidence) -> Reading {
        Reading { name: name.into(), metric: Metric::Time, workload: None, evidence }
    }

    fn verdict(old: Evidence, new: Evidence) -> Verdict {
        compare(&[reading("x", old)], &[reading("x", new)], None)[0].verdict
    }

    /// Ten samples with 2% of noise, one in twenty of them far out.
    fn noisy(rng: &mut fastrand::Rng, level: f64) -> Evidence {
        let mut sample = || {
            let noise = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
            level * (0.02 * noise).exp() * if rng.f64() < 0.05 { 1.5 } else { 1.0 }
        };
        Evidence::Samples((0..10).map(|_| sample()).collect())
    }

    #[test]
    fn an_unchanged_suite_rarely_regresses_and_a_slow_benchmark_in_it_does() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let (mut false_alarms, mut caught) = (0, 0);
        for _ in 0..200 {
            let [old, new] = [1.0, 1.1].map(|first| {
                let level = |n| if n == 0 { first } else { 1.0 };
                (0..20).map(|n| reading(&n.to_string(), noisy(rng, level(n)))).collect::<Vec<_>>()
            });
            let rows = compare(&old, &new, None);
            caught += usize::from(rows[0].verdict == Verdict::Regressed);
            false_alarms +=
                usize::from(rows[1..].iter().any(|row| row.verdict == Verdict::Regressed));
        }
        assert!(false_alarms <= 4 && caught >= 180, "{false_alarms} false, {caught} caught");
    }

    #[test]
    fn a_slow_run_now_and_then_is_not_trimmed_away() {
        let runs = |every_fifth| {
            Evidence::Samples(
                (0..200).map(|n| if n % 5 == 0 { every_fifth } else { 20.0 }).collect(),
            )
        };
        assert_eq!(verdict(runs(20.0), runs(70.0)), Verdict::Regressed);
    }

    #[test]
    fn the_floor_is_relative() {
        let steady = |level: f64, count| {
            Evidence::Samples((0..count).map(|n| level * (1.0 + 1e-4 * f64::from(n))).collect())
        };
        assert_eq!(verdict(steady(42.8, 10), steady(42.8 * 1.01, 3)), Verdict::Unchanged);
        assert_eq!(verdict(steady(0.2, 10), steady(0.8, 3)), Verdict::Regressed);
    }

    #[test]
    fn two_steady_processes_a_little_apart_are_unchanged() {
        let process =
            |level: f64| Evidence::Iterations((0..100).map(|n| level + f64::from(n % 3)).collect());
        assert_eq!(verdict(process(975.0), process(1000.0)), Verdict::Unchanged);
        assert_eq!(verdict(process(975.0), process(1100.0)), Verdict::Regressed);
    }

    #[test]
    fn a_summary_proves_only_a_large_change_outside_its_spread() {
        let summary = |value: f64, by: f64| Evidence::Summary {
            value,
            spread: Some((value - by, value + by)),
        };
        let bare = |value| Evidence::Summary { value, spread: None };
        assert_eq!(verdict(summary(100.0, 1.0), summary(100.0, 1.0)), Verdict::Inconclusive);
        assert_eq!(verdict(summary(100.0, 1.0), summary(106.0, 1.0)), Verdict::Inconclusive);
        assert_eq!(verdict(summary(100.0, 30.0), summary(150.0, 30.0)), Verdict::Inconclusive);
        assert_eq!(verdict(summary(100.0, 1.0), summary(150.0, 1.0)), Verdict::Regressed);
        assert_eq!(verdict(bare(100.0), bare(150.0)), Verdict::Inconclusive);
    }

    #[test]
    fn exact_counts_and_zeros_are_judged() {
        let exactly = |value| Evidence::Samples(vec![value; 5]);
        assert_eq!(verdict(exactly(0.0), exactly(0.0)), Verdict::Unchanged);
        assert_eq!(verdict(exactly(0.0), exactly(2.0)), Verdict::Regressed);
        assert_eq!(verdict(exactly(3.0), exactly(2.0)), Verdict::Improved);
    }

    #[test]
    fn a_falling_rate_regresses_and_other_work_is_not_compared() {
        let rate = |value, work: &str| Reading {
            metric: Metric::Throughput,
            workload: Some(work.into()),
            ..reading("x", Evidence::Samples(vec![value; 5]))
        };
        let verdict = |new| compare(&[rate(100.0, "1 MB")], &[new], None)[0].verdict;
        assert_eq!(verdict(rate(80.0, "1 MB")), Verdict::Regressed);
        assert_eq!(verdict(rate(80.0, "2 MB")), Verdict::WorkloadChanged);
    }
}
