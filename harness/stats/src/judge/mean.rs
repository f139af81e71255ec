//! The ratio of two means, from paired samples.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::Sample;

/// Far beyond any real ratio, and still a number in JSON.
const LARGEST_LOGARITHM: f64 = 100.0;

/// The logarithm of B's total over A's, and its uncertainty.
#[derive(Clone, Copy)]
pub(super) struct LogRatio {
    pub(super) mean: f64,
    pub(super) standard_error: f64,
    degrees_of_freedom: f64,
}

impl LogRatio {
    /// Needs two samples or more.
    pub(super) fn of(samples: &[Sample]) -> Self {
        let count = samples.len() as f64;
        let [a, b] = [0, 1].map(|side| mean(samples.iter().map(|sample| sides(sample)[side])));
        // The delta method. What slows both sides of a pair alike cancels in the difference.
        let deviation = |sample: &Sample| sides(sample)[1] / b - sides(sample)[0] / a;
        let squares: f64 = samples.iter().map(|sample| deviation(sample).powi(2)).sum();
        Self {
            mean: (b / a).ln(),
            standard_error: (squares / (count * (count - 1.0))).sqrt(),
            degrees_of_freedom: count - 1.0,
        }
    }

    /// With a further error, whose size is known. The degrees of freedom are Satterthwaite's.
    pub(super) fn widened_by(self, error: f64) -> Self {
        if error == 0.0 {
            return self;
        }
        let standard_error = self.standard_error.hypot(error);
        let gain = (standard_error / self.standard_error).powi(4);
        Self { standard_error, degrees_of_freedom: self.degrees_of_freedom * gain, ..self }
    }

    /// How far off the estimate is, in one direction, in this share of all comparisons.
    pub(super) fn margin(&self, error_rate: f64) -> f64 {
        critical_value(self.degrees_of_freedom, error_rate) * self.standard_error
    }

    /// The ratio that lies this far from the estimate.
    pub(super) fn ratio_at(&self, offset: f64) -> f64 {
        (self.mean + offset).clamp(-LARGEST_LOGARITHM, LARGEST_LOGARITHM).exp()
    }
}

/// How many standard errors Student's t passes, in one direction, at this rate.
pub(super) fn critical_value(degrees_of_freedom: f64, error_rate: f64) -> f64 {
    /// With more degrees of freedom, the distribution no longer changes.
    const NEARLY_NORMAL: f64 = 1000.0;
    StudentsT::new(0.0, 1.0, degrees_of_freedom.min(NEARLY_NORMAL))
        .map_or(f64::INFINITY, |t| -t.inverse_cdf(error_rate))
}

/// B's total over A's. Needs one sample or more.
pub fn ratio_of_means(samples: &[Sample]) -> f64 {
    let total = |side: usize| samples.iter().map(|sample| sides(sample)[side]).sum::<f64>();
    total(1) / total(0)
}

/// The standard error of the logarithm of [`ratio_of_means`]. NaN for one sample.
pub fn error_of_ratio(samples: &[Sample]) -> f64 {
    LogRatio::of(samples).standard_error
}

/// The same for the median of plain samples.
pub fn error_of_median(values: &[f64]) -> f64 {
    /// That of a normal distribution, in standard errors of its mean.
    const MEDIAN_TO_MEAN: f64 = 1.25;
    let (count, centre) = (values.len() as f64, mean(values.iter().copied()));
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    let error = (squares / (count * (count - 1.0))).sqrt();
    if error == 0.0 { 0.0 } else { MEDIAN_TO_MEAN * error / centre.abs() }
}

/// A sample's ratio is defined even where A is zero, as a peak of memory may be.
fn sides(sample: &Sample) -> [f64; 2] {
    let a = if sample.a > 0.0 { sample.a } else { 1.0 };
    [a, a * sample.ratio]
}

pub(super) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
