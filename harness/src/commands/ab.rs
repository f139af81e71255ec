//! `benchgate ab`: two revisions against each other.

use benchgate_system::say;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use benchgate_results::{Row, Verdict};

use super::options::Measuring;
use benchgate_build::{ALIGNMENT_FLAGS, Build, Workshop};
use benchgate_build::{Repository, Revision};
use benchgate_measure::{self as measure, Contender, Side};
use benchgate_system as output;
use benchgate_system::{BadInput, Exit};

/// Compare the benchmarks of two revisions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate ab                        your work against the merge base
  benchgate ab HEAD --filter 'q[12]$' uncommitted changes only, two benchmarks
  benchgate ab v1.0 v1.1 --json       two tags, for a script

Exit codes: 0 no regression, 1 regression, 2 bad usage or input,
3 could not measure, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// The old revision [default: the merge base with the main branch]
    a: Option<String>,
    /// The new revision [default: the work tree, with uncommitted and untracked files]
    b: Option<String>,
    /// Where to write report.html [default: target/benchgate]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Exit with 4 if a result is inconclusive
    #[arg(long)]
    strict: bool,
    /// Do not align functions to 64 bytes in the two builds
    #[arg(long)]
    no_align: bool,
    #[command(flatten)]
    measuring: Measuring,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let folder = env::current_dir().context("cannot read the current folder")?;
    let repository = Repository::discover(&folder)?;
    let a = match &args.a {
        Some(name) => repository.resolve(name)?,
        None => repository.merge_base()?,
    };
    let b = match &args.b {
        Some(name) => repository.resolve(name)?,
        None => repository.work_tree()?,
    };
    if a.subject.commit == b.subject.commit && !b.subject.dirty {
        say!("A and B are the same code, so any difference is this machine's noise");
    }

    let workshop = Workshop::open(&repository, &folder)?;
    workshop.check_out(Side::A, &a)?;
    workshop.check_out(Side::B, &b)?;
    let out = report_dir(args, &workshop)?;
    let (old, mut others) = build(&workshop, Side::A, a, !args.no_align)?;
    let (new, others_in_b) = build(&workshop, Side::B, b, !args.no_align)?;
    others.extend(others_in_b);
    let uses_probe = !(old.programs.is_empty() && new.programs.is_empty());

    let settings = args.measuring.settings();
    let mut comparison = measure::compare(old, new, &settings)?;
    if !args.no_align {
        comparison.method.added_rustflags = ALIGNMENT_FLAGS.map(String::from).into();
    }
    let reason = "this bench target does not use benchgate-probe";
    others.retain(|name| settings.selects(name));
    others.retain(|name| comparison.results.iter().all(|row| row.name != *name));
    let skipped = |name: &String| Row::unmeasured(name, Verdict::Skipped, reason);
    comparison.results.extend(others.iter().map(skipped));

    let report = out.join("report.html");
    benchgate_reports::save_html(&comparison, &report)?;
    say!("Report: {}", report.display());
    output::print(&match json {
        true => serde_json::to_string(&comparison)?,
        false => benchgate_reports::table(&comparison),
    })?;
    if !uses_probe {
        say!("error: no bench target uses benchgate-probe; add one with `harness = false`");
    } else if let (Some(filter), true) = (&settings.filter, comparison.results.is_empty()) {
        say!("error: no benchmark matches --filter '{filter}'");
    }
    Ok(Exit::of_comparison(&comparison, args.strict))
}

/// The side, and its bench targets that cannot be measured.
fn build(
    workshop: &Workshop<'_>,
    side: Side,
    Revision { subject, .. }: Revision,
    align: bool,
) -> Result<(Contender, BTreeSet<String>)> {
    say!("Building {side}: {subject}");
    let Build { programs, other_targets } = (workshop.build(side, align))
        .with_context(|| format!("cannot build {side} ({})", subject.label))?;
    Ok((Contender { subject, programs }, other_targets))
}

/// Made before the builds, so that a bad path does not waste them.
fn report_dir(args: &Args, workshop: &Workshop<'_>) -> Result<PathBuf> {
    if let Some(dir) = &args.out {
        fs::create_dir_all(dir)
            .map_err(|error| BadInput(format!("cannot use --out {}: {error}", dir.display())))?;
        return Ok(dir.clone());
    }
    let target = env::var_os("CARGO_TARGET_DIR").filter(|dir| !dir.is_empty());
    let target = target.map_or_else(|| workshop.project_dir().join("target"), PathBuf::from);
    let dir = target.join("benchgate");
    output::create_ignored_dir(&dir).context("choose another folder with --out")?;
    Ok(dir)
}
