//! `benchgate gate`: whether the work tree may be merged or released.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use benchgate_build::{Build, Revision};
use benchgate_measure::{Settings, exactly};
use benchgate_stats::Comparison;
use benchgate_system::{Exit, print, say};
use regex::Regex;

use crate::accepted;
use crate::options::Options;
use crate::policy::{Blocker, Policy};
use crate::project::{self, Project};
use crate::units::Day;

const RELEASE_TAG: &str = r"^v?[0-9]+(\.[0-9]+)+$";

/// Block a pull request or a release that has regressed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate gate             the work tree against its merge base
  benchgate gate --release   against the last release tag

Exit codes: 0 clear, 1 blocked by a regression, 2 bad usage or input,
3 could not measure, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// Compare with the last release tag, and not with the merge base
    #[arg(long)]
    release: bool,
    /// Compare with this revision
    #[arg(long, value_name = "REVISION", conflicts_with = "release")]
    base: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let project = Project::open(&args.options)?;
    let (repository, rules) = (&project.repository, &project.config.gate);
    let base = base(args, &project)?;
    let policy = Policy {
        accepted: accepted::since(repository, &base)?,
        advisory: rules.advisory.as_ref(),
        strict: args.options.strict || rules.strict,
        today: Day::today(),
    };
    let lab = project.lab()?;
    let checkout = lab.workshop.check_out(&repository.work_tree()?)?;
    let (old, new) = (lab.workshop.build_revision(&base)?, lab.workshop.build(checkout)?);
    lab.require_benchmarks([&old, &new])?;
    let comparison = measure(&old, &new, &lab.settings, &policy)?;

    write_reports(&comparison, policy.strict, &lab.out)?;
    print(&match json {
        true => serde_json::to_string(&comparison)?,
        false => benchgate_reports::table(&comparison),
    })?;
    project::explain_if_empty(&comparison, &lab.settings);
    let blockers = policy.blockers(&comparison);
    if let Err(error) = Blocker::save(&blockers, repository) {
        say!("warning: `benchgate accept` will need --size: {error:#}");
    }
    if !blockers.is_empty() {
        let search = if comparison.moved.is_empty() { "bisect" } else { "blame" };
        say!("Blocked. To find the cause: benchgate {search} {:.10} HEAD", base.id());
        say!("To live with it: benchgate accept --reason WHY");
    }
    Ok(policy.exit(&comparison))
}

fn base(args: &Args, project: &Project<'_>) -> Result<Revision> {
    let (repository, rules) = (&project.repository, &project.config.gate);
    match &args.base {
        Some(name) => repository.resolve(name),
        None if args.release => {
            let tags = rules.tags.clone().map_or_else(|| Regex::new(RELEASE_TAG), |t| Ok(t.0))?;
            repository.last_release(|name| tags.is_match(name))
        }
        None => repository.merge_base(rules.branch.as_deref()),
    }
}

/// Whatever would block is measured again, and the second verdict stands.
fn measure(old: &Build, new: &Build, settings: &Settings, policy: &Policy) -> Result<Comparison> {
    let judged = |settings: &Settings| {
        let mut comparison = old.compare(new, settings)?;
        comparison.results.iter_mut().for_each(|row| policy.excuse(row));
        anyhow::Ok(comparison)
    };
    let mut comparison = judged(settings)?;
    let suspects = Vec::from_iter(comparison.results.iter_mut().filter(|row| policy.suspects(row)));
    if !suspects.is_empty() {
        say!("Measuring again what would block");
        let filter = Some(exactly(suspects.iter().map(|row| &row.name))?);
        let second = judged(&Settings { filter, profiler: None, ..settings.clone() })?;
        for row in suspects {
            let mut again = second.results.iter();
            if let Some(again) = again.find(|r| (&r.name, r.metric) == (&row.name, row.metric)) {
                row.clone_from(again);
            }
        }
    }
    Ok(comparison)
}

fn write_reports(comparison: &Comparison, strict: bool, dir: &Path) -> Result<()> {
    let summary = ("summary.md", benchgate_reports::markdown(comparison));
    for (name, text) in [summary, ("junit.xml", benchgate_reports::junit(comparison, strict)?)] {
        let path = dir.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    project::write_report(comparison, dir)
}
