//! The words and numbers that the terminal and the reports share.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::{Comparison, Metric, Sampling, Subject, Verdict};

/// Enough digits of a commit id to be unique in a large repository.
const SHORT_ID: usize = 10;

/// A ratio as a change: `+3.1%`, or `×12.0` once percentages stop being readable.
pub fn change(ratio: f64) -> String {
    if ratio >= 3.0 {
        return format!("×{ratio:.1}");
    }
    // Adding zero turns a rounded -0.0 into 0.0.
    format!("{:+.1}%", ((ratio - 1.0) * 1000.0).round() / 10.0 + 0.0)
}

/// A share as a percentage without needless digits: `2%`, `0.25%`.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

impl fmt::Display for Sampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::LockStep => "lock-step",
            Self::SharedCpu => "shared CPU",
            Self::Turns => "turns",
            Self::Imported => "imported",
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::WrongAnswer => "wrong-answer",
            Self::Failed => "failed",
            Self::Regressed => "regressed",
            Self::Accepted => "accepted",
            Self::Improved => "improved",
            Self::Inconclusive => "inconclusive",
            Self::Unchanged => "unchanged",
            Self::WorkloadChanged => "workload-changed",
            Self::Missing => "missing",
            Self::Skipped => "skipped",
        })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)?;
        let is_named_by = |commit: &str| self.label.starts_with(&format!("{commit:.SHORT_ID$}"));
        if let Some(commit) = self.commit.as_deref().filter(|commit| !is_named_by(commit)) {
            write!(f, ", {commit:.SHORT_ID$}")?;
        }
        if let Some(summary) = &self.summary {
            write!(f, " {summary:?}")?;
        }
        if self.dirty {
            f.write_str(", with uncommitted changes")?;
        }
        Ok(())
    }
}

impl Comparison {
    /// The ways in which its samples were taken.
    pub fn samplings(&self) -> BTreeSet<Sampling> {
        self.results.iter().filter_map(|row| row.sampling).collect()
    }

    /// How many rows of a metric have each verdict: `1 regressed, 11 unchanged`.
    pub fn tally(&self, metric: Metric) -> Option<String> {
        let mut counts = BTreeMap::<Verdict, usize>::new();
        for row in self.results.iter().filter(|row| row.metric == metric) {
            *counts.entry(row.verdict).or_default() += 1;
        }
        let parts: Vec<_> = counts.iter().map(|(v, n)| format!("{n} {v}")).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_and_carry_their_unit() {
        assert_eq!(Metric::Time.quantity(3.2e-10), "0.32 ns");
        assert_eq!(Metric::Time.quantity(0.004_213), "4.21 ms");
        assert_eq!(Metric::Time.quantity(4213.0), "4213 s");
        assert_eq!(Metric::PeakMemory.quantity(0.0), "0 B");
        assert_eq!(Metric::PeakMemory.quantity(12.5 * 1048576.0), "12.5 MiB");
        assert_eq!(change(0.9999), "+0.0%");
        assert_eq!(change(0.5), "-50.0%");
        assert_eq!(change(104.0), "×104.0");
        assert_eq!(percent(0.07), "7%");
    }
}
