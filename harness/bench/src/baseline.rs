//! A saved executable, and a note of what it was built from.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use benchgate_stats::Subject;
use serde::{Deserialize, Serialize};

use benchgate_system::BadInput;

/// Rises when an older release could no longer read a baseline correctly.
const FORMAT_VERSION: u32 = 1;
const NOTE: &str = "baseline.json";
const EXECUTABLE: &str = "executable";

#[derive(Serialize, Deserialize)]
struct Note {
    format: u32,
    subject: Subject,
}

/// The part of a note that every version shares.
#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

pub(super) struct Baseline {
    name: String,
    parent: PathBuf,
    dir: PathBuf,
}

impl Baseline {
    pub(super) fn named(parent: &Path, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            parent: parent.to_owned(),
            // Branch names make natural baseline names, slashes and all.
            dir: parent.join(name.replace('%', "%25").replace('/', "%2F")),
        }
    }

    pub(super) fn executable(&self) -> PathBuf {
        self.dir.join(EXECUTABLE)
    }

    /// What it was built from, or none if it has not been saved.
    pub(super) fn load(&self) -> Result<Option<Subject>, BadInput> {
        if !self.dir.exists() {
            return Ok(None);
        }
        self.read().map(Some).map_err(|error| {
            let name = &self.name;
            BadInput(format!(
                "cannot use the baseline in {}: {error}. Replace it with --save-baseline {name}",
                self.dir.display()
            ))
        })
    }

    fn read(&self) -> Result<Subject> {
        let text = fs::read(self.dir.join(NOTE))?;
        let Versioned { format } = serde_json::from_slice(&text)?;
        anyhow::ensure!(format <= FORMAT_VERSION, "a newer Benchgate saved it, in format {format}");
        anyhow::ensure!(self.executable().is_file(), "its executable is gone");
        Ok(serde_json::from_slice::<Note>(&text)?.subject)
    }

    /// Fills a new folder and renames it, so that a kill never leaves half a baseline.
    pub(super) fn save(&self, executable: &Path, mut subject: Subject) -> Result<()> {
        subject.label = format!("baseline {}", self.name);
        let format = FORMAT_VERSION;
        let note = serde_json::to_vec_pretty(&Note { format, subject })?;
        let write = || {
            fs::create_dir_all(&self.parent)?;
            let staging = tempfile::tempdir_in(&self.parent)?;
            let new = staging.path().join("new");
            fs::create_dir(&new)?;
            fs::copy(executable, new.join(EXECUTABLE))?;
            fs::write(new.join(NOTE), note)?;
            if self.dir.exists() {
                fs::rename(&self.dir, staging.path().join("old"))?;
            }
            fs::rename(new, &self.dir)
        };
        write().with_context(|| format!("cannot save the baseline in {}", self.dir.display()))
    }
}
