//! What a bisection has learnt so far, kept so that it can be resumed.

use std::fmt::Debug;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::{Context, Result};
use benchgate_build::{BuildOptions, Revision};
use benchgate_measure::Settings;
use serde::{Deserialize, Serialize};

use super::Change;
use crate::project::Runner;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// What is worse at the bad end.
    pub(super) at_the_end: Vec<Change>,
    /// Those of them that the earliest bad commit so far has.
    pub(super) followed: Vec<Change>,
    pub(super) good: Vec<String>,
    pub(super) bad: String,
    pub(super) skipped: Vec<String>,
    #[serde(skip)]
    path: PathBuf,
}

impl Checkpoint {
    /// The checkpoint of this very search, or an empty one. It only saves time, so one that cannot be
    /// read is started again.
    pub(super) fn open(
        runner: &Runner<'_>,
        [good, bad]: [&Revision; 2],
        asked: &impl Debug,
    ) -> Self {
        let Settings { filter, threshold, rules, .. } = &runner.settings;
        let BuildOptions { selection, commands, .. } = runner.builder.options();
        let mut search = DefaultHasher::new();
        let identity = (good.id(), bad.id(), filter, threshold, rules, selection, commands, asked);
        format!("{identity:?}").hash(&mut search);
        let path = runner.builder.dir().join(format!("bisect-{:016x}.json", search.finish()));
        let saved = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, ..saved.unwrap_or_default() }
    }

    /// Through a rename, so that a kill leaves the old checkpoint or the new.
    pub(super) fn save(&self) -> Result<()> {
        let (draft, text) = (self.path.with_extension("new"), serde_json::to_vec(self)?);
        (fs::write(&draft, text).and_then(|()| fs::rename(&draft, &self.path)))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub(super) fn discard(&self) {
        // There may be none yet.
        let _ = fs::remove_file(&self.path);
    }
}
