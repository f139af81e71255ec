//! The files of a folder, and which of them count while writes are under way.
//!
//! A write that cannot rename a whole folder puts its files beside the old ones, and keeps a
//! journal there. At first the journal hides the files with the write's mark. Then it is replaced,
//! in one step, by one that hides the old files. Those are deleted, and the journal last.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{File, Store};
use crate::Cause;
use crate::manifest::{MANIFEST, Manifest};

/// In the names of a write's files, before its number.
const MARK_PREFIX: &str = "-shardframe";
const MARK_DIGITS: usize = 16;

/// A journal changes twice, so it can slip away from a reader that often.
const ATTEMPTS: usize = 3;

/// Tells the files of one write from all others.
pub(crate) fn new_mark() -> String {
    format!("{MARK_PREFIX}{:0MARK_DIGITS$x}", fastrand::u64(..))
}

pub(crate) fn mark_of(name: &Path) -> Option<&str> {
    let name = name.file_name()?.to_str()?;
    name[name.find(MARK_PREFIX)?..].get(..MARK_PREFIX.len() + MARK_DIGITS)
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(crate) enum Journal {
    Pending,
    Committed { replaced: Vec<PathBuf> },
}

impl Journal {
    pub fn name(mark: &str) -> PathBuf {
        format!("_journal{mark}.json").into()
    }

    pub fn is_name(name: &Path) -> bool {
        mark_of(name).is_some_and(|mark| name.ends_with(Self::name(mark)))
    }
}

#[derive(Default)]
pub(crate) struct Listing {
    /// The files that count, each with its path below the folder.
    pub current: Vec<(PathBuf, File)>,
    /// Those of writes that have not committed, with their journals.
    pub pending: Vec<PathBuf>,
    /// Those that a committed write has yet to delete, with its journal.
    pub replaced: Vec<PathBuf>,
    /// Release 0.1 kept it in a file of its own, which is among the current ones.
    pub manifest: Option<Manifest>,
}

impl Listing {
    /// Down to `depth` levels, or all.
    pub fn of(store: &Store, folder: &Path, depth: Option<usize>) -> Result<Self, Cause> {
        let mut attempts = 1;
        loop {
            let mut files = Vec::new();
            for file in store.list(folder, depth)? {
                files.push((file.path.strip_prefix(folder)?.to_owned(), file));
            }
            match Self::sort_out(store, files) {
                Err(_) if attempts < ATTEMPTS => attempts += 1,
                outcome => return outcome,
            }
        }
    }

    fn sort_out(store: &Store, files: Vec<(PathBuf, File)>) -> Result<Self, Cause> {
        let (mut pending_marks, mut replaced) = (HashSet::new(), HashSet::new());
        for (name, file) in files.iter().filter(|(name, _)| Journal::is_name(name)) {
            let journal = serde_json::from_slice(&file.read(0..file.size)?);
            match journal.map_err(|error| format!("its {} is damaged: {error}", name.display()))? {
                Journal::Pending => pending_marks.extend(mark_of(name).map(String::from)),
                Journal::Committed { replaced: old } => {
                    replaced.extend(old.iter().map(|old| name.with_file_name(old)));
                    replaced.insert(name.clone());
                }
            }
        }

        let is_manifest = |name: &PathBuf| name == Path::new(MANIFEST) && !replaced.contains(name);
        let manifest = files.iter().find(|(name, _)| is_manifest(name));
        let manifest =
            manifest.map(|(_, file)| Manifest::parse(&file.read(0..file.size)?)).transpose()?;
        // In a bucket, release 0.1 used the manifest as its journal.
        let listed = manifest.as_ref().filter(|_| !matches!(store, Store::Local));
        let listed: Option<HashSet<_>> =
            listed.map(|manifest| manifest.files.iter().map(|(name, _)| name).collect());

        let mut listing = Self::default();
        for (name, file) in files {
            let mark = mark_of(&name);
            let is_unlisted = listed.as_ref().is_some_and(|listed| !listed.contains(&name));
            if replaced.contains(&name) {
                listing.replaced.push(name);
            } else if mark.is_some_and(|mark| pending_marks.contains(mark)) {
                listing.pending.push(name);
            } else if mark.is_some() && is_unlisted {
                listing.replaced.push(name);
            } else {
                listing.current.push((name, file));
            }
        }
        Ok(Self { manifest, ..listing })
    }

    pub fn current_names(&self) -> impl Iterator<Item = &Path> + Clone {
        self.current.iter().map(|(name, _)| name.as_path())
    }
}
