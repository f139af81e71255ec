//! Finds the crates to blame, by building one revision's code with ever more of them in the other
//! revision's versions.
//!
//! ```text
//! moved     0     1     2     3     4
//! crates    -     a     ab    abc   abcd
//! time      ====  ====  ====  ==    ==       c is the culprit
//! ```
//!
//! Halving finds a step in about log n builds. Both halves are measured, so a second culprit is
//! found too. Where a combination does not build, the crates on either side of it are blamed together.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use benchgate_build::{Build, Suspect};
use benchgate_measure::Settings;
use benchgate_system::say;

use super::{Change, change, if_it_builds, midpoint};
use crate::project::Runner;

/// A culprit is named if it has this share of the whole slowdown.
const CULPRITS_SHARE: f64 = 0.125;

/// None if that cannot be measured.
pub(super) fn is_slower(
    runner: &Runner<'_>,
    changes: &[Change],
    old: &Build,
    new: &Build,
) -> Result<Option<bool>> {
    let settings = Settings { profiler: None, ..runner.settings.clone() };
    let reading = change::read(old, new, changes, CULPRITS_SHARE, &settings)?;
    Ok(reading.is_usable.then_some(!reading.present.is_empty()))
}

pub(super) struct VersionSearch<'a> {
    runner: &'a Runner<'a>,
    changes: &'a [Change],
    /// Whose code is built.
    own: &'a Rc<Build>,
    /// Whose versions it is given.
    other: &'a Rc<Build>,
    /// Whether that takes the dependencies back, and not forward.
    goes_back: bool,
    steps: Vec<&'a Suspect>,
    /// Those that this code does not build with.
    pub(super) stuck: Vec<&'a Suspect>,
    /// By how many of the steps are taken. None for one that does not build.
    builds: HashMap<usize, Option<Rc<Build>>>,
    /// Whether a slowdown was seen over some steps, and then in neither half of them, or
    /// the build with all steps could not be measured.
    pub(super) lost_track: bool,
}

impl<'a> VersionSearch<'a> {
    /// `suspects` are in the order in which they can be moved.
    pub(super) fn new(
        runner: &'a Runner<'a>,
        changes: &'a [Change],
        [own, other]: [&'a Rc<Build>; 2],
        goes_back: bool,
        suspects: &[&'a Suspect],
    ) -> Result<Self> {
        let builds = HashMap::from([(0, Some(own.clone()))]);
        let (steps, stuck) = Default::default();
        let mut search = Self {
            runner,
            changes,
            own,
            other,
            goes_back,
            steps,
            stuck,
            builds,
            lost_track: false,
        };
        search.add_what_builds(suspects)?;
        Ok(search)
    }

    /// All at once if that builds, as it mostly does, and else by halves.
    fn add_what_builds(&mut self, suspects: &[&'a Suspect]) -> Result<()> {
        if suspects.is_empty() {
            return Ok(());
        }
        let steps = [&self.steps, suspects].concat();
        if let Some(build) = self.build(&steps)? {
            self.builds.insert(steps.len(), Some(build));
            self.steps = steps;
        } else if let [suspect] = suspects {
            self.stuck.push(suspect);
        } else {
            let (first, second) = suspects.split_at(suspects.len() / 2);
            self.add_what_builds(first)?;
            self.add_what_builds(second)?;
        }
        Ok(())
    }

    fn build(&self, suspects: &[&Suspect]) -> Result<Option<Rc<Build>>> {
        let builder = &self.runner.builder;
        let names = Vec::from_iter(suspects.iter().flat_map(|s| s.moves()).map(|moved| moved.name));
        let which =
            if names.len() > 4 { format!("{} crates", names.len()) } else { names.join(", ") };
        let built =
            builder.with_versions(self.own, suspects, self.other).and_then(|mut checkout| {
                checkout.subject.label +=
                    &format!(" with {which} as in {}", self.other.executables.subject.label);
                builder.build(checkout)
            });
        Ok(if_it_builds(built)?.map(Rc::new))
    }

    fn with_moved(&mut self, at: usize) -> Result<Option<Rc<Build>>> {
        if !self.builds.contains_key(&at) {
            self.builds.insert(at, self.build(&self.steps[..at])?);
        }
        Ok(self.builds[&at].clone())
    }

    /// The build that has every version which this code can take.
    pub(super) fn all_moved(&self) -> Rc<Build> {
        self.builds[&self.steps.len()].clone().unwrap_or_else(|| self.own.clone())
    }

    /// Whether the newer versions between two numbers of steps are slower. None if that cannot be measured.
    fn is_slower(&mut self, low: usize, high: usize) -> Result<Option<bool>> {
        let Some((low, high)) = self.with_moved(low)?.zip(self.with_moved(high)?) else {
            return Ok(None);
        };
        let (old, new) = if self.goes_back { (high, low) } else { (low, high) };
        is_slower(self.runner, self.changes, &old, &new)
    }

    pub(super) fn culprits(&mut self) -> Result<Vec<&'a Suspect>> {
        let all_moved = self.steps.len();
        let is_slower = if all_moved > 0 { self.is_slower(0, all_moved)? } else { Some(false) };
        self.lost_track |= is_slower.is_none();
        if is_slower == Some(true) { self.culprits_between(0, all_moved) } else { Ok(Vec::new()) }
    }

    fn culprits_between(&mut self, low: usize, high: usize) -> Result<Vec<&'a Suspect>> {
        loop {
            let is_broken = Vec::from_iter(
                (low + 1..high).map(|at| matches!(self.builds.get(&at), Some(None))),
            );
            let Some(middle) = midpoint::next(&is_broken).map(|at| low + 1 + at) else {
                return Ok(self.steps[low..high].to_vec());
            };
            say!("{} suspects are left", high - low);
            let Some(halves) = self.is_slower(low, middle)?.zip(self.is_slower(middle, high)?)
            else {
                self.builds.insert(middle, None);
                continue;
            };
            self.lost_track |= halves == (false, false);
            let mut culprits = Vec::new();
            for (is_slower, from, to) in [(halves.0, low, middle), (halves.1, middle, high)] {
                if is_slower {
                    culprits.extend(self.culprits_between(from, to)?);
                }
            }
            return Ok(culprits);
        }
    }

    /// This code with only these crates moved.
    pub(super) fn with_only(&mut self, suspects: &[&Suspect]) -> Result<Option<Rc<Build>>> {
        let are_the_first = suspects.iter().zip(&self.steps).all(|(a, b)| std::ptr::eq(*a, *b));
        if are_the_first { self.with_moved(suspects.len()) } else { self.build(suspects) }
    }
}
