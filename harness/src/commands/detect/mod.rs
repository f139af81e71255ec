//! `benchgate detect`: the changes in the history, or in series from a file.

mod issues;
mod output;

use std::fs;
use std::path::{Path, PathBuf};

use crate::github::Service;
use anyhow::Result;
use benchgate_history::import::series::Origin;
use benchgate_stats::timeline::{State, Timeline};
use benchgate_system::{BadInput, Exit, print};

pub(super) use self::output::printable;
use super::history::source::{self, Search};
use super::hosting;

/// Find steps and drift in the history
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  benchgate detect                       what got worse, and what to run next
  benchgate detect --github owner/name   and keep an issue for each finding
  benchgate detect --series times.jsonl  lines of {"name": "parse", "values": [1.0, 1.1]}

Exit codes: 0 no open finding, 1 an open finding, 2 bad usage or input,
3 the history or GitHub failed, 4 an unconfirmed finding under --strict"#)]
pub(super) struct Args {
    /// Search these JSON lines instead of the history
    #[arg(long, value_name = "FILE", conflicts_with_all = ["history", "branch", "github"])]
    series: Option<PathBuf>,
    /// Keep one issue for each finding in this repository, with the token in GITHUB_TOKEN
    #[arg(long, value_name = "OWNER/NAME", value_parser = hosting::repository, conflicts_with_all = ["filter", "threshold"])]
    github: Option<String>,
    /// Where to write findings.md
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Exit with 4 if a finding is unconfirmed
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    search: Search,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let tracker =
        args.github.as_ref().map(|name| hosting::tracker(Service::GitHub, name)).transpose()?;
    let (timeline, origins) = match &args.series {
        Some(file) => {
            of_file(file, &args.search).map(|(timeline, lines)| (timeline, Some(lines)))?
        }
        None => (args.search.timeline(source::checkout()?.as_ref())?, None),
    };
    if let Some(dir) = &args.out {
        let text = benchgate_reports::findings_markdown(&timeline);
        (fs::create_dir_all(dir).and_then(|()| fs::write(dir.join("findings.md"), text)))
            .map_err(|error| BadInput(format!("cannot use --out {}: {error}", dir.display())))?;
    }
    // First, so that the findings are in the log even if GitHub fails.
    if !json {
        print(&output::text(&timeline))?;
    }
    let synced = tracker.map(|tracker| issues::sync(&tracker, &timeline)).transpose()?;
    if json {
        print(&output::json(&timeline, origins.as_deref(), synced).to_string())?;
    }
    Ok(match timeline.findings.iter().map(|finding| finding.state).min() {
        Some(State::Open) => Exit::Regression,
        Some(State::Unconfirmed) if args.strict => Exit::Inconclusive,
        _ => Exit::Pass,
    })
}

fn of_file(file: &Path, search: &Search) -> Result<(Timeline, Vec<Origin>)> {
    let shown = file.display();
    let bytes =
        fs::read(file).map_err(|error| BadInput(format!("cannot read {shown}: {error}")))?;
    let (environments, origins) =
        benchgate_history::import::series::read_lines(&bytes, |name| search.selects(name))
            .map_err(|error| BadInput(format!("{shown}, {error}")))?;
    Ok((search.detect(environments, Vec::new())?, origins))
}
