//! What one row means for the outcome.

use super::{Accepted, Allowance, Difference, Gate, Outcome, Policy};
use crate::{Estimate, Row, Side, Verdict, change};

/// The policy's answer to one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    /// What the outcome would be, if it were the only row.
    pub outcome: Outcome,
    /// The verdict to show: the row's own, or `accepted`.
    pub verdict: Verdict,
    /// Why it passes or blocks, where the verdict does not say.
    pub note: Option<String>,
}

impl Ruling {
    pub(super) fn on(row: &Row, policy: &Policy) -> Self {
        if row.explains {
            return Self::plain(Outcome::Pass, row.verdict);
        }
        let Some(gate) = &policy.gate else { return Self::ungated(row, policy.strict) };
        let Some(allowance) = policy.allowance(&row.name, row.metric) else {
            return Self::advisory(row);
        };
        let accepted = match Difference::of(row).map(|kind| acceptance_of(row, kind, gate)) {
            Some(Err(note)) => return Self::noting(Outcome::Failure, row.verdict, note),
            Some(Ok(entry)) => Some(entry),
            None => None,
        };
        match (accepted, row.estimate) {
            (None, _) => Self::gated(row, allowance, gate),
            (Some(entry), None) => Self::noting(Outcome::Pass, Verdict::Accepted, &entry.reason),
            // A new answer is no licence to be slower.
            (Some(entry), Some(estimate)) => match Self::timed(row, &estimate, allowance, gate) {
                Self { outcome: Outcome::Pass, .. } => {
                    Self::noting(Outcome::Pass, Verdict::Accepted, &entry.reason)
                }
                blocked => blocked,
            },
        }
    }

    fn plain(outcome: Outcome, verdict: Verdict) -> Self {
        Self { outcome, verdict, note: None }
    }

    fn noting(outcome: Outcome, verdict: Verdict, note: impl Into<String>) -> Self {
        Self { outcome, verdict, note: Some(note.into()) }
    }

    fn ungated(row: &Row, strict: bool) -> Self {
        let outcome = match row.verdict {
            Verdict::WrongAnswer | Verdict::Failed => Outcome::Failure,
            Verdict::Regressed => Outcome::Regression,
            Verdict::Inconclusive if strict => Outcome::Inconclusive,
            _ => Outcome::Pass,
        };
        Self::plain(outcome, row.verdict)
    }

    fn advisory(row: &Row) -> Self {
        const NOTE: &str = "advisory, by benchgate.toml";
        match row.verdict {
            Verdict::Regressed => Self::noting(Outcome::Pass, Verdict::Accepted, NOTE),
            Verdict::Unchanged | Verdict::Improved => Self::plain(Outcome::Pass, row.verdict),
            _ => Self::noting(Outcome::Pass, row.verdict, NOTE),
        }
    }

    fn gated(row: &Row, allowance: Allowance, gate: &Gate) -> Self {
        match (row.verdict, row.estimate) {
            (Verdict::Failed, _) if row.side == Some(Side::A) => {
                Self::noting(Outcome::Pass, row.verdict, "only the base fails")
            }
            (Verdict::Failed | Verdict::WrongAnswer, _) => {
                Self::plain(Outcome::Failure, row.verdict)
            }
            (Verdict::Missing | Verdict::Skipped, _) => Self::plain(Outcome::Pass, row.verdict),
            (_, Some(estimate)) => Self::timed(row, &estimate, allowance, gate),
            (Verdict::Inconclusive, None) => Self::plain(Outcome::Inconclusive, row.verdict),
            (_, None) => Self::noting(Outcome::Failure, row.verdict, "it has no estimate"),
        }
    }

    fn timed(row: &Row, estimate: &Estimate, allowance: Allowance, gate: &Gate) -> Self {
        let (holding, expired): (Vec<_>, Vec<_>) =
            gate.slowdowns(&row.name, row.metric).partition(|entry| entry.holds_on(&gate.today));
        let accepted = change(allowance.accepted);
        let is_regressed = row.verdict == Verdict::Regressed;
        if allowance.is_exceeded_by(estimate) || is_regressed && holding.is_empty() {
            let partly = (!holding.is_empty()).then(|| format!("only {accepted} was accepted"));
            let note = expired.first().map(|entry| expiry(entry)).or(partly);
            return Self { outcome: Outcome::Regression, verdict: Verdict::Regressed, note };
        }
        if !allowance.covers(estimate) {
            let limit = allowance.limit(estimate);
            let note = match estimate.high > limit {
                true => format!("more than {} is not ruled out", change(limit)),
                false => {
                    format!("{} is unlikely, but not firmly ruled out", change(estimate.firm_high))
                }
            };
            return Self::noting(Outcome::Inconclusive, Verdict::Inconclusive, note);
        }
        if is_regressed || !(Allowance { accepted: 1.0, ..allowance }).covers(estimate) {
            let reasons = Vec::from_iter(holding.iter().map(|entry| entry.reason.as_str()));
            let note = format!("up to {accepted}: {}", reasons.join("; "));
            return Self::noting(Outcome::Pass, Verdict::Accepted, note);
        }
        Self::plain(Outcome::Pass, row.verdict)
    }
}

/// The entry that accepts a row's change, or why none does.
fn acceptance_of<'a>(row: &Row, kind: Difference, gate: &'a Gate) -> Result<&'a Accepted, String> {
    let mut obstacle = "not accepted".to_owned();
    for entry in gate.changes(&row.name, kind) {
        if !entry.holds_on(&gate.today) {
            obstacle = expiry(entry);
        } else if entry.to.is_some() && entry.to != row.fingerprint {
            obstacle = format!("another {kind} was accepted");
        } else {
            return Ok(entry);
        }
    }
    Err(obstacle)
}

fn expiry(entry: &Accepted) -> String {
    format!("its acceptance expired after {}", entry.expires.as_deref().unwrap_or_default())
}
