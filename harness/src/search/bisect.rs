//! Which commit made it slower.
//!
//! Each candidate is measured against GOOD, and is bad if it has half of the slowdown. So the
//! machine's drift over a long search does not matter, and no mistake is passed on to a later step.

use std::collections::HashMap;

use anyhow::Result;
use benchgate_build::{Build, Repository, Revision};
use benchgate_measure::Settings;
use benchgate_stats::Comparison;
use benchgate_system::say;

use super::journal::Journal;
use super::{Outcome, Symptom, compare_ends, if_it_builds, midpoint, symptom};
use crate::project::Lab;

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
    pub(crate) explained: Vec<Symptom>,
    /// What else is worse at the bad end, or is much worse there.
    pub(crate) unexplained: Vec<Symptom>,
    pub(crate) skipped: Vec<String>,
    /// The culprit against its parent, or else the two ends.
    pub(crate) evidence: Comparison,
}

struct Search<'a> {
    lab: &'a Lab<'a>,
    repository: &'a Repository,
    journal: Journal,
    /// Only the last comparison is profiled.
    unprofiled: Settings,
    reference: Build,
    /// The latest good and bad builds, by commit.
    kept: HashMap<String, Build>,
}

pub(crate) fn bisect(
    lab: &Lab<'_>,
    repository: &Repository,
    [good, bad]: [&Revision; 2],
    restart: bool,
) -> Result<Bisection> {
    if restart {
        Journal::open(lab, good, bad).discard();
    }
    let mut search = Search {
        lab,
        repository,
        journal: Journal::open(lab, good, bad),
        unprofiled: Settings { profiler: None, ..lab.settings.clone() },
        reference: lab.workshop.build_revision(good)?,
        kept: HashMap::new(),
    };
    let journal = &mut search.journal;
    if journal.followed.is_empty() {
        let build = lab.workshop.build_revision(bad)?;
        match compare_ends(lab, &search.reference, &build)? {
            (_, Ok(symptoms)) => {
                (journal.at_the_end, journal.followed) = (symptoms.clone(), symptoms)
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
        (journal.good, journal.bad) = (vec![good.id().to_owned()], bad.id().to_owned());
        search.kept.insert(bad.id().to_owned(), build);
    } else {
        say!("Resuming an earlier search; --restart begins again");
    }
    let commits = search.narrow()?;
    let bisection = search.confirm(commits)?;
    search.journal.discard();
    Ok(bisection)
}

impl Search<'_> {
    /// Gives the commits that are left. The last is bad, and none of the others can be measured.
    fn narrow(&mut self) -> Result<Vec<Revision>> {
        loop {
            self.journal.save()?;
            let Journal { good, bad, skipped, .. } = &self.journal;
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
        let (id, journal) = (commit.id().to_owned(), &mut self.journal);
        let Some(build) = if_it_builds(self.lab.workshop.build_revision(commit))? else {
            journal.skipped.push(id);
            return Ok(());
        };
        let reading =
            symptom::read(&self.reference, &build, &journal.followed, HALF, &self.unprofiled)?;
        let slow = [reading.present, reading.likely].concat();
        let label = &commit.subject.label;
        if !reading.is_usable {
            say!("Stepping over {label}, whose benchmarks could not be compared");
            journal.skipped.push(id.clone());
        } else if slow.is_empty() {
            say!("{label} is good");
            journal.good.push(id.clone());
        } else {
            say!("{label} is bad: {}", slow[0]);
            // Benchmarks may have different culprits. This follows the earliest.
            if journal.followed.iter().any(|followed| slow.iter().any(|s| s.is_same_as(followed))) {
                journal.followed.retain(|followed| slow.iter().any(|s| s.is_same_as(followed)));
            }
            journal.bad.clone_from(&id);
        }
        self.kept.insert(id, build);
        self.kept.retain(|id, _| *id == journal.bad || Some(id) == journal.good.last());
        Ok(())
    }

    fn take_build(&mut self, commit: &Revision) -> Result<Build> {
        self.kept.remove(commit.id()).map_or_else(|| self.lab.workshop.build_revision(commit), Ok)
    }

    fn confirm(&mut self, commits: Vec<Revision>) -> Result<Bisection> {
        let first_bad = self.take_build(&commits[commits.len() - 1])?;
        // The first commit of a merged history has no parent, and a branch may start from a broken one.
        let mut base = self.repository.resolve(&self.journal.good[0])?;
        let mut before = None;
        if let Some(parent) = self.repository.parent(&commits[0])?.filter(|p| p.id() != base.id()) {
            before = if_it_builds(self.take_build(&parent))?;
            base = if before.is_some() { parent } else { base };
        }
        say!("Confirming against {}", base.subject);
        let (before, followed) =
            (before.as_ref().unwrap_or(&self.reference), &self.journal.followed);
        let reading =
            symptom::read(before, &first_bad, followed, CONFIRMING_SHARE, &self.lab.settings)?;
        let explained = reading.present;
        let is_explained = |whole: &&Symptom| {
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
                .journal
                .at_the_end
                .iter()
                .filter(|s| !is_explained(s))
                .cloned()
                .collect(),
            explained,
            skipped: self.journal.skipped.clone(),
            evidence: reading.comparison,
        })
    }
}
