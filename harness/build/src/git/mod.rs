//! Resolves revisions and copies their files out. It changes no branch, index or work tree.

mod command;
mod export;
mod history;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use benchgate_stats::Subject;
use benchgate_system::BadInput;

pub(crate) use self::command::forget_repository;
use self::command::{Git, path_of};
use crate::digest;

/// Where work is merged to, in order of preference.
const MAIN_BRANCHES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
const DEEPEN: &str = "This is a shallow clone: run `git fetch --unshallow origin \
    '+refs/heads/*:refs/remotes/origin/*'` to get the rest of the history";

/// The user's repository.
pub struct Repository {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

/// A state of the source.
#[derive(Clone, Debug)]
pub struct Revision {
    is_work_tree: bool,
    /// What reports say of it.
    pub subject: Subject,
}

/// A path that differs from HEAD's.
struct Changed {
    path: PathBuf,
    is_untracked: bool,
}

impl Revision {
    /// The full id of its commit, or of the commit under a work tree.
    pub fn id(&self) -> &str {
        self.subject.commit.as_deref().unwrap_or_default()
    }

    /// None for the work tree.
    pub fn commit(&self) -> Option<&str> {
        (!self.is_work_tree).then(|| self.id())
    }

    fn labelled(mut self, label: impl Into<String>) -> Self {
        self.subject.label = label.into();
        self
    }
}

impl Repository {
    /// The repository that contains `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        let questions = ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let answers = Git::in_folder(folder).args(questions).records(b'\n').map_err(|error| {
            let (shown, cause) = (folder.display(), format!("{error:#}"));
            BadInput(if cause.starts_with("not a git repository") {
                format!(
                    "{shown} is not in a git repository; run this inside the project to measure"
                )
            } else if cause.contains("must be run in a work tree") {
                format!("{shown} is a bare repository; run this in a clone")
            } else {
                format!("cannot open the repository at {shown}: {cause}")
            })
        })?;
        let paths = answers.iter().map(|answer| folder.join(path_of(answer)).canonicalize());
        let paths = <[_; 3]>::try_from(paths.collect::<Result<Vec<_>, _>>()?).ok();
        let [root, git_dir, common_dir] = paths.context("git does not name the repository")?;
        Ok(Self { root, git_dir, common_dir })
    }

    fn git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git {
        Git::in_folder(&self.root).args(args)
    }

    /// The top of the work tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Git's own folder for this work tree.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The one that all work trees share.
    pub(crate) fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The address of a remote, if there is one of this name.
    pub fn remote_url(&self, name: &str) -> Option<String> {
        self.git(["remote", "get-url", "--", name]).text().ok()
    }

    /// The commit that git knows by this name, or else a remote's branch of this name.
    pub fn resolve(&self, name: &str) -> Result<Revision> {
        if let Some(found) = self.find(name).or_else(|| self.find(&self.on_a_remote(name)?)) {
            return Ok(found);
        }
        let fix = if name.contains("..") {
            "Give A and B as two arguments, not as a range"
        } else if self.is_shallow() {
            DEEPEN
        } else {
            "Give a branch, a tag or a commit that `git log` shows"
        };
        bail!(BadInput(format!("unknown revision `{name}`. {fix}")))
    }

    /// The commit of this name, or the work tree if there is no name.
    pub fn resolve_or_work_tree(&self, name: Option<&str>) -> Result<Revision> {
        name.map_or_else(|| self.work_tree(), |name| self.resolve(name))
    }

    /// The folder of the tracked `Cargo.toml` that all others under `folder` lie beneath.
    pub(crate) fn only_project_under(&self, folder: &Path) -> Option<PathBuf> {
        let listing = Git::in_folder(folder).args(["ls-files", "-z", "--", "*Cargo.toml"]);
        let files = listing.records(0).ok()?.into_iter().map(|path| folder.join(path_of(&path)));
        let manifests = files.filter(|file| file.ends_with("Cargo.toml"));
        let projects = Vec::from_iter(manifests.map(|manifest| manifest.with_file_name("")));
        let top = projects.iter().min_by_key(|project| project.components().count())?;
        projects.iter().all(|project| project.starts_with(top)).then(|| top.clone())
    }

    /// The tip of the branch that work is merged into by default.
    pub fn main_branch(&self) -> Option<Revision> {
        MAIN_BRANCHES.into_iter().find_map(|name| self.resolve(name).ok())
    }

    /// The name of that branch, if `origin` says which it is.
    pub fn default_branch(&self) -> Option<String> {
        let full = self.git(["symbolic-ref", "refs/remotes/origin/HEAD"]).text().ok()?;
        full.strip_prefix("refs/remotes/origin/").map(String::from)
    }

    /// Whether this names a branch, and not the one that HEAD is on or a remote's copy of that.
    pub fn is_another_branch(&self, name: &str) -> bool {
        let full_name = |name: &str| {
            let asked = ["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name];
            self.git(asked).text().ok()
        };
        let found = full_name(name).or_else(|| full_name(&self.on_a_remote(name)?));
        let Some((branch, head)) = found.zip(full_name("HEAD")) else { return false };
        let is_own = match head.strip_prefix("refs/heads") {
            Some(own) => branch.ends_with(own),
            // Detached, as in CI.
            None => self.is_ancestor("HEAD", &branch),
        };
        (branch.starts_with("refs/heads/") || branch.starts_with("refs/remotes/")) && !is_own
    }

    /// Whether the clone lacks a part of its history.
    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Fails with advice if what was not found may lie beyond the edge of a shallow clone.
    pub fn require_whole_history(&self, problem: &str) -> Result<()> {
        anyhow::ensure!(!self.is_shallow(), BadInput(format!("{problem}. {DEEPEN}")));
        Ok(())
    }

    /// Whether a file that git tracks differs from HEAD's.
    pub fn has_edited_files(&self) -> Result<bool> {
        Ok(self.changes()?.iter().any(|changed| !changed.is_untracked))
    }

    /// Identifies the edits of the files that git tracks. None if there are none.
    pub fn edits(&self) -> Result<Option<String>> {
        let Some(head) = self.find("HEAD") else { return Ok(None) };
        let patch = self.git(["diff-index", "--patch", "--full-index", head.id(), "--"]).bytes()?;
        Ok((!patch.is_empty()).then(|| digest(patch)))
    }

    /// Where HEAD left a branch, which by default is the main one.
    pub fn merge_base(&self, branch: Option<&str>) -> Result<Revision> {
        let unborn = || BadInput("the repository has no commit yet; commit A first".into());
        let head = self.find("HEAD").ok_or_else(unborn)?;
        let main =
            branch.map(|name| self.resolve(name)).transpose()?.or_else(|| self.main_branch());
        let problem = match &main {
            Some(main) => {
                let name = &main.subject.label;
                if let Ok(base) = self.git(["merge-base", head.id(), main.id()]).text() {
                    return Ok(self.resolve(&base)?.labelled(format!("merge base with {name}")));
                }
                format!("HEAD has no merge base with {name}")
            }
            None => "there is no `main` or `master` branch to take a merge base with".to_owned(),
        };
        let fix = if self.is_shallow() {
            DEEPEN
        } else {
            "Name the old revision, as in `benchgate ab HEAD` or `benchgate gate --base HEAD`"
        };
        bail!(BadInput(format!("{problem}. {fix}")))
    }

    /// The files as they are now, uncommitted and untracked ones included.
    pub fn work_tree(&self) -> Result<Revision> {
        let head = self.find("HEAD").map(|head| head.subject).unwrap_or_default();
        let dirty = !self.changes()?.is_empty();
        let subject = Subject { label: "work tree".to_owned(), dirty, ..head };
        Ok(Revision { is_work_tree: true, subject })
    }

    fn find(&self, name: &str) -> Option<Revision> {
        let object = self.git(["rev-parse", "--verify", "--end-of-options", name]).text().ok()?;
        let commit =
            self.commits(["--max-count=1", &format!("{object}^{{commit}}")]).ok()?.pop()?;
        Some(commit.labelled(name))
    }

    /// The name of a remote's branch, with `origin` preferred.
    fn on_a_remote(&self, branch: &str) -> Option<String> {
        let remotes = self.git(["remote"]).text().ok().filter(|_| branch != "HEAD")?;
        let exists = |name: &String| {
            self.git(["show-ref", "--verify", &format!("refs/remotes/{name}")]).bytes().is_ok()
        };
        let remotes = ["origin"].into_iter().chain(remotes.lines().filter(|&it| it != "origin"));
        remotes.map(|remote| format!("{remote}/{branch}")).find(exists)
    }

    /// A file that a sparse checkout leaves out is not among them.
    fn changes(&self) -> Result<Vec<Changed>> {
        let flags = ["--untracked-files=all", "--no-renames", "--ignore-submodules=none"];
        let records = self.git(["status", "--porcelain", "-z"]).args(flags).records(0);
        let changed = |record: Vec<u8>| {
            let (status, path) = record.split_at_checked("?? ".len())?;
            Some(Changed { path: path_of(path), is_untracked: status == b"?? " })
        };
        Ok(records.context("`git status` failed")?.into_iter().filter_map(changed).collect())
    }
}
