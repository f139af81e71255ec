//! Sums up a metric that a benchmark measures itself.
//!
//! It gets no verdict. Nothing is known of its noise or of what size matters, it
//! is often zero, and one part of a time may well grow while the whole shrinks.

use super::mean::mean;
use super::{CONFIDENCE, log_ratio};
use crate::{Metric, Reported, ReportedSample, Sample};

/// Each side's mean and, where every pair has a ratio, the change with its interval.
pub fn summarise_reported(metric: Metric, samples: Vec<ReportedSample>) -> Reported {
    let mean_of = |side: fn(&ReportedSample) -> Option<f64>| {
        let values = Vec::from_iter(samples.iter().filter_map(side));
        (!values.is_empty()).then(|| mean(values.into_iter()))
    };
    let (a, b) = (mean_of(|sample| sample.a), mean_of(|sample| sample.b));
    let [ratio, low, high] = change(&samples).map_or([None; 3], |change| change.map(Some));
    Reported { metric, unit: metric.unit().to_owned(), a, b, ratio, low, high, samples }
}

fn change(samples: &[ReportedSample]) -> Option<[f64; 3]> {
    let paired = |sample: &ReportedSample| {
        let (a, b) = sample.a.zip(sample.b)?;
        (b / a).is_normal().then_some(Sample { a, b, ratio: b / a })
    };
    let logs = log_ratio(&samples.iter().map(paired).collect::<Option<Vec<_>>>()?)?;
    let margin = logs.margin((1.0 - CONFIDENCE) / 2.0);
    Some([0.0, -margin, margin].map(|offset| logs.ratio_at(offset)))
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
        // 2.5 × exp(±1.8946 × 0.6 / √7)
        for (found, expected) in [(noisy.ratio, 2.5), (noisy.low, 1.6268), (noisy.high, 3.8418)] {
            assert!((found.unwrap() - expected).abs() < 1e-3, "{noisy:?}");
        }
    }

    #[test]
    fn a_zero_or_an_absent_side_leaves_the_means_and_no_ratio() {
        let (zero, one) = (Some(0.0), Some(1.0));
        for (a, b) in [(zero, zero), (zero, one), (one, zero), (None, one), (one, None)] {
            let found = summary(&[(a, b)]);
            assert_eq!([found.a, found.b, found.ratio, found.high], [a, b, None, None]);
        }
        assert_eq!(summary(&[(one, one), (one, one), (zero, one)]).ratio, None);
    }
}
