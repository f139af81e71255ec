//! The last gate of a work tree, which `accept` goes on from.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use benchgate_build::Repository;
use benchgate_stats::decision::Decided;
use benchgate_system::BadInput;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct LastGate {
    /// Where it was started.
    pub(crate) folder: PathBuf,
    /// Its whole command line.
    pub(crate) arguments: Vec<String>,
    pub(crate) result: Decided,
}

impl LastGate {
    fn path(repository: &Repository) -> PathBuf {
        repository.git_dir().join("benchgate-last-gate.json")
    }

    /// A gate that ends in an error must not leave an older one to be accepted.
    pub(crate) fn forget(repository: &Repository) {
        // Where it cannot be removed, saving will fail too, and say so.
        let _ = fs::remove_file(Self::path(repository));
    }

    pub(crate) fn save(&self, repository: &Repository) -> Result<()> {
        let path = Self::path(repository);
        fs::write(&path, serde_json::to_string(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn load(repository: &Repository) -> Result<Self> {
        let saved = fs::read(Self::path(repository)).ok();
        (saved.and_then(|bytes| serde_json::from_slice(&bytes).ok())).with_context(|| {
            let fix = "run `benchgate gate` first, or name a benchmark and give --size or --change";
            BadInput(fix.into())
        })
    }
}
