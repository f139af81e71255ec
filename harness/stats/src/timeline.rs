//! Results over time, and what was found in them.
//!
//! The history fills in the [`Environment`]s, detection adds each series' steps and
//! drifts and makes the [`Finding`]s, and the reports only show them.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::decision::Accepted;
use crate::status::{Concern, Coverage};
use crate::{Metric, Move};

/// The name under which a change of compiler is listed as a [`Move`]. No crate can have it.
pub const TOOLCHAIN: &str = "(toolchain)";

/// A history with its findings.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The results.
    pub environments: Vec<Environment>,
    /// What needs attention comes first.
    pub findings: Vec<Finding>,
    /// Why the history cannot be called healthy, the most pressing first.
    pub concerns: Vec<Concern>,
}

/// Results that can be compared: those of one class of machine, with one set of settings.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// The class of machine.
    pub machine: String,
    /// The cell of the matrix: pinned dependencies and other settings.
    pub settings: BTreeMap<String, String>,
    /// The first resolved versions that are known. Each point has what moved since.
    pub versions: BTreeMap<String, String>,
    /// How many commits the branch has after the last point's.
    pub later_commits: usize,
    /// Oldest first.
    pub points: Vec<Point>,
    /// One for each benchmark and metric.
    pub series: Vec<Series>,
}

/// One measurement of the suite. A commit can have several.
#[derive(Clone, Debug, Default)]
pub struct Point {
    /// The ids of the runs that hold its samples. The first names the point.
    pub runs: Vec<String>,
    /// What was measured, under the id that it has on the branch today.
    pub commit: Option<CommitLine>,
    /// The id that the commit had when it was measured, if it has been rebased.
    pub rebased_from: Option<String>,
    /// Whether the commit is on no branch of this clone.
    pub gone: bool,
    /// The commits after the previous point's, up to and including this one's.
    pub commits: Vec<CommitLine>,
    /// What differs from the previous point, besides the code.
    pub moved: Vec<Move>,
    /// Whether versions moved that its commit's lock file does not have, as under `run --update`.
    pub is_updated: bool,
    /// The tags of its commits.
    pub tags: Vec<Tag>,
    /// When it was measured, in seconds since 1970.
    pub measured_at: Option<i64>,
    /// The same for its commit.
    pub committed_at: Option<i64>,
    /// The compiler.
    pub toolchain: String,
    /// What took the samples.
    pub tool: String,
    /// The commit of the build that it was measured against.
    pub reference: Option<String>,
}

/// A tag, at the first point that has its commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Tag {
    /// Without `refs/tags/`.
    pub name: String,
    /// Whether the point measured that very commit, and not a later one.
    pub exact: bool,
}

/// A commit as a log shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CommitLine {
    /// Its full id.
    pub id: String,
    /// The first line of its message.
    pub summary: String,
}

/// One metric of one benchmark. An *index* counts its values, and a *point* its environment's points.
#[derive(Clone, Debug)]
pub struct Series {
    /// The benchmark.
    pub name: String,
    /// What was measured.
    pub metric: Metric,
    /// Whether it is a [`Reported`](crate::Reported) metric, which is shown and never judged.
    pub is_reported: bool,
    /// The point of each value, rising.
    pub points: Vec<u32>,
    /// In the metric's unit.
    pub values: Vec<f64>,
    /// The standard error of each value's logarithm, from its own samples, or NaN without any.
    /// It may be empty.
    pub errors: Vec<f32>,
    /// Whether all values were measured against a reference build, which cancels the machine's speed.
    pub is_paired: bool,
    /// The indices at which the workload changed. Values are not compared across them.
    pub restarts: Vec<usize>,
    /// The indices at which the reference build was replaced with no build measured
    /// against both, so that a change there may be the machine's.
    pub unbridged: Vec<usize>,
    /// The points at which the benchmark failed, and why.
    pub failures: Vec<(u32, String)>,
    /// In both directions, in order.
    pub changes: Vec<Change>,
    /// The smallest change that matters: 0.02 is 2%.
    pub threshold: f64,
    /// As [`errors`](Self::errors), but with how far separate runs differ.
    pub uncertainties: Vec<f32>,
    /// While it is young, the smallest step that three more points would confirm. It may be infinite.
    pub smallest_step: Option<f64>,
    /// Whether it is being measured well enough to be judged.
    pub coverage: Coverage,
}

/// A change of level in a series.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Sudden or slow.
    pub shape: Shape,
    /// The first value of the new level, or of the drift.
    pub index: usize,
    /// The first and last index at which a step may lie, or those that a drift spans.
    pub span: (usize, usize),
    /// The level before, in the metric's unit.
    pub before: f64,
    /// The level after.
    pub after: f64,
    /// After over before, kept finite where one of them is zero.
    pub ratio: f64,
    /// False for a step at the very end, which may yet turn out to be a spike.
    pub confirmed: bool,
    /// None for an improvement.
    pub state: Option<State>,
    /// The acceptance that covers it, or did until it expired.
    pub accepted: Option<Accepted>,
}

/// How a level changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// From one point to the next.
    Step,
    /// Little by little.
    Drift,
}

/// Where a regression stands. The order is that of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// It lasts, and nobody has accepted it.
    Open,
    /// Too few points have followed it.
    Unconfirmed,
    /// It lasts, and is known.
    Accepted,
    /// The old level has come back.
    Recovered,
    /// Its benchmark has gone or does other work, so it can never be seen to recover.
    Retired,
}

impl State {
    /// Whether there is nothing left to do about it.
    pub fn is_over(self) -> bool {
        self >= Self::Recovered
    }
}

/// Benchmarks that got worse together.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// That of its most pressing benchmark.
    pub state: State,
    /// Sudden or slow.
    pub shape: Shape,
    /// Its place in [`Timeline::environments`].
    #[serde(skip)]
    pub environment: usize,
    /// The last point known to be good, and the first known to be bad.
    #[serde(skip)]
    pub points: (usize, usize),
    /// The commit of the good point.
    pub good: Option<String>,
    /// The commit of the bad point.
    pub bad: Option<String>,
    /// The worst first.
    pub benchmarks: Vec<Affected>,
    /// The commits between the two points, oldest first.
    pub commits: Vec<CommitLine>,
    /// The dependencies that differ between them.
    pub dependencies: Vec<Move>,
    /// A reason to doubt it.
    pub caveat: Option<String>,
    /// The shell command that narrows it down, while it is open or unconfirmed.
    pub next: Option<String>,
}

/// One series' part in a finding.
#[derive(Clone, Debug, Serialize)]
pub struct Affected {
    /// The benchmark.
    pub name: String,
    /// What got worse.
    pub metric: Metric,
    /// After over before.
    pub ratio: f64,
    /// The level before, in the metric's unit.
    pub before: f64,
    /// The level after.
    pub after: f64,
    /// Where it stands.
    pub state: State,
    /// The acceptance that covers it, or did until it expired.
    pub accepted: Option<Accepted>,
}

impl Series {
    /// A series with no values yet.
    pub fn new(name: impl Into<String>, metric: Metric) -> Self {
        Self {
            name: name.into(),
            metric,
            is_reported: false,
            points: Vec::new(),
            values: Vec::new(),
            errors: Vec::new(),
            is_paired: false,
            restarts: Vec::new(),
            unbridged: Vec::new(),
            failures: Vec::new(),
            changes: Vec::new(),
            threshold: 0.0,
            uncertainties: Vec::new(),
            smallest_step: None,
            coverage: Coverage::Current,
        }
    }

    /// The last point at which it has a value or a failure.
    pub fn last_point(&self) -> Option<usize> {
        let failed = self.failures.last().map(|(point, _)| point);
        self.points.last().max(failed).map(|&point| point as usize)
    }

    /// The index of its value at a point.
    pub fn index_at(&self, point: usize) -> Option<usize> {
        self.points.binary_search(&(point as u32)).ok()
    }

    /// Why it failed at a point, if it did.
    pub fn failure_at(&self, point: usize) -> Option<&str> {
        let found = self.failures.binary_search_by_key(&(point as u32), |failure| failure.0);
        found.ok().map(|at| self.failures[at].1.as_str())
    }

    /// Of the regressions that still stand, the most pressing first, and then the largest.
    pub fn standing_changes(&self) -> Vec<&Change> {
        let stands = |change: &&Change| change.state.is_some_and(|state| !state.is_over());
        let mut changes = Vec::from_iter(self.changes.iter().filter(stands));
        let size = |change: &Change| change.ratio.ln().abs();
        changes.sort_by(|a, b| a.state.cmp(&b.state).then(size(b).total_cmp(&size(a))));
        changes
    }
}

impl Environment {
    /// The resolved versions at a point.
    pub fn versions_at(&self, point: usize) -> BTreeMap<&str, &str> {
        let first = self.versions.iter().map(|(name, version)| (name.as_str(), version.as_str()));
        let mut versions = BTreeMap::from_iter(first);
        let moves = self.points[..=point].iter().flat_map(|point| &point.moved);
        for Move { name, to, .. } in moves.filter(|moved| moved.name != TOOLCHAIN) {
            match to {
                Some(version) => versions.insert(name, version),
                None => versions.remove(name.as_str()),
            };
        }
        versions
    }
}

impl Change {
    /// Its size in a series of this metric: `+40.0%`, or `drift +8.0%`.
    pub fn size(&self, metric: Metric) -> String {
        let drift = if self.shape == Shape::Drift { "drift " } else { "" };
        format!("{drift}{}", metric.change(self.before, self.after, self.ratio))
    }
}

impl CommitLine {
    /// Enough of the id to be unique in a large repository.
    pub fn short(&self) -> &str {
        self.id.get(..10).unwrap_or(&self.id)
    }
}

impl Affected {
    fn change(&self) -> String {
        self.metric.change(self.before, self.after, self.ratio)
    }

    /// Its size in words: `+40.0%, 1.00 ms to 1.40 ms`.
    pub fn size(&self) -> String {
        if self.before == 0.0 {
            return self.change();
        }
        let [before, after] = [self.before, self.after].map(|value| self.metric.quantity(value));
        format!("{}, {before} to {after}", self.change())
    }

    /// What became of its acceptance, if it has one.
    pub fn acceptance(&self) -> Option<String> {
        let Accepted { reason, expires, .. } = self.accepted.as_ref()?;
        Some(match (self.state, expires) {
            (State::Open, Some(day)) => format!("its acceptance expired after {day}: {reason}"),
            (_, Some(day)) => format!("accepted until {day}: {reason}"),
            (_, None) => format!("accepted: {reason}"),
        })
    }
}

impl Finding {
    /// One line: `q1 time +40.0%, and 2 more`.
    pub fn title(&self) -> String {
        let Some((worst, others)) = self.benchmarks.split_first() else { return String::new() };
        let how = if self.shape == Shape::Drift { " drifted" } else { "" };
        let title = format!("{} {}{how} {}", worst.name, worst.metric, worst.change());
        if others.is_empty() { title } else { format!("{title}, and {} more", others.len()) }
    }

    /// Whether the same commit was measured on both sides.
    pub fn code_stood_still(&self) -> bool {
        self.good.is_some() && self.good == self.bad
    }
}

impl fmt::Display for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.machine)?;
        self.settings.iter().try_for_each(|(key, value)| write!(f, "; {key}={value}"))
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Unconfirmed => "unconfirmed",
            Self::Accepted => "accepted",
            Self::Recovered => "recovered",
            Self::Retired => "retired",
        })
    }
}
