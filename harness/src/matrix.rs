//! `--dep` and `--env`: every combination of their values is one cell.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::str::FromStr;

use anyhow::{Result, bail};
use benchgate_build::{Build, Checkout, Revision, Wanted, Workshop};
use benchgate_measure::{Contender, Settings};
use benchgate_stats::Comparison;
use benchgate_system::{BadInput, say, secrets};

/// Each cell is measured in full, so more than this is a mistake that would run for days.
const MOST_CELLS: usize = 256;

#[derive(clap::Args)]
pub(crate) struct Matrix {
    /// Versions of a dependency: 1.2.3, 1.2, git:REV, URL#REV or locked
    #[arg(long, value_name = "NAME=V1,V2")]
    dep: Vec<Axis<Wanted>>,
    /// Values of an environment variable for the benchmarks; write a comma in a value as \,
    #[arg(long, value_name = "KEY=V1,V2")]
    env: Vec<Axis<String>>,
}

#[derive(Clone)]
struct Axis<T> {
    name: String,
    values: Vec<T>,
}

impl<T: FromStr<Err: ToString>> FromStr for Axis<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = text.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, values) = named.ok_or("expected a name and its values, such as NAME=1,2")?;
        // No argument can hold a zero byte.
        let values = values.replace("\\,", "\0");
        let values = values.split(',').map(|value| value.replace('\0', ",").parse::<T>());
        let values = values.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        Ok(Self { name: name.to_owned(), values })
    }
}

/// One value for each of some axes.
type Choice<T> = Vec<(String, T)>;

fn choices<T: Clone>(axes: &[Axis<T>]) -> Vec<Choice<T>> {
    axes.iter().fold(vec![Choice::new()], |choices, axis| {
        let extended = |choice: Choice<T>| {
            axis.values
                .iter()
                .map(move |value| [&choice[..], &[(axis.name.clone(), value.clone())]].concat())
        };
        choices.into_iter().flat_map(extended).collect()
    })
}

fn words<T: std::fmt::Display>(choice: &Choice<T>) -> String {
    Vec::from_iter(choice.iter().map(|(name, value)| format!("{name}={value}"))).join(" ")
}

impl Axis<String> {
    /// The same axis as it may be shown and stored. Masked values are numbered, to stay apart.
    fn masked(&self) -> Self {
        self.values.iter().for_each(|value| secrets::note_variable(&self.name, value));
        let shown = |(value, number): (&String, usize)| {
            let masked = match secrets::is_secret(&self.name, value) {
                true => secrets::MASK.to_owned(),
                false => secrets::mask(value),
            };
            let is_ambiguous = masked != *value && self.values.len() > 1;
            if is_ambiguous { format!("{masked}#{number}") } else { masked }
        };
        Self { name: self.name.clone(), values: self.values.iter().zip(1..).map(shown).collect() }
    }
}

/// One combination of versions and settings.
pub(crate) struct Cell {
    versions: Choice<Wanted>,
    variables: Choice<String>,
    /// The variables without their secrets.
    shown: Choice<String>,
}

/// One thing to measure.
pub(crate) struct Variant {
    pub(crate) contender: Contender,
    /// None for a plain command.
    pub(crate) build: Option<Rc<Build>>,
    /// What tells it from the others of its matrix.
    pub(crate) tag: String,
}

impl Variant {
    pub(crate) fn compare(&self, new: &Self, settings: &Settings) -> Result<Comparison> {
        let comparison = benchgate_measure::compare(&self.contender, &new.contender, settings)?;
        Ok(match self.build.as_ref().zip(new.build.as_ref()) {
            Some((old, new)) => old.annotate(new, comparison, settings),
            None => comparison,
        })
    }
}

impl Matrix {
    /// Those that share a build follow each other.
    pub(crate) fn cells(&self) -> Result<Vec<Cell>> {
        let sizes =
            self.dep.iter().map(|a| a.values.len()).chain(self.env.iter().map(|a| a.values.len()));
        let cells = sizes.fold(1, usize::saturating_mul);
        if cells > MOST_CELLS {
            bail!(BadInput(format!(
                "--dep and --env make {cells} combinations; the limit is {MOST_CELLS}"
            )));
        }
        if let Some(axis) = self.env.iter().find(|axis| axis.name.ends_with("RUSTFLAGS")) {
            say!("warning: --env sets {} for the benchmarks, and not for their build", axis.name);
        }
        let masked = Vec::from_iter(self.env.iter().map(Axis::masked));
        let with_variables = |versions: Choice<Wanted>| {
            let both = choices(&self.env).into_iter().zip(choices(&masked));
            both.map(move |(variables, shown)| Cell {
                versions: versions.clone(),
                variables,
                shown,
            })
        };
        Ok(choices(&self.dep).into_iter().flat_map(with_variables).collect())
    }

    pub(crate) fn has_dependencies(&self) -> bool {
        !self.dep.is_empty()
    }
}

/// Runs of cells that differ only in their variables.
pub(crate) fn sharing_a_build(cells: &[Cell]) -> impl Iterator<Item = &[Cell]> {
    cells.chunk_by(|a, b| words(&a.versions) == words(&b.versions))
}

/// Each revision in each cell. Settings share a build.
pub(crate) fn build(
    workshop: &Workshop<'_>,
    revisions: &[Revision],
    cells: &[Cell],
) -> Result<Vec<Variant>> {
    // All files are taken and all versions found before the first build, which may be long.
    let mut checkouts = Vec::new();
    for revision in revisions {
        for alike in sharing_a_build(cells) {
            checkouts.push((alike[0].check_out(workshop, revision, false)?, alike));
        }
    }
    let mut variants = Vec::new();
    for (checkout, cells) in checkouts {
        let build = Rc::new(workshop.build(checkout)?);
        variants.extend(cells.iter().map(|cell| cell.variant(&build)));
    }
    Ok(variants)
}

impl Cell {
    /// With `update`, the other dependencies are first updated as far as the manifests allow.
    pub(crate) fn check_out(
        &self,
        workshop: &Workshop<'_>,
        revision: &Revision,
        update: bool,
    ) -> Result<Checkout> {
        let mut checkout = workshop.check_out(revision)?;
        if update {
            workshop.update_dependencies(&checkout)?;
        }
        for (name, wanted) in &self.versions {
            say!("Setting {name} to {wanted}");
            workshop.set_dependency(&checkout, name, wanted)?;
        }
        checkout.subject.label = labelled(&checkout.subject.label, &words(&self.versions));
        Ok(checkout)
    }

    /// A build of [`check_out`](Self::check_out), with this cell's variables.
    pub(crate) fn variant(&self, build: &Rc<Build>) -> Variant {
        let plain = self.with_variables(build.contender.clone(), &words(&self.versions));
        Variant { build: Some(build.clone()), ..plain }
    }

    pub(crate) fn with_variables(&self, mut contender: Contender, tag: &str) -> Variant {
        let own = words(&self.shown);
        contender.subject.label = labelled(&contender.subject.label, &own);
        for program in &mut contender.programs {
            program
                .env
                .extend(self.variables.iter().map(|(key, value)| (key.into(), value.into())));
        }
        Variant { contender, build: None, tag: secrets::mask(format!("{tag} {own}").trim()) }
    }

    /// What names its lane in the history.
    pub(crate) fn settings(&self) -> BTreeMap<String, String> {
        let versions = self.versions.iter();
        let versions = versions.map(|(name, it)| (name.clone(), secrets::mask(&it.to_string())));
        versions.chain(self.shown.iter().cloned()).collect()
    }
}

fn labelled(label: &str, tag: &str) -> String {
    if tag.is_empty() { label.to_owned() } else { format!("{label} with {tag}") }
}
