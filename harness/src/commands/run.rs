//! `benchgate run`: measures commits into the history.

use std::num::NonZeroUsize;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use benchgate_build::{Repository, Revision};
use benchgate_history::{Checkout, Commit, Dependencies, History, Wanted, machine_class};
use benchgate_measure::this_machine;
use benchgate_stats::FORMAT_VERSION;
use benchgate_system::{BadInput, Exit, interrupt, print, say, secrets};
use serde::Serialize;

use super::history::source::{Location, blamed};
use crate::benches;
use crate::matrix::{self, Cell, Matrix};
use crate::options::Options;
use crate::project::{Project, Runner};
use crate::recorder::{self, Recorder};
use crate::units::Pattern;

/// Measure commits, and store the results in the history
#[derive(clap::Args)]
#[command(
    mut_arg("out", |arg| arg.hide(true)),
    mut_arg("strict", |arg| arg.hide(true)),
    mut_arg("profile", |arg| arg.hide(true)),
    after_help = "\
Examples:
  benchgate run                          HEAD
  benchgate run v1.0..main --every 10    every tenth commit, and the last
  benchgate run HEAD~5.. --dep arrow=59,60
  benchgate run --update --again         with fresh dependencies, as a nightly job

Exit codes: 0 all stored, 2 bad usage or input, 3 a build or a benchmark failed"
)]
pub(super) struct Args {
    /// A revision, or OLD..NEW
    #[arg(default_value = "HEAD")]
    range: String,
    /// Only every n-th commit, and the last
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Only the commits with a matching tag
    #[arg(long, value_name = "REGEX")]
    tags: Option<Pattern>,
    /// Update a Cargo project's dependencies first, as `cargo update` does
    #[arg(long)]
    update: bool,
    /// Measure even what the history has
    #[arg(long)]
    again: bool,
    /// A name for this class of machine [default: its processor, CPUs and system]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    matrix: Matrix,
}

/// Counts are of commits in cells.
#[derive(Default, Serialize)]
struct Tally {
    format: u32,
    measured: usize,
    skipped: usize,
    problems: Vec<String>,
}

struct Job<'a> {
    args: &'a Args,
    repository: &'a Repository,
    runner: Runner<'a>,
    history: History,
    machine_class: &'a str,
    tally: Tally,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let project = Project::open(&args.options)?;
    let repository = &project.repository;
    let cells = args.matrix.cells(Some(repository))?;
    let revisions = revisions(args, repository)?;
    let git = Checkout::discover(repository.root())?.context("the repository has gone")?;
    let machine_class = &args.machine.clone().unwrap_or_else(|| machine_class(&this_machine()));
    let history = args.location.open_or_create(Some(&git))?;
    let tally = Tally { format: FORMAT_VERSION, ..Tally::default() };
    let mut job =
        Job { args, repository, runner: project.runner()?, history, machine_class, tally };

    for cells in matrix::sharing_a_build(&cells) {
        let mut recorders = Vec::new();
        for cell in cells {
            let latest = job.history.latest(machine_class, &cell.settings())?;
            recorders.push(Recorder::new(cell, machine_class, latest));
        }
        let mut chosen = None;
        for revision in &revisions {
            job.measure(revision, &git.commit(revision.id())?, &mut recorders, &mut chosen)?;
        }
    }

    let Tally { measured, skipped, problems, .. } = &job.tally;
    problems.iter().for_each(|problem| say!("error: {problem}"));
    print(&match json {
        true => serde_json::to_string(&job.tally)?,
        false => format!("Measured {measured}, and skipped {skipped} that the history has."),
    })?;
    Ok(if problems.is_empty() { Exit::Pass } else { Exit::CouldNotMeasure })
}

fn revisions(args: &Args, repository: &Repository) -> Result<Vec<Revision>> {
    let mut revisions = repository.range(&args.range)?;
    if let (Some(Pattern(pattern)), Some(tip)) = (&args.tags, revisions.last()) {
        let mut tags = repository.tags(tip, |name| pattern.is_match(name))?;
        if args.range.contains("..") {
            tags.retain(|tag| revisions.iter().any(|revision| revision.id() == tag.id()));
        }
        revisions = tags;
    }
    let Some(last) = revisions.pop() else {
        let kind = if args.tags.is_some() { "matching tag" } else { "commit" };
        bail!(BadInput(format!("{} has no {kind}", args.range)));
    };
    let every = args.every.get();
    Ok(revisions.into_iter().skip(every - 1).step_by(every).chain([last]).collect())
}

impl Job<'_> {
    /// One commit, in cells that share its build. `chosen` is that build's cell, once the first
    /// commit to be measured has settled whose benchmarks it has.
    fn measure(
        &mut self,
        revision: &Revision,
        commit: &Commit,
        recorders: &mut [Recorder<'_>],
        chosen: &mut Option<Cell>,
    ) -> Result<()> {
        // Commands resolve their own dependencies, and one nightly job serves both kinds of project.
        let update = self.args.update && self.runner.builder.options().commands.is_none();
        let mut wanting = Vec::from_iter(recorders);
        if !update && self.drop_measured(&mut wanting, commit, None)? {
            return Ok(());
        }
        let mut cell = match chosen {
            Some(cell) => cell.clone(),
            None => chosen.insert(self.choose_benches(revision, wanting[0])?).clone(),
        };
        cell.configuration.update = update;
        let built = benches::or_each_sides_own(&[cell], |cells| {
            let checkout = self.runner.builder.check_out(&cells[0].side(revision))?;
            let versions = recorder::versions(&checkout.lock().unwrap_or_default());
            if update && self.drop_measured(&mut wanting, commit, Some(&versions))? {
                return Ok(None);
            }
            self.runner.builder.build(checkout).map(Some)
        });
        let (build, benches) = match built {
            Ok((Some(build), mut cells)) => {
                (Rc::new(build), cells.remove(0).configuration.benches_from)
            }
            Ok((None, _)) => return Ok(()),
            Err(error) => return self.step_over(commit, &error),
        };
        for recorder in wanting {
            recorder.rebuild_reference(self.repository, &self.runner, benches.as_ref())?;
            let mut record = recorder.record(&self.runner, revision, commit, &build)?;
            if record.runs.is_empty() {
                record.problems.push("it has no benchmark that is selected".to_owned());
            }
            self.history.add(&record.runs).map_err(blamed)?;
            self.tally.measured += usize::from(!record.runs.is_empty());
            let at_commit = |problem| format!("{:.10}: {problem}", commit.id);
            self.tally.problems.extend(record.problems.iter().map(at_commit));
        }
        Ok(())
    }

    /// The work tree's, if the oldest commit or the reference lacks any of them.
    fn choose_benches(&self, oldest: &Revision, recorder: &Recorder<'_>) -> Result<Cell> {
        let reference = recorder.reference_commit().and_then(|id| self.repository.resolve(id).ok());
        let old = Vec::from_iter([oldest].into_iter().chain(&reference));
        let cell = recorder.cell.without_variables();
        benches::for_old_commits(&self.runner, &cell, &old, &[&self.repository.work_tree()?])
    }

    /// Leaves the cells that the history lacks, and says whether none is left.
    fn drop_measured(
        &mut self,
        recorders: &mut Vec<&mut Recorder<'_>>,
        commit: &Commit,
        dependencies: Option<&Dependencies>,
    ) -> Result<bool> {
        for recorder in std::mem::take(recorders) {
            let (machine_class, settings) = (self.machine_class, &recorder.cell.settings());
            let has =
                self.history.measured(Wanted { commit, machine_class, settings, dependencies })?;
            if !self.args.again && has.iter().any(|name| self.runner.settings.selects(name)) {
                self.tally.skipped += 1;
            } else {
                recorders.push(recorder);
            }
        }
        Ok(recorders.is_empty())
    }

    fn step_over(&mut self, commit: &Commit, error: &anyhow::Error) -> Result<()> {
        interrupt::check()?;
        say!("Stepping over {:.10}", commit.id);
        self.tally.problems.push(secrets::mask(&format!("{:.10}: {error:#}", commit.id)));
        Ok(())
    }
}
