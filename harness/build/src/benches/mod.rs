//! Gives one revision's code the benchmarks of another: their sources, their data and the crates
//! that they use.

mod files;
mod manifest;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::Package;

use self::files::Files;
use crate::checkout::relocated;
use crate::{Checkout, Selection, dependencies, mirror};

/// How the benchmarks of two revisions differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BenchEdits {
    /// Not at all.
    None,
    /// Only in the files that they read.
    Data,
    /// In their code.
    Sources,
}

/// The benchmarks of one revision.
pub(crate) struct Benches {
    checkout: Checkout,
    members: Vec<Package>,
    /// The members that have any, by their places, and their files.
    packages: Vec<(usize, Files)>,
}

impl Benches {
    pub(crate) fn of(checkout: Checkout, selection: &Selection) -> Result<Self> {
        let members = checkout.members()?;
        let is_chosen = |package: &Package| {
            (selection.packages.is_empty() || selection.packages.contains(&package.name))
                && package.targets.iter().any(|target| target.is_bench())
        };
        let finder = files::Finder::new(&checkout.tree(), &members);
        let chosen = members.iter().enumerate().filter(|(_, package)| is_chosen(package));
        let packages = chosen.map(|(at, package)| (at, finder.files_of(package))).collect();
        Ok(Self { checkout, members, packages })
    }

    /// What is absent from another checkout, or differs there.
    pub(crate) fn edits_since(&self, other: &Checkout) -> Result<BenchEdits> {
        let theirs = other.members()?;
        let edits = |(at, files): &(usize, Files)| {
            let package = &self.members[*at];
            let differs = |file: &PathBuf| match named(&theirs, &package.name) {
                Some(counterpart) => {
                    let copy = self.place_of(file, [package, counterpart], other);
                    fs::read(file).ok() != fs::read(copy).ok()
                }
                None => measures_any_of(package, &theirs),
            };
            if files.sources.iter().any(differs) {
                BenchEdits::Sources
            } else if files.data.iter().any(differs) {
                BenchEdits::Data
            } else {
                BenchEdits::None
            }
        };
        Ok(self.packages.iter().map(edits).max().unwrap_or(BenchEdits::None))
    }

    pub(crate) fn copy_into(&self, checkout: &Checkout) -> Result<()> {
        let theirs = checkout.members()?;
        let mut editor = manifest::Editor::new(self, checkout, &theirs);
        for (at, files) in &self.packages {
            let package = &self.members[*at];
            let counterpart = named(&theirs, &package.name);
            if counterpart.is_none() && !measures_any_of(package, &theirs) {
                continue;
            }
            if counterpart.is_none() {
                editor.add_package(package)?;
            }
            let place = |path: &Path| match counterpart {
                Some(counterpart) => self.place_of(path, [package, counterpart], checkout),
                None => self.same_place(path, checkout),
            };
            copy_files(files, place)?;
            if let Some(counterpart) = counterpart {
                editor.replace_benches(package, counterpart, &words_in(&files.sources))?;
            }
        }
        // So that all sides get the same release of the harness.
        dependencies::lock_new_crates_as_in(checkout, &self.checkout.lock()?)
    }

    /// Where one of our files belongs in another checkout, in which its package may have moved.
    fn place_of(&self, path: &Path, [ours, theirs]: [&Package; 2], other: &Checkout) -> PathBuf {
        relocated(path, folder_of(ours), folder_of(theirs))
            .unwrap_or_else(|| self.same_place(path, other))
    }

    fn same_place(&self, path: &Path, other: &Checkout) -> PathBuf {
        relocated(path, &self.checkout.tree(), &other.tree()).unwrap_or_else(|| path.to_owned())
    }
}

fn copy_files(files: &Files, place: impl Fn(&Path) -> PathBuf) -> Result<()> {
    let shared = BTreeSet::from_iter(files.shared.iter().map(|path| place(path)));
    for folder in files.folders.iter().map(|folder| place(folder)) {
        // A benchmark may read all that is in a folder.
        for stale in files::under(&folder).filter(|file| !shared.contains(file)) {
            if !mirror::is_behind_a_link(&stale) {
                mirror::remove(&stale)?;
            }
        }
    }
    let lacking = files.shared.iter().filter(|path| !files::is_rust(path) && !place(path).exists());
    for path in files.sources.iter().chain(&files.data).chain(lacking) {
        let copy = place(path);
        if !mirror::is_behind_a_link(&copy) {
            mirror::remove(&copy)?;
            mirror::copy_file(path, &copy)?;
        }
    }
    Ok(())
}

/// Whether a package that another revision lacks uses any of that revision's code.
fn measures_any_of(package: &Package, members: &[Package]) -> bool {
    package.dependencies.iter().any(|it| it.path.is_some() && named(members, &it.name).is_some())
}

fn named<'a>(members: &'a [Package], name: &str) -> Option<&'a Package> {
    members.iter().find(|member| member.name == name)
}

fn folder_of(package: &Package) -> &Path {
    let manifest = package.manifest_path.as_std_path();
    manifest.parent().unwrap_or(manifest)
}

fn words_in(sources: &BTreeSet<PathBuf>) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for text in sources.iter().flat_map(fs::read_to_string) {
        words.extend(text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from));
    }
    words
}
