//! Sums up a metric that a benchmark measures itself.
//!
//! It gets no verdict. Nothing is known of its noise or of what size matters, it
//! is often zero, and one part of a time may well grow while the whole shrinks.

use crate::{Metric, Reported, ReportedSample, Sample};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{CONFIDENCE, logarithms, robust};

/// Each side's median and, where every pair has a ratio, the change with its interval.
pub fn summarise_reported(metric: Metric, samples: Vec<ReportedSample>) -> Reported {
    let median = |side: fn(&ReportedSample) -> Option<f64>| {
        let mut values = samples.iter().filter_map(side).peekable();
        values.peek().is_some().then(|| robust::median(values))
    };
    let (a, b) = (median(|sample| sample.a), median(|sample| sample.b));
    let [ratio, low, high] = change(&samples).map_or([None; 3], |change| change.map(Some));
    Reported { metric, unit: metric.unit(), a, b, ratio, low, high, samples }
}

fn change(samples: &[ReportedSample]) -> Option<[f64; 3]> {
    let paired = |sample: &ReportedSample| {
        let (a, b) = sample.a.zip(sample.b)?;
        (b / a).is_normal().then_some(Sample { a, b, ratio: b / a })
    };
    let logs = logarithms(&samples.iter().map(paired).collect::<Option<Vec<_>>>()?)?;
    let t = StudentsT::new(0.0, 1.0, logs.degrees_of_freedom).ok()?;
    let margin = -t.inverse_cdf((1.0 - CONFIDENCE) / 2.0) * logs.standard_error;
    Some([logs.mean, logs.mean - margin, logs.mean + margin].map(f64::exp))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of eight pairs, which repeat these.
    fn summary(pairs: &[(Option<f64>, Option<f64>)]) -> Reported {
        let samples = pairs.iter().cycle().take(8).map(|&(a, b)| ReportedSample { a, b });
        summarise_reported(Metric::new("spill", "s", false), samples.collect())
    }

    #[test]
    fn scatter_gives_a_t_interval_around_the_ratio() {
        let noisy = summary(&[(Some(1.0), Some(1.0)), (Some(1.0), Some(4.0))]);
        assert_eq!((noisy.a, noisy.b), (Some(1.0), Some(2.5)));
        // 2 ^ (1 ± 1.8946 / √7)
        for (found, expected) in [(noisy.ratio, 2.0), (noisy.low, 1.2175), (noisy.high, 3.2854)] {
            assert!((found.unwrap() - expected).abs() < 1e-3, "{noisy:?}");
        }
    }

    #[test]
    fn a_zero_or_an_absent_side_leaves_the_medians_and_no_ratio() {
        let (zero, one) = (Some(0.0), Some(1.0));
        for (a, b) in [(zero, zero), (zero, one), (one, zero), (None, one), (one, None)] {
            let found = summary(&[(a, b)]);
            assert_eq!([found.a, found.b, found.ratio, found.high], [a, b, None, None]);
        }
        assert_eq!(summary(&[(one, one), (one, one), (zero, one)]).ratio, None);
    }
}
