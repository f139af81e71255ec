//! The whole suite's trend from one release to the next.

use serde::Serialize;

use crate::Metric;
use crate::timeline::{Environment, Series};

/// A point with a tag, or the last point.
#[derive(Clone, Debug, Serialize)]
pub struct Release {
    /// Its place among its environment's points.
    pub point: usize,
    /// The geometric mean of its times over those of the release before. None for the first, and
    /// where the two share no benchmark.
    pub ratio: Option<f64>,
    /// How many benchmarks that is a mean of.
    pub benchmarks: usize,
}

/// Oldest first, and empty without a tag. Each is compared only with the one before, so that
/// benchmarks can come and go.
pub fn releases(environment: &Environment) -> Vec<Release> {
    let all = &environment.points;
    let mut points = Vec::from_iter((0..all.len()).filter(|&point| !all[point].tags.is_empty()));
    let Some(&latest) = points.last() else { return Vec::new() };
    if all[latest].commit != all[all.len() - 1].commit {
        points.push(all.len() - 1);
    }
    let later = points.windows(2).map(|pair| {
        let series = environment.series.iter().filter(|series| !series.is_reported);
        let logs = Vec::from_iter(series.filter_map(|series| slowdown(series, pair[0], pair[1])));
        let ratio =
            (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp());
        Release { point: pair[1], ratio, benchmarks: logs.len() }
    });
    [Release { point: points[0], ratio: None, benchmarks: 0 }].into_iter().chain(later).collect()
}

/// The logarithm of how much longer it takes at the later point, if it does the same work there.
fn slowdown(series: &Series, earlier: usize, later: usize) -> Option<f64> {
    let (i, j) = (series.index_at(earlier)?, series.index_at(later)?);
    let is_timed = matches!(series.metric, Metric::Time | Metric::Throughput);
    let is_same_work = !series.restarts.iter().any(|&index| i < index && index <= j);
    let harm = series.metric.harm(series.values[j] / series.values[i]);
    (is_timed && is_same_work && harm.is_finite()).then_some(harm)
}
