//! `benchgate import`: other tools' results into the history.

use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_history::import::Results;
use benchgate_history::{Checkout, Commit, Measurement, Outcome, Run};
use benchgate_measure::this_machine;
use benchgate_stats::imported::{Evidence, Reading};
use benchgate_stats::{FORMAT_VERSION, Machine};
use benchgate_system::{BadInput, Exit, interrupt, print, say};

use super::history::source::{self, Location, blamed};

/// Add other tools' results to the history
#[derive(clap::Args)]
#[command(after_help = "\
It reads criterion's folder, the text of libtest and `go test -bench`, and the JSON of
Google Benchmark, pytest-benchmark, hyperfine, JMH and asv. If one file is bad, none is imported.

Examples:
  benchgate import target/criterion
  benchgate import .asv/results
  benchgate import bench.txt --commit v1.2 --setting features=simd")]
pub(super) struct Args {
    /// Result files, or folders of them
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The commit that was measured [default: the one that the file names, or HEAD]
    #[arg(long, value_name = "REVISION")]
    commit: Option<String>,
    /// A name for the class of machine [default: from the file's processor, or this machine's]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// Keep these results apart from those with other settings
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    setting: Vec<(String, String)>,
    #[command(flatten)]
    location: Location,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let checkout = source::checkout()?;
    let checkout = checkout.as_ref();
    let given = match (&args.commit, checkout) {
        (Some(revision), Some(checkout)) => Some(checkout.commit(revision).map_err(blamed)?),
        (Some(_), None) => return Err(BadInput("--commit needs a git repository".into()).into()),
        (None, _) => None,
    };
    let here = this_machine();
    let mut runs = Vec::new();
    for path in &args.files {
        for results in read(path)? {
            let commit = given.clone().or_else(|| commit_of(&results, checkout));
            let is_dirty = results.dirty && given.is_none();
            let mut run = into_run(results, commit, &here);
            if is_dirty {
                let shown = path.display();
                say!("{shown} is of uncommitted changes, so it gets the setting dirty=true");
                run.settings.insert("dirty".to_owned(), "true".to_owned());
            }
            run.settings.extend(args.setting.iter().cloned());
            run.machine_class = args.machine.clone().unwrap_or(run.machine_class);
            // Files keep their order, in any history that they are pulled into.
            run.measured_at_ms =
                run.measured_at_ms.max(runs.last().map_or(0, |r: &Run| r.measured_at_ms + 1));
            let count = |kind: fn(&Outcome) -> bool| {
                run.results.iter().filter(|r| kind(&r.outcome)).count()
            };
            let failed = count(|outcome| matches!(outcome, Outcome::Failed(_)));
            let skipped = count(|outcome| matches!(outcome, Outcome::Skipped(_)));
            let (shown, rows) = (path.display(), run.results.len());
            say!(
                "{shown}: {}; results: {rows}, of which {failed} failed and {skipped} skipped",
                run.tool
            );
            runs.push(run);
        }
    }
    interrupt::check()?;
    let added = args.location.open_or_create(checkout)?.add(&runs).map_err(blamed)?;
    let known = runs.len() - added;
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "added": added, "known": known })
            .to_string(),
        false => format!("Runs added: {added}. Already in the history: {known}."),
    })?;
    Ok(Exit::Pass)
}

pub(super) fn read(path: &Path) -> Result<Vec<Results>> {
    interrupt::check()?;
    Ok(benchgate_history::import::read(path).map_err(|error| BadInput(error.to_string()))?)
}

fn commit_of(results: &Results, checkout: Option<&Checkout>) -> Option<Commit> {
    let named = results.commit.as_deref();
    checkout.and_then(|git| git.commit(named.unwrap_or("HEAD")).ok()).or_else(|| {
        let now = std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
        let time = results.committed_at.unwrap_or(now);
        Some(Commit {
            id: named?.to_owned(),
            authored_at: time,
            committed_at: time,
            ..Commit::default()
        })
    })
}

fn into_run(results: Results, commit: Option<Commit>, here: &Machine) -> Run {
    let measurement = |Reading { name, metric, workload, evidence }| {
        let outcome = match evidence {
            Evidence::Samples(values) | Evidence::Iterations(values) => Outcome::Samples(values),
            Evidence::Summary { value, .. } => Outcome::Samples(vec![value]),
            Evidence::Failed(why) => Outcome::Failed(why),
            Evidence::Skipped(why) => Outcome::Skipped(why),
        };
        Measurement { name, metric, workload, outcome }
    };
    Run {
        toolchain: results.toolchain,
        settings: results.pins,
        results: results.readings.into_iter().map(measurement).collect(),
        ..Run::new(results.tool, commit, results.machine.unwrap_or_else(|| here.clone()))
    }
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
