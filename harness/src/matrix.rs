//! `--dep` and `--env`: every combination of their values is one cell.

use std::rc::Rc;
use std::str::FromStr;

use anyhow::{Result, bail};
use benchgate_build::{Build, Revision, Wanted, Workshop};
use benchgate_measure::{Contender, Settings};
use benchgate_results::Comparison;
use benchgate_system::{BadInput, say};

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
pub(crate) type Choice<T> = Vec<(String, T)>;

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

fn words<T: std::fmt::Display>(choice: &Choice<T>) -> impl Iterator<Item = String> {
    choice.iter().map(|(name, value)| format!("{name}={value}"))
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
    pub(crate) fn cells(&self) -> Result<usize> {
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
        Ok(cells)
    }

    pub(crate) fn has_dependencies(&self) -> bool {
        !self.dep.is_empty()
    }

    /// Each revision in each cell. Settings share a build.
    pub(crate) fn build(
        &self,
        workshop: &Workshop<'_>,
        revisions: &[Revision],
    ) -> Result<Vec<Variant>> {
        // All files are taken and all versions found before the first build, which may be long.
        let mut checkouts = Vec::new();
        for revision in revisions {
            for versions in choices(&self.dep) {
                let mut checkout = workshop.check_out(revision)?;
                for (name, wanted) in &versions {
                    say!("Setting {name} to {wanted}");
                    workshop.set_dependency(&checkout, name, wanted)?;
                }
                let tag = Vec::from_iter(words(&versions)).join(" ");
                checkout.subject.label = labelled(&checkout.subject.label, &tag);
                checkouts.push((checkout, tag));
            }
        }
        let mut variants = Vec::new();
        for (checkout, tag) in checkouts {
            let build = Rc::new(workshop.build(checkout)?);
            let contender = build.contender.clone();
            variants.extend(self.with_settings(&Variant { contender, build: Some(build), tag }));
        }
        Ok(variants)
    }

    pub(crate) fn with_settings(&self, plain: &Variant) -> Vec<Variant> {
        let variant = |settings: Choice<String>| {
            let (mut contender, own) =
                (plain.contender.clone(), Vec::from_iter(words(&settings)).join(" "));
            contender.subject.label = labelled(&contender.subject.label, &own);
            for program in &mut contender.programs {
                program.env.extend(settings.iter().map(|(key, value)| (key.into(), value.into())));
            }
            let tag = format!("{} {own}", plain.tag).trim().to_owned();
            Variant { contender, build: plain.build.clone(), tag }
        };
        choices(&self.env).into_iter().map(variant).collect()
    }
}

fn labelled(label: &str, tag: &str) -> String {
    if tag.is_empty() { label.to_owned() } else { format!("{label} with {tag}") }
}
