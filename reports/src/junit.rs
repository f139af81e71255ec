//! JUnit XML, which CI systems show as tests: a case for each benchmark and metric.

use askama::Template;
use benchgate_stats::decision::{Decided, Outcome};
use benchgate_stats::{Row, Verdict};

use crate::Error;

/// A row that blocks is a failure, or an error if it could not be compared. Of the others, one that
/// was not found fine is skipped.
pub fn junit(Decided { comparison, policy, decision }: &Decided) -> Result<String, Error> {
    let is_gated = |row: &Row| policy.allowance(&row.name, row.metric).is_some();
    let mut cases = Vec::from_iter(comparison.results.iter().map(|row| case(row, is_gated(row))));
    // Such as when nothing was compared, which is no row's fault.
    let reason = [std::slice::from_ref(&decision.headline), &decision.notes].concat().join(". ");
    let whole =
        Row { outcome: decision.outcome, ..Row::unmeasured("benchgate", Verdict::Failed, reason) };
    if comparison.results.iter().all(|row| row.outcome < decision.outcome)
        && decision.outcome != Outcome::Pass
    {
        cases.push(case(&whole, false));
    }
    let count = |element| cases.iter().filter(|case| case.element == Some(element)).count();
    let (failures, errors, skipped) = (count("failure"), count("error"), count("skipped"));
    let xml =
        Suite { cases, failures, errors, skipped }.render().map_err(|e| Error(e.to_string()))?;
    // XML has no way to write these, not even as references.
    let forbidden = |c: char| {
        c < ' ' && !matches!(c, '\t' | '\n' | '\r') || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    Ok(xml.replace(forbidden, "\u{fffd}"))
}

#[derive(Template)]
#[template(path = "junit.xml")]
struct Suite<'a> {
    cases: Vec<Case<'a>>,
    failures: usize,
    errors: usize,
    skipped: usize,
}

struct Case<'a> {
    row: &'a Row,
    /// None if it passed.
    element: Option<&'static str>,
    message: String,
}

fn case(row: &Row, is_gated: bool) -> Case<'_> {
    let element = match (row.outcome, row.verdict) {
        (Outcome::Failure, _) => Some("error"),
        (Outcome::Regression | Outcome::Inconclusive, _) => Some("failure"),
        (Outcome::Pass, Verdict::Unchanged | Verdict::Improved | Verdict::Accepted) => None,
        (Outcome::Pass, Verdict::Inconclusive) if is_gated => None,
        (Outcome::Pass, _) => Some("skipped"),
    };
    let mut message = row.verdict.to_string();
    if let Some([a, b, change, interval]) = row.figures(3) {
        message += &format!(": {change}, {a} to {b}");
        if !interval.is_empty() {
            message += &format!(" (interval {interval})");
        }
    }
    if let Some(reason) = row.reason.as_ref().and_then(|reason| reason.lines().next()) {
        message += &format!(": {reason}");
    }
    Case { row, element, message }
}
