//! The verdicts as a table for the terminal. Whoever prints it strips the colours where they are
//! not wanted.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
use benchgate_stats::decision::{Decided, Outcome};
use benchgate_stats::judge::CONFIDENCE;
use benchgate_stats::{Comparison, Metric, Profile, Row, Verdict, percent, visible};

use crate::{profile, reported};

/// The report has all of them.
const MOST_MOVES: usize = 12;
const MOST_FUNCTIONS: usize = 5;

/// Memory has a line only where it is not `unchanged`.
fn shown(rows: &[Row]) -> impl Iterator<Item = &Row> {
    rows.iter().filter(|row| row.metric != Metric::PeakMemory || row.verdict != Verdict::Unchanged)
}

/// A heading, and a line for each row with its figures and its verdict.
pub fn rows(rows: &[Row]) -> String {
    let interval = format!("{} interval", percent(CONFIDENCE));
    let mut lines = vec![["benchmark", "A", "B", "change", &interval].map(String::from)];
    let mut verdicts = vec!["verdict".to_owned()];
    for row in shown(rows) {
        lines.push(cells(row));
        verdicts.push(verdict(row));
        let rate =
            row.rates(3).map(|[a, b]| ("rate".to_owned(), [a, b, String::new(), String::new()]));
        let own = row.reported.iter().map(|own| (own.metric.to_string(), reported::figures(own)));
        for (name, [a, b, ratio, interval]) in rate.into_iter().chain(own) {
            lines.push([format!("  {name}"), a, b, ratio, interval]);
            verdicts.push(String::new());
        }
    }
    let line = |(line, verdict)| format!("{line}  {verdict}").trim_end().to_owned() + "\n";
    aligned(&lines).zip(verdicts).map(line).collect()
}

/// The verdicts as text.
pub fn table(Decided { comparison, decision, .. }: &Decided) -> String {
    let mut text = format!("\nA: {}\nB: {}\n\n", comparison.a, comparison.b);
    text += &rows(&comparison.results);
    // Writing to a string cannot fail.
    for row in shown(&comparison.results) {
        if let Some(reason) = row.reason.as_ref().filter(|r| r.contains('\n')) {
            let _ = writeln!(text, "\n{}: {}", row.name, reason.replace('\n', "\n    "));
        }
    }
    text.extend(comparison.profiles.iter().map(functions));
    text.push_str(&moves(comparison));
    let bold = Style::new().bold();
    text.extend(decision.notes.iter().map(|note| format!("\n{note}\n")));
    let _ = write!(text, "\n{bold}{}.{bold:#}", decision.headline);
    text.extend(decision.proof().map(|proof| format!(" {proof}")));
    for metric in Metric::measurable() {
        if let Some(tally) = comparison.tally(metric) {
            let _ = write!(text, " {}: {tally}.", metric.title());
        }
    }
    let samplings = Vec::from_iter(comparison.samplings().iter().map(ToString::to_string));
    if !samplings.is_empty() {
        let _ = write!(text, " Method: {}.", samplings.join(", "));
    }
    text
}

/// Lines of a name and its figures, in columns.
pub fn columns<const N: usize>(lines: &[[String; N]]) -> String {
    aligned(lines).map(|line| line + "\n").collect()
}

fn aligned<const N: usize>(lines: &[[String; N]]) -> impl Iterator<Item = String> {
    let widest = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths = Vec::from_iter((0..N).map(|column| widest(column).unwrap_or(0)));
    lines.iter().map(move |line| {
        let cells = line.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            // A formatting width has 16 bits, and a name may be longer.
            let padding = " ".repeat(width - cell.chars().count());
            if column == 0 { format!("{cell}{padding}") } else { format!("  {padding}{cell}") }
        });
        cells.collect()
    })
}

fn cells(row: &Row) -> [String; 5] {
    let name = match row.metric {
        Metric::Time => row.name.clone(),
        metric => format!("{} ({metric})", row.name),
    };
    let [a, b, ratio, interval] = row.figures(3).unwrap_or_default();
    [visible(&name), a, b, ratio, interval]
}

fn verdict(row: &Row) -> String {
    let style = match row.verdict {
        _ if row.outcome != Outcome::Pass => AnsiColor::Red.on_default().bold(),
        Verdict::Improved => AnsiColor::Green.on_default(),
        Verdict::Inconclusive | Verdict::Accepted => AnsiColor::Yellow.on_default(),
        _ => Style::new(),
    };
    let reason = row.reason.as_ref().filter(|reason| !reason.contains('\n'));
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    let blocks = if row.blocks_unexpectedly() { " (blocks)" } else { "" };
    format!("{style}{}{blocks}{style:#}{reason}", row.verdict)
}

fn functions(profile: &Profile) -> String {
    let heading = [&format!("where {} spends an iteration", profile.name), "A", "B", "change"];
    let lines = profile::lines(profile, MOST_FUNCTIONS).into_iter();
    let lines = lines.map(|line| [format!("  {:.100}", line.name), line.a, line.b, line.change]);
    format!("\n{}", columns(&Vec::from_iter([heading.map(String::from)].into_iter().chain(lines))))
}

fn moves(comparison: &Comparison) -> String {
    let mut lines = Vec::from_iter(
        comparison.moved.iter().take(MOST_MOVES).map(|moved| format!("  {moved}\n")),
    );
    if comparison.moved.len() > MOST_MOVES {
        lines.push(format!("  and {} more\n", comparison.moved.len() - MOST_MOVES));
    }
    if lines.is_empty() { String::new() } else { format!("\nWhat else moved:\n{}", lines.concat()) }
}
