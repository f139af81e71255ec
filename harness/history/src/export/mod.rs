//! The history in formats that other programs read. One run is in memory at a time.

mod csv;
mod json;
mod parquet;

use std::io::Write;

use crate::run::{Rename, current_name, json};
use crate::{Error, History, Outcome, Result, Run};

/// A format to export to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Everything, as it is stored.
    Json,
    /// One table.
    Csv(Table),
    /// One table.
    Parquet(Table),
}

/// The tables of a flat export, which join on `run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// A row for each sample, and for each benchmark that failed or was skipped.
    Samples,
    /// A row for each resolved version of each run.
    Dependencies,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Integer,
    Float,
    Milliseconds,
}

#[derive(Clone, Copy)]
enum Cell<'a> {
    Null,
    Text(&'a str),
    Integer(i64),
    Float(f64),
    Milliseconds(i64),
}

type Failure = Box<dyn std::error::Error>;

trait Sheet {
    fn row(&mut self, cells: &[Cell<'_>]) -> Result<(), Failure>;
    fn finish(self) -> Result<(), Failure>;
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Export(error.to_string())
}

impl History {
    /// Writes every run, of all branches.
    pub fn export(&self, format: Format, to: impl Write + Send) -> Result<()> {
        match format {
            Format::Json => json::write(self, to),
            Format::Csv(table) => self.fill(table, csv::Csv::new(table.columns(), to)),
            Format::Parquet(table) => self.fill(table, parquet::Parquet::new(table.columns(), to)),
        }
    }

    fn fill(&self, table: Table, sheet: Result<impl Sheet, Failure>) -> Result<()> {
        let mut sheet = sheet.map_err(failed)?;
        let renames = self.renames()?;
        for id in self.run_ids()? {
            let Some(run) = self.run(&id)? else { continue };
            match table {
                Table::Samples => samples(&id, &run, &renames, &mut sheet),
                Table::Dependencies => dependencies(&id, &run, &mut sheet),
            }
            .map_err(failed)?;
        }
        sheet.finish().map_err(failed)
    }
}

impl Table {
    fn columns(self) -> &'static [(&'static str, Kind)] {
        use Kind::{Float, Integer, Milliseconds, Text};
        match self {
            Self::Dependencies => &[("run", Text), ("name", Text), ("version", Text)],
            Self::Samples => &[
                ("run", Text),
                ("measured_at", Milliseconds),
                ("commit", Text),
                ("summary", Text),
                ("machine", Text),
                ("toolchain", Text),
                ("settings", Text),
                ("reference", Text),
                ("benchmark", Text),
                ("metric", Text),
                ("unit", Text),
                ("status", Text),
                ("reason", Text),
                ("sample", Integer),
                ("value", Float),
                ("reference_value", Float),
                ("ratio", Float),
            ],
        }
    }
}

fn samples(id: &str, run: &Run, renames: &[Rename], to: &mut impl Sheet) -> Result<(), Failure> {
    use Cell::{Float, Integer, Null, Text};
    let settings = json(&run.settings);
    let of_run = [
        Text(id),
        Cell::Milliseconds(run.measured_at_ms),
        run.commit.as_ref().map_or(Null, |commit| Text(&commit.id)),
        run.commit.as_ref().map_or(Null, |commit| Text(&commit.summary)),
        Text(&run.machine_class),
        Text(&run.toolchain),
        Text(&settings),
        run.reference.as_ref().map_or(Null, |build| Text(&build.commit)),
    ];
    for result in &run.results {
        let name = current_name(&result.name, renames);
        let of_result = [name, result.metric.name(), result.metric.unit()].map(Text);
        let mut row = |rest: [Cell<'_>; 6]| to.row(&[&of_run[..], &of_result, &rest].concat());
        match &result.outcome {
            Outcome::Samples(values) => (0..).zip(values).try_for_each(|(n, &value)| {
                row([Text("ok"), Null, Integer(n), Float(value), Null, Null])
            }),
            Outcome::Pairs(pairs) => (0..).zip(pairs).try_for_each(|(n, pair)| {
                row([Text("ok"), Null, Integer(n), Float(pair.b), Float(pair.a), Float(pair.ratio)])
            }),
            Outcome::Failed(why) => row([Text("failed"), Text(why), Null, Null, Null, Null]),
            Outcome::Skipped(why) => row([Text("skipped"), Text(why), Null, Null, Null, Null]),
        }?;
    }
    Ok(())
}

fn dependencies(id: &str, run: &Run, to: &mut impl Sheet) -> Result<(), Failure> {
    for (name, versions) in &run.dependencies {
        versions.iter().try_for_each(|version| to.row(&[id, name, version].map(Cell::Text)))?;
    }
    Ok(())
}
