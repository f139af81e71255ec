//! What a project lets pass.

use std::collections::BTreeSet;
use std::str::FromStr;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Accepted, Difference};
use crate::{Estimate, Metric};

/// The largest slowdown that a pass may hide, unless the project says otherwise.
pub const CEILING: f64 = 0.10;
/// The firm upper bound must lie within this many ceilings. With the interval alone, a slowdown
/// just above the ceiling would pass by luck in one noisy run of twenty.
const FIRM_CEILINGS: f64 = 1.5;

/// How rows are turned into an outcome.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    /// In a gate, this lowers the ceiling to the threshold. Elsewhere, any inconclusive row blocks.
    pub strict: bool,
    /// Whether the two sides may have no benchmark in common, as two files of results or a shard may.
    pub may_compare_nothing: bool,
    /// With none, only what was found blocks. With a gate, so does what was not ruled out.
    pub gate: Option<Gate>,
}

/// The gate's part of a policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gate {
    /// Those of the change and, if it has its own, of the base. The stricter holds.
    pub limits: Vec<Limits>,
    /// The acceptances that are not spent, expired ones included.
    pub accepted: Vec<Accepted>,
    /// Whether the base is the last release.
    pub is_release: bool,
    /// Identifies B's uncommitted edits, so that shards of different ones are not merged.
    #[serde(default)]
    pub edits: Option<String>,
    /// The day in UTC, as `2031-01-31`.
    pub today: String,
    /// The benchmarks and metrics that must have a row, so that losing one cannot make a pass.
    pub expected: BTreeSet<(String, Metric)>,
    /// What the summary says beside the verdicts, such as a loosened setting that does not hold.
    pub notes: Vec<String>,
}

/// What one `benchgate.toml` lets pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// The largest slowdown that a pass may hide: 0.1 is 10%.
    pub ceiling: f64,
    /// Exceptions, of which the first that matches wins.
    pub ceilings: Vec<(Pattern, f64)>,
    /// The benchmarks that never block.
    pub advisory: Option<Pattern>,
}

/// How much worse one gated row may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allowance {
    /// The ratio that has been accepted, or 1.
    pub accepted: f64,
    /// The share beyond that which a pass may hide. A row's threshold raises it.
    pub ceiling: f64,
}

/// A regular expression, kept as its text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub Regex);

impl Policy {
    /// None outside a gate, and for an advisory benchmark.
    pub fn allowance(&self, name: &str, metric: Metric) -> Option<Allowance> {
        let gate = self.gate.as_ref().filter(|gate| !gate.is_advisory(name))?;
        let ceilings = gate.limits.iter().map(|limits| limits.ceiling_of(name));
        let slowdowns = gate.slowdowns(name, metric).filter(|entry| entry.holds_on(&gate.today));
        Some(Allowance {
            accepted: slowdowns.map(|entry| 1.0 + entry.size).product(),
            ceiling: if self.strict { 0.0 } else { ceilings.reduce(f64::min).unwrap_or(CEILING) },
        })
    }
}

impl Gate {
    pub(super) fn is_advisory(&self, name: &str) -> bool {
        let matches =
            |limits: &Limits| limits.advisory.as_ref().is_some_and(|it| it.0.is_match(name));
        !self.limits.is_empty() && self.limits.iter().all(matches)
    }

    pub(super) fn slowdowns(&self, name: &str, metric: Metric) -> impl Iterator<Item = &Accepted> {
        self.accepted.iter().filter(move |entry| {
            entry.change.is_none() && entry.benchmark == name && entry.metric == metric.name()
        })
    }

    /// The entries that accept this change of a benchmark, expired ones included.
    pub fn changes(&self, name: &str, kind: Difference) -> impl Iterator<Item = &Accepted> {
        (self.accepted.iter())
            .filter(move |entry| entry.change == Some(kind) && entry.benchmark == name)
    }
}

impl Limits {
    /// This file's ceiling for a benchmark.
    pub fn ceiling_of(&self, name: &str) -> f64 {
        let rule = self.ceilings.iter().find(|(pattern, _)| pattern.0.is_match(name));
        rule.map_or(self.ceiling, |&(_, ceiling)| ceiling)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { ceiling: CEILING, ceilings: Vec::new(), advisory: None }
    }
}

impl Allowance {
    /// The highest ratio that the interval of a passing row may reach.
    pub fn limit(&self, estimate: &Estimate) -> f64 {
        self.accepted * (1.0 + self.ceiling.max(estimate.threshold))
    }

    /// Whether the samples rule out anything worse than this.
    pub fn covers(&self, estimate: &Estimate) -> bool {
        let firm_ceiling = FIRM_CEILINGS * self.ceiling.max(estimate.threshold);
        estimate.high <= self.limit(estimate)
            && estimate.firm_high <= self.accepted * (1.0 + firm_ceiling)
    }

    /// Whether the samples show a slowdown beyond what is accepted, of a size that matters.
    pub fn is_exceeded_by(&self, estimate: &Estimate) -> bool {
        estimate.firm_low > self.accepted
            && estimate.ratio > self.accepted * (1.0 + estimate.threshold)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}
