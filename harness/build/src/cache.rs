//! The folder in which a repository's revisions are built.
//!
//! ```text
//! lock                        held for a whole command, so builds never overlap timings
//! trees/.cargo/config.toml    Cargo's configuration from the folders above the repository
//! trees/common/project-source the one path at which every revision is built
//! trees/common/project-target Cargo's output, shared, so dependencies are compiled once
//! trees/Xa3k9Q/project-source one revision's own files, in which its executables run
//! trees/Xa3k9Q/project-target its executables, copied out before the next build replaces them
//! ```
//!
//! It lies outside the repository because Cargo searches parent folders for configuration and
//! workspaces, and would mix the work tree's into each side.

use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use anyhow::{Context, Result, bail};
use benchgate_system::{BadInput, interrupt, say};
use bytesize::ByteSize;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{Repository, digest};

const LIMIT_VARIABLE: &str = "BENCHGATE_CACHE_LIMIT";
/// Holds the optimised builds of several large projects.
const USUAL_LIMIT: ByteSize = ByteSize::gb(10);
/// Its time is that of the folder's last use, and its text the folder's size then.
const LOCK: &str = "lock";
const TREES: &str = "trees";
/// Each revision's folder has a random name of the same length.
const COMMON: &str = "common";

/// One repository's part of the cache. All its work trees share it, and so wait for each other.
pub(crate) struct Cache {
    dir: PathBuf,
    limit: u64,
    _lock: File,
}

/// What [`clean`] did.
#[derive(Default)]
pub struct Cleaned {
    /// How much it removed.
    pub bytes: u64,
    /// The folders that it left, since another Benchgate is using them.
    pub in_use: Vec<PathBuf>,
}

/// Removes the builds of every repository.
pub fn clean() -> Result<Cleaned> {
    let mut cleaned = Cleaned::default();
    for dir in repositories(&home()?) {
        let bytes = size_of(&dir);
        match remove_unless_in_use(&dir)
            .with_context(|| format!("cannot remove {}", dir.display()))?
        {
            true => cleaned.bytes += bytes,
            false => cleaned.in_use.push(dir),
        }
    }
    Ok(cleaned)
}

impl Cache {
    /// Waits until it is free.
    pub(crate) fn open(repository: &Repository) -> Result<Self> {
        let limit = limit()?;
        let git_dir = repository.common_dir();
        let place = git_dir.parent().filter(|_| git_dir.ends_with(".git")).unwrap_or(git_dir);
        let name = place.file_name().unwrap_or_default().to_string_lossy();
        // A colon in a path breaks the library search path that Cargo sets.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let dir = home()?.join(format!("{name}-{:.12}", digest(place.as_os_str().as_bytes())));
        let lock = wait_for_lock(&dir)?;
        fs::create_dir_all(dir.join(TREES))?;
        for tree in fs::read_dir(dir.join(TREES))?.flatten().filter(|it| it.file_name() != COMMON) {
            // A killed run left it. If it stays, it only takes up room.
            let _ = fs::remove_dir_all(tree.path());
        }
        Ok(Self { dir: dir.canonicalize()?, limit, _lock: lock })
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// The folder above every checkout.
    pub(crate) fn trees(&self) -> PathBuf {
        self.dir.join(TREES)
    }

    pub(crate) fn common(&self) -> PathBuf {
        self.trees().join(COMMON)
    }

    pub(crate) fn new_tree(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix("").rand_bytes(COMMON.len()).tempdir_in(self.trees())
    }

    /// Removes the repositories that were used longest ago, until the whole cache is within its
    /// limit. This one's shared build goes only if it is too large by itself.
    pub(crate) fn trim(&self) -> io::Result<()> {
        let mut own = size_of(&self.dir);
        if own > self.limit && self.common().exists() {
            let limit = ByteSize(self.limit).display().si();
            say!("The builds are larger than {limit}, and are not kept. See {LIMIT_VARIABLE}");
            fs::remove_dir_all(self.common())?;
            own = size_of(&self.dir);
        }
        fs::write(self.dir.join(LOCK), own.to_string())?;

        let mut others = repositories(&self.dir.with_file_name(""));
        others.retain(|dir| *dir != self.dir);
        others.sort_by_cached_key(|dir| last_use(dir));
        let sizes = Vec::from_iter(others.iter().map(|dir| noted_size(dir)));
        let mut total = own + sizes.iter().sum::<u64>();
        for (dir, size) in others.iter().zip(sizes) {
            if total > self.limit && remove_unless_in_use(dir)? {
                total -= size;
            }
        }
        Ok(())
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let Err(error) = self.trim() {
            say!("warning: cannot keep the cache within its limit: {error}");
        }
    }
}

fn home() -> Result<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = (configured.filter(|dir| dir.is_absolute()))
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no home folder to build in; set XDG_CACHE_HOME")?;
    Ok(caches.join("benchgate"))
}

fn limit() -> Result<u64> {
    let Some(text) = env::var(LIMIT_VARIABLE).ok().filter(|text| !text.is_empty()) else {
        return Ok(USUAL_LIMIT.as_u64());
    };
    match text.parse::<ByteSize>() {
        Ok(limit) => Ok(limit.as_u64()),
        Err(_) => bail!(BadInput(format!("{LIMIT_VARIABLE} is `{text}`, and no size like 20GB"))),
    }
}

fn repositories(home: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|dir| dir.join(LOCK).is_file()).collect()
}

fn last_use(dir: &Path) -> Option<SystemTime> {
    dir.join(LOCK).metadata().and_then(|lock| lock.modified()).ok()
}

fn noted_size(dir: &Path) -> u64 {
    let noted = fs::read_to_string(dir.join(LOCK)).ok().and_then(|text| text.parse().ok());
    noted.unwrap_or_else(|| size_of(dir))
}

/// A file with several links counts once.
fn size_of(dir: &Path) -> u64 {
    let entries = WalkDir::new(dir).into_iter().flatten().filter_map(|it| it.metadata().ok());
    entries.filter(|it| it.is_file()).map(|file| file.len() / file.nlink().max(1)).sum()
}

/// Gives whether it did.
fn remove_unless_in_use(dir: &Path) -> io::Result<bool> {
    let Some(_lock) = try_lock(dir)? else { return Ok(false) };
    // The lock goes last, since another Benchgate may start to build once it is gone.
    for entry in fs::read_dir(dir)?.flatten().filter(|entry| entry.file_name() != LOCK) {
        match entry.file_type()?.is_dir() {
            true => fs::remove_dir_all(entry.path())?,
            false => fs::remove_file(entry.path())?,
        }
    }
    fs::remove_file(dir.join(LOCK))?;
    let _ = fs::remove_dir(dir);
    Ok(true)
}

fn wait_for_lock(dir: &Path) -> Result<File> {
    let mut has_announced = false;
    loop {
        let unusable = || format!("cannot write to {}; set XDG_CACHE_HOME", dir.display());
        if let Some(lock) = try_lock(dir).with_context(unusable)? {
            return Ok(lock);
        }
        if !std::mem::replace(&mut has_announced, true) {
            say!("Waiting for another benchgate in this repository to finish");
        }
        interrupt::check()?;
        std::thread::sleep(interrupt::POLL_INTERVAL);
    }
}

fn try_lock(dir: &Path) -> io::Result<Option<File>> {
    fs::create_dir_all(dir)?;
    let lock = File::options().create(true).append(true).open(dir.join(LOCK))?;
    match lock.try_lock() {
        // Whoever held it may have removed it.
        Ok(()) => Ok((lock.metadata()?.nlink() > 0).then_some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
