//! `benchgate bisect`: which commit made it slower.

use anyhow::Result;
use benchgate_build::Revision;
use benchgate_stats::FORMAT_VERSION;
use benchgate_stats::decision::{Decided, Policy};
use benchgate_system::{Exit, print};
use serde_json::json;

use crate::options::Options;
use crate::project::Project;
use crate::report_folder::ReportFolder;
use crate::search::Outcome;
use crate::search::bisect::{Bisection, bisect};

/// Find the commit that made the benchmarks slower
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate bisect v1.0 HEAD
  benchgate bisect v1.0 HEAD --filter parse --profile

An interrupted search resumes when the same command is run again.
Exit codes: 0 none found, 1 found, 2 bad usage or input,
3 the ends could not be measured, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// A revision that is fast
    good: String,
    /// A later revision that is slow
    bad: String,
    /// Forget what an interrupted search has learnt
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let reports = ReportFolder::clear(&args.options, &[])?;
    let project = Project::open(&args.options)?;
    let repository = &project.repository;
    let (good, bad) = (repository.resolve(&args.good)?, repository.resolve(&args.bad)?);
    repository.require_order(&good, &bad)?;
    let lab = project.lab()?;
    let found = bisect(&lab, repository, [&good, &bad], args.restart)?;
    let evidence = Decided::new(found.evidence.clone(), Policy::default());
    reports.write_html(&evidence)?;

    let mut next = None;
    if let (Some(base), Some(last), Outcome::Found | Outcome::Range) =
        (&found.base, found.commits.last(), found.outcome)
        && !found.evidence.moved.is_empty()
    {
        next = Some(format!("benchgate blame {:.10} {:.10}", base.id(), last.id()));
    }
    print(&match json {
        true => json!({
            "format": FORMAT_VERSION,
            "outcome": found.outcome,
            "commits": Vec::from_iter(found.commits.iter().map(Revision::id)),
            "benchmarks": found.explained,
            "unexplained": found.unexplained,
            "skipped": found.skipped,
            "next": next,
        })
        .to_string(),
        false => text(&evidence, &found, next),
    })?;
    Ok(found.outcome.exit(args.options.strict))
}

fn text(evidence: &Decided, found: &Bisection, next: Option<String>) -> String {
    let mut lines = vec![benchgate_reports::table(evidence), String::new()];
    lines.push(String::from(match found.outcome {
        Outcome::Found => "The slowdown came with this commit:",
        Outcome::Range => "The slowdown came with one of these commits; only the last can be measured:",
        Outcome::None => "Nothing is slower at the bad end, so no commit is to blame.",
        Outcome::Inconclusive if found.commits.is_empty() => {
            "It is not clear that the ends differ. A larger --budget or --threshold may settle it."
        }
        Outcome::Inconclusive => {
            "The search ended here, but this is not clearly slower than its parent. The slowdown may be \
             spread over many commits, or need a larger --budget:"
        }
    }));
    let commit =
        |c: &Revision| format!("  {} {}", c.id(), c.subject.summary.as_deref().unwrap_or_default());
    lines.extend(found.commits.iter().map(commit));
    if !found.explained.is_empty() && !found.unexplained.is_empty() {
        lines.push(
            "It does not explain all of these, so bisect again from that commit on:".to_owned(),
        );
        lines.extend(found.unexplained.iter().map(|symptom| format!("  {symptom}")));
    }
    lines.extend(next.map(|command| {
        format!("Dependencies moved with it. To see if one is the cause, run\n  {command}")
    }));
    lines.join("\n")
}
