//! The wrapper between rustc and the linker. rustc deletes a link's objects, and the next revision
//! replaces its libraries, so this keeps both beside the executable.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Settings, succeeds};
use crate::mirror;

/// Names the linker that rustc would have run.
pub(super) const REAL: &str = "BENCHGATE_LINKER";
const RECORD: &str = "command.json";

/// A link that can be run again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) linker: PathBuf,
    /// Without the output. The inputs that the build made are in [`folder_of`] the executable.
    pub(crate) args: Vec<String>,
}

impl Record {
    pub(crate) fn of(executable: &Path) -> Result<Self> {
        let text = fs::read(folder_of(executable).join(RECORD)).context("its link is not known")?;
        Ok(serde_json::from_slice(&text)?)
    }
}

pub(crate) fn folder_of(executable: &Path) -> PathBuf {
    executable.with_added_extension("link")
}

pub(super) fn run(args: &[OsString], settings: &Settings) -> Result<bool> {
    let linker = PathBuf::from(env::var_os(REAL).context("no linker is named")?);
    // A command line too long for the system comes in a file, and is not kept.
    if let Some(output) = args.windows(2).find(|pair| pair[0] == "-o") {
        let folder = folder_of(Path::new(&output[1]));
        mirror::remove(&folder)?;
        // Without a record the benchmark is still measured, in one order.
        let _ = keep(&linker, args, &folder, settings);
    }
    succeeds(Command::new(linker).args(args))
}

fn keep(linker: &Path, args: &[OsString], folder: &Path, settings: &Settings) -> Result<()> {
    fs::create_dir(folder)?;
    // A toolchain may have put its own on the PATH, for this build alone.
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(linker)).find(|it| it.is_file());
    let mut record = Record { linker: found.unwrap_or(linker.to_owned()), args: Vec::new() };
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let mut path = PathBuf::from(arg);
        if arg == "-o" {
            args.next();
            continue;
        }
        // Older compilers write this one into the system's folder for temporary files.
        let is_the_builds = path.starts_with(&settings.target) || path.ends_with("symbols.o");
        if is_the_builds && path.is_file() {
            let name = path.file_name().unwrap_or_default().display();
            let kept = folder.join(format!("{}-{name}", record.args.len()));
            // rustc replaces its files, and never writes into them.
            fs::hard_link(&path, &kept).or_else(|_| fs::copy(&path, &kept).map(drop))?;
            path = kept;
        }
        record.args.push(path.to_str().context("an argument is not text")?.to_owned());
    }
    Ok(fs::write(folder.join(RECORD), serde_json::to_vec(&record)?)?)
}
