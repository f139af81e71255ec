//! Decides whose benchmarks the sides get.

use anyhow::Result;
use benchgate_build::{BenchEdits, Revision};
use benchgate_system::{BadInput, interrupt, say};

use crate::matrix::Cell;
use crate::project::Runner;

/// Builds with the cells' benchmarks or, if that fails, with each side's own. Gives the cells used.
pub(crate) fn or_each_sides_own<T>(
    cells: &[Cell],
    mut build: impl FnMut(&[Cell]) -> Result<T>,
) -> Result<(T, Vec<Cell>)> {
    let source = cells.iter().find_map(|cell| cell.configuration.benches_from.as_ref());
    match (build(cells), source) {
        (Err(error), Some(source)) if !error.is::<BadInput>() => {
            interrupt::check()?;
            let source = &source.subject.label;
            say!(
                "warning: each side keeps its own benchmarks, since those of {source} fail: {error:#}"
            );
            let own = Vec::from_iter(cells.iter().map(|cell| cell.with_benches(None)));
            Ok((build(&own)?, own))
        }
        (built, _) => Ok((built?, cells.to_vec())),
    }
}

/// The cell with the benchmarks of the first of `sources` that has a selected one which any of
/// `old` lacks. If there is none, or the user has chosen, the cell as it is.
pub(crate) fn for_old_commits(
    runner: &Runner<'_>,
    cell: &Cell,
    old: &[&Revision],
    sources: &[&Revision],
) -> Result<Cell> {
    let names_in = |revision: &Revision| {
        let build = runner.builder.build_side(&cell.side(revision))?;
        benchgate_measure::list(&build.executables, &runner.settings)
    };
    for &source in sources.iter().filter(|_| cell.configuration.benches_from.is_none()) {
        // Whatever goes wrong here, measuring will meet it again and report it.
        let differs = |old: &&&Revision| {
            runner.builder.bench_edits(old, source).is_ok_and(|it| it == BenchEdits::Sources)
        };
        let differing = Vec::from_iter(old.iter().filter(differs));
        let wanted = if differing.is_empty() { Ok(Vec::new()) } else { names_in(source) };
        let wanted = wanted.unwrap_or_default();
        for old in differing.into_iter().filter(|_| !wanted.is_empty()) {
            let has = names_in(old).unwrap_or_default();
            interrupt::check()?;
            if let Some(name) = wanted.iter().find(|name| !has.contains(name)) {
                let (old, new) = (&old.subject.label, &source.subject.label);
                say!("{old} lacks {name}, so each commit gets the benchmarks of {new}");
                return Ok(cell.with_benches(Some(source)));
            }
        }
    }
    interrupt::check()?;
    Ok(cell.clone())
}
