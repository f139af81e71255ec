//! Which results block the gate.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use benchgate_build::Repository;
use benchgate_stats::timeline::Accepted;
use benchgate_stats::{Comparison, Row, Verdict, change};
use benchgate_system::{BadInput, Exit};
use serde::{Deserialize, Serialize};

use crate::units::{Day, Pattern};

/// Two measurements of one slowdown differ by about this share of it.
const TOLERANCE: f64 = 0.1;

pub(crate) struct Policy<'a> {
    pub(crate) accepted: Vec<Accepted>,
    pub(crate) advisory: Option<&'a Pattern>,
    pub(crate) strict: bool,
    pub(crate) today: Day,
}

/// A regression that blocked, and the size of the entry that would clear it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Blocker {
    pub(crate) benchmark: String,
    pub(crate) metric: String,
    pub(crate) size: f64,
}

impl Policy<'_> {
    /// Turns a regression that is known, or only advisory, into `accepted`.
    pub(crate) fn excuse(&self, row: &mut Row) {
        let Some(estimate) = row.estimate.filter(|_| row.verdict == Verdict::Regressed) else {
            return;
        };
        let allowance = self.allowance(row);
        let margin = allowance.powf(TOLERANCE).max(1.0 + estimate.threshold);
        let is_beyond = estimate.low > allowance && estimate.ratio > allowance * margin;
        let reasons = Vec::from_iter(self.entries(row, true).map(|entry| entry.reason.as_str()));
        let (verdict, reason) = if self.is_advisory(row) {
            (Verdict::Accepted, "advisory, by benchgate.toml".to_owned())
        } else if !reasons.is_empty() && !is_beyond {
            (Verdict::Accepted, format!("up to {}: {}", change(allowance), reasons.join("; ")))
        } else if let Some(day) = self.entries(row, false).find_map(|e| e.expires.as_ref()) {
            (Verdict::Regressed, format!("its acceptance expired after {day}"))
        } else if !reasons.is_empty() {
            (Verdict::Regressed, format!("only {} was accepted", change(allowance)))
        } else {
            return;
        };
        (row.verdict, row.reason) = (verdict, Some(reason));
    }

    /// Whether it would block, and could be chance. A wrong answer has been seen twice already.
    pub(crate) fn suspects(&self, row: &Row) -> bool {
        let blocks = matches!(row.verdict, Verdict::Regressed | Verdict::Failed)
            || self.strict && row.verdict == Verdict::Inconclusive;
        blocks && !self.is_advisory(row)
    }

    pub(crate) fn exit(&self, comparison: &Comparison) -> Exit {
        let mut binding = comparison.clone();
        for row in binding.results.iter_mut().filter(|row| self.is_advisory(row)) {
            row.verdict = Verdict::Accepted;
        }
        Exit::of_comparison(&binding, self.strict)
    }

    pub(crate) fn blockers(&self, comparison: &Comparison) -> Vec<Blocker> {
        let blocker = |row: &Row| {
            let estimate = row.estimate.filter(|_| row.verdict == Verdict::Regressed)?;
            let worst = if estimate.high.is_finite() { estimate.high } else { estimate.ratio };
            let size = ((worst / self.allowance(row) - 1.0) * 1e3).ceil() / 1e3;
            Some(Blocker { benchmark: row.name.clone(), metric: row.metric.name().into(), size })
        };
        comparison.results.iter().filter_map(blocker).collect()
    }

    fn is_advisory(&self, row: &Row) -> bool {
        self.advisory.is_some_and(|pattern| pattern.0.is_match(&row.name))
    }

    fn entries(&self, row: &Row, in_force: bool) -> impl Iterator<Item = &Accepted> {
        self.accepted.iter().filter(move |entry| {
            let holds = entry.expires.as_ref().is_none_or(|day| *day >= self.today.0);
            entry.benchmark == row.name && entry.metric == row.metric.name() && holds == in_force
        })
    }

    fn allowance(&self, row: &Row) -> f64 {
        self.entries(row, true).map(|entry| 1.0 + entry.size).product()
    }
}

impl Blocker {
    fn path(repository: &Repository) -> PathBuf {
        repository.git_dir().join("benchgate-blocked.json")
    }

    /// Leaves them for `accept`, in place of those of the last gate.
    pub(crate) fn save(blockers: &[Self], repository: &Repository) -> Result<()> {
        let path = Self::path(repository);
        fs::write(&path, serde_json::to_string(blockers)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn load(repository: &Repository) -> Result<Vec<Self>> {
        let saved = fs::read(Self::path(repository)).ok();
        (saved.and_then(|bytes| serde_json::from_slice(&bytes).ok())).with_context(|| {
            BadInput("run `benchgate gate` first, or name a benchmark and give --size".into())
        })
    }
}

#[cfg(test)]
mod tests {
    use benchgate_stats::Estimate;

    use super::*;

    fn judged(ratio: f64, entries: &[(f64, &str)]) -> (Verdict, String) {
        let accepted = entries.iter().map(|&(size, expires)| Accepted {
            benchmark: "parse".into(),
            metric: "time".into(),
            size,
            reason: "known".into(),
            expires: Some(expires.into()),
            commit: None,
        });
        let today = Day("2031-01-31".into());
        let policy = Policy { accepted: accepted.collect(), advisory: None, strict: false, today };
        let (low, high) = (ratio - 0.01, ratio + 0.01);
        let mut row = Row {
            estimate: Some(Estimate { ratio, low, high, threshold: 0.02, a: 1.0, b: ratio }),
            ..Row::unmeasured("parse", Verdict::Regressed, "")
        };
        policy.excuse(&mut row);
        (row.verdict, row.reason.unwrap())
    }

    #[test]
    fn an_acceptance_covers_its_size_and_no_further_slowdown() {
        let forty = [(0.4, "2031-01-31")];
        assert_eq!(judged(1.03, &[]).0, Verdict::Regressed);
        assert_eq!(judged(1.43, &forty), (Verdict::Accepted, "up to +40.0%: known".into()));
        assert_eq!(judged(1.47, &forty), (Verdict::Regressed, "only +40.0% was accepted".into()));
        assert_eq!(judged(1.95, &[forty[0], forty[0]]).0, Verdict::Accepted);
    }

    #[test]
    fn it_ends_after_its_last_day() {
        let expired = (Verdict::Regressed, "its acceptance expired after 2031-01-30".into());
        assert_eq!(judged(1.3, &[(0.4, "2031-01-30")]), expired);
    }
}
