//! Copies a revision's files out, with those of its submodules.
//!
//! Git checks a commit out, so line ends, filters and partial clones work as they do for the user.
//! The work tree is HEAD with the user's changes on top, so a clean one gives the same bytes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use benchgate_system::{interrupt, say};
use walkdir::WalkDir;

use super::command::{Entry, Git};
use super::{Repository, Revision};
use crate::mirror;

/// Every file is wanted, in an index that stands alone, and none of the user's hooks is to run.
const OVERRIDES: [&str; 7] = [
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
    "gc.auto=0",
];

/// Where the objects of a repository or of a submodule are.
struct Store {
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl Repository {
    /// Writes a revision's files into a new folder.
    pub(crate) fn export(&self, revision: &Revision, into: &Path) -> Result<()> {
        match revision.commit() {
            Some(commit) => self.store().check_out(commit, &self.root, into),
            None => self.export_work_tree(into),
        }
    }

    fn store(&self) -> Store {
        Store { git_dir: self.git_dir.clone(), common_dir: self.common_dir.clone() }
    }

    fn export_work_tree(&self, into: &Path) -> Result<()> {
        match self.find("HEAD") {
            Some(head) => self.store().check_out(head.id(), &self.root, into)?,
            None => fs::create_dir_all(into)?,
        }
        let mut paths = Vec::from_iter(self.changes()?.into_iter().map(|changed| changed.path));
        // A folder then comes before what is in it.
        paths.sort();
        for path in paths {
            interrupt::check()?;
            // Git ends the name of a repository within this one with a slash.
            let path = PathBuf::from_iter(path.components());
            let (from, to) = (self.root.join(&path), into.join(&path));
            // Where a link has replaced a folder, git still lists the old files. Writing them
            // through the link would overwrite the user's own.
            if mirror::is_behind_a_link(&to) {
                continue;
            }
            mirror::remove(&to)?;
            if !from.is_symlink() && from.join(".git").exists() {
                Self::discover(&from)?.export_work_tree(&to)?;
            } else if from.is_symlink() || from.is_file() {
                let copied = mirror::copy_file(&from, &to);
                copied.with_context(|| format!("cannot copy {}", path.display()))?;
            }
        }
        Ok(())
    }
}

impl Store {
    fn git(&self, work_tree: &Path) -> Git {
        let git = Git::in_folder(work_tree).env("GIT_DIR", &self.git_dir);
        git.env("GIT_WORK_TREE", work_tree).args(OVERRIDES.into_iter().flat_map(|it| ["-c", it]))
    }

    /// `original` is the place of the commit's root in the user's work tree.
    fn check_out(&self, commit: &str, original: &Path, into: &Path) -> Result<()> {
        self.write_git_folder(commit, into)?;
        let with_own_index = || self.git(into).env("GIT_INDEX_FILE", into.join(".git/index"));
        let mut read_tree = with_own_index().args(["read-tree", "--reset", "-u", commit]);
        if !self.has_large_files() {
            // The work tree has pointers too, and the files may be many gigabytes.
            read_tree = read_tree.env("GIT_LFS_SKIP_SMUDGE", "1");
        }
        read_tree.bytes()?;

        let files = with_own_index().args(["ls-files", "--stage", "-z"]).records(0)?;
        let entries = files.iter().filter_map(|record| Entry::parse(record));
        for Entry { id, path, .. } in entries.filter(|entry| entry.mode == Entry::SUBMODULE) {
            let (original, into) = (original.join(&path), into.join(&path));
            match self.submodule_with(&id, &original, &into)? {
                Some(store) => store.check_out(&id, &original, &into)?,
                // Many hold only test data or documents, so the build may well succeed.
                None => say!(
                    "warning: the submodule {} is left empty; if it is needed, run \
                     `git submodule update --init --recursive`",
                    original.display()
                ),
            }
        }
        Ok(())
    }

    /// Makes a repository that borrows the user's objects, so that a build script which asks git
    /// hears of its own revision.
    fn write_git_folder(&self, commit: &str, into: &Path) -> Result<()> {
        const SHA_1_DIGITS: usize = 40;
        let folder = into.join(".git");
        fs::create_dir_all(folder.join("objects/info"))?;
        fs::create_dir(folder.join("refs"))?;
        let tags = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
        fs::write(folder.join("packed-refs"), self.git(into).args(tags).bytes()?)?;
        fs::write(folder.join("HEAD"), format!("{commit}\n"))?;
        let objects = self.common_dir.join("objects").into_os_string();
        fs::write(folder.join("objects/info/alternates"), objects.as_encoded_bytes())?;
        let config = match commit.len() {
            SHA_1_DIGITS => "[core]\nrepositoryformatversion = 0\n",
            _ => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        };
        fs::write(folder.join("config"), config)?;
        if self.common_dir.join("shallow").exists() {
            fs::copy(self.common_dir.join("shallow"), folder.join("shallow"))?;
        }
        Ok(())
    }

    /// Whether Git LFS has fetched any.
    fn has_large_files(&self) -> bool {
        let mut stored = WalkDir::new(self.common_dir.join("lfs/objects")).into_iter().flatten();
        stored.any(|entry| entry.file_type().is_file())
    }

    /// Git keeps a submodule's objects in its own folder or, even after its removal, in `modules`.
    /// None if the user has not set it up.
    fn submodule_with(&self, commit: &str, original: &Path, into: &Path) -> Result<Option<Self>> {
        let has_it =
            |store: &Self| store.git(into).args(["cat-file", "-e", commit]).bytes().is_ok();
        let current = original.join(".git").exists().then(|| Repository::discover(original));
        let current = current.transpose()?.map(|repository| repository.store());
        if current.as_ref().is_some_and(has_it) {
            return Ok(current);
        }
        let folders = WalkDir::new(self.common_dir.join("modules")).into_iter();
        let folders = folders.filter_entry(|it| it.path().is_dir() && it.file_name() != "objects");
        let kept = folders.flatten().map(|entry| entry.into_path());
        let mut kept = (kept.filter(|dir| dir.join("objects").is_dir()))
            .map(|dir| Self { git_dir: dir.clone(), common_dir: dir });
        if let Some(found) = kept.find(has_it) {
            return Ok(Some(found));
        }
        // To leave it empty on one side alone would change what that side measures.
        if let Some(store) = &current {
            let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin"];
            store.git(into).args(fetch).args([commit]).bytes().with_context(|| {
                format!("the submodule {} cannot fetch its commit {commit}", original.display())
            })?;
        }
        Ok(current)
    }
}
