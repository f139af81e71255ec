//! The locked folder in which a repository's revisions are built.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use benchgate_measure::{Contender, Origin, Program};
use benchgate_stats::Subject;
use benchgate_system::{BadInput, interrupt, process, say};
use git2::{ObjectType, Oid};

use crate::cargo::{self, ALIGNMENT_FLAGS};
use crate::checkout::{SOURCE, TARGET};
use crate::{Build, Checkout, Commands, Lock, Recipe, Repository, Revision};
use crate::{manifests, mirror, profiler, programs, targets};

/// Each revision's folder has a random name of the same length.
const COMMON: &str = "common";
const LOCK_FILE: &str = "Cargo.lock";

/// Where a repository's revisions are built.
pub struct Workshop<'a> {
    repository: &'a Repository,
    recipe: Recipe,
    /// The project, relative to the repository's root.
    project: PathBuf,
    dir: PathBuf,
    /// The lock file for revisions that have none. All take the same one, so that a dependency's
    /// new release is not mistaken for the user's change.
    spare_lock: OnceLock<Vec<u8>>,
    _lock: File,
}

impl<'a> Workshop<'a> {
    /// Opens the workshop once it is free. `folder` is a project with commands, or lies anywhere
    /// in a Cargo workspace.
    pub fn open(repository: &'a Repository, folder: &Path, recipe: Recipe) -> Result<Self> {
        let root = repository.root();
        let folder = folder.canonicalize()?;
        let project =
            if recipe.commands.is_some() { folder } else { workspace_near(repository, &folder) };
        let project = project.strip_prefix(root).map(Path::to_owned).unwrap_or_default();
        let id = Oid::hash_object(ObjectType::Blob, root.as_os_str().as_bytes())?.to_string();
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        // A colon in a path breaks the library search path that Cargo sets.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let dir = cache_dir()?.join(format!("benchgate/{name}-{id:.12}"));
        let lock = fs::create_dir_all(dir.join("trees"))
            .and_then(|()| File::create(dir.join("lock")))
            .with_context(|| format!("cannot write to {}; set XDG_CACHE_HOME", dir.display()))?;
        acquire(&lock)?;
        for tree in fs::read_dir(dir.join("trees"))?.flatten().filter(|t| t.file_name() != COMMON) {
            // A killed run left it. If it stays, it only takes up room.
            let _ = fs::remove_dir_all(tree.path());
        }
        let own_lock = fs::read(root.join(&project).join(LOCK_FILE));
        let spare_lock = own_lock.map(OnceLock::from).unwrap_or_default();
        Ok(Self { repository, recipe, project, dir: dir.canonicalize()?, spare_lock, _lock: lock })
    }

    /// The project in the user's work tree.
    pub fn project_dir(&self) -> PathBuf {
        self.repository.root().join(&self.project)
    }

    /// A folder for whatever must outlast a run.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// What is built of each revision.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The sampling library for profiles, which is built the first time that it is asked for.
    pub fn profiler(&self) -> Result<PathBuf> {
        profiler::build(&self.dir.join("profiler")).context("cannot build the profiler")
    }

    /// Takes a revision's files. Later edits to the work tree do not reach them.
    pub fn check_out(&self, revision: &Revision) -> Result<Checkout> {
        let checkout = self.empty_checkout(revision.subject.clone())?;
        self.repository.export(revision, &checkout.tree())?;
        if self.recipe.commands.is_none() {
            if !checkout.project_dir().join("Cargo.toml").is_file() {
                bail!(BadInput(format!(
                    "{} has no {}. Run this in a Cargo project, give --manifest-path, or name a project's commands in \
                     benchgate.toml",
                    revision.subject.label,
                    self.project.join("Cargo.toml").display()
                )));
            }
            manifests::anchor_outside_paths(&checkout.tree(), self.repository.root())?;
        }
        Ok(checkout)
    }

    pub(crate) fn empty_checkout(&self, subject: Subject) -> Result<Checkout> {
        let mut naming = tempfile::Builder::new();
        let dir = naming.prefix("").rand_bytes(COMMON.len()).tempdir_in(self.dir.join("trees"))?;
        Ok(Checkout { subject, dir, project: self.project.clone() })
    }

    /// Checks a revision out, and builds it as it is.
    pub fn build_revision(&self, revision: &Revision) -> Result<Build> {
        self.build(self.check_out(revision)?)
    }

    /// Builds a revision that has been checked out.
    pub fn build(&self, checkout: Checkout) -> Result<Build> {
        self.build_by(checkout, self.recipe.commands.as_ref())
    }

    /// Builds a gate's base, by its own commands if it has any.
    pub fn build_base(&self, revision: &Revision) -> Result<Build> {
        let Recipe { commands, base_commands, .. } = &self.recipe;
        self.build_by(self.check_out(revision)?, base_commands.as_ref().or(commands.as_ref()))
    }

    fn build_by(&self, checkout: Checkout, commands: Option<&Commands>) -> Result<Build> {
        say!("Building {}", checkout.subject);
        let mut build = Build {
            contender: Contender { subject: checkout.subject.clone(), programs: Vec::new() },
            skipped: BTreeMap::new(),
            lock: Lock::default(),
            toolchain: String::new(),
            added_rustflags: Vec::new(),
            one_codegen_unit: false,
            checkout,
        };
        let built = match commands {
            Some(commands) => build_by_command(&mut build, commands),
            None => self.build_with_cargo(&mut build),
        };
        built.with_context(|| format!("cannot build {}", build.contender.subject.label))?;
        build.lock = build.checkout.lock()?;
        Ok(build)
    }

    /// Gives a checkout that has no lock file the one that all such checkouts share.
    pub(crate) fn lend_lock(&self, checkout: &Checkout) -> Result<()> {
        let project = checkout.project_dir();
        let path = project.join(LOCK_FILE);
        if path.is_symlink() || path.exists() {
            return Ok(());
        }
        match self.spare_lock.get() {
            Some(spare) => fs::write(path, spare)?,
            None => {
                cargo::run(&mut cargo::cargo(&project, "generate-lockfile"))?;
                let generated = fs::read(path)?;
                self.spare_lock.get_or_init(|| generated);
            }
        }
        Ok(())
    }

    fn build_with_cargo(&self, build: &mut Build) -> Result<()> {
        let common = self.dir.join("trees").join(COMMON);
        let (source, tree) = (common.join(SOURCE), build.checkout.tree());
        self.lend_lock(&build.checkout)?;
        mirror::mirror(&tree, &source)
            .with_context(|| format!("cannot update {}", source.display()))?;
        let workspace = source.join(&self.project);
        let built = targets::build(&source, &workspace, &common.join(TARGET), &self.recipe)?;
        // Cargo may have brought it up to date.
        manifests::replace(
            &build.checkout.project_dir().join(LOCK_FILE),
            fs::read(workspace.join(LOCK_FILE))?,
        )?;

        programs::copy_out(built, &common, build, &self.recipe)?;
        build.one_codegen_unit = self.recipe.one_codegen_unit;
        build.toolchain = cargo::compiler_version(&workspace)?;
        if self.recipe.align {
            build.added_rustflags = ALIGNMENT_FLAGS.map(String::from).into();
        }
        Ok(())
    }
}

/// The workspace around `folder` or, failing that, the one below it.
pub fn workspace_near(repository: &Repository, folder: &Path) -> PathBuf {
    let root = repository.root();
    let mut around = folder.ancestors().take_while(|dir| dir.starts_with(root));
    let package = around.find(|dir| dir.join("Cargo.toml").is_file()).map(Path::to_owned);
    let package =
        package.or_else(|| repository.only_project_under(folder)).unwrap_or(root.to_owned());
    cargo::workspace_root(&package).unwrap_or(package)
}

/// In the revision's own tree, since what other tools build often holds its own path.
fn build_by_command(build: &mut Build, commands: &Commands) -> Result<()> {
    let named = commands.folder.as_ref().map(|folder| build.checkout.tree().join(folder));
    let folder = named.unwrap_or_else(|| build.checkout.project_dir());
    let shell = |name: &str, line| Program::shell(name.to_owned(), line, folder.clone());
    if let Some(line) = &commands.build {
        // Standard output is kept for the result.
        let status = process::run(shell("build", line).command().stdout(std::io::stderr()))?;
        if !status.success() {
            bail!("`{line}` failed ({status}); its messages are above");
        }
    }
    let benchmark = |(name, line): (&String, _)| Program {
        workload: Some(String::clone(line)),
        origin: Some(Origin { digest: String::new(), folders: vec![build.checkout.tree()] }),
        ..Program::shell(name.clone(), line, folder.clone())
    };
    build.contender.programs = commands.benchmarks.iter().map(benchmark).collect();
    Ok(())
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
