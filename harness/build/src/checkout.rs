//! One revision's own copy of the project, before and after it is built.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_measure::{Contender, Settings};
use benchgate_stats::{Comparison, Row, Subject, Verdict};
use tempfile::TempDir;

use crate::Lock;

/// A compiler may fold the last bytes of a path into instructions, where they cannot be replaced.
/// These names are long enough to keep the part that differs between trees clear of that.
pub(crate) const SOURCE: &str = "project-source";
pub(crate) const TARGET: &str = "project-target";

/// A revision's files. They are removed when it is dropped.
pub struct Checkout {
    /// What reports say of it.
    pub subject: Subject,
    pub(crate) dir: TempDir,
    /// The project, relative to the repository's root.
    pub(crate) project: PathBuf,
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
}

/// What one revision offers to measure. Its executables are removed when it is dropped.
pub struct Build {
    /// Its programs.
    pub contender: Contender,
    /// The bench targets that cannot be measured, and why.
    pub skipped: BTreeMap<String, String>,
    /// Its resolved dependencies.
    pub lock: Lock,
    /// The compiler's version, if Cargo built it.
    pub toolchain: String,
    pub(crate) added_rustflags: Vec<String>,
    pub(crate) one_codegen_unit: bool,
    pub(crate) checkout: Checkout,
}

impl Build {
    /// Measures `new` against this build.
    pub fn compare(&self, new: &Self, settings: &Settings) -> Result<Comparison> {
        let comparison = benchgate_measure::compare(&self.contender, &new.contender, settings)?;
        Ok(self.annotate(new, comparison, settings))
    }

    /// Adds what the builds know to a comparison of their programs.
    pub fn annotate(
        &self,
        new: &Self,
        mut comparison: Comparison,
        settings: &Settings,
    ) -> Comparison {
        let mut skipped: BTreeMap<_, _> = self.skipped.iter().chain(&new.skipped).collect();
        let has_row = |name: &str| comparison.results.iter().any(|row| row.name == name);
        skipped.retain(|name, _| settings.selects(name) && !has_row(name));
        let rows =
            skipped.into_iter().map(|(name, why)| Row::unmeasured(name, Verdict::Skipped, why));
        comparison.results.extend(rows);
        comparison.moved = self.lock.moves_to(&new.lock);
        comparison.method.added_rustflags.clone_from(&new.added_rustflags);
        comparison.method.one_codegen_unit = new.one_codegen_unit;
        comparison
    }
}

/// A path in one tree, as the same place in another.
pub(crate) fn relocated(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.join(path.strip_prefix(from).ok()?))
}
