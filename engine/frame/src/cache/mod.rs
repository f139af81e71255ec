//! Frames that are kept on disk between runs.
//!
//! An entry is a folder of Parquet files with a manifest, as [`DataFrame::to_parquet`] writes it.
//! The manifest holds the format's version.

mod debug;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use debug::DebugCache;
use shardframe_io::{Format, Output, STAGING_PREFIX, entry_saved_at};

use crate::{DataFrame, Error, Result};

/// Leaves room for what is added to a name, within the 255 bytes of common file systems.
const MAX_NAME_BYTES: usize = 200;

/// A folder of frames, each under a name.
#[derive(Clone, Debug)]
pub struct DiskCache {
    folder: PathBuf,
}

/// A frame in a [`DiskCache`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheEntry {
    /// What it was saved as.
    pub name: String,
    /// Its size on disk.
    pub bytes: u64,
    /// When it was saved.
    pub saved: SystemTime,
}

impl DiskCache {
    /// The folder is made when the first frame is saved.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        let is_allowed = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
        if !(1..=MAX_NAME_BYTES).contains(&name.len())
            || name.starts_with('.')
            || !name.chars().all(is_allowed)
        {
            return Err(Error::InvalidArgument(format!(
                "{name:?} cannot name a cached frame; use up to {MAX_NAME_BYTES} letters, digits, \
                 spaces, `-`, `_` and `.`, but no `.` first"
            )));
        }
        Ok(self.folder.join(name))
    }

    /// Computes a frame into the cache, in place of any earlier one of that name.
    ///
    /// It returns a lazy frame that reads from there, with all of its categories known.
    pub fn persist(&self, name: &str, frame: &DataFrame) -> Result<DataFrame> {
        let path = self.path(name)?;
        // A folder that is not an entry is not ours to replace.
        let output = Output::new(Format::Parquet).overwrite(is_entry(&path)).cache_entry();
        frame.write_folder(&(&path).into(), &output, true)?;
        Ok(frame.with(DataFrame::read_parquet(path)?.plan.clone()))
    }

    /// The frame of this name, if there is one. None of its rows is read yet.
    pub fn get(&self, name: &str) -> Result<Option<DataFrame>> {
        let path = self.path(name)?;
        is_entry(&path).then(|| DataFrame::read_parquet(&path)).transpose()
    }

    /// The entries, by name.
    pub fn list(&self) -> Result<Vec<CacheEntry>> {
        let mut entries = Vec::new();
        for (name, path) in self.children()? {
            let Some(saved) = entry_saved_at(&path).filter(|_| !name.starts_with('.')) else {
                continue;
            };
            let size = || fs::read_dir(&path)?.map(|file| Ok(file?.metadata()?.len())).sum();
            let bytes: std::io::Result<u64> = size();
            let bytes = bytes.map_err(|cause| Error::Read { path, cause: cause.into() })?;
            entries.push(CacheEntry { name, bytes, saved });
        }
        Ok(entries)
    }

    /// Deletes an entry, and says whether there was one. Frames that read from it stop working.
    pub fn remove(&self, name: &str) -> Result<bool> {
        let path = self.path(name)?;
        if !is_entry(&path) {
            return Ok(false);
        }
        // Moved aside first, so that an entry is never there in part.
        let remove = || {
            let aside = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(&self.folder)?;
            fs::rename(&path, aside.path().join("removed"))?;
            aside.close()
        };
        remove().map_err(|cause| Error::Write { path: path.clone(), cause: cause.into() })?;
        Ok(true)
    }

    /// Deletes the entries that are at least this old, and returns their names.
    ///
    /// What a killed process left half written goes too, if it is that old. Nothing else does.
    pub fn clean_up(&self, older_than: Duration) -> Result<Vec<String>> {
        let is_old = |time: SystemTime| time.elapsed().unwrap_or_default() >= older_than;
        for (_, path) in
            self.children()?.iter().filter(|(name, _)| name.starts_with(STAGING_PREFIX))
        {
            if path.is_dir()
                && path.metadata().and_then(|folder| folder.modified()).is_ok_and(is_old)
            {
                fs::remove_dir_all(path)
                    .map_err(|e| Error::Write { path: path.clone(), cause: e.into() })?;
            }
        }
        let old = self.list()?.into_iter().filter(|entry| is_old(entry.saved));
        old.map(|CacheEntry { name, .. }| self.remove(&name).map(|_| name)).collect()
    }

    fn children(&self) -> Result<Vec<(String, PathBuf)>> {
        let children = fs::read_dir(&self.folder).and_then(|children| {
            let named =
                |child: fs::DirEntry| (child.file_name().to_string_lossy().into(), child.path());
            children.map(|child| child.map(named)).collect::<std::io::Result<Vec<_>>>()
        });
        match children {
            Ok(mut children) => {
                children.sort();
                Ok(children)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(Error::Read { path: self.folder.clone(), cause: cause.into() }),
        }
    }
}

fn is_entry(path: &Path) -> bool {
    entry_saved_at(path).is_some()
}
