//! JUnit XML, which CI systems show as tests: a case for each benchmark and metric.

use askama::Template;
use benchgate_stats::{Comparison, Row, Verdict, change};

use crate::Error;

/// A regression is a failure, and a crash or a wrong answer an error. An
/// inconclusive result fails if `strict`, and otherwise counts as skipped.
pub fn junit(comparison: &Comparison, strict: bool) -> Result<String, Error> {
    let cases: Vec<_> = comparison.results.iter().map(|row| case(row, strict)).collect();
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

fn case(row: &Row, strict: bool) -> Case<'_> {
    let element = match row.verdict {
        Verdict::Unchanged | Verdict::Improved | Verdict::Accepted => None,
        Verdict::Regressed => Some("failure"),
        Verdict::Inconclusive if strict => Some("failure"),
        Verdict::Failed | Verdict::WrongAnswer => Some("error"),
        _ => Some("skipped"),
    };
    let mut message = row.verdict.to_string();
    if let Some(estimate) = row.estimate {
        let [a, b] = [estimate.a, estimate.b].map(|value| row.metric.quantity(value));
        message += &format!(": {}, {a} to {b}", change(estimate.ratio));
        if !estimate.low.is_nan() {
            message +=
                &format!(" (interval {} to {})", change(estimate.low), change(estimate.high));
        }
    }
    if let Some(reason) = row.reason.as_ref().and_then(|reason| reason.lines().next()) {
        message += &format!(": {reason}");
    }
    Case { row, element, message }
}
