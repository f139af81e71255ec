//! Resolves revisions and copies their files out. It only ever reads the repository.

mod export;
mod history;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_stats::Subject;
use benchgate_system::BadInput;
use git2::{BranchType, Commit, ErrorCode, Oid, StatusOptions};

/// Where work is merged to, in order of preference.
const MAIN_BRANCHES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
const DEEPEN: &str = "This is a shallow clone: run `git fetch --unshallow origin \
    '+refs/heads/*:refs/remotes/origin/*'` to get the rest of the history";

/// The user's repository.
pub struct Repository {
    git: git2::Repository,
    root: PathBuf,
}

/// A state of the source.
#[derive(Clone, Debug)]
pub struct Revision {
    /// None for the work tree.
    commit: Option<Oid>,
    /// What reports say of it.
    pub subject: Subject,
}

impl Repository {
    /// The repository that contains `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        let git = git2::Repository::discover(folder).map_err(|error| {
            BadInput(match error.code() {
                ErrorCode::NotFound => format!(
                    "{shown} is not in a git repository; run this inside the project to measure"
                ),
                _ => format!("cannot open the repository at {shown}: {}", error.message()),
            })
        })?;
        let bare = || BadInput(format!("{shown} is a bare repository; run this in a clone"));
        let root = git.workdir().ok_or_else(bare)?.canonicalize()?;
        Ok(Self { git, root })
    }

    /// The top of the work tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The commit that git knows by this name, or else a remote's branch of this name.
    pub fn resolve(&self, name: &str) -> Result<Revision> {
        if let (Err(_), Some(remote)) = (self.find(name), self.on_a_remote(name)) {
            return self.resolve(&remote);
        }
        let commit = self.find(name).map_err(|error| {
            let fix = if name.contains("..") {
                "Give A and B as two arguments, not as a range"
            } else if self.git.is_shallow() {
                DEEPEN
            } else {
                "Give a branch, a tag or a commit that `git log` shows"
            };
            let cause = error.message();
            BadInput(format!("unknown revision `{name}` ({cause}). {fix}"))
        })?;
        Ok(Revision::of(name.to_owned(), &commit))
    }

    /// The commit of this name, or the work tree if there is no name.
    pub fn resolve_or_work_tree(&self, name: Option<&str>) -> Result<Revision> {
        name.map_or_else(|| self.work_tree(), |name| self.resolve(name))
    }

    /// The folder of the tracked `Cargo.toml` that all others under `folder` lie beneath.
    pub(crate) fn only_project_under(&self, folder: &Path) -> Option<PathBuf> {
        let index = self.git.index().ok()?;
        let files = index.iter().map(|entry| self.root.join(OsStr::from_bytes(&entry.path)));
        let manifests =
            files.filter(|file| file.starts_with(folder) && file.ends_with("Cargo.toml"));
        let projects = Vec::from_iter(manifests.map(|manifest| manifest.with_file_name("")));
        let top = projects.iter().min_by_key(|project| project.components().count())?;
        projects.iter().all(|project| project.starts_with(top)).then(|| top.clone())
    }

    /// Git's own folder for this work tree.
    pub fn git_dir(&self) -> &Path {
        self.git.path()
    }

    /// The tip of the branch that work is merged into by default.
    pub fn main_branch(&self) -> Option<Revision> {
        MAIN_BRANCHES.into_iter().find_map(|name| self.resolve(name).ok())
    }

    /// Whether this names a branch, and not the one that HEAD is on or a remote's copy of that.
    pub fn is_another_branch(&self, name: &str) -> bool {
        let reference = |name: &str| self.git.resolve_reference_from_short_name(name).ok();
        let found = reference(name).or_else(|| reference(&self.on_a_remote(name)?));
        let (Some(branch), Ok(head)) = (found, self.git.head()) else { return false };
        let is_own = match head.name_bytes().strip_prefix(b"refs/heads") {
            Some(own) => branch.name_bytes().ends_with(own),
            // Detached, as in CI.
            None => head.target().zip(branch.target()).is_none_or(|(head, tip)| {
                self.git.merge_base(head, tip).is_ok_and(|base| base == head)
            }),
        };
        (branch.is_branch() || branch.is_remote()) && !is_own
    }

    /// Whether the clone lacks a part of its history.
    pub fn is_shallow(&self) -> bool {
        self.git.is_shallow()
    }

    /// Fails with advice if what was not found may lie beyond the edge of a shallow clone.
    pub fn require_whole_history(&self, problem: &str) -> Result<()> {
        anyhow::ensure!(!self.is_shallow(), BadInput(format!("{problem}. {DEEPEN}")));
        Ok(())
    }

    /// Whether a file that git tracks differs from HEAD's.
    pub fn has_edited_files(&self) -> Result<bool> {
        Ok(self.changes()?.iter().any(|entry| !entry.status().is_wt_new()))
    }

    /// Identifies the edits of the files that git tracks. None if there are none.
    pub fn edits(&self) -> Result<Option<String>> {
        let head = self.find("HEAD").and_then(|head| head.tree()).ok();
        let edits = self.git.diff_tree_to_workdir_with_index(head.as_ref(), None)?;
        Ok((edits.deltas().len() > 0)
            .then(|| edits.patchid(None))
            .transpose()?
            .map(|id| id.to_string()))
    }

    /// Where HEAD left a branch, which by default is the main one.
    pub fn merge_base(&self, branch: Option<&str>) -> Result<Revision> {
        let unborn = |_| BadInput("the repository has no commit yet; commit A first".into());
        let head = self.find("HEAD").map_err(unborn)?;
        let main =
            branch.map(|name| self.resolve(name)).transpose()?.or_else(|| self.main_branch());
        let problem = match main.and_then(|main| Some((main.subject.label, main.commit?))) {
            Some((name, main)) => match self.git.merge_base(head.id(), main) {
                Ok(base) => {
                    let label = format!("merge base with {name}");
                    return Ok(Revision::of(label, &self.git.find_commit(base)?));
                }
                Err(_) => format!("HEAD has no merge base with {name}"),
            },
            None => "there is no `main` or `master` branch to take a merge base with".to_owned(),
        };
        let fix = if self.git.is_shallow() {
            DEEPEN
        } else {
            "Name the old revision, as in `benchgate ab HEAD` or `benchgate gate --base HEAD`"
        };
        Err(BadInput(format!("{problem}. {fix}")).into())
    }

    /// The files as they are now, uncommitted and untracked ones included.
    pub fn work_tree(&self) -> Result<Revision> {
        let label = "work tree".to_owned();
        let mut subject = match self.find("HEAD") {
            Ok(head) => Revision::of(label, &head).subject,
            Err(_) => Subject { label, ..Subject::default() },
        };
        subject.dirty = !self.changes()?.is_empty();
        let commit = None;
        Ok(Revision { commit, subject })
    }

    fn find(&self, name: &str) -> Result<Commit<'_>, git2::Error> {
        self.git.revparse_single(name)?.peel_to_commit()
    }

    /// The full name of a remote's branch, with `origin` preferred.
    fn on_a_remote(&self, branch: &str) -> Option<String> {
        let remotes = self.git.remotes().ok()?;
        let others = remotes.iter_bytes().map(String::from_utf8_lossy);
        let mut names =
            ["origin".into()].into_iter().chain(others).map(|it| format!("{it}/{branch}"));
        names
            .find(|name| branch != "HEAD" && self.git.find_branch(name, BranchType::Remote).is_ok())
    }

    fn changes(&self) -> Result<git2::Statuses<'_>, git2::Error> {
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true);
        self.git.statuses(Some(&mut options))
    }
}

impl Revision {
    fn of(label: String, commit: &Commit<'_>) -> Self {
        let summary = commit.summary_bytes().map(String::from_utf8_lossy);
        Self {
            commit: Some(commit.id()),
            subject: Subject {
                label,
                commit: Some(commit.id().to_string()),
                summary: summary.map(Into::into),
                dirty: false,
            },
        }
    }
}
