//! Benchgate's history: runs with their raw samples, in one SQLite file.
//!
//! A [`Run`] never changes and is named by a digest of its content, so a history
//! is a set. Adding a run twice adds nothing, and merging two histories, as
//! [`History::push`] and [`History::pull`] do through a git branch, is a union.

mod branch;
mod checkout;
mod environments;
mod export;
pub mod import;
mod machine;
mod reference;
mod run;
mod schema;
mod store;

use std::path::PathBuf;

pub use branch::{Pulled, Remote};
pub use checkout::Checkout;
pub use environments::Environments;
pub use export::{Format, Table};
pub use machine::machine_class;
pub use run::{Build, Commit, Dependencies, Measurement, Outcome, Run, Settings};
pub use store::{History, Wanted};

/// Why the history could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request, or what it points to, is at fault. Nothing was changed.
    #[error("{0}")]
    Refused(String),
    /// SQLite failed, as on a full disk. What was stored before is intact.
    #[error("cannot use the history at {path}: {cause}")]
    Storage {
        /// The history's file.
        path: PathBuf,
        /// What SQLite or the system said.
        cause: String,
    },
    /// Git failed.
    #[error("{0}")]
    Git(String),
    /// An export could not be written.
    #[error("cannot write the export: {0}")]
    Export(String),
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::Git(format!("cannot use the git repository: {}", error.message()))
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;
