//! Writes a file or a folder so that it appears whole or not at all.
//!
//! On this machine, it is written under a hidden name and then renamed. A bucket has no renaming,
//! so there each write has part names of its own, and the manifest, which comes last, says which
//! parts count.

mod csv;
mod encoder;
mod file;
mod folder;
mod json;
mod text;
#[cfg(feature = "s3")]
mod upload;

use std::path::Path;

use arrow::array::RecordBatch;

pub use file::FileWrite;
pub use folder::FolderWrite;
pub(crate) use folder::is_part_name;

use crate::storage::Store;
use crate::{Cause, Location};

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
    overwrite: bool,
}

impl Output {
    /// In this format, and not over a folder that has files.
    pub fn new(format: Format) -> Self {
        Self { format, partition_on: Vec::new(), overwrite: false }
    }

    /// Puts these columns into the names of folders, as in `year=2024/`, and not into the files.
    pub fn partition_on(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { partition_on: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether to replace a folder that has files. One with files of another kind never is.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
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
