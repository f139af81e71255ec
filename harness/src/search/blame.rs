//! Whether the project's code or a dependency made it slower, and which dependency.

use std::rc::Rc;

use anyhow::Result;
use benchgate_build::{Build, Revision, Suspect};
use benchgate_stats::{Comparison, Move};
use benchgate_system::say;
use serde::Serialize;

use super::ladder::{self, Ladder};
use super::{Outcome, Symptom, compare_ends};
use crate::project::Lab;

#[derive(Serialize)]
pub(crate) struct Blame {
    pub(crate) outcome: Outcome,
    pub(crate) cause: Option<Cause>,
    pub(crate) culprits: Vec<Move>,
    /// Crates that may share the code's blame, since neither revision builds with the other's version.
    pub(crate) inseparable: Vec<Move>,
    /// Whether BAD is as fast as GOOD with the culprits' old versions. None if it does not build so.
    pub(crate) pinning_restores: Option<bool>,
    /// The commands that pin them.
    pub(crate) pins: Vec<String>,
    /// What is worse in BAD.
    pub(crate) benchmarks: Vec<Symptom>,
    /// The two ends.
    #[serde(skip)]
    pub(crate) evidence: Comparison,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Cause {
    Code,
    Dependency,
    Both,
}

/// With `update`, BAD's dependencies are first updated as far as its manifests allow.
pub(crate) fn blame(lab: &Lab<'_>, [good, bad]: [&Revision; 2], update: bool) -> Result<Blame> {
    let workshop = &lab.workshop;
    let (good, mut bad) = (workshop.check_out(good)?, workshop.check_out(bad)?);
    if update {
        workshop.update_dependencies(&bad)?;
        bad.subject.label += ", updated";
    }
    let (good, bad) = (Rc::new(workshop.build(good)?), Rc::new(workshop.build(bad)?));
    let (evidence, symptoms) = compare_ends(lab, &good, &bad)?;
    let mut blame = Blame {
        outcome: symptoms.as_ref().err().copied().unwrap_or(Outcome::Found),
        cause: None,
        culprits: Vec::new(),
        inseparable: Vec::new(),
        pinning_restores: None,
        pins: Vec::new(),
        benchmarks: symptoms.unwrap_or_default(),
        evidence,
    };
    if blame.outcome == Outcome::Found {
        search(lab, &good, &bad, &mut blame)?;
    }
    Ok(blame)
}

fn search(lab: &Lab<'_>, good: &Rc<Build>, bad: &Rc<Build>, blame: &mut Blame) -> Result<()> {
    let symptoms = &blame.benchmarks;
    let is_slower = |old: &Build, new: &Build| ladder::is_slower(lab, symptoms, old, new);
    let suspects = benchgate_build::suspects(good, bad, lab.workshop.recipe())?;
    say!("{} crates moved", suspects.iter().map(|suspect| suspect.crates.len()).sum::<usize>());

    let mut back = Ladder::new(lab, symptoms, [bad, good], true, &Vec::from_iter(&suspects))?;
    let mut culprits = back.culprits()?;
    let mut lost_track = back.lost_track;
    if !culprits.is_empty() {
        say!("Checking that the old versions bring the speed back");
        let pinned = back.with_only(&culprits)?;
        let is_still_slower = pinned.map(|pinned| is_slower(good, &pinned)).transpose()?;
        blame.pinning_restores = is_still_slower.flatten().map(|is_slower| !is_slower);
    }

    // With every old version that it can take, is BAD still slower?
    let oldest = back.top();
    let mut code_is_slower = blame.pinning_restores != Some(true)
        && (Rc::ptr_eq(&oldest, bad) || is_slower(good, &oldest)? != Some(false));
    if code_is_slower && !back.stuck.is_empty() {
        // BAD needs these crates' new versions, but GOOD may build with them too.
        let stuck = Vec::from_iter(back.stuck.iter().rev().copied());
        let mut forward = Ladder::new(lab, symptoms, [good, bad], false, &stuck)?;
        let found = forward.culprits()?;
        lost_track |= forward.lost_track;
        if !found.is_empty() {
            code_is_slower = is_slower(&forward.top(), &oldest)? != Some(false);
            culprits.extend(found);
        }
        blame.inseparable = moves_of(&forward.stuck).filter(|_| code_is_slower).collect();
    }

    blame.culprits = moves_of(&culprits).collect();
    blame.pins = culprits.iter().flat_map(|suspect| &suspect.crates).map(pin_command).collect();
    blame.cause = match (code_is_slower && blame.inseparable.is_empty(), !culprits.is_empty()) {
        (true, true) => Some(Cause::Both),
        (true, false) => (!lost_track).then_some(Cause::Code),
        (false, true) => Some(Cause::Dependency),
        (false, false) => None,
    };
    blame.outcome = match blame.cause {
        _ if !blame.inseparable.is_empty() => Outcome::Range,
        None => Outcome::Inconclusive,
        Some(_) => Outcome::Found,
    };
    Ok(())
}

fn moves_of<'a>(suspects: &'a [&Suspect]) -> impl Iterator<Item = Move> + 'a {
    suspects.iter().flat_map(|suspect| suspect.moves())
}

fn pin_command([old, new]: &[benchgate_build::Dependency; 2]) -> String {
    let precise = old.commit().map_or_else(|| old.version.to_string(), String::from);
    format!("cargo update {}@{} --precise {precise}", new.name, new.version)
}
