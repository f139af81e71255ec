//! Rows into runs.

use std::collections::{BTreeSet, HashMap};

use benchgate_stats::judge::{error_of_median, error_of_ratio};
use benchgate_stats::{Machine, Metric, Sample};
use rusqlite::types::Type;
use rusqlite::{Connection, Error, OptionalExtension, Result, Row, params};
use serde::de::DeserializeOwned;

use super::Wanted;
use crate::run::{Rename, median};
use crate::{Build, Commit, Dependencies, Measurement, Outcome, Run, Settings};

/// A run without its results, and with its dependencies as a key.
pub(crate) struct Header {
    pub(crate) key: i64,
    pub(crate) id: String,
    pub(crate) measured_at_ms: i64,
    pub(crate) tool: String,
    pub(crate) commit: Option<Commit>,
    pub(crate) toolchain: String,
    pub(crate) dependencies: i64,
    pub(crate) settings: Settings,
    machine: Machine,
    pub(crate) machine_class: String,
    /// Its commit, toolchain and dependencies.
    pub(crate) reference: Option<(String, String, i64)>,
}

/// A result with its samples summed up.
pub(crate) struct Summary {
    pub(crate) series: i64,
    /// The median, or the ratio of the means if there is a reference value.
    pub(crate) value: Option<f64>,
    pub(crate) reference_value: Option<f64>,
    /// The standard error of the value's logarithm. NaN for fewer than two samples.
    pub(crate) error: f64,
    pub(crate) workload: Option<String>,
    pub(crate) failure: Option<String>,
}

fn parsed<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

fn header(row: &Row<'_>) -> Result<Header> {
    let commit = row.get::<_, Option<String>>(4)?.map(|id| {
        let (patch_id, summary) = (row.get(5)?, row.get(6)?);
        Ok::<_, Error>(Commit {
            id,
            patch_id,
            summary,
            authored_at: row.get(7)?,
            committed_at: row.get(8)?,
        })
    });
    let reference = row.get::<_, Option<String>>(14)?;
    let reference = reference.map(|commit| Ok::<_, Error>((commit, row.get(15)?, row.get(16)?)));
    Ok(Header {
        key: row.get(0)?,
        id: row.get(1)?,
        measured_at_ms: row.get(2)?,
        tool: row.get(3)?,
        commit: commit.transpose()?,
        toolchain: row.get(9)?,
        dependencies: row.get(10)?,
        settings: parsed(row, 11)?,
        machine: parsed(row, 12)?,
        machine_class: row.get(13)?,
        reference: reference.transpose()?,
    })
}

/// In the order measured.
pub(crate) fn headers(db: &Connection) -> Result<Vec<Header>> {
    db.prepare("SELECT * FROM runs ORDER BY measured_at_ms, key")?.query_map([], header)?.collect()
}

pub(super) fn run_ids(db: &Connection) -> Result<Vec<String>> {
    let mut ids = db.prepare("SELECT id FROM runs ORDER BY measured_at_ms, key")?;
    ids.query_map([], |row| row.get(0))?.collect()
}

pub(crate) fn dependencies(db: &Connection, key: i64) -> Result<Dependencies> {
    (db.prepare_cached("SELECT versions FROM dependency_sets WHERE key = ?")?)
        .query_row([key], |row| parsed(row, 0))
}

/// From a row that starts with the benchmark and the metric's three columns.
fn named(row: &Row<'_>) -> Result<(String, Metric)> {
    let (metric, unit) = (row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
    Ok((row.get(0)?, Metric::new(metric, unit, row.get(3)?)))
}

pub(crate) fn series(db: &Connection) -> Result<HashMap<i64, (String, Metric)>> {
    let mut all =
        db.prepare("SELECT benchmark, metric, unit, higher_is_better, key FROM series")?;
    all.query_map([], |row| Ok((row.get(4)?, named(row)?)))?.collect()
}

pub(crate) fn renames(db: &Connection) -> Result<Vec<Rename>> {
    let mut all = db.prepare("SELECT at_ms, old_name, new_name FROM renames ORDER BY at_ms, id")?;
    let rename =
        |row: &Row<'_>| Ok(Rename { at_ms: row.get(0)?, from: row.get(1)?, to: row.get(2)? });
    all.query_map([], rename)?.collect()
}

/// The numbers of each of a run's results, in order.
fn samples(db: &Connection, run: i64) -> Result<impl FnMut() -> Vec<f64> + use<>> {
    let mut samples = db.prepare_cached("SELECT numbers FROM samples WHERE run = ?")?;
    let blob: Vec<u8> = samples.query_row([run], |row| row.get(0))?;
    let numbers = Vec::from_iter(blob.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
    let mut numbers = numbers.into_iter();
    Ok(move || {
        let count = numbers.next().unwrap_or(0.0) as usize;
        numbers.by_ref().take(count).collect()
    })
}

fn pairs(numbers: &[f64]) -> Vec<Sample> {
    numbers.as_chunks().0.iter().map(|&[a, b, ratio]| Sample { a, b, ratio }).collect()
}

/// Without the results that were skipped.
pub(crate) fn summaries(db: &Connection, run: i64) -> Result<Vec<Summary>> {
    let mut next_numbers = samples(db, run)?;
    let mut all = db.prepare_cached(
        "SELECT series, value, reference_value, workload, reason, outcome FROM results
         WHERE run = ? ORDER BY position",
    )?;
    let summary = |row: &Row<'_>| {
        let (numbers, mut value, mut reference_value) = (next_numbers(), row.get(1)?, row.get(2)?);
        let error = match row.get_ref(5)?.as_str()? {
            "skipped" => return Ok(None),
            // Nothing has a ratio to zero, so B's own values stand.
            "pairs" if reference_value == Some(0.0) => {
                let own = Vec::from_iter(pairs(&numbers).iter().map(|pair| pair.b));
                (value, reference_value) = (median(own.iter().copied()), None);
                error_of_median(&own)
            }
            "pairs" => error_of_ratio(&pairs(&numbers)),
            "samples" => error_of_median(&numbers),
            _ => f64::NAN,
        };
        let (series, workload, failure) = (row.get(0)?, row.get(3)?, row.get(4)?);
        Ok(Some(Summary { series, value, reference_value, error, workload, failure }))
    };
    all.query_map([run], summary)?.filter_map(Result::transpose).collect()
}

pub(super) fn measured(
    db: &Connection,
    Wanted { commit, machine_class, .. }: Wanted<'_>,
    settings: &str,
    dependencies: Option<&str>,
) -> Result<BTreeSet<String>> {
    let mut runs = db.prepare_cached(
        "SELECT * FROM runs
         WHERE (commit_id = ?1 OR patch_id = ?2) AND machine_class = ?3 AND settings = ?4
         AND (?5 IS NULL OR dependencies = (SELECT key FROM dependency_sets WHERE digest = ?5))",
    )?;
    let mut benchmarks = db.prepare_cached(
        "SELECT benchmark FROM results JOIN series ON series.key = results.series WHERE run = ?",
    )?;
    let wanted = params![commit.id, commit.patch_id, machine_class, settings, dependencies];
    let mut names = BTreeSet::new();
    for run in runs.query_map(wanted, header)? {
        let run = run?;
        if run.commit.is_some_and(|stored| stored.id == commit.id || commit.is_rebase_of(&stored)) {
            for name in benchmarks.query_map([run.key], |row| row.get(0))? {
                names.insert(name?);
            }
        }
    }
    Ok(names)
}

pub(super) fn latest(db: &Connection, machine_class: &str, settings: &str) -> Result<Option<Run>> {
    let newest = "SELECT * FROM runs WHERE machine_class = ? AND settings = ?
                  AND reference_commit IS NOT NULL ORDER BY measured_at_ms DESC, key DESC LIMIT 1";
    let found = db.query_row(newest, [machine_class, settings], header).optional()?;
    found.map(|header| whole(db, header)).transpose()
}

pub(super) fn run(db: &Connection, id: &str) -> Result<Option<Run>> {
    let found = db.prepare_cached("SELECT * FROM runs WHERE id = ?")?.query_row([id], header);
    found.optional()?.map(|header| whole(db, header)).transpose()
}

fn whole(db: &Connection, header: Header) -> Result<Run> {
    let reference = header.reference.map(|(commit, toolchain, key)| {
        dependencies(db, key).map(|dependencies| Build { commit, toolchain, dependencies })
    });
    Ok(Run {
        measured_at_ms: header.measured_at_ms,
        tool: header.tool,
        commit: header.commit,
        toolchain: header.toolchain,
        dependencies: dependencies(db, header.dependencies)?,
        settings: header.settings,
        machine: header.machine,
        machine_class: header.machine_class,
        reference: reference.transpose()?,
        results: results(db, header.key)?,
    })
}

fn results(db: &Connection, run: i64) -> Result<Vec<Measurement>> {
    let mut next_numbers = samples(db, run)?;
    let mut rows = db.prepare_cached(
        "SELECT benchmark, metric, unit, higher_is_better, outcome, workload, reason
         FROM results JOIN series ON series.key = results.series WHERE run = ? ORDER BY position",
    )?;
    let measurement = |row: &Row<'_>| {
        let own = next_numbers();
        let outcome = match row.get_ref(4)?.as_str()? {
            "samples" => Outcome::Samples(own),
            "pairs" => Outcome::Pairs(pairs(&own)),
            "failed" => Outcome::Failed(row.get(6)?),
            _ => Outcome::Skipped(row.get(6)?),
        };
        let (name, metric) = named(row)?;
        Ok(Measurement { name, metric, workload: row.get(5)?, outcome })
    };
    rows.query_map([run], measurement)?.collect()
}
