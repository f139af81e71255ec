//! `benchgate ab`: revisions, dependency versions, settings or commands against each other.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use benchgate_build::Revision;
use benchgate_measure::Settings;
use benchgate_stats::decision::{Decided, Policy};
use benchgate_stats::{Comparison, FORMAT_VERSION, Subject};
use benchgate_system::program::{Executables, Program};
use benchgate_system::{BadInput, Exit, print, say};

use crate::config::Config;
use crate::matrix::Matrix;
use crate::options::Options;
use crate::project::{self, Project};
use crate::report_folder::ReportFolder;
use crate::variant::Variant;
use crate::{benches, gate};

/// Compare two revisions, dependency versions, toolchains, settings or commands
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate ab                          your work against the merge base
  benchgate ab HEAD --filter 'q[12]$'   uncommitted changes only, two benchmarks
  benchgate ab v1.0 v1.1 --profile      two tags, and where the time went
  benchgate ab --dep regex=1.10,1.11    one revision, two versions of a dependency
  benchgate ab --toolchain stable,beta  one revision, two compilers
  benchgate ab v1.0 --benches-from .    today's benchmarks on both sides
  benchgate ab --env THREADS=1,2,4      one build; 2 and 4 against 1
  benchgate ab --cmd './old in.txt' --cmd './new in.txt'

Exit codes: 0 no regression, 1 regression, 2 bad usage or input,
3 could not measure, 4 inconclusive under --strict")]
pub(super) struct Args {
    /// The old revision [default: the merge base with the main branch]
    a: Option<String>,
    /// The new revision [default: the work tree, with uncommitted and untracked files]
    b: Option<String>,
    /// A shell command to compare, in place of revisions; give it two or more times
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["a", "dep", "profile", "toolchain", "cargo_profile", "feature_set", "rustflags", "benches_from"])]
    cmd: Vec<String>,
    /// Name the benchmarks, and measure nothing
    #[arg(long, conflicts_with = "cmd")]
    list: bool,
    #[command(flatten)]
    matrix: Matrix,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    if args.list {
        return list(args, json);
    }
    let has_report = args.cmd.is_empty() || args.options.out.is_some();
    let reports = has_report.then(|| ReportFolder::clear(&args.options, &[])).transpose()?;
    if args.cmd.is_empty() {
        let project = Project::open(&args.options)?;
        let cells = args.matrix.cells(Some(&project.repository))?;
        let revisions = revisions(args, cells.len(), &project)?;
        let mut runner = project.runner()?;
        let profiler = runner.settings.profiler.take();
        runner.settings =
            Settings { profiler, ..args.options.settings_for_a_change(&project.config) };
        // Whoever compares a commit with itself wants to see the noise.
        runner.settings.skip_untouched &=
            !matches!(&revisions[..], [a, b] if is_the_same_code(a, b));
        let build = |cells: &[_]| Variant::build_all(&runner.builder, &revisions, cells);
        let (variants, _) = benches::or_each_sides_own(&cells, build)?;
        runner
            .require_benchmarks(variants.iter().filter_map(|variant| variant.build.as_deref()))?;
        return conclude(&variants, &runner.settings, reports, args, json);
    }
    let cells = args.matrix.cells(None)?;
    if args.cmd.len() * cells.len() < 2 {
        bail!(BadInput(
            "there is nothing to compare the command with; give --cmd twice, or --env KEY=V1,V2"
                .into()
        ));
    }
    let folder = project::current_folder()?;
    let settings = args.options.settings(&Config::find(&folder)?);
    let variants = args.cmd.iter().flat_map(|line| {
        let (tag, folder) = (if args.cmd.len() > 1 { line.as_str() } else { "" }, &folder);
        cells.iter().map(move |cell| Variant::of_command(command(line, folder), tag, cell))
    });
    conclude(&Vec::from_iter(variants), &Settings { filter: None, ..settings }, reports, args, json)
}

pub(super) fn command(line: &str, folder: &Path) -> Executables {
    Executables {
        subject: Subject { label: line.to_owned(), ..Subject::default() },
        programs: vec![Program::shell("command".to_owned(), line, folder.to_owned())],
    }
}

fn revisions(args: &Args, cells: usize, project: &Project<'_>) -> Result<Vec<Revision>> {
    let repository = &project.repository;
    if cells > 1 {
        if args.b.is_some() {
            bail!(BadInput(
                "several values of a flag such as --dep are compared on one revision; name only that"
                    .into()
            ));
        }
        return Ok(vec![repository.resolve_or_work_tree(args.a.as_deref())?]);
    }
    let (a, overruled) = match &args.a {
        Some(name) => (repository.resolve(name)?, None),
        None => gate::base::merge_base(project)?,
    };
    overruled.inspect(|note| say!("{note}"));
    let b = repository.resolve_or_work_tree(args.b.as_deref())?;
    if is_the_same_code(&a, &b) {
        say!("A and B are the same code, so any difference is this machine's noise");
        if args.matrix.has_dependencies() {
            say!("One version of a dependency holds for both sides; give two to compare them");
        }
    }
    Ok(vec![a, b])
}

fn is_the_same_code(a: &Revision, b: &Revision) -> bool {
    a.subject.commit == b.subject.commit && !b.subject.dirty
}

/// Of the last revision that is named, or of the work tree.
fn list(args: &Args, json: bool) -> Result<Exit> {
    let project = Project::open(&args.options)?;
    let revision =
        project.repository.resolve_or_work_tree(args.b.as_deref().or(args.a.as_deref()))?;
    let cell = args.matrix.only_cell(&project.repository)?;
    let runner = project.runner()?;
    let build = runner.builder.build_side(&cell.side(&revision))?;
    runner.require_benchmarks([&build])?;
    build.skipped.iter().for_each(|(name, reason)| say!("{name} is skipped: {reason}"));
    let names = benchgate_measure::list(&build.executables, &runner.settings)?;
    if let (true, Some(filter)) = (names.is_empty(), &runner.settings.filter) {
        say!("No benchmark matches --filter '{filter}'");
    }
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "benchmarks": names }).to_string(),
        false => names.join("\n"),
    })?;
    Ok(Exit::Pass)
}

fn conclude(
    variants: &[Variant],
    settings: &Settings,
    reports: Option<ReportFolder>,
    args: &Args,
    json: bool,
) -> Result<Exit> {
    let policy = Policy { strict: args.options.strict, ..Policy::default() };
    let result = Decided::new(against_the_first(variants, settings)?, policy);
    reports.map(|reports| reports.write_html(&result)).transpose()?;
    print(&match json {
        true => serde_json::to_string(&result)?,
        false => benchgate_reports::table(&result),
    })?;
    project::explain_if_empty(&result.comparison, settings);
    Ok(result.decision.outcome.into())
}

/// Of more than two, one comparison whose rows are named `benchmark [variant]`.
fn against_the_first(variants: &[Variant], settings: &Settings) -> Result<Comparison> {
    let (first, others) = (&variants[0], &variants[1..]);
    if let [second] = others {
        return first.compare(second, settings);
    }
    let total = settings.total.divided_by(others.len());
    let settings = Settings { comparisons: others.len(), total, ..settings.clone() };
    let (mut parts, mut rows) = (Vec::new(), Vec::new());
    let mut places = HashMap::new();
    for variant in others {
        say!("Comparing {} with {}", variant.tag, first.tag);
        let mut part = first.compare(variant, &settings)?;
        let tagged = |name: &mut String| *name = format!("{name} [{}]", variant.tag);
        part.profiles.iter_mut().for_each(|profile| tagged(&mut profile.name));
        for mut row in part.results.drain(..) {
            let next = places.len();
            let place = *places.entry(row.name.clone()).or_insert(next);
            tagged(&mut row.name);
            rows.push((place, row));
        }
        parts.push(part);
    }
    rows.sort_by_key(|(place, _)| *place);

    let mut whole = parts.remove(0);
    whole.b.label = Vec::from_iter(others.iter().map(|variant| variant.tag.as_str())).join("; ");
    whole.results = rows.into_iter().map(|(_, row)| row).collect();
    for mut part in parts {
        part.moved.retain(|moved| !whole.moved.contains(moved));
        whole.moved.append(&mut part.moved);
        whole.profiles.append(&mut part.profiles);
    }
    Ok(whole)
}
