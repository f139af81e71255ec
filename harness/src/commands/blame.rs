//! `benchgate blame`: whether the code, a dependency, the toolchain or a setting made it slower.

use anyhow::Result;
use benchgate_stats::FORMAT_VERSION;
use benchgate_stats::decision::{Decided, Policy};
use benchgate_system::{Exit, print};

use crate::matrix::Matrix;
use crate::options::Options;
use crate::project::Project;
use crate::report_folder::ReportFolder;
use crate::search::Outcome;
use crate::search::blame::{Blame, Cause, blame};

/// Find what made the benchmarks slower: your code, a dependency, the toolchain or the profile
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate blame v1.0 HEAD
  benchgate blame HEAD        after a `cargo update` that is not committed yet
  benchgate blame v1.0 HEAD --toolchain 1.90.0,stable    the first value is GOOD's

Exit codes: 0 nothing is slower, 1 a cause was found, 2 bad usage or input,
3 the ends could not be measured, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// A revision that is fast
    good: String,
    /// A revision that is slow [default: the work tree]
    bad: Option<String>,
    /// Run `cargo update` on the slow revision first, as a nightly job does
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    matrix: Matrix,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let reports = ReportFolder::clear(&args.options, &[])?;
    let project = Project::open(&args.options)?;
    let good = project.repository.resolve(&args.good)?;
    let bad = project.repository.resolve_or_work_tree(args.bad.as_deref())?;
    let mut cells = args.matrix.two_cells(&project.repository)?;
    cells[1].configuration.update = args.update;
    let runner = project.runner()?;
    let found = blame(&runner, [&good, &bad], &cells)?;
    let evidence = Decided::new(found.evidence.clone(), Policy::default());
    reports.write_html(&evidence)?;
    if json {
        let mut object = serde_json::to_value(&found)?;
        object["format"] = FORMAT_VERSION.into();
        print(&object.to_string())?;
    } else {
        print(&text(&evidence, &found))?;
    }
    Ok(found.outcome.exit(args.options.strict))
}

fn text(evidence: &Decided, found: &Blame) -> String {
    let mut lines = vec![benchgate_reports::table(evidence), String::new()];
    let mut list = |heading: &str, items: Vec<String>| {
        lines.push(heading.to_owned());
        lines.extend(items.iter().map(|item| format!("  {item}")));
    };
    let [culprits, inseparable] = [&found.culprits, &found.inseparable]
        .map(|moves| moves.iter().map(ToString::to_string).collect());
    let words = |cause: &Cause| match cause {
        Cause::Setting(setting) => format!("the {setting}"),
        Cause::Dependency => "the dependencies".to_owned(),
        Cause::Code | Cause::Both => "the project's own code".to_owned(),
    };
    match (found.outcome, &found.causes[..]) {
        (Outcome::None, _) => list("Nothing is slower, so nothing is to blame.", Vec::new()),
        (Outcome::Inconclusive, _) => {
            list("No cause stood out from the noise. A larger --budget may find one.", Vec::new());
        }
        (_, []) => {}
        (_, [Cause::Code]) => {
            let text = "The cause is the project's own code. `benchgate bisect` finds the commit.";
            list(text, Vec::new());
        }
        (_, causes) => {
            let places = Vec::from_iter(causes.iter().map(words)).join(" and in ");
            list(&format!("The cause is in {places}:"), culprits);
        }
    }
    if !found.inseparable.is_empty() {
        list(
            "A cause is in the project's own code or in these, which cannot be built apart from it:",
            inseparable,
        );
    }
    match found.pinning_restores {
        Some(true) => list("Pinning brings the speed back:", found.pins.clone()),
        Some(false) => list("Pinning brings only a part of the speed back:", found.pins.clone()),
        None if found.pins.is_empty() => {}
        None => list(
            "The slow revision does not build with just these pinned to their old versions.",
            Vec::new(),
        ),
    }
    lines.join("\n")
}
