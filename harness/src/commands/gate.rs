//! `benchgate gate`: whether the work tree may be merged or released.

use std::path::PathBuf;

use anyhow::Result;
use benchgate_build::Repository;
use benchgate_stats::Row;
use benchgate_stats::decision::{Decided, Difference, Outcome};
use benchgate_system::{Exit, print, say};

use crate::gate::base::Base;
use crate::gate::last::LastGate;
use crate::gate::{self, Flags, merge};
use crate::project::{self, Project};
use crate::report_folder::ReportFolder;

/// Pass a pull request or a release only if it is shown to be no slower
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate gate                     the work tree against its merge base
  benchgate gate --release           against the last release tag
  benchgate gate --merge 1.json 2.json   one decision from the results of two shards

Exit codes: 0 clear, 1 a regression, 2 bad usage or input,
3 a benchmark failed, or was removed or changed, 4 a slowdown was not ruled out")]
pub(super) struct Args {
    /// Measure nothing, and decide these saved results again as one
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["release", "base", "shard", "filter", "threshold", "budget", "total", "metrics"])]
    merge: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) flags: Flags,
}

/// `arguments` is the whole command line, which `accept` will repeat.
pub(super) fn run(args: &Args, arguments: Vec<String>, json: bool) -> Result<Exit> {
    let options = &args.flags.options;
    let reports = ReportFolder::clear(options, &args.merge)?;
    let repository = Repository::discover(&project::start_folder(options)?).ok();
    repository.iter().for_each(LastGate::forget);
    let result =
        decide(args, repository.as_ref()).inspect_err(|error| reports.write_error(error))?;

    reports.write_all(&result)?;
    print(&match json {
        true => serde_json::to_string(&result)?,
        false => benchgate_reports::table(&result),
    })?;
    advise(&result);
    let exit = result.decision.outcome.into();
    let last = LastGate { folder: project::current_folder()?, arguments, result };
    if let Some(Err(error)) = repository.map(|repository| last.save(&repository)) {
        say!("warning: `benchgate accept` will need --size or --change: {error:#}");
    }
    Ok(exit)
}

/// Makes sure that a command line that cannot be read leaves no older report either.
pub(super) fn replace_reports(arguments: &[String], error: &anyhow::Error) {
    let attached = arguments.iter().find_map(|word| word.strip_prefix("--out="));
    let apart = arguments.windows(2).find(|pair| pair[0] == "--out").map(|pair| &*pair[1]);
    let out = attached.or(apart).map(|dir| format!("--out={dir}"));
    let readable = Vec::from_iter(["benchgate", "gate"].map(String::from).into_iter().chain(out));
    // Results that were to be merged are kept.
    let inputs = Vec::from_iter(arguments.iter().map(PathBuf::from));
    let folder =
        super::gate_args(&readable).map(|it| ReportFolder::clear(&it.flags.options, &inputs));
    if let Some(Ok(reports)) = folder {
        reports.write_error(error);
    }
}

fn decide(args: &Args, repository: Option<&Repository>) -> Result<Decided> {
    if !args.merge.is_empty() {
        return merge::decide_again(&args.merge, &args.flags, repository);
    }
    let project = Project::open(&args.flags.options)?;
    gate::run(&project, &args.flags, Base::find(&project, &args.flags)?, None)
}

fn advise(result: &Decided) {
    let comparison = &result.comparison;
    let has = |outcome| comparison.results.iter().any(|row| row.outcome == outcome);
    if let (true, Some(base)) = (has(Outcome::Regression), &comparison.a.commit) {
        let search = if comparison.moved.is_empty() { "bisect" } else { "blame" };
        if comparison.b.commit.as_ref() == Some(base) {
            say!("Blocked. The cause is in your uncommitted changes");
        } else {
            say!("Blocked. To find the cause: benchgate {search} {base:.10} HEAD");
            if comparison.b.dirty {
                say!("To see if it is in your uncommitted changes: benchgate ab HEAD");
            }
        }
    }
    if has(Outcome::Inconclusive) {
        say!(
            "To narrow an interval, give a larger --total or --budget. To allow for noise, raise --ceiling"
        );
    }
    let is_changed = |row: &Row| row.outcome == Outcome::Failure && Difference::of(row).is_some();
    if has(Outcome::Regression) || comparison.results.iter().any(is_changed) {
        say!("If it is intended: benchgate accept --reason WHY");
    }
}
