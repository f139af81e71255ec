//! Files, object stores and databases, as blocks of rows that can be read one at a time.
//!
//! This crate knows nothing of plans or graphs. It is internal to Shardframe, and its interface
//! may change in any release.

mod blocks;
mod columnar;
mod compression;
mod csv;
mod files;
mod hive;
mod ipc;
mod json;
mod lines;
mod manifest;
mod pandas;
mod parquet;
mod parse;
mod readers;
mod rejects;
mod saved_schema;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub mod sql;
mod storage;
mod text;
mod write;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use shardframe_wire::Portable;

pub use columnar::{Columnar, RowGroup};
pub use csv::{Csv, read_csv, read_csv_with_rejects};
pub use ipc::read_ipc;
pub use json::{JsonLines, read_json_lines, read_json_lines_with_rejects};
pub use lines::Lines;
pub use parquet::read_parquet;
pub use parse::parse_exactly;
pub use storage::Location;
pub use write::{
    FileWrite, FolderWrite, Format, Output, PartWriter, STAGING_PREFIX, Written, entry_saved_at,
};

/// Whatever went wrong further down.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The result of reading or writing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be found, opened or understood.
    #[error("cannot read {place}: {cause}")]
    Read {
        /// Its path or address.
        place: String,
        /// What went wrong.
        cause: Cause,
    },
    /// A file or a folder could not be written.
    #[error("cannot write {place}: {cause}")]
    Write {
        /// Its path or address.
        place: String,
        /// What went wrong.
        cause: Cause,
    },
    /// A database refused. The message holds no password.
    #[error("{0}")]
    Database(String),
}

/// A message with its causes, which is where a driver keeps what the server said.
#[cfg(any(feature = "postgres", feature = "s3", feature = "sqlite"))]
fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

/// A source that a worker can open again.
pub type Opened = Portable<Arc<dyn Source>>;

/// A table somewhere, in blocks.
pub trait Source: Send + Sync {
    /// The call that made it, as in `read_csv`.
    fn name(&self) -> &'static str;

    /// Where it is, without any secret.
    fn place(&self) -> String;

    /// The columns of every block.
    fn schema(&self) -> &SchemaRef;

    /// The number of blocks.
    fn blocks(&self) -> usize;

    /// The blocks of each partition. There is at least one partition.
    fn partitions(&self) -> Vec<Range<usize>>;

    /// A guess at the number of rows, which errs high.
    fn rows(&self) -> u64;

    /// What it says of its index and its categories.
    fn known(&self) -> &Known;

    /// The column that another program had as its index, by which the rows need not be sorted.
    fn foreign_index(&self) -> Option<&str> {
        None
    }

    /// Some `columns` of a block, which ascend.
    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch>;

    /// The same table, if it has a cheaper way to read some of a block.
    fn columnar(&self) -> Option<&dyn Columnar> {
        None
    }

    /// For each block, a value that none of a column's is below, and one that none is above.
    /// Either is null where it is not known.
    fn ranges(&self, _column: usize) -> Option<[ArrayRef; 2]> {
        None
    }
}

/// What is known of a frame besides its schema.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Known {
    /// The name of the index, and its divisions.
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub index: Option<(String, ArrayRef)>,
    /// The names of the columns whose categories are known, and those.
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub categories: Vec<(String, ArrayRef)>,
}
