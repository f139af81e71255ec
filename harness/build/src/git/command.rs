//! Runs git. Only git itself knows every way to store a repository, and a user's filters.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use benchgate_system::process;

/// Git sets these for its hooks, and they would lead any git below to the user's repository.
const REPOSITORY_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

pub(crate) fn forget_repository(command: &mut Command) -> &mut Command {
    REPOSITORY_VARIABLES.into_iter().fold(command, |command, name| command.env_remove(name))
}

pub(super) struct Git(Command);

impl Git {
    /// With the repository that contains `folder`.
    pub(super) fn in_folder(folder: &Path) -> Self {
        let mut command = Command::new("git");
        forget_repository(&mut command).current_dir(folder);
        // So that a status leaves the user's index as it is.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C");
        Self(command)
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(args);
        self
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Its standard output. An error holds git's own words.
    pub(super) fn bytes(mut self) -> Result<Vec<u8>> {
        let log = tempfile::tempfile()?;
        let ran = process::capture(self.0.stderr(log.try_clone()?));
        let (status, output) = ran.context("cannot run `git`; is it on the PATH?")?;
        if !status.success() {
            bail!("{}", process::tail(&log).trim_start_matches("fatal: "));
        }
        Ok(output)
    }

    /// Without the last line's end.
    pub(super) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// The parts of its output, each of which ends with this byte.
    pub(super) fn records(self, end: u8) -> Result<Vec<Vec<u8>>> {
        let bytes = self.bytes()?;
        Ok(bytes.split(|&byte| byte == end).filter(|it| !it.is_empty()).map(Vec::from).collect())
    }
}

pub(super) fn path_of(bytes: &[u8]) -> PathBuf {
    OsString::from_vec(bytes.to_vec()).into()
}

/// A line of `ls-tree` or `ls-files --stage`.
pub(super) struct Entry {
    pub(super) mode: String,
    /// Of the object.
    pub(super) id: String,
    pub(super) path: PathBuf,
}

impl Entry {
    pub(super) const LINK: &str = "120000";
    pub(super) const SUBMODULE: &str = "160000";

    pub(super) fn parse(record: &[u8]) -> Option<Self> {
        let tab = record.iter().position(|&byte| byte == b'\t')?;
        let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
        let mode = fields.next()?.to_owned();
        let id = fields.max_by_key(|field| field.len())?.to_owned();
        Some(Self { mode, id, path: path_of(&record[tab + 1..]) })
    }
}
