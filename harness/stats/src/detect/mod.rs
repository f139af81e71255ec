//! Finds where benchmarks changed, and which of those changes need attention.
//!
//! `levels` cuts one series into levels, `shared` takes out the noise that a
//! whole run has in common, `changes` turns cuts into steps and drifts, `states`
//! says which regressions still stand, and `findings` groups them.

mod changes;
mod findings;
mod levels;
mod shared;
mod states;

use std::collections::HashMap;

use crate::Metric;
use crate::decision::Accepted;
use crate::timeline::{Environment, Timeline};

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
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threshold: 0.02,
            exceptions: HashMap::new(),
            accepted: Vec::new(),
            today: String::new(),
        }
    }
}

/// Fills in the changes of every series, and makes findings of the regressions.
pub fn detect(mut environments: Vec<Environment>, settings: &Settings) -> Timeline {
    let mut findings = Vec::new();
    for (index, environment) in environments.iter_mut().enumerate() {
        changes::find(environment, settings);
        states::assign(environment, settings);
        findings.extend(findings::of(environment, index));
    }
    findings
        .sort_by_key(|finding| (finding.state, finding.environment, usize::MAX - finding.points.1));
    Timeline { environments, findings }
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

fn median(values: &[f64]) -> f64 {
    quantile(values.iter().copied(), 0.5)
}
