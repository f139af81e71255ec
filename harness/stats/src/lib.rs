//! Benchgate's result types, the statistics that judge samples and find change points, and the
//! decision. Nothing here reads a clock, a file or a process.
//!
//! Serialised, a [`Decided`](decision::Decided) comparison is what `benchgate ab --json` prints.
//! That JSON is stable; these Rust types follow the harness's version.

mod cause;
pub mod decision;
pub mod detect;
pub mod imported;
pub mod judge;
mod metric;
pub mod releases;
mod reported;
pub mod reproduce;
pub mod status;
mod text;
pub mod timeline;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use cause::{Cost, Move, Profile};
use decision::Outcome;
pub use metric::{Metric, OtherMetric};
pub use reported::{Reported, ReportedSample};
pub use text::{change, percent, quantity, reorders_text, visible};

/// Rises when a field of the JSON is removed or changes its meaning.
pub const FORMAT_VERSION: u32 = 1;

/// B against A, over a whole suite.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// Always [`FORMAT_VERSION`].
    pub format: u32,
    /// The old side.
    pub a: Subject,
    /// The new side.
    pub b: Subject,
    /// When the comparison ended, as in `2026-01-31T22:05:00Z`.
    #[serde(default)]
    pub date: Option<String>,
    /// Where both ran.
    pub machine: Machine,
    /// How they were measured.
    pub method: Method,
    /// One `time` row for each benchmark, followed by its other metrics.
    pub results: Vec<Row>,
    /// The settings and dependencies that differ between the two builds.
    pub moved: Vec<Move>,
    /// Where the time went, if that was asked.
    pub profiles: Vec<Profile>,
    /// Which part of the suite this is, if it is not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

/// One of several parts of a suite that are measured apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// Which one, counted from 1.
    pub number: usize,
    /// How many there are.
    pub count: usize,
    /// The benchmarks of all of them.
    pub suite: Vec<String>,
}

impl Shard {
    /// Its number, and how many there are.
    pub fn place(&self) -> (usize, usize) {
        (self.number, self.count)
    }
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method {
    /// The measuring time that each benchmark was allowed.
    pub budget_seconds: f64,
    /// The measuring time that all of them were allowed.
    #[serde(default)]
    pub total_seconds: Option<f64>,
    /// Whether any program was linked in a new order for each pair of processes.
    #[serde(default)]
    pub shuffled: bool,
    /// Whether any was not, so that its intervals allow for the luck of its build.
    #[serde(default)]
    pub unshuffled: bool,
    /// Whether the project's own crates were built with one codegen unit.
    #[serde(default)]
    pub one_codegen_unit: bool,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Two live processes take turns, through the probe or the hook.
    LockStep,
    /// Both run at once on one CPU, so that the kernel alternates them.
    SharedCpu,
    /// Whole runs follow each other, in random order.
    Turns,
    /// Another tool measured each side on its own, so the samples are not paired.
    Imported,
    /// Each side is one point of the history.
    SeparateRuns,
}

/// One metric of one benchmark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// The benchmark.
    pub name: String,
    /// What was measured.
    pub metric: Metric,
    /// Whether it only explains the time, and never blocks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub explains: bool,
    /// What to conclude.
    pub verdict: Verdict,
    /// Absent where nothing was compared; its fields are then null in JSON.
    #[serde(flatten, serialize_with = "nulls_if_absent")]
    pub estimate: Option<Estimate>,
    /// Why there is no comparison, or the worst that an inconclusive one allows.
    pub reason: Option<String>,
    /// Whether it `failed` because B ran past the timeout.
    pub timed_out: bool,
    /// The only side that failed, is skipped, or has a `missing` benchmark.
    pub side: Option<Side>,
    /// Identifies B's workload or answer, where that has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// What it means for the decision. Set by [`Decided`](decision::Decided).
    pub outcome: Outcome,
    /// The verdict and reason before the policy changed them, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judged: Option<Judged>,
    /// How the samples were taken, if there are any.
    pub sampling: Option<Sampling>,
    /// On a `time` row, how many calls each side was timed for.
    #[serde(default)]
    pub calls: u64,
    /// On a `time` row, what the benchmark says that one call does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    /// One for each pair of processes, in the order taken.
    pub samples: Vec<Sample>,
    /// On a `time` row, the metrics that the benchmark measures itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reported: Vec<Reported>,
}

/// A declared throughput, such as 1,024 bytes a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// How much.
    pub amount: f64,
    /// Of what: `bytes`, `elements`.
    pub unit: String,
}

/// What the samples alone say of a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judged {
    /// The conclusion.
    pub verdict: Verdict,
    /// Its reason.
    pub reason: Option<String>,
}

/// The old or the new build. Arrays of two are indexed by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The old one.
    A,
    /// The new one.
    B,
}

impl Side {
    /// In the order of their indices.
    pub const BOTH: [Self; 2] = [Self::A, Self::B];
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// The size of a change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// B over A.
    pub ratio: f64,
    /// The lower end of the ratio's interval.
    pub low: f64,
    /// The upper end of the ratio's interval.
    pub high: f64,
    /// A lower bound so sure that it may block: see [`judge::FALSE_ALARM_RATE`].
    pub firm_low: f64,
    /// An upper bound so sure that it may pass: see [`judge::MISS_RATE`].
    pub firm_high: f64,
    /// Ratios from `1 / (1 + threshold)` to `1 + threshold` do not matter.
    pub threshold: f64,
    /// A's mean, in the metric's unit.
    pub a: f64,
    /// B's mean, in the metric's unit.
    pub b: f64,
}

fn nulls_if_absent<S: serde::Serializer>(
    estimate: &Option<Estimate>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match estimate {
        Some(estimate) => estimate.serialize(serializer),
        None => {
            let keys = ["ratio", "low", "high", "firm_low", "firm_high", "threshold", "a", "b"];
            serializer.collect_map(keys.map(|key| (key, ())))
        }
    }
}

/// What one fresh pair of processes showed: the independent sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// A's mean, in the metric's unit.
    pub a: f64,
    /// B's mean, in the metric's unit.
    pub b: f64,
    /// B over A. It is defined even where a side is zero.
    pub ratio: f64,
}

impl Sample {
    /// From A's and B's value. In the ratio, a value counts as at least `least`.
    pub fn of([a, b]: [f64; 2], least: f64) -> Self {
        Self { a, b, ratio: b.max(least) / a.max(least) }
    }
}

/// A conclusion. The order is that of a report: what needs attention first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// A and B computed different results.
    WrongAnswer,
    /// A side crashed or hung.
    Failed,
    /// The change is beyond chance, and the estimate passes the threshold.
    Regressed,
    /// It regressed or changed, and the gate's policy lets that pass.
    Accepted,
    /// The change is beyond chance, and the estimate passes the threshold.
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
            explains: false,
            verdict,
            estimate: None,
            reason: Some(reason.into()),
            timed_out: false,
            side: None,
            fingerprint: None,
            outcome: Outcome::Pass,
            judged: None,
            sampling: None,
            calls: 0,
            work: None,
            samples: Vec::new(),
            reported: Vec::new(),
        }
    }

    /// Adds a remark to the first line of its reason.
    pub fn add_reason(&mut self, remark: &str) {
        let reason = self.reason.get_or_insert_default();
        let end = reason.find('\n').unwrap_or(reason.len());
        reason.insert_str(end, &format!("{}{remark}", if end > 0 { "; " } else { "" }));
    }

    /// Whether it blocks, though its verdict does so only under some policies.
    pub fn blocks_unexpectedly(&self) -> bool {
        self.outcome != Outcome::Pass && self.verdict > Verdict::Regressed
    }

    /// Whether it blocks, or the policy has something to say of it.
    pub fn has_ruling(&self) -> bool {
        self.outcome != Outcome::Pass || self.judged.is_some()
    }

    /// The verdict of the samples alone, whatever a policy made of it.
    pub fn judged_verdict(&self) -> Verdict {
        self.judged.as_ref().map_or(self.verdict, |judged| judged.verdict)
    }
}

impl Default for Method {
    fn default() -> Self {
        Self {
            budget_seconds: 0.0,
            total_seconds: None,
            shuffled: false,
            unshuffled: false,
            one_codegen_unit: false,
            confidence: judge::CONFIDENCE,
            false_alarm_rate: judge::FALSE_ALARM_RATE,
            raised_priority: false,
            added_rustflags: Vec::new(),
        }
    }
}

impl Comparison {
    /// These rows, with nothing known of the machine and the method.
    pub fn new(a: Subject, b: Subject, results: Vec<Row>) -> Self {
        let (date, machine, method, moved, profiles, shard) = Default::default();
        Self {
            format: FORMAT_VERSION,
            a,
            b,
            date,
            machine,
            method,
            results,
            moved,
            profiles,
            shard,
        }
    }

    /// Whether any row has this verdict.
    pub fn has(&self, verdict: Verdict) -> bool {
        self.results.iter().any(|row| row.verdict == verdict)
    }

    /// Whether any benchmark was measured on both sides.
    pub fn compared_anything(&self) -> bool {
        self.results.iter().any(|row| row.estimate.is_some())
    }
}
