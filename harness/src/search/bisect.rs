//! Which commit made it slower, or faster.
//!
//! Each candidate is measured against GOOD, and is bad if it has half of the slowdown. So the
//! machine's drift over a long search does not matter, and no mistake is passed on to a later step.

use std::collections::HashMap;

use anyhow::Result;
use benchgate_build::{Build, Repository, Revision};
use benchgate_measure::Settings;
use benchgate_stats::Comparison;
use benchgate_system::say;

use super::checkpoint::Checkpoint;
use super::{Change, Direction, Outcome, change, compare_ends, if_it_builds, midpoint};
use crate::benches;
use crate::matrix::Cell;
use crate::project::Runner;

const HALF: f64 = 0.5;
/// The culprit need not explain everything, but it must be more than a step of a slow drift.
const CONFIRMING_SHARE: f64 = 0.25;

pub(crate) struct Bisection {
    pub(crate) outcome: Outcome,
    /// The culprit, or the commits that it is among.
    pub(crate) commits: Vec<Revision>,
    /// The last good commit.
    pub(crate) base: Option<Revision>,
    /// What the culprit does.
    pub(crate) explained: Vec<Change>,
    /// What else is worse at the bad end, or is much worse there.
    pub(crate) unexplained: Vec<Change>,
    pub(crate) skipped: Vec<String>,
    /// The culprit against its parent, or else the two ends.
    pub(crate) evidence: Comparison,
}

struct Search<'a> {
    runner: &'a Runner<'a>,
    repository: &'a Repository,
    /// How every commit is built.
    cell: Cell,
    checkpoint: Checkpoint,
    /// Only the last comparison is profiled.
    unprofiled: Settings,
    reference: Build,
    /// The latest good and bad builds, by commit.
    kept: HashMap<String, Build>,
}

pub(crate) fn bisect(
    runner: &Runner<'_>,
    repository: &Repository,
    [good, bad]: [&Revision; 2],
    cell: &Cell,
    direction: Direction,
    restart: bool,
) -> Result<Bisection> {
    let cell = benches::for_old_commits(runner, cell, &[good], &[&repository.work_tree()?, bad])?;
    let ([reference, last], mut cells) = benches::or_each_sides_own(&[cell], |cells| {
        let build = |revision| runner.builder.build_side(&cells[0].side(revision));
        Ok([build(good)?, build(bad)?])
    })?;
    let cell = cells.remove(0);
    // The work tree's benchmarks may have been edited since, and then it is another search.
    let programs = reference.executables.programs.iter();
    let digests = Vec::from_iter(programs.filter_map(|it| Some(&it.origin.as_ref()?.digest)));
    let open =
        || Checkpoint::open(runner, [good, bad], &(&cell.configuration, direction, &digests));
    if restart {
        open().discard();
    }
    let mut search = Search {
        runner,
        repository,
        checkpoint: open(),
        cell,
        unprofiled: Settings { profiler: None, ..runner.settings.clone() },
        reference,
        kept: HashMap::new(),
    };
    let checkpoint = &mut search.checkpoint;
    if checkpoint.followed.is_empty() {
        match compare_ends(runner, &search.reference, &last, direction)? {
            (_, Ok(changes)) => {
                (checkpoint.at_the_end, checkpoint.followed) = (changes.clone(), changes)
            }
            (evidence, Err(outcome)) => {
                let (commits, explained, unexplained, skipped) = Default::default();
                return Ok(Bisection {
                    outcome,
                    commits,
                    base: None,
                    explained,
                    unexplained,
                    skipped,
                    evidence,
                });
            }
        }
        (checkpoint.good, checkpoint.bad) = (vec![good.id().to_owned()], bad.id().to_owned());
    } else {
        say!("Resuming an earlier search; --restart begins again");
    }
    search.kept.insert(bad.id().to_owned(), last);
    let commits = search.narrow()?;
    let bisection = search.confirm(commits)?;
    search.checkpoint.discard();
    Ok(bisection)
}

impl Search<'_> {
    /// Gives the commits that are left. The last is bad, and none of the others can be measured.
    fn narrow(&mut self) -> Result<Vec<Revision>> {
        loop {
            self.checkpoint.save()?;
            let Checkpoint { good, bad, skipped, .. } = &self.checkpoint;
            let good: Vec<_> =
                good.iter().map(|id| self.repository.resolve(id)).collect::<Result<_>>()?;
            let commits = self.repository.between(&good, &self.repository.resolve(bad)?)?;
            let untested = &commits[..commits.len() - 1];
            let is_broken =
                Vec::from_iter(untested.iter().map(|c| skipped.iter().any(|id| id == c.id())));
            let Some(next) = midpoint::next(&is_broken) else { return Ok(commits) };
            say!("{} commits are left", commits.len());
            self.test(&commits[next])?;
        }
    }

    fn test(&mut self, commit: &Revision) -> Result<()> {
        let (id, checkpoint) = (commit.id().to_owned(), &mut self.checkpoint);
        let Some(build) = if_it_builds(self.runner.builder.build_side(&self.cell.side(commit)))?
        else {
            checkpoint.skipped.push(id);
            return Ok(());
        };
        let reading =
            change::read(&self.reference, &build, &checkpoint.followed, HALF, &self.unprofiled)?;
        let found = [reading.present, reading.likely].concat();
        let label = &commit.subject.label;
        if !reading.is_usable {
            say!("Stepping over {label}, whose benchmarks could not be compared");
            checkpoint.skipped.push(id.clone());
        } else if found.is_empty() {
            say!("{label} is like {}", self.reference.executables.subject.label);
            checkpoint.good.push(id.clone());
        } else {
            say!("{label} has changed: {}", found[0]);
            // Benchmarks may have different culprits. This follows the earliest.
            if checkpoint
                .followed
                .iter()
                .any(|followed| found.iter().any(|s| s.is_same_as(followed)))
            {
                checkpoint.followed.retain(|followed| found.iter().any(|s| s.is_same_as(followed)));
            }
            checkpoint.bad.clone_from(&id);
        }
        self.kept.insert(id, build);
        self.kept.retain(|id, _| *id == checkpoint.bad || Some(id) == checkpoint.good.last());
        Ok(())
    }

    fn take_build(&mut self, commit: &Revision) -> Result<Build> {
        self.kept
            .remove(commit.id())
            .map_or_else(|| self.runner.builder.build_side(&self.cell.side(commit)), Ok)
    }

    fn confirm(&mut self, commits: Vec<Revision>) -> Result<Bisection> {
        let first_bad = self.take_build(&commits[commits.len() - 1])?;
        // The first commit of a merged history has no parent, and a branch may start from a broken one.
        let mut base = self.repository.resolve(&self.checkpoint.good[0])?;
        let mut before = None;
        if let Some(parent) = self.repository.parent(&commits[0])?.filter(|p| p.id() != base.id()) {
            before = if_it_builds(self.take_build(&parent))?;
            base = if before.is_some() { parent } else { base };
        }
        say!("Confirming against {}", base.subject);
        let (before, followed) =
            (before.as_ref().unwrap_or(&self.reference), &self.checkpoint.followed);
        let reading =
            change::read(before, &first_bad, followed, CONFIRMING_SHARE, &self.runner.settings)?;
        let explained = reading.present;
        let is_explained = |whole: &&Change| {
            explained.iter().any(|s| s.is_same_as(whole) && !s.is_a_part_of(whole))
        };
        Ok(Bisection {
            outcome: match commits.len() {
                _ if explained.is_empty() => Outcome::Inconclusive,
                1 => Outcome::Found,
                _ => Outcome::Range,
            },
            commits,
            base: Some(base),
            unexplained: self
                .checkpoint
                .at_the_end
                .iter()
                .filter(|s| !is_explained(s))
                .cloned()
                .collect(),
            explained,
            skipped: self.checkpoint.skipped.clone(),
            evidence: reading.comparison,
        })
    }
}
