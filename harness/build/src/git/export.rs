//! Copies a revision's files out, with those of its submodules.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result, bail};
use benchgate_system::{interrupt, say};
use git2::{FileMode, ObjectType, Oid, Status, Tree};
use walkdir::WalkDir;

use super::{Repository, Revision};

impl Repository {
    /// Writes a revision's files into a new folder.
    pub(crate) fn export(&self, revision: &Revision, into: &Path) -> Result<()> {
        fs::create_dir_all(into)?;
        match revision.commit {
            Some(id) => {
                self.export_tree(&self.git, &self.git.find_commit(id)?.tree()?, &self.root, into)
            }
            None => self.export_work_tree(into),
        }
    }

    /// Git keeps a submodule's objects in its own folder or, even after its removal, in `modules`.
    fn export_submodule(&self, commit: Oid, original: &Path, into: &Path) -> Result<()> {
        fs::create_dir(into)?;
        let kept = WalkDir::new(self.git.commondir().join("modules")).into_iter();
        let kept =
            kept.filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != "objects");
        let kept = kept
            .flatten()
            .map(|entry| entry.into_path())
            .filter(|dir| dir.join("objects").is_dir());
        // Opened as bare, since a removed submodule's work tree is gone.
        for git in [git2::Repository::open(original)]
            .into_iter()
            .chain(kept.map(git2::Repository::open_bare))
        {
            if let Ok(git) = git
                && let Ok(commit) = git.find_commit(commit)
            {
                return self.export_tree(&git, &commit.tree()?, original, into);
            }
        }
        // Many hold only test data or documents, so the build may well succeed.
        say!(
            "warning: the submodule {} is left empty, since its commit {commit} is not here; \
             run `git submodule update --init --recursive`, or fetch in it",
            original.display()
        );
        Ok(())
    }

    /// `original` is the place of `tree` in the user's work tree.
    fn export_tree(
        &self,
        git: &git2::Repository,
        tree: &Tree<'_>,
        original: &Path,
        into: &Path,
    ) -> Result<()> {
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
                    self.export_tree(
                        git,
                        &git.find_tree(entry.id())?,
                        &original.join(name),
                        &path,
                    )?;
                }
                Some(ObjectType::Blob) => {
                    let blob = git.find_blob(entry.id())?;
                    let large = large_file(git, blob.content(), &original.join(name));
                    write_blob(&path, large.as_deref().unwrap_or(blob.content()), entry.filemode())
                        .with_context(|| format!("cannot write {}", path.display()))?;
                }
                _ => self.export_submodule(entry.id(), &original.join(name), &path)?,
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
            let (from, to) = (self.root.join(path), into.join(path));
            // Where a link has replaced a tracked folder, the index still lists the old
            // files. Writing them through the link would overwrite the user's own.
            if to.ancestors().skip(1).any(Path::is_symlink) {
                continue;
            }
            if !from.is_symlink() && from.join(".git").exists() {
                Self::discover(&from)?.export_work_tree(&to)?;
            } else {
                copy_if_present(&from, &to)
                    .with_context(|| format!("cannot copy {}", path.display()))?;
            }
        }
        Ok(())
    }
}

/// What a Git LFS pointer stands for. The work tree has the real file, so a commit needs it too.
fn large_file(git: &git2::Repository, blob: &[u8], path: &Path) -> Option<Vec<u8>> {
    let pointer = blob.strip_prefix(b"version https://git-lfs.github.com/spec/v1\n")?;
    let id = str::from_utf8(pointer).ok()?.lines().find_map(|l| l.strip_prefix("oid sha256:"))?;
    if id.len() != 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let object = git.commondir().join(format!("lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]));
    let fix = "run `git lfs fetch --all` if a benchmark reads it";
    fs::read(object)
        .inspect_err(|_| say!("warning: {} is only a pointer; {fix}", path.display()))
        .ok()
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

/// Copies a file or a link. A deleted file is left out.
fn copy_if_present(from: &Path, to: &Path) -> io::Result<()> {
    let kind = match from.symlink_metadata() {
        Ok(metadata) if metadata.is_file() || metadata.is_symlink() => metadata.file_type(),
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Err(error);
        }
        _ => return Ok(()),
    };
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if kind.is_symlink() { symlink(fs::read_link(from)?, to) } else { fs::copy(from, to).map(drop) }
}
