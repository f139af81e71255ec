//! Resolves revisions and copies their files out. It only ever reads the repository.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use benchgate_results::Subject;
use git2::{Commit, ErrorCode, FileMode, ObjectType, Oid, Status, StatusOptions, Tree};

use benchgate_system::BadInput;
use benchgate_system::interrupt;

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

    /// The commit that git knows by this name.
    pub fn resolve(&self, name: &str) -> Result<Revision> {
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

    /// Where HEAD left the main branch.
    pub fn merge_base(&self) -> Result<Revision> {
        let unborn = |_| BadInput("the repository has no commit yet; commit A first".into());
        let head = self.find("HEAD").map_err(unborn)?;
        let main = (MAIN_BRANCHES.iter()).find_map(|name| Some((name, self.find(name).ok()?)));
        let problem = match main {
            Some((name, main)) => match self.git.merge_base(head.id(), main.id()) {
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
            "Name the old revision, as in `benchgate ab HEAD`"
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

    /// Writes a revision's files into an empty folder.
    pub fn export(&self, revision: &Revision, into: &Path) -> Result<()> {
        fs::create_dir_all(into)?;
        match revision.commit {
            Some(id) => self.export_tree(&self.git.find_commit(id)?.tree()?, into),
            None => self.export_work_tree(into),
        }
    }

    fn find(&self, name: &str) -> Result<Commit<'_>, git2::Error> {
        self.git.revparse_single(name)?.peel_to_commit()
    }

    fn changes(&self) -> Result<git2::Statuses<'_>, git2::Error> {
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true);
        self.git.statuses(Some(&mut options))
    }

    fn export_tree(&self, tree: &Tree<'_>, into: &Path) -> Result<()> {
        for entry in tree {
            interrupt::check()?;
            let name = OsStr::from_bytes(entry.name_bytes());
            let path = into.join(name);
            if Path::new(name).file_name() != Some(name) || path.symlink_metadata().is_ok() {
                bail!("the commit holds a path that cannot be written: {name:?}");
            }
            match entry.kind() {
                Some(ObjectType::Tree) => {
                    fs::create_dir(&path)?;
                    self.export_tree(&self.git.find_tree(entry.id())?, &path)?;
                }
                Some(ObjectType::Blob) => {
                    let blob = self.git.find_blob(entry.id())?;
                    write_blob(&path, blob.content(), entry.filemode())
                        .with_context(|| format!("cannot write {}", path.display()))?;
                }
                // A submodule's files are not in this repository.
                _ => {}
            }
        }
        Ok(())
    }

    fn export_work_tree(&self, into: &Path) -> Result<()> {
        let mut paths: Vec<_> = self.git.index()?.iter().map(|entry| entry.path).collect();
        let changes = self.changes()?;
        let untracked = (changes.iter()).filter(|entry| entry.status().contains(Status::WT_NEW));
        paths.extend(untracked.map(|entry| entry.path_bytes().to_vec()));
        // A file in conflict is in the index several times.
        paths.sort();
        paths.dedup();
        for path in &paths {
            interrupt::check()?;
            let path = Path::new(OsStr::from_bytes(path));
            copy_if_present(&self.root.join(path), &into.join(path))
                .with_context(|| format!("cannot copy {}", path.display()))?;
        }
        Ok(())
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

fn write_blob(path: &Path, content: &[u8], mode: i32) -> io::Result<()> {
    if mode == i32::from(FileMode::Link) {
        return symlink(OsStr::from_bytes(content), path);
    }
    fs::write(path, content)?;
    if mode == i32::from(FileMode::BlobExecutable) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// Copies a file or a link. A deleted file or a submodule is left out.
fn copy_if_present(from: &Path, to: &Path) -> io::Result<()> {
    let kind = match from.symlink_metadata() {
        Ok(metadata) if metadata.is_file() || metadata.is_symlink() => metadata.file_type(),
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Err(error);
        }
        _ => return Ok(()),
    };
    // Where a link has replaced a tracked folder, the index still lists the old
    // files. Writing them through the link would overwrite the user's own.
    if to.ancestors().skip(1).any(Path::is_symlink) {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if kind.is_symlink() { symlink(fs::read_link(from)?, to) } else { fs::copy(from, to).map(drop) }
}
