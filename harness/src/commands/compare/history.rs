//! Two points of the history against each other.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use benchgate_history::Checkout;
use benchgate_stats::judge::separate_runs::{self, Margins};
use benchgate_stats::reproduce::{self, Place};
use benchgate_stats::timeline::{Environment, Timeline};
use benchgate_stats::{Comparison, Machine, Row, Subject, Verdict, percent};
use benchgate_system::BadInput;

use super::Args;
use crate::commands::history::source::{self, Location, blamed};
use crate::matrix::Named;

/// Fewer digits of a commit's id would match by chance.
const SHORTEST_ID: usize = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "Which results of the history")]
pub(super) struct Choice {
    /// Those with this version of a dependency; of two, each side takes its own
    #[arg(long, value_name = "NAME=V1,V2")]
    dep: Vec<Named<String>>,
    /// The same for any other setting, such as a variable of `run --env`, or `toolchain`
    #[arg(long, value_name = "KEY=V1,V2")]
    setting: Vec<Named<String>>,
    /// Those of this class of machine [default: each that has both sides]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    #[command(flatten)]
    location: Location,
}

/// Whether the names are revisions. Two that are both paths are files, whatever else they name.
pub(super) fn is_meant(names: [&Path; 2], choice: &Choice) -> Result<bool> {
    if choice.wishes().next().is_some() || choice.machine.is_some() {
        return Ok(true);
    }
    let Some(absent) = names.into_iter().find(|name| !name.exists()) else { return Ok(false) };
    let checkout = source::checkout()?;
    let is_revision = |name: &Path| {
        let name = name.to_string_lossy();
        is_id(&name) || checkout.as_ref().is_some_and(|git| git.commit(&name).is_ok())
    };
    match names.into_iter().find(|name| !name.exists() && !is_revision(name)) {
        Some(name) => bail!(BadInput(format!("{} is no file, and no revision", name.display()))),
        None if names.into_iter().all(is_revision) => Ok(true),
        None => bail!(BadInput(format!(
            "{} is no file; give two files, or two revisions",
            absent.display()
        ))),
    }
}

fn is_id(name: &str) -> bool {
    name.len() >= SHORTEST_ID && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The comparison, and the commands that would measure its two sides against each other.
pub(super) fn compare(names: [&str; 2], args: &Args) -> Result<(Comparison, Vec<String>)> {
    if let Some(Named { name, .. }) = args.choice.wishes().find(|it| it.values.len() > 2) {
        bail!(BadInput(format!("give one or two values of {name}")));
    }
    let checkout = source::checkout()?;
    let (timeline, ids) = timeline(names, checkout.as_ref(), args)?;
    let pairs = args.choice.pairs(&timeline, names, &ids)?;

    let flags = args.threshold.map(|share| ["--threshold".to_owned(), percent(share.0)]);
    let (mut rows, mut commands) = (Vec::new(), Vec::new());
    for &places in &pairs {
        let mut own = separate_runs::compare(places, Margins::of(&timeline));
        let is_open = |row: &&Row| row.estimate.is_some() && row.verdict != Verdict::Unchanged;
        let open = Vec::from_iter(own.iter().filter(is_open).map(|row| row.name.as_str()));
        let all =
            Vec::from_iter(own.iter().filter(|_| args.filter.is_some()).map(|row| &*row.name));
        // Past half of the suite, a filter would be long and save little.
        let benchmarks =
            if open.is_empty() || 2 * open.len() > own.len().max(20) { all } else { open };
        let flags = flags.as_ref().map_or(&[][..], |flags| flags);
        commands.extend(reproduce::command("ab", places, &benchmarks, flags));
        for row in own.iter_mut().filter(|_| pairs.len() > 1) {
            row.name = format!("{} [{}]", row.name, places[1].environment);
        }
        rows.append(&mut own);
    }
    rows.sort_by(Row::worst_first);

    let [a, b] = [0, 1].map(|side| args.choice.subject(side, names[side], pairs[0][side]));
    let machine = Machine { cpu: pairs[0][1].environment.machine.clone(), ..Machine::default() };
    let moved = reproduce::moves(pairs[0]);
    Ok((Comparison { machine, moved, ..Comparison::new(a, b, rows) }, commands))
}

/// The history that holds both, and the id of each, or the beginning of one.
fn timeline(
    names: [&str; 2],
    checkout: Option<&Checkout>,
    args: &Args,
) -> Result<(Timeline, [String; 2])> {
    let resolve = |name: &str| match checkout.map(|git| git.commit(name)) {
        Some(Ok(commit)) => Ok(Some(commit.id)),
        Some(Err(error)) if !is_id(name) => Err(blamed(error)),
        // The history may have a commit that this clone lacks.
        _ => Ok(None),
    };
    let (old, new) = (resolve(names[0])?, resolve(names[1])?);
    let history = args.choice.location.open(checkout)?;
    // HEAD's later points also show how noisy the runs are.
    let is_behind_head = |id: &&str| checkout.is_some_and(|git| git.is_behind_head(id));
    let branch = new.as_deref().filter(|id| !is_behind_head(id));
    let found = history.environments_with(checkout, branch, old.as_deref()).map_err(blamed)?;
    let mut environments = found.environments;
    environments.iter_mut().for_each(|it| it.series.retain(|series| args.selects(&series.name)));
    let timeline = source::detect(environments, Vec::new(), None, args.threshold)?;
    Ok((timeline, [old.unwrap_or(names[0].to_owned()), new.unwrap_or(names[1].to_owned())]))
}

impl Choice {
    fn wishes(&self) -> impl Iterator<Item = &Named<String>> {
        self.dep.iter().chain(&self.setting)
    }

    /// Each pair of points that differ only as was asked.
    fn pairs<'a>(
        &self,
        timeline: &'a Timeline,
        names: [&str; 2],
        ids: &[String; 2],
    ) -> Result<Vec<[Place<'a>; 2]>> {
        let known = BTreeSet::from_iter(timeline.environments.iter().map(|it| it.machine.as_str()));
        if let Some(machine) = self.machine.as_deref().filter(|it| !known.contains(it)) {
            bail!(BadInput(format!("the history has no machine {machine:?}, only {known:?}")));
        }
        let mut sides = Vec::new();
        for side in 0..2 {
            let found =
                timeline.environments.iter().filter_map(|it| self.find(it, side, &ids[side]));
            let found = Vec::from_iter(found);
            if found.is_empty() {
                let (label, name) = (self.label(side, names[side]), names[side]);
                let machine = self.machine.as_ref().map_or(String::new(), |it| format!(" on {it}"));
                bail!(BadInput(format!(
                    "the history has no result of {label}{machine}; add one with `benchgate run {name}`, \
                     or measure both sides with `benchgate ab`"
                )));
            }
            sides.push(found);
        }
        let rest = |it: &'a Environment| {
            let is_free = |(key, _): &(&String, _)| self.wishes().all(|wish| wish.name != **key);
            (&it.machine, Vec::from_iter(it.settings.iter().filter(is_free)))
        };
        let mut pairs = Vec::new();
        for &a in &sides[0] {
            let alike = sides[1].iter().filter(|b| rest(a.environment) == rest(b.environment));
            pairs.extend(alike.map(|&b| [a, b]));
        }
        let is_one_series = |[a, b]: &[Place<'_>; 2]| std::ptr::eq(a.environment, b.environment);
        if pairs.iter().any(is_one_series) {
            pairs.retain(is_one_series);
        }
        if !pairs.is_empty()
            && pairs.iter().all(|it| is_one_series(it) && it[0].point == it[1].point)
        {
            bail!(BadInput(format!("{} and {} are the same run", names[0], names[1])));
        }
        if pairs.is_empty() {
            let (a, b) = (sides[0][0].environment, sides[1][0].environment);
            bail!(BadInput(format!(
                "{} was measured on {a}, and {} on {b}; measure both sides with `benchgate ab`",
                names[0], names[1]
            )));
        }
        Ok(pairs)
    }

    /// The commit's point that has the most results, and of those the last.
    fn find<'a>(&self, environment: &'a Environment, side: usize, id: &str) -> Option<Place<'a>> {
        if self.machine.as_ref().is_some_and(|machine| *machine != environment.machine) {
            return None;
        }
        let fits = |&point: &usize| {
            let own = &environment.points[point];
            let mut ids = own.commit.iter().map(|commit| &commit.id).chain(&own.rebased_from);
            let is_set = |wish: &Named<String>| {
                environment.settings.get(&wish.name).is_some_and(|value| value == wish.of(side))
            };
            let is_resolved = |wish: &Named<String>| {
                let versions = environment.versions_at(point).get(&*wish.name).copied();
                versions.is_some_and(|all| all.split(", ").any(|it| is_version(it, wish.of(side))))
            };
            ids.any(|own| own.starts_with(id))
                && self.setting.iter().all(is_set)
                && self.dep.iter().all(|wish| is_set(wish) || is_resolved(wish))
        };
        let results = |&point: &usize| {
            let series = environment.series.iter();
            series
                .filter(|it| it.index_at(point).is_some() || it.failure_at(point).is_some())
                .count()
        };
        let point = (0..environment.points.len()).filter(fits).max_by_key(results)?;
        Some(Place { environment, point })
    }

    fn label(&self, side: usize, name: &str) -> String {
        let wishes = Vec::from_iter(self.wishes().map(|it| format!("{}={}", it.name, it.of(side))));
        if wishes.is_empty() {
            name.to_owned()
        } else {
            format!("{name} with {}", wishes.join(" "))
        }
    }

    fn subject(&self, side: usize, name: &str, Place { environment, point }: Place<'_>) -> Subject {
        let commit = environment.points[point].commit.clone();
        let (commit, summary) = commit.map(|commit| (commit.id, commit.summary)).unzip();
        Subject { label: self.label(side, name), commit, summary, dirty: false }
    }
}

impl Named<String> {
    /// One value holds for both sides.
    fn of(&self, side: usize) -> &str {
        &self.values[side.min(self.values.len() - 1)]
    }
}

/// `1.2` stands for any `1.2.x`.
fn is_version(resolved: &str, wanted: &str) -> bool {
    resolved
        .strip_prefix(wanted)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '#']))
}
