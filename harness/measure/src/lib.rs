//! Runs two sets of programs against each other until each verdict is clear.

mod lockstep;
mod machine;
mod progress;
mod runner;
mod sampler;
mod trial;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use benchgate_results::{Comparison, FORMAT_VERSION, Method, Subject};
use regex::Regex;

use self::lockstep::LockStep;
pub use self::sampler::Side;

/// An executable that uses the probe.
#[derive(Clone, Debug)]
pub struct Program {
    /// What messages call it.
    pub name: String,
    /// An absolute path.
    pub executable: PathBuf,
    /// Where it runs.
    pub folder: PathBuf,
    /// Variables to add to its environment.
    pub env: Vec<(OsString, OsString)>,
}

/// One side of a comparison.
#[derive(Clone, Debug)]
pub struct Contender {
    /// What it was built from.
    pub subject: Subject,
    /// Its programs.
    pub programs: Vec<Program>,
}

/// How to compare.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Which benchmarks to compare; all, if none.
    pub filter: Option<Regex>,
    /// The smallest change of time that matters: 0.02 is 2%.
    pub threshold: f64,
    /// The measuring time for each benchmark.
    pub budget: Duration,
    /// How long one setup or iteration may take before it counts as a hang.
    pub timeout: Duration,
    /// Whether to run the benchmarks ahead of other work, where that is allowed.
    pub raise_priority: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            filter: None,
            // About what two builds of the same code can differ by.
            threshold: 0.02,
            // Resolves that threshold on a shared machine.
            budget: Duration::from_secs(15),
            // Lets an iteration of a second get a hundred times slower.
            timeout: Duration::from_secs(120),
            raise_priority: true,
        }
    }
}

impl Settings {
    /// Whether a benchmark is to be compared.
    pub fn selects(&self, name: &str) -> bool {
        (self.filter.as_ref()).is_none_or(|filter| filter.is_match(name))
    }
}

/// Compares B with A, showing progress on standard error. A benchmark that
/// crashes or hangs is a `failed` row, not an error.
pub fn compare(a: Contender, b: Contender, settings: &Settings) -> anyhow::Result<Comparison> {
    let (mut sampler, plan) = LockStep::discover([a.programs, b.programs], settings)?;
    let mut results = runner::run(&mut sampler, &plan.benchmarks, settings)?;
    results.extend(plan.unmeasured);
    Ok(Comparison {
        format: FORMAT_VERSION,
        a: a.subject,
        b: b.subject,
        machine: machine::describe(),
        method: Method {
            budget_seconds: settings.budget.as_secs_f64(),
            confidence: benchgate_judge::CONFIDENCE,
            false_alarm_rate: benchgate_judge::FALSE_ALARM_RATE,
            raised_priority: sampler.raised_priority(),
            added_rustflags: Vec::new(),
        },
        results,
        moved: Vec::new(),
        profiles: Vec::new(),
    })
}
