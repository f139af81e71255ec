//! Whether the project's code, a dependency or a setting of the build made it slower, and which.

use std::rc::Rc;

use anyhow::Result;
use benchgate_build::{Build, Revision, Setting, Suspect};
use benchgate_stats::{Comparison, Move};
use benchgate_system::say;
use serde::Serialize;

use super::versions::{self, VersionSearch};
use super::{Change, Direction, Outcome, compare_ends, if_it_builds};
use crate::benches;
use crate::matrix::Cell;
use crate::project::Runner;

#[derive(Serialize)]
pub(crate) struct Blame {
    pub(crate) outcome: Outcome,
    /// The only one of `causes`, or `both` if there are several.
    pub(crate) cause: Option<Cause>,
    pub(crate) causes: Vec<Cause>,
    /// The settings to blame, and then the crates.
    pub(crate) culprits: Vec<Move>,
    /// Crates that may share the code's blame, since neither revision builds with the other's version.
    pub(crate) inseparable: Vec<Move>,
    /// Whether BAD is as fast as GOOD with the culprits' old versions. None if it does not build so.
    pub(crate) pinning_restores: Option<bool>,
    /// The commands that pin them.
    pub(crate) pins: Vec<String>,
    /// What is worse in BAD.
    pub(crate) benchmarks: Vec<Change>,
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
    #[serde(untagged)]
    Setting(Setting),
}

pub(crate) fn blame(runner: &Runner<'_>, ends: [&Revision; 2], cells: &[Cell; 2]) -> Result<Blame> {
    let builder = &runner.builder;
    let ([good, bad], _) = benches::or_each_sides_own(cells, |cells| {
        let good = builder.check_out(&cells[0].side(ends[0]))?;
        let bad = builder.check_out(&cells[1].side(ends[1]))?;
        Ok([builder.build(good)?, builder.build(bad)?].map(Rc::new))
    })?;
    let (evidence, changes) = compare_ends(runner, &good, &bad, Direction::Slower)?;
    let mut blame = Blame {
        outcome: changes.as_ref().err().copied().unwrap_or(Outcome::Found),
        cause: None,
        causes: Vec::new(),
        culprits: Vec::new(),
        inseparable: Vec::new(),
        pinning_restores: None,
        pins: Vec::new(),
        benchmarks: changes.unwrap_or_default(),
        evidence,
    };
    if blame.outcome != Outcome::Found {
        return Ok(blame);
    }

    let bad = search_settings(runner, &good, bad, &mut blame)?;
    let is_explained = !blame.causes.is_empty()
        && versions::is_slower(runner, &blame.benchmarks, &good, &bad)? == Some(false);
    if !is_explained {
        search_crates(runner, &good, &bad, &mut blame)?;
    }
    blame.cause =
        if blame.causes.len() > 1 { Some(Cause::Both) } else { blame.causes.first().copied() };
    blame.outcome = match blame.cause {
        _ if !blame.inseparable.is_empty() => Outcome::Range,
        None => Outcome::Inconclusive,
        Some(_) => Outcome::Found,
    };
    Ok(blame)
}

/// Takes the settings back one by one, and gives BAD with all of GOOD's that it builds with.
fn search_settings(
    runner: &Runner<'_>,
    good: &Build,
    mut bad: Rc<Build>,
    blame: &mut Blame,
) -> Result<Rc<Build>> {
    let builder = &runner.builder;
    for setting in Setting::ALL {
        let moves = setting.moves(good, &bad);
        if moves.is_empty() {
            continue;
        }
        let built = builder.with_setting(&bad, setting, good).and_then(|mut checkout| {
            checkout.subject.label +=
                &format!(" with the {setting} of {}", good.executables.subject.label);
            builder.build(checkout)
        });
        let Some(reverted) = if_it_builds(built)? else {
            blame.inseparable.extend(moves);
            continue;
        };
        if versions::is_slower(runner, &blame.benchmarks, &reverted, &bad)? == Some(true) {
            blame.causes.push(Cause::Setting(setting));
            blame.culprits.extend(moves);
        }
        bad = Rc::new(reverted);
    }
    Ok(bad)
}

fn search_crates(
    runner: &Runner<'_>,
    good: &Rc<Build>,
    bad: &Rc<Build>,
    blame: &mut Blame,
) -> Result<()> {
    let changes = &blame.benchmarks;
    let is_slower = |old: &Build, new: &Build| versions::is_slower(runner, changes, old, new);
    let suspects = benchgate_build::suspects(good, bad, runner.builder.options())?;
    say!("{} crates moved", suspects.iter().map(|suspect| suspect.crates.len()).sum::<usize>());

    let mut back =
        VersionSearch::new(runner, changes, [bad, good], true, &Vec::from_iter(&suspects))?;
    let mut culprits = back.culprits()?;
    let mut lost_track = back.lost_track;
    if !culprits.is_empty() {
        say!("Checking that the old versions bring the speed back");
        let pinned = back.with_only(&culprits)?;
        let is_still_slower = pinned.map(|pinned| is_slower(good, &pinned)).transpose()?;
        blame.pinning_restores = is_still_slower.flatten().map(|is_slower| !is_slower);
    }

    // With every old version that it can take, is BAD still slower?
    let oldest = back.all_moved();
    let mut code_is_slower = blame.pinning_restores != Some(true)
        && (Rc::ptr_eq(&oldest, bad) || is_slower(good, &oldest)? != Some(false));
    if code_is_slower && !back.stuck.is_empty() {
        // BAD needs these crates' new versions, but GOOD may build with them too.
        let stuck = Vec::from_iter(back.stuck.iter().rev().copied());
        let mut forward = VersionSearch::new(runner, changes, [good, bad], false, &stuck)?;
        let found = forward.culprits()?;
        lost_track |= forward.lost_track;
        if !found.is_empty() {
            code_is_slower = is_slower(&forward.all_moved(), &oldest)? != Some(false);
            culprits.extend(found);
        }
        blame.inseparable.extend(moves_of(&forward.stuck));
    }
    blame.inseparable.retain(|_| code_is_slower);

    blame.culprits.extend(moves_of(&culprits));
    blame.pins = culprits.iter().flat_map(|suspect| &suspect.crates).map(pin_command).collect();
    let is_sure_of_code = blame.inseparable.is_empty() && !(lost_track && culprits.is_empty());
    blame.causes.extend((!culprits.is_empty()).then_some(Cause::Dependency));
    blame.causes.extend((code_is_slower && is_sure_of_code).then_some(Cause::Code));
    Ok(())
}

fn moves_of<'a>(suspects: &'a [&Suspect]) -> impl Iterator<Item = Move> + 'a {
    suspects.iter().flat_map(|suspect| suspect.moves())
}

fn pin_command([old, new]: &[benchgate_build::Dependency; 2]) -> String {
    let precise = old.commit().map_or_else(|| old.version.to_string(), String::from);
    format!("cargo update {}@{} --precise {precise}", new.name, new.version)
}
