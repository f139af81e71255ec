//! Turns a revision into executables, away from the user's work tree.
//!
//! Each repository has a workshop in the user's cache folder:
//!
//! ```text
//! lock           held for a whole comparison, so builds never overlap timings
//! source/        the one path at which every revision is built
//! target/        Cargo's output, shared, so dependencies are compiled once
//! sides/A/tree/  A's own files, in which its executables run
//! sides/A/bin/   A's executables, copied out before B's build replaces them
//! ```
//!
//! It lies outside the repository because Cargo searches parent folders for
//! configuration and workspaces, and would mix the work tree's into each side.

mod cargo;
mod git;
mod mirror;

use benchgate_system::say;
use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use benchgate_probe::protocol;
use git2::{ObjectType, Oid};

pub use self::cargo::ALIGNMENT_FLAGS;
pub use self::git::{Repository, Revision};
use benchgate_measure::{Program, Side};
use benchgate_system::BadInput;
use benchgate_system::interrupt;

/// What one revision offers to measure.
#[derive(Default)]
pub struct Build {
    /// What can be measured.
    pub programs: Vec<Program>,
    /// The bench targets that do not use the probe.
    pub other_targets: BTreeSet<String>,
}

/// Where a repository's revisions are built.
pub struct Workshop<'a> {
    repository: &'a Repository,
    /// The Cargo workspace, relative to the repository's root.
    project: PathBuf,
    dir: PathBuf,
    _lock: File,
}

impl<'a> Workshop<'a> {
    /// Opens the workshop for the workspace around `folder`, once it is free.
    pub fn open(repository: &'a Repository, folder: &Path) -> Result<Self> {
        let root = repository.root();
        let project = cargo::workspace_root(folder)
            .and_then(|workspace| Some(workspace.strip_prefix(root).ok()?.to_owned()))
            .unwrap_or_default();
        let id = Oid::hash_object(ObjectType::Blob, root.as_os_str().as_bytes())?.to_string();
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        // A colon in a path breaks the library search path that Cargo sets.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let dir = cache_dir()?.join(format!("benchgate/{name}-{id:.12}"));
        let lock = fs::create_dir_all(&dir)
            .and_then(|()| File::create(dir.join("lock")))
            .with_context(|| format!("cannot write to {}; set XDG_CACHE_HOME", dir.display()))?;
        acquire(&lock)?;
        let workshop = Self { repository, project, dir: dir.canonicalize()?, _lock: lock };
        workshop.clear_sides();
        Ok(workshop)
    }

    /// The workspace in the user's work tree.
    pub fn project_dir(&self) -> PathBuf {
        self.repository.root().join(&self.project)
    }

    /// Takes a revision's files. Later edits to the work tree do not reach them.
    pub fn check_out(&self, side: Side, revision: &Revision) -> Result<()> {
        let tree = self.side_dir(side).join("tree");
        self.repository.export(revision, &tree)?;
        let project = tree.join(&self.project);
        if !project.join("Cargo.toml").is_file() {
            return Err(BadInput(format!(
                "{side} ({}) has no {}; run this in a Cargo project that both revisions have",
                revision.subject.label,
                self.project.join("Cargo.toml").display()
            ))
            .into());
        }
        // Without a committed lock file, both sides take the work tree's, so that
        // a dependency's new release is not mistaken for the user's change.
        let (ours, theirs) = (project.join("Cargo.lock"), self.project_dir());
        if ours.symlink_metadata().is_err() && theirs.join("Cargo.lock").is_file() {
            fs::copy(theirs.join("Cargo.lock"), ours)?;
        }
        Ok(())
    }

    /// Builds a side that has been checked out.
    pub fn build(&self, side: Side, align: bool) -> Result<Build> {
        let side_dir = self.side_dir(side);
        let (tree, bin) = (side_dir.join("tree"), side_dir.join("bin"));
        let source = self.dir.join("source");
        mirror::mirror(&tree, &source)
            .with_context(|| format!("cannot update {}", source.display()))?;
        fs::create_dir_all(&bin)?;

        let mut build = Build::default();
        let targets = cargo::build(&source.join(&self.project), &self.dir.join("target"), align)?;
        for (index, target) in targets.into_iter().enumerate() {
            match target.executable {
                Some(built) if uses_probe(&built)? => {
                    let executable = bin.join(index.to_string());
                    fs::copy(built, &executable)?;
                    let package = target.package_dir.strip_prefix(&source);
                    let folder = tree.join(package.unwrap_or(&self.project));
                    let env = vec![("CARGO_MANIFEST_DIR".into(), folder.clone().into())];
                    build.programs.push(Program { name: target.name, executable, folder, env });
                }
                _ => drop(build.other_targets.insert(target.name)),
            }
        }
        Ok(build)
    }

    fn side_dir(&self, side: Side) -> PathBuf {
        self.dir.join(format!("sides/{side}"))
    }

    fn clear_sides(&self) {
        // Whatever stays is refused by the next export, with its path.
        let _ = fs::remove_dir_all(self.dir.join("sides"));
    }
}

impl Drop for Workshop<'_> {
    fn drop(&mut self) {
        self.clear_sides();
    }
}

fn cache_dir() -> Result<PathBuf> {
    let configured = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    (configured.filter(|dir| dir.is_absolute()))
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .context("there is no home folder to build in; set XDG_CACHE_HOME")
}

fn acquire(lock: &File) -> Result<()> {
    let mut announced = false;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => bail!("cannot lock the build folder: {error}"),
            Err(TryLockError::WouldBlock) => interrupt::check()?,
        }
        if !std::mem::replace(&mut announced, true) {
            say!("Waiting for another benchgate in this repository to finish");
        }
        std::thread::sleep(interrupt::POLL_INTERVAL);
    }
}

/// Starting any other bench target would run its whole benchmark, so look first.
fn uses_probe(executable: &Path) -> Result<bool> {
    let marker = regex::bytes::Regex::new(&regex::escape(protocol::ARGUMENT))?;
    Ok(marker.is_match(&fs::read(executable)?))
}
