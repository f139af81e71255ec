//! Measures the work tree against its base, under terms that the change itself cannot loosen.

pub(crate) mod base;
pub(crate) mod last;
pub(crate) mod merge;
mod sides;
mod stricter;

use anyhow::Result;
use benchgate_build::{Build, BuildOptions, Revision};
use benchgate_measure::Settings;
use benchgate_stats::decision::{Decided, Difference, Gate, Limits, Policy};
use benchgate_stats::{Row, Side, Verdict};
use regex::Regex;

use self::base::Base;
use self::sides::Sides;
use crate::accepted;
use crate::config::Config;
use crate::matrix::Matrix;
use crate::options::Options;
use crate::project::Project;
use crate::units::{Day, Percentage, Shard};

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
    #[command(flatten)]
    matrix: Matrix,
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

    let (mut settings, mut building) =
        (options.settings_for_a_change(own), options.build_options(own));
    let mut deleted = Vec::new();
    if let Some((base, bases)) = base.as_ref().zip(bases.as_ref()) {
        let mut loosened = stricter::settings(&mut settings, options.settings_for_a_change(bases));
        loosened.extend(stricter::limits(&limits[0], &limits[1]));
        if strict && !options.strict && !own.gate.strict {
            loosened.push("turns `gate.strict` off".to_owned());
        }
        let mut old_building = options.build_options(bases);
        if let Some((old, folder)) = old_building.commands.as_mut().zip(bases.folder.as_ref()) {
            old.folder = folder.strip_prefix(repository.root()).ok().map(Into::into);
        }
        notes.extend(stricter::build_line(&building, &old_building));
        deleted = stricter::deleted_commands(&building, &old_building);
        loosened.extend(stricter::build_options(&mut building, old_building, |cargo| {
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
        let settings_for_these = settings.only(names);
        settings = Settings {
            spend_budget: true,
            skip_untouched: false,
            shard: None,
            ..settings_for_these
        };
    }

    let home = configs.iter().find_map(|config| config.commands_folder());
    let cell = flags.matrix.only_cell(repository)?;
    let runner = project.runner_for(building, settings, home)?;
    let mut sides = Sides { project, runner: &runner, is_release, notes: Vec::new() };
    let mut comparison = sides.compare(base.as_ref(), &cell)?;
    crate::project::explain_if_empty(&comparison, &runner.settings);

    let mut policy = runner.settings.policy.clone();
    if let Some(gate) = &mut policy.gate {
        deleted.iter().for_each(|name| count_as_removed(name, &mut comparison.results, gate));
        gate.notes.extend(sides.notes);
        let loosened = stricter::rules(&comparison.results, &runner.settings, &gate.limits);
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

fn has_benchmarks(project: &Project<'_>, building: BuildOptions, revision: &Revision) -> bool {
    let build = || {
        project
            .runner_for(building, Settings::default(), None)?
            .builder
            .build_base(&revision.clone().into())
    };
    build().is_ok_and(|build: Build| !build.executables.programs.is_empty())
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
