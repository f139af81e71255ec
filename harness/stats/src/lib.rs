//! The judged results of a Benchgate comparison.
//!
//! The harness makes them and the reports read them. Serialised, a
//! [`Comparison`] is what `benchgate ab --json` prints. That JSON is stable;
//! these Rust types follow the harness's version.

mod cause;
pub mod imported;
pub mod judge;
mod metric;
mod reported;
mod text;
pub mod timeline;

use serde::{Deserialize, Serialize};

pub use cause::{Cost, Move, Profile};
pub use metric::{Metric, OtherMetric};
pub use reported::{Reported, ReportedSample};
pub use text::{change, percent};

/// Rises when a field of the JSON is removed or changes its meaning.
pub const FORMAT_VERSION: u32 = 1;

/// B against A, over a whole suite.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// Always [`FORMAT_VERSION`].
    pub format: u32,
    /// The old side.
    pub a: Subject,
    /// The new side.
    pub b: Subject,
    /// Where both ran.
    pub machine: Machine,
    /// How they were measured.
    pub method: Method,
    /// One `time` row for each benchmark, followed by its other metrics.
    pub results: Vec<Row>,
    /// The dependencies that differ between the two builds.
    pub moved: Vec<Move>,
    /// Where the time went, if that was asked.
    pub profiles: Vec<Profile>,
}

/// What one side was built from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subject {
    /// What the user calls it: a revision, a baseline or the work tree.
    pub label: String,
    /// The full id of its commit, or of the commit under a work tree.
    pub commit: Option<String>,
    /// The first line of that commit's message.
    pub summary: Option<String>,
    /// Whether it has changes beyond that commit.
    pub dirty: bool,
}

/// The computer that measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The processor's model.
    pub cpu: String,
    /// How many CPUs the benchmarks could use.
    pub cpus: usize,
    /// The operating system and architecture.
    pub os: String,
}

/// The settings behind the verdicts.
#[derive(Clone, Debug, Serialize)]
pub struct Method {
    /// The measuring time that each benchmark was allowed.
    pub budget_seconds: f64,
    /// The confidence of each interval.
    pub confidence: f64,
    /// How often, at most, an unchanged suite reports any regression.
    pub false_alarm_rate: f64,
    /// Whether the benchmarks ran ahead of the machine's other work.
    pub raised_priority: bool,
    /// The compiler flags that Benchgate added to both builds.
    pub added_rustflags: Vec<String>,
}

/// A way to take samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Two live processes take turns, through the probe.
    LockStep,
    /// Both run at once on one CPU, so that the kernel alternates them.
    SharedCpu,
    /// Whole runs follow each other, in random order.
    Turns,
    /// Another tool measured each side on its own, so the samples are not paired.
    Imported,
}

/// One metric of one benchmark.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The benchmark.
    pub name: String,
    /// What was measured.
    pub metric: Metric,
    /// What to conclude.
    pub verdict: Verdict,
    /// Absent where nothing was compared; its fields are then null in JSON.
    #[serde(flatten, serialize_with = "nulls_if_absent")]
    pub estimate: Option<Estimate>,
    /// Why there is no comparison, or what an inconclusive one could have seen.
    pub reason: Option<String>,
    /// Whether it `failed` because B ran past the timeout.
    pub timed_out: bool,
    /// How the samples were taken, if there are any.
    pub sampling: Option<Sampling>,
    /// One for each pair of processes, in the order taken.
    pub samples: Vec<Sample>,
    /// On a `time` row, the metrics that the benchmark measures itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reported: Vec<Reported>,
}

/// The size of a change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// B over A.
    pub ratio: f64,
    /// The lower end of the ratio's interval.
    pub low: f64,
    /// The upper end of the ratio's interval.
    pub high: f64,
    /// Ratios from `1 / (1 + threshold)` to `1 + threshold` do not matter.
    pub threshold: f64,
    /// A's median, in the metric's unit.
    pub a: f64,
    /// B's median, in the metric's unit.
    pub b: f64,
}

fn nulls_if_absent<S: serde::Serializer>(
    estimate: &Option<Estimate>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match estimate {
        Some(estimate) => estimate.serialize(serializer),
        None => serializer
            .collect_map(["ratio", "low", "high", "threshold", "a", "b"].map(|key| (key, ()))),
    }
}

/// What one fresh pair of processes showed: the independent sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sample {
    /// A's typical value, in the metric's unit.
    pub a: f64,
    /// B's typical value, in the metric's unit.
    pub b: f64,
    /// B over A, from neighbouring iterations, so not exactly `b / a`.
    pub ratio: f64,
}

/// A conclusion. The order is that of a report: what needs attention first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// A and B computed different results.
    WrongAnswer,
    /// A side crashed or hung.
    Failed,
    /// The interval lies above 1, and the estimate passes the threshold.
    Regressed,
    /// It regressed, and the gate's policy lets that pass.
    Accepted,
    /// The interval lies below 1, and the estimate passes the threshold.
    Improved,
    /// The budget ran out before any other verdict was clear.
    Inconclusive,
    /// The whole interval lies within the threshold.
    Unchanged,
    /// The two sides were given different inputs.
    WorkloadChanged,
    /// Only one side has the benchmark.
    Missing,
    /// Benchgate has no way to measure it.
    Skipped,
}

impl Row {
    /// The `time` row of a benchmark that could not be compared.
    pub fn unmeasured(name: &str, verdict: Verdict, reason: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            metric: Metric::Time,
            verdict,
            estimate: None,
            reason: Some(reason.into()),
            timed_out: false,
            sampling: None,
            samples: Vec::new(),
            reported: Vec::new(),
        }
    }
}

impl Comparison {
    /// Whether any row has this verdict.
    pub fn has(&self, verdict: Verdict) -> bool {
        self.results.iter().any(|row| row.verdict == verdict)
    }

    /// Whether any benchmark was measured on both sides.
    pub fn compared_anything(&self) -> bool {
        self.results.iter().any(|row| row.estimate.is_some())
    }
}
