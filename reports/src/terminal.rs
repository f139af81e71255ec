//! The verdicts as a table of plain text.

use std::fmt::Write as _;

use benchgate_results::{Comparison, Metric, Row, Verdict, change, percent};

/// The verdicts as text. Memory has a line only where it is not `unchanged`.
pub fn table(comparison: &Comparison) -> String {
    let shown = |row: &&Row| row.metric == Metric::Time || row.verdict != Verdict::Unchanged;
    let rows: Vec<_> = comparison.results.iter().filter(shown).collect();
    let interval = format!("{} interval", percent(comparison.method.confidence));
    let mut lines = vec![["benchmark", "A", "B", "change", &interval, "verdict"].map(String::from)];
    lines.extend(rows.iter().map(|row| cells(row)));
    let width = |column: usize| lines.iter().map(|l| l[column].chars().count()).max();
    let [w0, w1, w2, w3, w4] = [0, 1, 2, 3, 4].map(|column| width(column).unwrap_or(0));

    let mut text = format!("\nA: {}\nB: {}\n\n", comparison.a, comparison.b);
    // Writing to a string cannot fail.
    for [name, a, b, change, interval, verdict] in &lines {
        let numbers = format!("{a:>w1$}  {b:>w2$}  {change:>w3$}  {interval:>w4$}");
        let _ = writeln!(text, "{name:w0$}  {numbers}  {verdict}");
    }
    for row in &rows {
        if let Some(reason) = row.reason.as_ref().filter(|r| r.contains('\n')) {
            let _ = writeln!(text, "\n{}: {}", row.name, reason.replace('\n', "\n    "));
        }
    }
    let _ = write!(text, "\n{}.", comparison.headline());
    for (label, metric) in [("Time", Metric::Time), ("Peak memory", Metric::PeakMemory)] {
        if let Some(tally) = comparison.tally(metric) {
            let _ = write!(text, " {label}: {tally}.");
        }
    }
    text
}

fn cells(row: &Row) -> [String; 6] {
    let name = match row.metric {
        Metric::Time => row.name.clone(),
        metric => format!("{} ({metric})", row.name),
    };
    let verdict = match row.reason.as_ref().filter(|reason| !reason.contains('\n')) {
        Some(reason) => format!("{}: {reason}", row.verdict),
        None => row.verdict.to_string(),
    };
    let [a, b, ratio, interval] = row.estimate.map_or_else(Default::default, |estimate| {
        [
            row.metric.quantity(estimate.a),
            row.metric.quantity(estimate.b),
            change(estimate.ratio),
            format!("{} to {}", change(estimate.low), change(estimate.high)),
        ]
    });
    [name, a, b, ratio, interval, verdict]
}
