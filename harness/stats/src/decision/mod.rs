//! The one place where judged rows become an outcome. The exit code and every report show it.

mod acceptance;
mod policy;
mod ruling;

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::acceptance::{Accepted, Difference};
pub use self::policy::{Allowance, CEILING, Gate, Limits, Pattern, Policy};
pub use self::ruling::Ruling;
use crate::judge::FEWEST_CALLS;
use crate::{Comparison, Judged, Metric, Row, Verdict, change};

/// Of lost rows, enough to tell which part of a suite is gone.
const MOST_NAMED: usize = 5;

/// How a comparison ends. Of several, the last in this order stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Nothing blocks.
    #[default]
    Pass,
    /// A slowdown could not be ruled out.
    Inconclusive,
    /// Something is slower or larger.
    Regression,
    /// Something crashed, changed its answer or left the comparison.
    Failure,
}

/// The outcome of a whole comparison, with its reasons.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The worst of the rows' outcomes, or a failure if rows are lacking.
    pub outcome: Outcome,
    /// The outcome in a few words. It holds none of the user's text.
    pub headline: String,
    /// For a gate that passes, the highest ratio of time that any gated row's interval reaches,
    /// beyond what is accepted.
    pub ruled_out_above: Option<f64>,
    /// Further sentences.
    pub notes: Vec<String>,
}

/// A comparison whose rows show the policy's rulings. Serialised, it is what `--json` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decided {
    /// What was measured.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// What it was held to.
    pub policy: Policy,
    /// What came of that.
    pub decision: Decision,
}

/// The outcome of these rows, and a ruling on each.
pub fn decide(rows: &[Row], policy: &Policy) -> (Decision, Vec<Ruling>) {
    let rulings = Vec::from_iter(rows.iter().map(|row| Ruling::on(row, policy)));
    let ruled = || rows.iter().zip(&rulings);
    let worst = rulings.iter().map(|ruling| ruling.outcome).max().unwrap_or_default();
    let fails = |verdict| ruled().any(|(r, it)| r.verdict == verdict && it.outcome == worst);
    let shows = |verdict| rulings.iter().any(|ruling| ruling.verdict == verdict);
    let compared_anything = rows.iter().any(|row| row.estimate.is_some());
    // A gate also has something to say of a suite that is all new.
    let ran_anything = match policy.gate {
        Some(_) => rows.iter().any(|row| row.verdict != Verdict::Skipped || row.side.is_some()),
        None => compared_anything,
    };
    let lost = lost_rows(rows, policy);

    let (outcome, headline) = match worst {
        Outcome::Failure if fails(Verdict::WrongAnswer) => (worst, "B gives a different answer"),
        Outcome::Failure if fails(Verdict::Failed) => (worst, "Not everything could be measured"),
        Outcome::Failure => (worst, "B removes or changes a benchmark"),
        _ if lost.is_some() => (Outcome::Failure, "Not everything could be measured"),
        _ if !ran_anything => (without_results(policy).max(worst), "Nothing was compared"),
        Outcome::Regression => (worst, "B has regressed"),
        Outcome::Inconclusive => (worst, "A slowdown could not be ruled out"),
        Outcome::Pass if !compared_anything => (worst, "B works, and has nothing to compare with"),
        Outcome::Pass if shows(Verdict::Accepted) => (worst, "No regression beyond those accepted"),
        Outcome::Pass if policy.gate.is_none() && shows(Verdict::Inconclusive) => {
            (worst, "No regression found, but some results are inconclusive")
        }
        Outcome::Pass => (worst, "No regression"),
    };
    let notes = policy.gate.iter().flat_map(|gate| gate.notes.clone()).chain(lost);
    let decision = Decision {
        outcome,
        headline: headline.to_owned(),
        ruled_out_above: highest_ratio(rows, policy).filter(|_| outcome == Outcome::Pass),
        notes: notes.chain(few_calls(rows, policy).filter(|_| outcome == Outcome::Pass)).collect(),
    };
    (decision, rulings)
}

fn without_results(policy: &Policy) -> Outcome {
    match (policy.may_compare_nothing, policy.strict && policy.gate.is_none()) {
        (false, _) => Outcome::Failure,
        (true, true) => Outcome::Inconclusive,
        (true, false) => Outcome::Pass,
    }
}

/// Names the expected rows that are not there, if there are any.
fn lost_rows(rows: &[Row], policy: &Policy) -> Option<String> {
    let present = BTreeSet::from_iter(rows.iter().map(|row| (row.name.as_str(), row.metric)));
    let expected = policy.gate.as_ref()?.expected.iter();
    let lost = Vec::from_iter(expected.filter(|(name, m)| !present.contains(&(name.as_str(), *m))));
    let named = lost.iter().take(MOST_NAMED).map(|(name, metric)| format!("{name} ({metric})"));
    let more = if lost.len() > MOST_NAMED { " and more" } else { "" };
    let named = Vec::from_iter(named).join(", ");
    (!lost.is_empty()).then(|| format!("There is no result for {named}{more}."))
}

/// What a pass cannot rule out, where a gated benchmark had few calls.
fn few_calls(rows: &[Row], policy: &Policy) -> Option<String> {
    let gated = rows.iter().filter(|row| policy.allowance(&row.name, row.metric).is_some());
    let row =
        gated.filter(|row| (1..FEWEST_CALLS).contains(&row.calls)).min_by_key(|row| row.calls)?;
    let Row { name, calls, .. } = row;
    Some(format!(
        "{name} was timed for only {calls} calls, so a slow call rarer than 1 in {} may be missed.",
        calls.div_ceil(3)
    ))
}

fn highest_ratio(rows: &[Row], policy: &Policy) -> Option<f64> {
    let beyond_accepted =
        |row: &Row| Some(row.estimate?.high / policy.allowance(&row.name, row.metric)?.accepted);
    let timed = rows.iter().filter(|row| row.metric == Metric::Time);
    timed.filter_map(beyond_accepted).reduce(f64::max)
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Inconclusive => "inconclusive",
            Self::Regression => "regression",
            Self::Failure => "failure",
        })
    }
}

impl Decision {
    /// What a pass has shown, as a sentence that holds none of the user's text.
    pub fn proof(&self) -> Option<String> {
        // Up to the next tenth of a percent, so that it never claims too much.
        let ratio = (self.ruled_out_above?.max(1.0) * 1e3).ceil() / 1e3;
        let size = change(ratio);
        Some(format!("No gated benchmark is slower by more than {size}, beyond what is accepted."))
    }
}

impl Decided {
    /// Decides a comparison. Rulings that its rows already show are undone first.
    pub fn new(mut comparison: Comparison, policy: Policy) -> Self {
        for row in &mut comparison.results {
            if let Some(Judged { verdict, reason }) = row.judged.take() {
                (row.verdict, row.reason) = (verdict, reason);
            }
        }
        let (decision, rulings) = decide(&comparison.results, &policy);
        for (row, Ruling { outcome, verdict, note }) in comparison.results.iter_mut().zip(rulings) {
            row.outcome = outcome;
            if verdict != row.verdict || note.is_some() {
                row.judged = Some(Judged { verdict: row.verdict, reason: row.reason.clone() });
                row.verdict = verdict;
                let reasons = Vec::from_iter(note.into_iter().chain(row.reason.take()));
                row.reason = (!reasons.is_empty()).then(|| reasons.join("; "));
            }
        }
        Self { comparison, policy, decision }
    }
}
