//! Builds a gate's two sides, and measures them.
//!
//! Where the change edits a benchmark, the base gets the edited one too, so that like is compared
//! with like. That must not let a benchmark of the base slip out. So whichever of them it leaves
//! unmeasured is compared once more, in the base's own form.

use std::collections::HashSet;

use anyhow::Result;
use benchgate_build::{BenchEdits, Build, Revision};
use benchgate_measure::{Settings, exactly, list};
use benchgate_stats::{Comparison, Row, Side, Subject, Verdict};
use benchgate_system::program::{Executables, Program};
use benchgate_system::{BadInput, interrupt, say};

use crate::matrix::Cell;
use crate::project::{Project, Runner};
use crate::{benches, variant};

/// A base that does not build is replaced by one of this many commits before it.
const OLDER_BASES: usize = 3;

const UNLIKE: &str =
    "so each side ran its own. An edit of a workload there counts as a change of speed.";

pub(super) struct Sides<'a> {
    pub(super) project: &'a Project<'a>,
    pub(super) runner: &'a Runner<'a>,
    pub(super) is_release: bool,
    /// For the summary.
    pub(super) notes: Vec<String>,
}

impl Sides<'_> {
    pub(super) fn compare(&mut self, base: Option<&Revision>, cell: &Cell) -> Result<Comparison> {
        let Runner { builder, settings } = self.runner;
        let work_tree = self.project.repository.work_tree()?;
        let ((old, new), cells) =
            benches::or_each_sides_own(std::slice::from_ref(cell), |cells| {
                let checkout = builder.check_out(&cells[0].side(&work_tree))?;
                let old = base.map(|base| self.build_base(base, &cells[0])).transpose()?;
                Ok((old, builder.build(checkout)?))
            })?;
        self.runner.require_benchmarks(old.iter().map(|(_, build)| build).chain([&new]))?;
        let Some((base, old)) = old else {
            let subject = Subject { label: "no base".to_owned(), ..Subject::default() };
            let nothing = Executables { subject, programs: Vec::new() };
            let comparison = benchgate_measure::compare(&nothing, &new.executables, settings)?;
            return Ok(variant::annotated(comparison, &new, &new, settings));
        };
        if let Some(source) = &cell.configuration.benches_from {
            let source = &source.subject.label;
            self.notes.push(match cells[0].configuration.benches_from {
                Some(_) => format!("Both sides ran the benchmarks of {source}."),
                None => {
                    format!("The benchmarks of {source} do not build, so each side ran its own.")
                }
            });
            return variant::compare(&old, &new, settings);
        }
        let edits = builder.bench_edits(&base, &work_tree)?;
        if edits == BenchEdits::None {
            return variant::compare(&old, &new, settings);
        }

        let mut side = cell.with_benches(Some(&work_tree)).side(&base);
        side.configuration.skips_broken_targets = true;
        let alike = builder.build_side(&side).inspect_err(|error| say!("warning: {error:#}"));
        interrupt::check()?;
        let Ok(alike) = alike else {
            self.notes.push(format!("The base cannot build the edited benchmarks, {UNLIKE}"));
            return variant::compare(&old, &new, settings);
        };
        let mut comparison = self.compare_alike(&old, &alike, &new)?;
        if edits == BenchEdits::Data {
            add_regressions_of_the_data(&mut comparison, variant::compare(&old, &new, settings)?);
        }
        Ok(comparison)
    }

    /// `alike` is the base with the benchmarks of `new`.
    fn compare_alike(&mut self, old: &Build, alike: &Build, new: &Build) -> Result<Comparison> {
        let settings = &self.runner.settings;
        let mut own = old.executables.clone();
        if self.is_release {
            self.leave_out_former_harnesses(&mut own, &new.executables);
        }
        let mut open = match list(&own, &Settings { shard: None, ..settings.clone() }) {
            Ok(names) => names,
            // Without its names, a removal could not be seen.
            Err(_) => {
                interrupt::check()?;
                self.notes.push(format!("The base cannot list its benchmarks, {UNLIKE}"));
                return variant::compare(old, new, settings);
            }
        };
        self.notes.push("The change edits benchmarks, so the base ran the edited ones too.".into());
        let broken = alike.skipped.keys().filter(|&name| !new.skipped.contains_key(name));
        self.notes.extend(broken.map(|name| format!("The base cannot build {name}, {UNLIKE}")));
        let mut comparison = variant::compare(alike, new, settings)?;
        let is_settled = |row: &&Row| row.estimate.is_some() || is_the_changes_fault(row);
        let rows = &comparison.results;
        let settled = HashSet::<_>::from_iter(rows.iter().filter(is_settled).map(|row| &row.name));
        open.retain(|name| !settled.contains(name));
        if let Some(shard) = &mut comparison.shard {
            // The first shard takes those that only the base has.
            let removed =
                Vec::from_iter(open.iter().filter(|it| !shard.suite.contains(it)).cloned());
            let is_ours = |name: &String| match removed.contains(name) {
                true => shard.number == 1,
                false => rows.iter().any(|row| row.name == *name),
            };
            open.retain(is_ours);
            shard.suite.extend(removed);
        }
        if !open.is_empty() {
            let only_these = Settings { shard: None, ..settings.clone() }.only(exactly(&open)?);
            let more = benchgate_measure::compare(&own, &new.executables, &only_these)?.results;
            comparison.results.retain(|row| more.iter().all(|other| other.name != row.name));
            comparison.results.extend(more);
        }
        Ok(comparison)
    }

    /// Names do not carry over from one harness to another. Before a release, the removal of each
    /// has been through a gate of its own.
    fn leave_out_former_harnesses(&mut self, old: &mut Executables, new: &Executables) {
        let harness = |program: &Program| (program.kind, program.fallback);
        let is_former =
            |it: &mut Program| new.programs.iter().all(|new| harness(new) != harness(it));
        for Program { name, .. } in old.programs.extract_if(.., is_former) {
            self.notes.push(format!(
                "The base's {name} is left out, since its harness is no longer used."
            ));
        }
    }

    /// A broken base must not block the change that mends it, nor let that change pass unmeasured.
    fn build_base(&mut self, base: &Revision, cell: &Cell) -> Result<(Revision, Build)> {
        let builder = &self.runner.builder;
        let error = match builder.build_base(&cell.side(base)) {
            Ok(build) => return Ok((base.clone(), build)),
            Err(error) if error.is::<BadInput>() || cell.configuration.benches_from.is_some() => {
                return Err(error);
            }
            Err(error) => error,
        };
        let parent = |revision: &Revision| self.project.repository.parent(revision).ok().flatten();
        for older in std::iter::successors(parent(base), parent).take(OLDER_BASES) {
            interrupt::check()?;
            say!("The base does not build, so an older commit is tried");
            if let Ok(build) = builder.build_base(&cell.side(&older)) {
                let id = base.id();
                let note =
                    format!("The base, {id:.10}, does not build. A is the last commit that does.");
                self.notes.push(note);
                return Ok((older, build));
            }
        }
        Err(error.context("the base does not build; give an older commit that does with --base"))
    }
}

/// A file that a benchmark names may be its input, or a setting of the measured code. So it must
/// not be slower with each side's own either.
fn add_regressions_of_the_data(alike: &mut Comparison, own: Comparison) {
    for mut slower in own.results.into_iter().filter(|row| row.verdict == Verdict::Regressed) {
        let is_its = |row: &&mut Row| (&row.name, row.metric) == (&slower.name, slower.metric);
        let row = alike.results.iter_mut().find(is_its);
        if let Some(row) = row.filter(|row| row.verdict > Verdict::Regressed) {
            slower.add_reason("only with the edited data");
            *row = slower;
        }
    }
}

fn is_the_changes_fault(row: &Row) -> bool {
    matches!(row.verdict, Verdict::Failed | Verdict::WrongAnswer) && row.side != Some(Side::A)
}
