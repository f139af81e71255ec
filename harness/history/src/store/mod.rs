//! The SQLite file. It keeps a rollback journal, not a write-ahead log, so that at
//! rest it is a single file that can be copied, cached or read from a read-only disk.

mod read;
mod write;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

pub(crate) use self::read::{Header, Summary};
use crate::run::{Rename, current_name, digest, json, now_ms};
use crate::schema::{self, Unusable};
use crate::{Commit, Dependencies, Error, Result, Run, Settings};

/// How long to wait for another process. Exporting a huge history takes minutes.
const PATIENCE: Duration = Duration::from_secs(600);

/// An open history. Any number of processes can read and write it at once.
#[derive(Debug)]
pub struct History {
    db: Connection,
    path: PathBuf,
}

/// A build that is about to be measured.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// Runs of this commit from before a rebase count too.
    pub commit: &'a Commit,
    /// The class of machine.
    pub machine_class: &'a str,
    /// The cell of the matrix.
    pub settings: &'a Settings,
    /// Any, if none.
    pub dependencies: Option<&'a Dependencies>,
}

impl History {
    /// Opens the file, creating or migrating it as needed.
    pub fn open(path: &Path) -> Result<Self> {
        let storage = |cause: String| Error::Storage { path: path.to_owned(), cause };
        // A relative path could be taken for a `file:` address or for `:memory:`.
        let absolute = std::path::absolute(path).map_err(|error| storage(error.to_string()))?;
        if let Some(folder) = absolute.parent() {
            fs::create_dir_all(folder).map_err(|error| storage(error.to_string()))?;
        }
        let connect = || {
            let mut db = Connection::open(&absolute)?;
            db.busy_timeout(PATIENCE)?;
            schema::migrate(&mut db, schema::MIGRATIONS)?;
            Ok(db)
        };
        match connect() {
            Ok(db) => Ok(Self { db, path: path.to_owned() }),
            Err(Unusable::Sql(error)) => Err(storage(error.to_string())),
            Err(refusal) => Err(Error::Refused(format!("{} {refusal}", path.display()))),
        }
    }

    /// Stores all of the runs or none, and says how many were new. Once it has
    /// returned, they are on the disk.
    pub fn add(&mut self, runs: &[Run]) -> Result<usize> {
        if let Some(flaw) = runs.iter().find_map(Run::flaw) {
            return Err(Error::Refused(format!("cannot store the run: {flaw}")));
        }
        self.insert(runs.iter().map(|run| (run.id(), run)))
    }

    /// The benchmarks that a build has a result for, failures included, under the
    /// names that they were stored with.
    pub fn measured(&self, wanted: Wanted<'_>) -> Result<BTreeSet<String>> {
        let (settings, dependencies) = (json(wanted.settings), wanted.dependencies.map(digest));
        self.reading(|db| read::measured(db, wanted, &settings, dependencies.as_deref()))
    }

    /// The newest run of a class of machine and a cell that names a reference, which is the one in use.
    pub fn latest(&self, machine_class: &str, settings: &Settings) -> Result<Option<Run>> {
        self.reading(|db| read::latest(db, machine_class, &json(settings)))
    }

    /// The run with this id, samples and all.
    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        self.reading(|db| read::run(db, id))
    }

    /// The id of every run, in the order measured.
    pub fn run_ids(&self) -> Result<Vec<String>> {
        self.reading(read::run_ids)
    }

    /// Gives a benchmark's past to a new name. The runs stay as they were stored,
    /// so renaming it back undoes this.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        let renames = self.renames()?;
        let series = self.reading(read::series)?;
        if !series.values().any(|(name, _)| current_name(name, &renames) == from) {
            return Err(Error::Refused(format!("the history has no benchmark named {from:?}")));
        }
        if from == to || to.is_empty() {
            return Err(Error::Refused(format!("give {from:?} a new name that is not empty")));
        }
        // After the others, even if one came from a machine whose clock is ahead.
        let at_ms = now_ms().max(renames.last().map_or(0, |last| last.at_ms.saturating_add(1)));
        self.insert_rename(&Rename { at_ms, from: from.to_owned(), to: to.to_owned() }).map(drop)
    }

    pub(crate) fn renames(&self) -> Result<Vec<Rename>> {
        self.reading(read::renames)
    }

    pub(crate) fn insert<'a>(
        &mut self,
        runs: impl Iterator<Item = (String, &'a Run)>,
    ) -> Result<usize> {
        self.writing(|db| runs.map(|(id, run)| write::run(db, &id, run).map(usize::from)).sum())
    }

    pub(crate) fn insert_rename(&mut self, rename: &Rename) -> Result<bool> {
        self.writing(|db| write::rename(db, rename))
    }

    /// Reads from one state of the file, whatever is written meanwhile.
    pub(crate) fn reading<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        (self.db.unchecked_transaction()).and_then(|db| read(&db)).map_err(|e| self.failure(&e))
    }

    fn writing<T>(&mut self, write: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate);
        let done = db.and_then(|db| write(&db).and_then(|value| db.commit().map(|()| value)));
        done.map_err(|error| self.failure(&error))
    }

    fn failure(&self, error: &rusqlite::Error) -> Error {
        Error::Storage { path: self.path.clone(), cause: error.to_string() }
    }
}

pub(crate) use read::{dependencies, headers, renames, series, summaries};

#[cfg(test)]
mod tests {
    use benchgate_stats::{Machine, Metric};

    use super::*;
    use crate::{Measurement, Outcome};

    #[test]
    fn a_full_disk_loses_only_the_run_that_did_not_fit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history");
        let run = |value: usize| Run {
            results: vec![Measurement {
                name: "sum".into(),
                metric: Metric::Time,
                workload: None,
                outcome: Outcome::Samples(vec![value as f64; 2000]),
            }],
            ..Run::new("test", None, Machine::default())
        };
        let mut history = History::open(&path).unwrap();
        history.db.pragma_update(None, "max_page_count", 40).unwrap();
        let stored = (0..100).take_while(|&value| history.add(&[run(value)]).is_ok()).count();
        assert!(history.add(&[run(stored)]).unwrap_err().to_string().contains("full"));

        let mut history = History::open(&path).unwrap();
        assert!(stored > 1 && history.run_ids().unwrap().len() == stored);
        assert_eq!(history.add(&[run(0), run(stored)]).unwrap(), 1);
    }
}
