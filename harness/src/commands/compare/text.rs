//! A comparison of stored results, for the terminal.

use benchgate_stats::Verdict;
use benchgate_stats::decision::Decided;

use crate::commands::detect::printable;

/// Unlike a measured comparison's table, it has every metric, and says each caveat once.
pub(super) fn text(Decided { comparison, decision, .. }: &Decided) -> String {
    let mut notes = Vec::new();
    let mut lines =
        vec![["benchmark", "metric", "A", "B", "change", "interval", "verdict"].map(String::from)];
    for row in &comparison.results {
        let [a, b, ratio, interval] = row.figures(3).unwrap_or_default();
        let verdict = match &row.reason {
            // With an interval, an inconclusive row's reason is a figure of its own.
            Some(reason)
                if row
                    .estimate
                    .is_some_and(|it| it.low.is_nan() || row.verdict != Verdict::Inconclusive) =>
            {
                if !notes.contains(&reason) {
                    notes.push(reason);
                }
                format!(
                    "{} [{}]",
                    row.verdict,
                    notes.iter().take_while(|note| **note != reason).count() + 1
                )
            }
            Some(reason) => format!("{}: {reason}", row.verdict),
            None => row.verdict.to_string(),
        };
        lines.push(
            [row.name.clone(), row.metric.to_string(), a, b, ratio, interval, verdict]
                .map(|cell| printable(&cell)),
        );
    }
    let widest =
        |column: usize| lines.iter().map(|line| line[column].chars().count().min(100)).max();
    let [w0, w1, w2, w3, w4, w5] = [0, 1, 2, 3, 4, 5].map(|column| widest(column).unwrap_or(0));
    let mut text = format!(
        "A: {}\nB: {}\n\n",
        printable(&comparison.a.to_string()),
        printable(&comparison.b.to_string())
    );
    for [name, metric, a, b, ratio, interval, verdict] in &lines {
        text += &format!(
            "{name:w0$}  {metric:w1$}  {a:>w2$}  {b:>w3$}  {ratio:>w4$}  {interval:>w5$}  {verdict}\n"
        );
    }
    text.extend(notes.iter().zip(1..).map(|(note, number)| format!("\n[{number}] {note}")));
    format!("{}\n\n{}.", text.trim_end(), decision.headline)
}
