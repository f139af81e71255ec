//! Writes a file or a folder so that it appears whole or not at all.
//!
//! On this machine, it is written under a hidden name and then renamed. In a bucket, and where old
//! files stay, a journal says which parts count until the write has ended.

mod csv;
mod encoder;
mod existing;
mod file;
mod folder;
mod foreign;
mod json;
mod parts;
mod swap;
mod text;
mod transaction;

use std::path::Path;
use std::time::SystemTime;

use arrow::array::RecordBatch;

pub use file::FileWrite;
pub use folder::FolderWrite;
pub use parts::{PartWriter, Written};

use crate::manifest::MANIFEST;
use crate::storage::Store;
use crate::{Cause, Location, saved_schema};

/// How the name of what is still being written starts.
pub const STAGING_PREFIX: &str = ".shardframe-";

/// The rows of one partition.
pub type Batches<'a> = dyn Iterator<Item = Result<RecordBatch, Cause>> + 'a;

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Format {
    /// Compressed with Snappy.
    Parquet,
    /// With commas and a header.
    Csv,
    /// One JSON object a line.
    JsonLines,
    /// The Arrow IPC file format, also known as Feather.
    Ipc,
}

impl Format {
    pub(crate) const ALL: [Self; 4] = [Self::Parquet, Self::Csv, Self::JsonLines, Self::Ipc];

    /// Whether its files say what type each column has.
    pub(crate) fn has_types(self) -> bool {
        matches!(self, Self::Parquet | Self::Ipc)
    }

    /// The first is the one that parts get.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Parquet => &["parquet", "parq", "pq"],
            Self::Csv => &["csv", "tsv"],
            Self::JsonLines => &["jsonl", "ndjson", "json"],
            Self::Ipc => &["arrow", "feather", "ipc", "arrows"],
        }
    }

    pub(crate) fn is_name(self, path: &Path) -> bool {
        let name = path.to_string_lossy().to_lowercase();
        let name = crate::compression::strip_suffix(&name);
        name.rsplit_once('.').is_some_and(|(_, extension)| self.extensions().contains(&extension))
    }
}

/// How to write a frame.
#[derive(Clone, Debug)]
#[must_use]
pub struct Output {
    format: Format,
    partition_on: Vec<String>,
    mode: Mode,
    /// Whether [`entry_saved_at`] is to know the folder.
    is_entry: bool,
}

/// What becomes of the files that a folder has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Create,
    Overwrite,
    Append,
    OverwritePartitions,
}

impl Output {
    /// In this format, and not over a folder that has files.
    pub fn new(format: Format) -> Self {
        Self { format, partition_on: Vec::new(), mode: Mode::Create, is_entry: false }
    }

    /// Puts these columns into the names of folders, as in `year=2024/`, and not into the files.
    pub fn partition_on(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { partition_on: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether to replace a folder that has files. One with files of another kind never is.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { mode: if overwrite { Mode::Overwrite } else { Mode::Create }, ..self }
    }

    /// Adds the rows to those of the folder, whose columns and `partition_on` must be the same.
    pub fn append(self) -> Self {
        Self { mode: Mode::Append, ..self }
    }

    /// Replaces the hive folders that the frame has rows for, and keeps all others.
    pub fn overwrite_partitions(self) -> Self {
        Self { mode: Mode::OverwritePartitions, ..self }
    }

    #[doc(hidden)]
    pub fn cache_entry(self) -> Self {
        Self { is_entry: true, ..self }
    }

    #[doc(hidden)]
    pub fn partition_columns(&self) -> &[String] {
        &self.partition_on
    }

    #[doc(hidden)]
    pub fn is_one_file(&self, location: &Location) -> bool {
        self.partition_on.is_empty()
            && self.format.is_name(&location.path)
            && !location.path.is_dir()
    }
}

/// When a cache's entry was saved, or `None` if the folder is not one.
pub fn entry_saved_at(folder: &Path) -> Option<SystemTime> {
    let mut files = std::fs::read_dir(folder).ok()?.flatten();
    let is_mark = |name: &Path| name == Path::new(MANIFEST) || saved_schema::is_name(name);
    files.find(|file| is_mark(file.file_name().as_ref()))?.metadata().ok()?.modified().ok()
}

/// A hidden folder in `parent`, which is deleted with whatever is left in it.
fn staging_in(parent: &Path) -> std::io::Result<tempfile::TempDir> {
    std::fs::create_dir_all(parent)?;
    tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(parent)
}

/// Where to stage what will go to `path`: beside it, or for a bucket among the temporary files.
fn staging_for(store: &Store, path: &Path) -> Result<tempfile::TempDir, Cause> {
    Ok(match store {
        Store::Local => staging_in(path.parent().ok_or("it is the root folder")?)?,
        #[cfg(feature = "s3")]
        Store::S3(_) => staging_in(&std::env::temp_dir())?,
    })
}
