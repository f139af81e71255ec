//! Runs into rows.

use benchgate_stats::judge::ratio_of_means;
use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::run::{Rename, digest, json, median};
use crate::{Dependencies, Measurement, Outcome, Run};

/// Whether it was new.
pub(super) fn run(db: &Connection, id: &str, run: &Run) -> Result<bool> {
    if db.prepare_cached("SELECT 1 FROM runs WHERE id = ?")?.exists([id])? {
        return Ok(false);
    }
    let (commit, reference) = (run.commit.as_ref(), run.reference.as_ref());
    let key = db
        .prepare_cached(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .insert(params![
            id,
            run.measured_at_ms,
            run.tool,
            commit.map(|commit| &commit.id),
            commit.map(|commit| &commit.patch_id),
            commit.map(|commit| &commit.summary),
            commit.map(|commit| commit.authored_at),
            commit.map(|commit| commit.committed_at),
            run.toolchain,
            dependency_set(db, &run.dependencies)?,
            json(&run.settings),
            json(&run.machine),
            run.machine_class,
            reference.map(|build| &build.commit),
            reference.map(|build| &build.toolchain),
            reference.map(|build| dependency_set(db, &build.dependencies)).transpose()?,
        ])?;

    let mut insert = db.prepare_cached("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut blob = Vec::new();
    for (result, position) in run.results.iter().zip(0_i64..) {
        let (mut numbers, mut value, mut reference, mut reason) = (Vec::new(), None, None, None);
        let outcome = match &result.outcome {
            Outcome::Samples(values) => {
                numbers.clone_from(values);
                value = median(values.iter().copied());
                "samples"
            }
            Outcome::Pairs(pairs) => {
                numbers.extend(pairs.iter().flat_map(|pair| [pair.a, pair.b, pair.ratio]));
                value = Some(ratio_of_means(pairs));
                reference = median(pairs.iter().map(|pair| pair.a));
                "pairs"
            }
            Outcome::Failed(why) => {
                reason = Some(why);
                "failed"
            }
            Outcome::Skipped(why) => {
                reason = Some(why);
                "skipped"
            }
        };
        let (series, workload) = (series(db, result)?, &result.workload);
        insert
            .execute(params![key, position, series, outcome, value, reference, workload, reason])?;
        blob.extend([numbers.len() as f64].iter().chain(&numbers).flat_map(|n| n.to_le_bytes()));
    }
    db.prepare_cached("INSERT INTO samples VALUES (?, ?)")?.execute(params![key, blob])?;
    Ok(true)
}

/// Whether it was new.
pub(super) fn rename(db: &Connection, rename: &Rename) -> Result<bool> {
    let row = params![digest(rename), rename.at_ms, rename.from, rename.to];
    Ok(db.execute("INSERT OR IGNORE INTO renames VALUES (?, ?, ?, ?)", row)? == 1)
}

fn dependency_set(db: &Connection, dependencies: &Dependencies) -> Result<i64> {
    let digest = digest(dependencies);
    let mut find = db.prepare_cached("SELECT key FROM dependency_sets WHERE digest = ?")?;
    match find.query_row([&digest], |row| row.get(0)).optional()? {
        Some(key) => Ok(key),
        None => (db.prepare_cached("INSERT INTO dependency_sets VALUES (NULL, ?, ?)")?)
            .insert([digest, json(dependencies)]),
    }
}

fn series(db: &Connection, Measurement { name, metric, .. }: &Measurement) -> Result<i64> {
    let row = (name, metric.name(), metric.unit(), metric.higher_is_better());
    let mut find = db.prepare_cached(
        "SELECT key FROM series
         WHERE benchmark = ? AND metric = ? AND unit = ? AND higher_is_better = ?",
    )?;
    match find.query_row(row, |row| row.get(0)).optional()? {
        Some(key) => Ok(key),
        None => db.prepare_cached("INSERT INTO series VALUES (NULL, ?, ?, ?, ?)")?.insert(row),
    }
}
