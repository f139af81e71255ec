//! One side's own copy of the project, before and after it is built.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use benchgate_stats::{Move, Subject};
use benchgate_system::program::{Executables, Origin};
use tempfile::TempDir;

use crate::cargo::{self, Cargo};
use crate::settings::Values;
use crate::{Configuration, Lock, Setting};

/// A compiler may fold the last bytes of a path into instructions, where they cannot be replaced.
/// These names are long enough to keep the part that differs between trees clear of that.
pub(crate) const SOURCE: &str = "project-source";
pub(crate) const TARGET: &str = "project-target";

/// A side's files. They are removed when it is dropped.
pub struct Checkout {
    /// What reports say of it.
    pub subject: Subject,
    pub(crate) configuration: Configuration,
    pub(crate) cargo: Cargo,
    pub(crate) dir: TempDir,
    /// The project, relative to the repository's root.
    pub(crate) project: PathBuf,
    /// Whether the revision has no lock file of its own.
    pub(crate) has_shared_lock: bool,
}

impl Checkout {
    /// Its resolved dependencies, as its lock file has them now.
    pub fn lock(&self) -> Result<Lock> {
        Lock::read(&self.project_dir())
    }

    /// The copy of the repository's root.
    pub(crate) fn tree(&self) -> PathBuf {
        self.dir.path().join(SOURCE)
    }

    pub(crate) fn project_dir(&self) -> PathBuf {
        self.tree().join(&self.project)
    }

    pub(crate) fn cargo(&self, subcommand: &str) -> Command {
        self.cargo.command(&self.project_dir(), subcommand)
    }

    /// The packages of its workspace.
    pub(crate) fn members(&self) -> Result<Vec<cargo_metadata::Package>> {
        Ok(self.cargo.metadata(&self.project_dir(), ["--no-deps"])?.packages)
    }

    pub(crate) fn ask_compiler(&self, config: &cargo::Config, question: &str) -> Result<String> {
        self.cargo.ask_compiler(&self.project_dir(), config, question)
    }

    pub(crate) fn origin(&self, digest: String) -> Origin {
        let root = self.dir.path().to_owned();
        Origin { digest, folders: vec![self.tree(), root.join(TARGET)], root }
    }
}

/// What one side offers to measure. Its executables are removed when it is dropped.
pub struct Build {
    /// Its programs.
    pub executables: Executables,
    /// The bench targets that cannot be measured, and why.
    pub skipped: BTreeMap<String, String>,
    /// Its resolved dependencies.
    pub lock: Lock,
    /// The compiler's version, if Cargo built it.
    pub toolchain: String,
    /// The compiler flags that Benchgate itself added.
    pub added_rustflags: Vec<String>,
    /// Whether Benchgate gave the project's own crates one codegen unit.
    pub one_codegen_unit: bool,
    pub(crate) settings: BTreeMap<Setting, Values>,
    pub(crate) checkout: Checkout,
}

impl Build {
    /// The settings and the dependencies that differ in another build.
    pub fn moves_to(&self, new: &Self) -> Vec<Move> {
        let settings = Setting::ALL.into_iter().flat_map(|setting| setting.moves(self, new));
        settings.chain(self.lock.moves_to(&new.lock)).collect()
    }
}

/// A path in one tree, as the same place in another.
pub(crate) fn relocated(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let inside = path.strip_prefix(from).ok()?;
    // Joining nothing would add a slash.
    Some(to.components().chain(inside.components()).collect())
}
