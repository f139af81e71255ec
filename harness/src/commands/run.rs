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
use crate::matrix::{self, Matrix};
use crate::options::Options;
use crate::project::{Lab, Project};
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
    matrix: Matrix,
    #[command(flatten)]
    options: Options,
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
    lab: Lab<'a>,
    history: History,
    machine_class: &'a str,
    tally: Tally,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let cells = args.matrix.cells()?;
    let project = Project::open(&args.options)?;
    let repository = &project.repository;
    let revisions = revisions(args, repository)?;
    let git = Checkout::discover(repository.root())?.context("the repository has gone")?;
    let machine_class = &args.machine.clone().unwrap_or_else(|| machine_class(&this_machine()));
    let history = args.location.open_or_create(Some(&git))?;
    let tally = Tally { format: FORMAT_VERSION, ..Tally::default() };
    let mut job = Job { args, repository, lab: project.lab()?, history, machine_class, tally };

    for cells in matrix::sharing_a_build(&cells) {
        let mut recorders = Vec::new();
        for cell in cells {
            let latest = job.history.latest(machine_class, &cell.settings())?;
            recorders.push(Recorder::new(cell, machine_class, latest));
        }
        for revision in &revisions {
            job.measure(revision, &git.commit(revision.id())?, &mut recorders)?;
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
    /// One commit, in cells that share its build.
    fn measure(
        &mut self,
        revision: &Revision,
        commit: &Commit,
        recorders: &mut [Recorder<'_>],
    ) -> Result<()> {
        // Commands resolve their own dependencies, and one nightly job serves both kinds of project.
        let update = self.args.update && self.lab.workshop.recipe().commands.is_none();
        let cell = recorders[0].cell;
        let mut wanting = Vec::from_iter(recorders);
        if !update && self.drop_measured(&mut wanting, commit, None)? {
            return Ok(());
        }
        let checkout = match cell.check_out(&self.lab.workshop, revision, update) {
            Ok(checkout) => checkout,
            Err(error) => return self.step_over(commit, &error),
        };
        let versions = recorder::versions(&checkout.lock().unwrap_or_default());
        if update && self.drop_measured(&mut wanting, commit, Some(&versions))? {
            return Ok(());
        }
        let build = match self.lab.workshop.build(checkout) {
            Ok(build) => Rc::new(build),
            Err(error) => return self.step_over(commit, &error),
        };
        for recorder in wanting {
            let mut record = recorder.record(self.repository, &self.lab, commit, &build)?;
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
            if !self.args.again && has.iter().any(|name| self.lab.settings.selects(name)) {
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
