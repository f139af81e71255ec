//! The things that are measured against each other.

use std::rc::Rc;

use anyhow::Result;
use benchgate_build::{Build, Builder, Revision};
use benchgate_measure::Settings;
use benchgate_stats::{Comparison, Row, Verdict};
use benchgate_system::program::Executables;
use benchgate_system::secrets;

use crate::matrix::{self, Cell};

/// A build or a command, with a cell's variables.
pub(crate) struct Variant {
    executables: Executables,
    /// None for a plain command.
    pub(crate) build: Option<Rc<Build>>,
    /// What tells it from the others of its matrix.
    pub(crate) tag: String,
}

impl Variant {
    /// `build` is of this revision, in this cell without its variables.
    pub(crate) fn of_build(build: &Rc<Build>, revision: &Revision, cell: &Cell) -> Self {
        let mut executables = build.executables.clone();
        executables.subject = cell.side(revision).revision.subject;
        executables.add_variables(&cell.configuration.env);
        Self { executables, build: Some(build.clone()), tag: cell.tag() }
    }

    pub(crate) fn of_command(mut executables: Executables, tag: &str, cell: &Cell) -> Self {
        executables.subject.label = cell.label(&executables.subject.label);
        executables.add_variables(&cell.configuration.env);
        let tag = secrets::mask(format!("{tag} {}", cell.tag()).trim());
        Self { executables, build: None, tag }
    }

    /// Each revision in each cell.
    pub(crate) fn build_all(
        builder: &Builder<'_>,
        revisions: &[Revision],
        cells: &[Cell],
    ) -> Result<Vec<Self>> {
        // All files are taken and all versions found before the first build, which may be long.
        let mut checkouts = Vec::new();
        for revision in revisions {
            for alike in matrix::sharing_a_build(cells) {
                let side = alike[0].without_variables().side(revision);
                checkouts.push((builder.check_out(&side)?, revision, alike));
            }
        }
        let mut variants = Vec::new();
        for (checkout, revision, cells) in checkouts {
            let build = Rc::new(builder.build(checkout)?);
            variants.extend(cells.iter().map(|cell| Self::of_build(&build, revision, cell)));
        }
        Ok(variants)
    }

    pub(crate) fn compare(&self, new: &Self, settings: &Settings) -> Result<Comparison> {
        let comparison = benchgate_measure::compare(&self.executables, &new.executables, settings)?;
        Ok(match self.build.as_ref().zip(new.build.as_ref()) {
            Some((old, new)) => annotated(comparison, old, new, settings),
            None => comparison,
        })
    }
}

/// Measures one build against another.
pub(crate) fn compare(old: &Build, new: &Build, settings: &Settings) -> Result<Comparison> {
    let comparison = benchgate_measure::compare(&old.executables, &new.executables, settings)?;
    Ok(annotated(comparison, old, new, settings))
}

/// Adds what two builds know to a comparison of their programs.
pub(crate) fn annotated(
    mut comparison: Comparison,
    old: &Build,
    new: &Build,
    settings: &Settings,
) -> Comparison {
    let mut skipped = std::collections::BTreeMap::from_iter(old.skipped.iter().chain(&new.skipped));
    let has_row = |name: &str| comparison.results.iter().any(|row| row.name == name);
    skipped.retain(|name, _| settings.selects(name) && !has_row(name));
    let rows = skipped.into_iter().map(|(name, why)| Row::unmeasured(name, Verdict::Skipped, why));
    comparison.results.extend(rows);
    comparison.moved = old.moves_to(new);
    comparison.method.added_rustflags.clone_from(&new.added_rustflags);
    comparison.method.one_codegen_unit = new.one_codegen_unit;
    comparison
}
