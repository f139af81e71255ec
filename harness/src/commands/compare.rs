//! `benchgate compare`: two result files of other tools against each other.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_history::import::Results;
use benchgate_stats::decision::{Decided, Policy};
use benchgate_stats::judge::unpaired;
use benchgate_stats::{Comparison, Metric, Row, Subject, Verdict, change};
use benchgate_system::{BadInput, Exit, print, say};
use regex::Regex;

use super::detect::printable;
use crate::report_folder::{MARKDOWN, ReportFolder};
use crate::units::Percentage;

/// Compare two result files of another tool
#[derive(clap::Args)]
#[command(after_help = "\
It reads every format that `import` reads.

Examples:
  benchgate compare old.txt new.txt             from `go test -bench . -count 10`
  benchgate compare old.json new.json --out ci  with Markdown and JUnit

Exit codes: 0 no regression, 1 regression, 2 bad usage or input,
3 a benchmark failed, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// The old results
    old: PathBuf,
    /// The new results
    new: PathBuf,
    /// Compare only the benchmarks whose names match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// The smallest change that matters [default: 2%; 5% for one process; 10% without samples]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percentage>,
    /// Where to write report.md and junit.xml
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Exit with 4 if a result is inconclusive
    #[arg(long)]
    strict: bool,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let inputs = [args.old.clone(), args.new.clone()];
    let reports = args.out.as_ref().map(|dir| ReportFolder::clear_at(dir, &inputs)).transpose()?;
    let ((a, old), (b, new)) = (side(&args.old, args)?, side(&args.new, args)?);
    if let (Some(filter), true) = (&args.filter, old.readings.is_empty() && new.readings.is_empty())
    {
        return Err(BadInput(format!("no benchmark matches --filter '{filter}'")).into());
    }
    if let (Some(was), Some(is)) = (&old.machine, &new.machine)
        && benchgate_history::machine_class(was) != benchgate_history::machine_class(is)
    {
        say!("warning: the files come from different kinds of machine");
    }
    let threshold = args.threshold.map(|share| share.0);
    let rows = unpaired::compare(&old.readings, &new.readings, threshold);
    let machine = new.machine.unwrap_or_default();
    let policy = Policy { strict: args.strict, may_compare_nothing: true, gate: None };
    let mut result = Decided::new(Comparison { machine, ..Comparison::new(a, b, rows) }, policy);
    reports.map(|reports| reports.write_for_ci(MARKDOWN, &result)).transpose()?;
    if json {
        add_time_rows(&mut result.comparison.results);
    }
    print(&if json { serde_json::to_string(&result)? } else { text(&result) })?;
    Ok(result.decision.outcome.into())
}

fn side(path: &Path, args: &Args) -> Result<(Subject, Results)> {
    let label = path.display().to_string();
    let Ok([mut results]) = <[_; 1]>::try_from(super::import::read(path)?) else {
        return Err(BadInput(format!("{label} holds several result files; name one")).into());
    };
    results.readings.retain(|r| args.filter.as_ref().is_none_or(|filter| filter.is_match(&r.name)));
    Ok((Subject { label, commit: results.commit.clone(), ..Subject::default() }, results))
}

/// A script can count on each benchmark having a row for its time or its throughput.
fn add_time_rows(rows: &mut Vec<Row>) {
    let timed = rows.iter().filter(|row| matches!(row.metric, Metric::Time | Metric::Throughput));
    let mut timed: HashSet<_> = timed.map(|row| row.name.clone()).collect();
    for row in std::mem::take(rows) {
        if timed.insert(row.name.clone()) {
            rows.push(Row::unmeasured(
                &row.name,
                Verdict::Skipped,
                "its tool reports no time for it",
            ));
        }
        rows.push(row);
    }
}

/// Unlike a measured comparison's table, it has every metric, and says each caveat once.
fn text(Decided { comparison, decision, .. }: &Decided) -> String {
    let mut notes = Vec::new();
    let mut lines =
        vec![["benchmark", "metric", "A", "B", "change", "interval", "verdict"].map(String::from)];
    for row in &comparison.results {
        let [a, b, ratio, interval] = row.estimate.map_or_else(Default::default, |e| {
            let interval =
                (!e.low.is_nan()).then(|| format!("{} to {}", change(e.low), change(e.high)));
            [
                row.metric.quantity(e.a),
                row.metric.quantity(e.b),
                change(e.ratio),
                interval.unwrap_or_default(),
            ]
        });
        let verdict = match &row.reason {
            Some(reason) if row.estimate.is_some() => {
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
    let mut text = format!("A: {}\nB: {}\n\n", comparison.a, comparison.b);
    for [name, metric, a, b, ratio, interval, verdict] in &lines {
        text += &format!(
            "{name:w0$}  {metric:w1$}  {a:>w2$}  {b:>w3$}  {ratio:>w4$}  {interval:>w5$}  {verdict}\n"
        );
    }
    text.extend(notes.iter().zip(1..).map(|(note, number)| format!("\n[{number}] {note}")));
    format!("{}\n\n{}.", text.trim_end(), decision.headline)
}
