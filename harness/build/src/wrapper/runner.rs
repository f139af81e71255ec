//! The wrapper between Cargo and a benchmark. It notes the folder and the variables that
//! `cargo bench` gives it, and does not run it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// Names the folder for the notes. They hold the whole environment, so it is never in the cache.
pub(crate) const NOTES: &str = "BENCHGATE_RUNS";

/// How Cargo would have run a benchmark.
#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) executable: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) env: Vec<(OsString, OsString)>,
}

impl Run {
    /// Its variables are those that Benchgate's own environment lacks.
    pub(crate) fn of(executable: &Path, notes: &Path) -> Result<Self> {
        let note = fs::read(notes.join(executable.file_name().unwrap_or_default()));
        let mut run: Self = serde_json::from_slice(&note.context("Cargo did not start it")?)?;
        run.env.retain(|(key, value)| env::var_os(key).as_ref() != Some(value));
        run.env.sort();
        Ok(run)
    }
}

pub(super) fn run(args: &[OsString]) -> Result<bool> {
    let executable = PathBuf::from(args.first().context("no benchmark is named")?);
    let notes = PathBuf::from(env::var_os(NOTES).context("no folder is named")?);
    let note = notes.join(executable.file_name().unwrap_or_default());
    let run = Run { executable, folder: env::current_dir()?, env: env::vars_os().collect() };
    fs::write(note, serde_json::to_vec(&run)?)?;
    Ok(true)
}
