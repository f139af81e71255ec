//! `benchgate bisect`: which commit made it slower, or faster.

use anyhow::Result;
use benchgate_build::Revision;
use benchgate_stats::decision::{Decided, Policy};
use benchgate_stats::{FORMAT_VERSION, Verdict};
use benchgate_system::{Exit, print};
use serde_json::json;

use crate::matrix::Matrix;
use crate::options::Options;
use crate::project::Project;
use crate::report_folder::ReportFolder;
use crate::search::bisect::{Bisection, bisect};
use crate::search::{Direction, Outcome};

/// Find the commit that made the benchmarks slower, or faster
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate bisect v1.0 HEAD
  benchgate bisect v1.0 HEAD --filter parse --profile
  benchgate bisect v1.0 HEAD --faster

A benchmark that old commits lack is taken from the work tree.
An interrupted search resumes when the same command is run again.
Exit codes: 0 none found, 1 found, 2 bad usage or input,
3 the ends could not be measured, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// A revision from before the change
    good: String,
    /// A later revision that has it
    bad: String,
    /// Look for a speed-up, and not for a slowdown
    #[arg(long)]
    faster: bool,
    /// Forget what an interrupted search has learnt
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    matrix: Matrix,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let reports = ReportFolder::clear(&args.options, &[])?;
    let project = Project::open(&args.options)?;
    let repository = &project.repository;
    let (good, bad) = (repository.resolve(&args.good)?, repository.resolve(&args.bad)?);
    repository.require_order(&good, &bad)?;
    let cell = args.matrix.only_cell(repository)?;
    let direction = if args.faster { Direction::Faster } else { Direction::Slower };
    let runner = project.runner()?;
    let found = bisect(&runner, repository, [&good, &bad], &cell, direction, args.restart)?;
    let evidence = Decided::new(found.evidence.clone(), Policy::default());
    reports.write_html(&evidence)?;

    let mut next = None;
    if let (Some(base), Some(last), Outcome::Found | Outcome::Range) =
        (&found.base, found.commits.last(), found.outcome)
        && !found.evidence.moved.is_empty()
        && !args.faster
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
        false => text(&evidence, &found, direction, next),
    })?;
    Ok(found.outcome.exit(args.options.strict))
}

fn text(
    evidence: &Decided,
    found: &Bisection,
    direction: Direction,
    next: Option<String>,
) -> String {
    let (change, quality) = match direction {
        Direction::Slower => ("slowdown", "slower"),
        Direction::Faster => ("speed-up", "faster"),
    };
    let mut lines = vec![benchgate_reports::table(evidence), String::new()];
    lines.push(match found.outcome {
        Outcome::Found => format!("The {change} came with this commit:"),
        Outcome::Range => {
            format!("The {change} came with one of these commits; only the last can be measured:")
        }
        Outcome::None => format!("Nothing is {quality} at the later end, so there is no commit to find."),
        Outcome::Inconclusive if found.commits.is_empty() => {
            "It is not clear that the ends differ. A larger --budget or --threshold may settle it.".into()
        }
        Outcome::Inconclusive => format!(
            "The search ended here, but this is not clearly {quality} than its parent. The {change} \
             may be spread over many commits, or need a larger --budget:"
        ),
    });
    if found.commits.is_empty() && found.evidence.has(Verdict::Improved) {
        lines.push("To find what made it faster, add --faster.".to_owned());
    }
    let commit =
        |c: &Revision| format!("  {} {}", c.id(), c.subject.summary.as_deref().unwrap_or_default());
    lines.extend(found.commits.iter().map(commit));
    if !found.explained.is_empty() && !found.unexplained.is_empty() {
        lines.push(
            "It does not explain all of these, so bisect again from that commit on:".to_owned(),
        );
        lines.extend(found.unexplained.iter().map(|change| format!("  {change}")));
    }
    lines.extend(next.map(|command| {
        format!(
            "Dependencies or settings moved with it. To see if one is the cause, run\n  {command}"
        )
    }));
    lines.join("\n")
}
