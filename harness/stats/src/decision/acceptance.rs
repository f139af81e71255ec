//! What a project has decided to live with.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Row, Side, Verdict};

/// A slowdown, or a change of a benchmark, that does not block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    /// The benchmark.
    pub benchmark: String,
    /// The metric's [name](crate::Metric::name).
    pub metric: String,
    /// How much worse: 0.4 is 40% more time, or a rate divided by 1.4. Zero for a `change`.
    pub size: f64,
    /// How the benchmark itself changed. None for a slowdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Difference>,
    /// The [fingerprint](Row::fingerprint) of the new workload or answer. None accepts any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// Why.
    pub reason: String,
    /// The last day on which it holds, as in `2026-01-31`.
    pub expires: Option<String>,
    /// The commit at which it was accepted, or the start of its id.
    pub commit: Option<String>,
}

/// How a change can keep a benchmark from being compared like with like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Difference {
    /// It was removed, renamed or skipped.
    Removed,
    /// It was given another input.
    Workload,
    /// It computes another answer.
    Answer,
}

impl Accepted {
    /// Whether it has not expired by this day.
    pub fn holds_on(&self, day: &str) -> bool {
        self.expires.as_deref().is_none_or(|last| last >= day)
    }
}

impl Difference {
    /// The one that a row shows, if it is of a kind that can be accepted.
    pub fn of(row: &Row) -> Option<Self> {
        match (row.judged_verdict(), row.side) {
            (Verdict::Missing, Some(Side::A) | None) | (Verdict::Skipped, Some(Side::B)) => {
                Some(Self::Removed)
            }
            (Verdict::WorkloadChanged, _) => Some(Self::Workload),
            // An answer that changes from call to call is not timed, and is never intended.
            (Verdict::WrongAnswer, _) if row.estimate.is_some() => Some(Self::Answer),
            _ => None,
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Removed => "removed",
            Self::Workload => "workload",
            Self::Answer => "answer",
        })
    }
}
