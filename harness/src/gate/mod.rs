//! Measures the work tree against its base, under terms that the change itself cannot loosen.

pub(crate) mod base;
pub(crate) mod last;
pub(crate) mod merge;
mod stricter;

use anyhow::Result;
use benchgate_build::{Build, Recipe, Revision};
use benchgate_measure::{Contender, Settings};
use benchgate_stats::decision::{Decided, Difference, Gate, Limits, Policy};
use benchgate_stats::{Comparison, Row, Side, Subject, Verdict};
use benchgate_system::{BadInput, interrupt, say};
use regex::Regex;

use self::base::Base;
use crate::accepted;
use crate::config::Config;
use crate::options::Options;
use crate::project::{Lab, Project};
use crate::units::{Day, Percentage, Shard};

/// A base that does not build is replaced by one of this many commits before it.
const OLDER_BASES: usize = 3;

/// The flags of `benchgate gate`.
#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Compare with the last release tag, and not with the merge base
    #[arg(long)]
    pub(crate) release: bool,
    /// Compare with this revision
    #[arg(long, value_name = "REVISION", conflicts_with = "release")]
    pub(crate) base: Option<String>,
    /// The largest slowdown that a pass may hide; never below the threshold [default: 10%]
    #[arg(long, value_name = "PERCENT")]
    pub(crate) ceiling: Option<Percentage>,
    /// Measure only one part of the suite, such as 2/4
    #[arg(long, value_name = "N/OF")]
    pub(crate) shard: Option<Shard>,
    #[command(flatten)]
    pub(crate) options: Options,
}

/// Compares the work tree with its base, and decides. With `closely`, only those benchmarks are
/// measured, each for its whole budget.
pub(crate) fn run(
    project: &Project<'_>,
    flags: &Flags,
    base: Base,
    closely: Option<Regex>,
) -> Result<Decided> {
    let Base { revision: base, mut notes } = base;
    let (repository, options, own) = (&project.repository, &flags.options, &project.config);
    let bases = base.as_ref().and_then(|base| match project.config_at(base) {
        Ok(config) => Some(config),
        // A damaged file in the base must not block the change that mends it.
        Err(error) => {
            notes.push(format!("The base's settings do not count: {error}"));
            None
        }
    });
    let configs = Vec::from_iter([own].into_iter().chain(&bases));
    let limits = Vec::from_iter(configs.iter().map(|config| limits_of(config, flags)));
    let strict = options.strict || configs.iter().any(|config| config.gate.strict);
    let accepted = accepted::in_force(repository, base.as_ref(), flags.release, &mut notes)?;

    let (mut settings, mut recipe) = (options.settings_for_a_change(own), options.recipe(own));
    let mut deleted = Vec::new();
    if let Some((base, bases)) = base.as_ref().zip(bases.as_ref()) {
        let mut loosened = stricter::settings(&mut settings, options.settings_for_a_change(bases));
        loosened.extend(stricter::limits(&limits[0], &limits[1]));
        if strict && !options.strict && !own.gate.strict {
            loosened.push("turns `gate.strict` off".to_owned());
        }
        let mut old_recipe = options.recipe(bases);
        if let Some((old, folder)) = old_recipe.commands.as_mut().zip(bases.folder.as_ref()) {
            old.folder = folder.strip_prefix(repository.root()).ok().map(Into::into);
        }
        notes.extend(stricter::build_line(&recipe, &old_recipe));
        deleted = stricter::deleted_commands(&recipe, &old_recipe);
        loosened.extend(stricter::recipe(&mut recipe, old_recipe, |cargo| {
            has_benchmarks(project, cargo, base)
        }));
        notes.extend(loosened.iter().map(|edit| stricter::note(edit)));
    }
    let (today, is_release) = (Day::today().0, flags.release);
    let edits = repository.edits()?;
    let gate = Gate { limits, accepted, is_release, edits, today, notes, ..Gate::default() };
    let may_compare_nothing = flags.shard.is_some();
    settings.policy = Policy { strict, may_compare_nothing, gate: Some(gate) };
    settings.shard = flags.shard.map(|shard| shard.0);
    if let Some(names) = closely {
        settings.base.iter_mut().for_each(|base| base.filter = Some(names.clone()));
        settings = Settings {
            filter: Some(names),
            spend_budget: true,
            skip_untouched: false,
            shard: None,
            ..settings
        };
    }

    let home = configs.iter().find_map(|config| config.commands_folder());
    let lab = project.lab_for(recipe, settings, home)?;
    let (mut comparison, note) = compare(project, &lab, base.as_ref())?;
    crate::project::explain_if_empty(&comparison, &lab.settings);

    let mut policy = lab.settings.policy.clone();
    if let Some(gate) = &mut policy.gate {
        deleted.iter().for_each(|name| count_as_removed(name, &mut comparison.results, gate));
        gate.notes.extend(note);
        let loosened = stricter::rules(&comparison.results, &lab.settings, &gate.limits);
        gate.notes.extend(loosened.map(|edit| stricter::note(&edit)));
        gate.expected.extend(comparison.results.iter().map(|row| (row.name.clone(), row.metric)));
    }
    Ok(Decided::new(comparison, policy))
}

fn limits_of(config: &Config, flags: &Flags) -> Limits {
    let ceiling = flags.ceiling.or(config.gate.ceiling);
    let rules = config.rules.iter();
    Limits {
        ceiling: ceiling.map_or(Limits::default().ceiling, |share| share.0),
        ceilings: rules.filter_map(|rule| Some((rule.pattern.clone(), rule.ceiling?.0))).collect(),
        advisory: config.gate.advisory.clone(),
    }
}

fn has_benchmarks(project: &Project<'_>, recipe: Recipe, revision: &Revision) -> bool {
    let build =
        || project.lab_for(recipe, Settings::default(), None)?.workshop.build_base(revision);
    build().is_ok_and(|build: Build| !build.contender.programs.is_empty())
}

/// Gives a note too, if the base had to be replaced.
fn compare(
    project: &Project<'_>,
    lab: &Lab<'_>,
    base: Option<&Revision>,
) -> Result<(Comparison, Option<String>)> {
    interrupt::check()?;
    let checkout = lab.workshop.check_out(&project.repository.work_tree()?)?;
    let old = base.map(|base| build_base(project, lab, base)).transpose()?;
    let new = lab.workshop.build(checkout)?;
    lab.require_benchmarks(old.iter().map(|(build, _)| build).chain([&new]))?;
    let Some((old, note)) = old else {
        let subject = Subject { label: "no base".to_owned(), ..Subject::default() };
        let nothing = Contender { subject, programs: Vec::new() };
        let comparison = benchgate_measure::compare(&nothing, &new.contender, &lab.settings)?;
        return Ok((new.annotate(&new, comparison, &lab.settings), None));
    };
    Ok((old.compare(&new, &lab.settings)?, note))
}

/// A broken base must not block the change that mends it, nor let that change pass unmeasured.
fn build_base(
    project: &Project<'_>,
    lab: &Lab<'_>,
    base: &Revision,
) -> Result<(Build, Option<String>)> {
    let error = match lab.workshop.build_base(base) {
        Ok(build) => return Ok((build, None)),
        Err(error) if error.is::<BadInput>() => return Err(error),
        Err(error) => error,
    };
    let parent = |revision: &Revision| project.repository.parent(revision).ok().flatten();
    for older in std::iter::successors(parent(base), parent).take(OLDER_BASES) {
        interrupt::check()?;
        say!("The base does not build, so an older commit is tried");
        if let Ok(build) = lab.workshop.build_base(&older) {
            let note = format!(
                "The base, {:.10}, does not build. A is the last commit that does.",
                base.id()
            );
            return Ok((build, Some(note)));
        }
    }
    Err(error.context("the base does not build; give an older commit that does with --base"))
}

/// A command that is gone from the configuration is still measured, so that a slowdown is named as
/// one. Otherwise, and once its removal is accepted, it is removed like any other benchmark.
fn count_as_removed(name: &str, rows: &mut Vec<Row>, gate: &Gate) {
    let is_accepted = gate.changes(name, Difference::Removed).any(|it| it.holds_on(&gate.today));
    let Some(at) = rows.iter().position(|row| row.name == name) else { return };
    if is_accepted || !rows.iter().any(|row| row.name == name && row.verdict == Verdict::Regressed)
    {
        rows.retain(|row| row.name != name);
        let row = Row::unmeasured(name, Verdict::Missing, "only A has it");
        rows.insert(at, Row { side: Some(Side::A), ..row });
    }
}
