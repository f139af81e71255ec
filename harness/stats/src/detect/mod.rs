//! Finds where benchmarks changed, and which of those changes need attention.
//!
//! `levels` cuts one series into levels, `shared` takes out the noise that a
//! whole run has in common, `changes` turns cuts into steps and drifts, `states`
//! says which regressions still stand, and `findings` groups them. `sensitivity`
//! says what a young series could show, and `uncertainty` how far its runs differ.

mod changes;
mod findings;
mod levels;
mod sensitivity;
mod shared;
mod states;
mod uncertainty;

use std::collections::HashMap;

use crate::decision::Accepted;
use crate::timeline::{Environment, Timeline};
use crate::{Metric, status};

/// How to detect.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The smallest change that matters: 0.02 is 2%. Peak memory has its own.
    pub threshold: f64,
    /// The thresholds of benchmarks and metrics that have their own.
    pub exceptions: HashMap<(String, Metric), f64>,
    /// Regressions that are known.
    pub accepted: Vec<Accepted>,
    /// The day against which they expire, as in `2026-01-31`.
    pub today: String,
    /// Seconds since 1970, by which results are stale.
    pub now: i64,
    /// The pattern that left other benchmarks out, if one did.
    pub filter: Option<String>,
    /// Flags that a suggested command needs to judge as this search does.
    pub flags: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threshold: 0.02,
            exceptions: HashMap::new(),
            accepted: Vec::new(),
            today: String::new(),
            now: 0,
            filter: None,
            flags: Vec::new(),
        }
    }
}

/// Fills in the changes of every series, and makes findings of the regressions.
pub fn detect(mut environments: Vec<Environment>, settings: &Settings) -> Timeline {
    let mut findings = Vec::new();
    for (index, environment) in environments.iter_mut().enumerate() {
        changes::find(environment, settings);
        states::assign(environment, settings);
        findings.extend(findings::of(environment, index, &settings.flags));
    }
    findings
        .sort_by_key(|finding| (finding.state, finding.environment, usize::MAX - finding.points.1));
    status::assign_coverage(&mut environments, settings.now);
    let concerns = status::concerns(&environments, &findings, settings.filter.as_deref());
    Timeline { environments, findings, concerns }
}

/// NaN if there are no values.
fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    let place = last as f64 * share;
    let (_, &mut low, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    let high = above.iter().copied().reduce(f64::min).unwrap_or(low);
    low + (high - low) * place.fract()
}

/// The standard deviation that the gaps between neighbours suggest. A few steps do not raise it.
fn scatter(logs: &[f64]) -> f64 {
    /// The median gap between two normal values, in standard deviations.
    const NORMAL_GAP: f64 = 0.954;
    // Among a few gaps the largest, which may be a step, would raise the median.
    let mut gaps = Vec::from_iter(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    gaps.sort_by(f64::total_cmp);
    gaps.pop();
    if gaps.is_empty() { 0.0 } else { median(&gaps) / NORMAL_GAP }
}

fn median(values: &[f64]) -> f64 {
    quantile(values.iter().copied(), 0.5)
}
