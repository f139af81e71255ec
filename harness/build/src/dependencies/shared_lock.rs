//! The lock file for revisions that have none. All take the same one, also from one run to the
//! next, so that a dependency's new release is not mistaken for the user's change.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use toml_edit::value;

use super::Lock;
use crate::{Checkout, cargo, digest, manifests};

const FILE: &str = "Cargo.lock";
/// The first Cargo that reads version 4 of the file.
const READS_VERSION_4: u32 = 78;

pub(crate) struct SharedLock {
    content: OnceLock<Vec<u8>>,
    /// Where it is kept between runs. None if the work tree has one, which then serves.
    kept: Option<PathBuf>,
}

impl SharedLock {
    pub(crate) fn open(repository: &Path, project: &Path, cache: &Path) -> Self {
        let own = repository.join(project).join(FILE);
        let name = format!("resolved-{:.12}", digest(project.as_os_str().as_bytes()));
        let kept = (!own.exists()).then(|| cache.join(name));
        let content = fs::read(kept.as_ref().map_or(own, |folder| folder.join(FILE)));
        Self { content: content.map(OnceLock::from).unwrap_or_default(), kept }
    }

    /// Gives it to a checkout that has none.
    pub(crate) fn lend(&self, checkout: &mut Checkout) -> Result<()> {
        let path = checkout.project_dir().join(FILE);
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        checkout.has_shared_lock = true;
        if let Some(content) = self.content.get() {
            return Ok(fs::write(path, content)?);
        }
        cargo::run(&mut checkout.cargo("generate-lockfile"))?;
        let generated = fs::read(path)?;
        self.keep(self.content.get_or_init(|| generated))
    }

    /// Takes the file as a build in `workspace` has left it, since Cargo may have completed it.
    pub(crate) fn take_back(&self, workspace: &Path, checkout: &Checkout) -> Result<()> {
        let (before, after) = (checkout.lock()?, Lock::read(workspace)?);
        let content = fs::read(workspace.join(FILE))?;
        let configuration = &checkout.configuration;
        let is_plain = !configuration.update && configuration.dependencies.is_empty();
        let has_grown = after.dependencies().any(|new| before.dependencies().all(|old| old != new));
        if checkout.has_shared_lock && is_plain && has_grown {
            self.keep(&content)?;
        }
        manifests::replace(&checkout.project_dir().join(FILE), content)
    }

    fn keep(&self, content: &[u8]) -> Result<()> {
        let Some(folder) = &self.kept else { return Ok(()) };
        // Through a rename, so that a kill leaves no half file.
        fs::create_dir_all(folder)?;
        fs::write(folder.join("draft"), content)?;
        Ok(fs::rename(folder.join("draft"), folder.join(FILE))?)
    }
}

impl Checkout {
    /// An older Cargo refuses a newer one's lock file. Version 4 differs from 3 only in how it
    /// escapes the names of git branches.
    pub(crate) fn fit_lock_to_cargo(&self) -> Result<()> {
        let path = self.project_dir().join(FILE);
        // Cargo will say what is wrong with a file that cannot be read.
        let Ok(mut lock) = manifests::read(&path) else { return Ok(()) };
        if lock.get("version").and_then(|version| version.as_integer()) == Some(4)
            && self.cargo.minor_version(&self.project_dir())? < READS_VERSION_4
        {
            lock["version"] = value(3);
            manifests::replace(&path, lock.to_string())?;
        }
        Ok(())
    }
}
