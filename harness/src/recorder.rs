//! Measures builds against the reference build of one environment, and makes runs of the results.

use std::rc::Rc;

use anyhow::Result;
use benchgate_build::{Build, Lock, Repository, Revision};
use benchgate_history::{self as history, Commit, Dependencies, Measurement, Outcome, Run};
use benchgate_measure::{Settings, exactly, this_machine};
use benchgate_stats::{Row, Verdict};
use benchgate_system::{interrupt, say};

use crate::benches;
use crate::matrix::Cell;
use crate::project::Runner;
use crate::variant::Variant;

pub(crate) struct Recorder<'a> {
    pub(crate) cell: &'a Cell,
    machine_class: &'a str,
    /// Whether it has no run yet.
    is_first: bool,
    /// The reference that the history names, until it has been built.
    stored: Option<history::Build>,
    reference: Option<(history::Build, Variant)>,
    /// Whether the build that it was last made for had the benchmarks of another revision.
    has_other_benches: bool,
}

/// What came of measuring one build.
pub(crate) struct Record {
    /// Two, if the build became the reference on the way.
    pub(crate) runs: Vec<Run>,
    /// The benchmarks that failed or changed their answer, each with the cause.
    pub(crate) problems: Vec<String>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(cell: &'a Cell, machine_class: &'a str, latest: Option<Run>) -> Self {
        let stored = latest.and_then(|run| run.reference);
        Self {
            cell,
            machine_class,
            is_first: stored.is_none(),
            stored,
            reference: None,
            has_other_benches: false,
        }
    }

    pub(crate) fn reference_commit(&self) -> Option<&str> {
        Some(&self.stored.as_ref()?.commit)
    }

    pub(crate) fn record(
        &mut self,
        runner: &Runner<'_>,
        revision: &Revision,
        commit: &Commit,
        build: &Rc<Build>,
    ) -> Result<Record> {
        let identity = history::Build {
            commit: commit.id.clone(),
            toolchain: build.toolchain.clone(),
            dependencies: versions(&build.lock),
        };
        let is_first = std::mem::take(&mut self.is_first);
        let new = Variant::of_build(build, revision, self.cell);
        let settings = Settings { spend_budget: true, profiler: None, ..runner.settings.clone() };
        let run = |reference: &history::Build, results| Run {
            toolchain: identity.toolchain.clone(),
            dependencies: identity.dependencies.clone(),
            settings: self.cell.settings(),
            machine_class: self.machine_class.to_owned(),
            reference: Some(reference.clone()),
            results,
            ..Run::new(Run::OWN_TOOL, Some(commit.clone()), this_machine())
        };
        // Marks where a series starts afresh; the points that follow carry no mark.
        let fresh = |is_fresh: bool| is_fresh.then(|| format!("since {}", commit.id));

        let (used, old) = self.reference.as_ref().map_or((&identity, &new), |(id, old)| (id, old));
        let mut rows = old.compare(&new, &settings)?.results;
        say!("{}", figures(&rows, &commit.id, &used.commit));
        let problems = rows.iter().filter_map(problem).collect();
        let stale = Vec::from_iter(rows.iter().filter(|r| self.reference.is_some() && is_stale(r)));
        let mut own = Vec::new();
        if !stale.is_empty() {
            let filter = Some(exactly(stale.iter().map(|row| &row.name))?);
            let alone = new.compare(&new, &Settings { filter, ..settings })?.results;
            for row in alone.into_iter().filter(|row| row.estimate.is_some()) {
                let failed =
                    stale.iter().any(|r| r.name == row.name && r.verdict == Verdict::Failed);
                own.extend(measurements(row, fresh(!failed)));
            }
        }
        rows.retain(|row| !own.iter().any(|own| own.name == row.name));
        let results = rows.into_iter().flat_map(|row| measurements(row, fresh(is_first)));
        let has_new_series = !own.is_empty();
        let mut runs = vec![run(used, results.collect()), run(&identity, own)];
        runs.retain(|run| !run.results.is_empty());
        if has_new_series || self.reference.is_none() {
            say!("{:.10} is the reference build from here on", commit.id);
            self.reference = Some((identity, new));
        }
        Ok(Record { runs, problems })
    }

    /// Makes sure that the reference is built, with the benchmarks of `source` if it can take them.
    pub(crate) fn rebuild_reference(
        &mut self,
        repository: &Repository,
        runner: &Runner<'_>,
        source: Option<&Revision>,
    ) -> Result<()> {
        if std::mem::replace(&mut self.has_other_benches, source.is_some()) != source.is_some() {
            let outdated = self.reference.take().map(|(identity, _)| identity);
            self.stored = self.stored.take().or(outdated);
        }
        let Some(stored) = self.stored.take() else { return Ok(()) };
        let rebuild = |cells: &[Cell]| {
            let mut revision = repository.resolve(&stored.commit)?;
            revision.subject.label = "the reference".to_owned();
            let checkout =
                runner.builder.check_out(&cells[0].without_variables().side(&revision))?;
            runner.builder.restore_versions(&checkout, &stored.dependencies)?;
            Ok(Variant::of_build(&Rc::new(runner.builder.build(checkout)?), &revision, &cells[0]))
        };
        match benches::or_each_sides_own(&[self.cell.with_benches(source)], rebuild) {
            Ok((variant, _)) => self.reference = Some((stored, variant)),
            Err(error) => {
                interrupt::check()?;
                say!("warning: the reference build {:.10} is replaced: {error:#}", stored.commit);
            }
        }
        Ok(())
    }
}

/// What one commit's rows show against the reference.
fn figures(rows: &[Row], commit: &str, reference: &str) -> String {
    let heading = format!("{commit:.10} against the reference {reference:.10}:");
    format!("{heading}\n{}", benchgate_reports::rows(rows))
}

pub(crate) fn versions(lock: &Lock) -> Dependencies {
    let mut versions = Dependencies::new();
    for dependency in lock.dependencies() {
        versions.entry(dependency.name.clone()).or_default().insert(dependency.exact_version());
    }
    versions
}

/// Whether the reference may be why it was not compared.
fn is_stale(row: &Row) -> bool {
    row.estimate.is_none() && row.verdict != Verdict::Skipped && !row.timed_out
}

fn problem(row: &Row) -> Option<String> {
    matches!(row.verdict, Verdict::Failed | Verdict::WrongAnswer)
        .then(|| format!("{}: {}", row.name, row.reason.as_deref().unwrap_or_default()))
}

/// Nothing for a benchmark that only the reference has.
fn measurements(row: Row, workload: Option<String>) -> Vec<Measurement> {
    let outcome = match row.verdict {
        _ if row.estimate.is_some() => Outcome::Pairs(row.samples),
        Verdict::Missing => return Vec::new(),
        Verdict::Skipped => Outcome::Skipped(row.reason.unwrap_or_default()),
        _ => Outcome::Failed(row.reason.unwrap_or_default()),
    };
    // As plain values, since the reference may lack the metric, or have a zero with no ratio to it.
    let reported = row.reported.iter().filter(|own| own.b.is_some()).map(|own| {
        (own.metric, Outcome::Samples(own.samples.iter().filter_map(|sample| sample.b).collect()))
    });
    let measurement = |(metric, outcome)| Measurement {
        name: row.name.clone(),
        metric,
        workload: workload.clone(),
        outcome,
    };
    [(row.metric, outcome)].into_iter().chain(reported).map(measurement).collect()
}
