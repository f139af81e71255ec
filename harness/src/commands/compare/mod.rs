//! `benchgate compare`: results that were measured apart, from the history or from two files.

mod files;
mod history;
mod text;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};
use benchgate_stats::decision::{Decided, Policy};
use benchgate_stats::{Metric, Row, Verdict};
use benchgate_system::{BadInput, Exit, print};
use regex::Regex;

use crate::report_folder::{MARKDOWN, ReportFolder};
use crate::units::Percentage;

/// Compare two revisions from the history, or two result files of another tool
#[derive(clap::Args)]
#[command(after_help = "\
It measures nothing. Of files, it reads every format that `import` reads.

Examples:
  benchgate compare v1.0 v1.1                   two revisions that the history has
  benchgate compare HEAD --dep arrow=59,60      one revision, two versions of a dependency
  benchgate compare old.txt new.txt             from `go test -bench . -count 10`
  benchgate compare old.json new.json --out ci  with HTML, Markdown and JUnit

Exit codes: 0 no regression, 1 regression, 2 bad usage or input,
3 a benchmark failed, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// The old revision, or file
    old: PathBuf,
    /// The new one. With --dep or --setting, by default the same revision
    #[arg(required_unless_present_any = ["dep", "setting"])]
    new: Option<PathBuf>,
    /// Compare only the benchmarks whose names match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// The smallest change that matters [default: 2%; in files, 5% for one process and 10% without samples]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percentage>,
    /// Where to write report.html, report.md and junit.xml
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Exit with 4 if a result is inconclusive
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    choice: history::Choice,
}

impl Args {
    fn selects(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_match(name))
    }
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let names: [&Path; 2] = [&args.old, args.new.as_ref().unwrap_or(&args.old)];
    let inputs = names.map(Path::to_owned);
    let reports = args.out.as_ref().map(|dir| ReportFolder::clear_at(dir, &inputs)).transpose()?;
    let (mut comparison, next) = match history::is_meant(names, &args.choice)? {
        true => {
            history::compare(names.map(Path::to_string_lossy).each_ref().map(|it| &**it), args)?
        }
        false => (files::compare(names, args)?, Vec::new()),
    };
    if let Some(filter) = args.filter.as_ref().filter(|_| comparison.results.is_empty()) {
        bail!(BadInput(format!("no benchmark matches --filter '{filter}'")));
    }
    comparison.date = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
    let policy = Policy { strict: args.strict, may_compare_nothing: true, gate: None };
    let mut result = Decided::new(comparison, policy);
    if let Some(reports) = reports {
        reports.write_for_ci(MARKDOWN, &result)?;
        reports.write_html(&result)?;
    }
    if json {
        add_time_rows(&mut result.comparison.results);
        let mut object = serde_json::to_value(&result)?;
        object["next"] = next.into();
        print(&object.to_string())?;
    } else {
        let commands: String = next.iter().map(|command| format!("\n  {command}")).collect();
        let advice = if next.is_empty() { "" } else { " To measure the two side by side, run" };
        print(&format!("{}{advice}{commands}", text::text(&result)))?;
    }
    Ok(result.decision.outcome.into())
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
