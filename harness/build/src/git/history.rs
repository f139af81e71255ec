//! Walks the commits between revisions.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use benchgate_system::BadInput;
use git2::{FileMode, Oid, Sort};

use super::{DEEPEN, Repository, Revision};

impl Revision {
    /// The full id of its commit, or of the commit under a work tree.
    pub fn id(&self) -> &str {
        self.subject.commit.as_deref().unwrap_or_default()
    }

    fn oid(&self) -> Result<Oid> {
        self.commit.context("the work tree has no place in the history; commit it first")
    }
}

impl Repository {
    /// The commits that `new` has and none of `old` has, parents before children.
    pub fn between(&self, old: &[Revision], new: &Revision) -> Result<Vec<Revision>> {
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(new.oid()?)?;
        old.iter().try_for_each(|old| anyhow::Ok(walk.hide(old.oid()?)?))?;
        walk.map(|id| self.unnamed(id?)).collect()
    }

    /// The first parent, unless it is the first commit.
    pub fn parent(&self, revision: &Revision) -> Result<Option<Revision>> {
        let parent = self.git.find_commit(revision.oid()?)?.parent_ids().next();
        parent.map(|id| self.unnamed(id)).transpose()
    }

    /// Whether `old` comes before `new` in its history.
    pub fn precedes(&self, old: &Revision, new: &Revision) -> Result<bool> {
        Ok(self.git.graph_descendant_of(new.oid()?, old.oid()?)?)
    }

    /// Fails with advice unless `old` comes before `new` in its history.
    pub fn require_order(&self, old: &Revision, new: &Revision) -> Result<()> {
        if self.precedes(old, new)? {
            return Ok(());
        }
        let (from, to) = (&old.subject.label, &new.subject.label);
        let fix = match self.git.is_shallow() {
            true => DEEPEN.to_owned(),
            false => format!("Give the older commit first, such as `git merge-base {from} {to}`"),
        };
        bail!(BadInput(format!("{from} does not come before {to} in its history. {fix}")))
    }

    /// A revision, or the first parents of `OLD..NEW`, oldest first. `NEW` is HEAD if it is left out.
    pub fn range(&self, range: &str) -> Result<Vec<Revision>> {
        let Some((old, new)) = range.split_once("..") else {
            return Ok(vec![self.resolve(range)?]);
        };
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.simplify_first_parent()?;
        walk.push(self.resolve(if new.is_empty() { "HEAD" } else { new })?.oid()?)?;
        if !old.is_empty() {
            walk.hide(self.resolve(old)?.oid()?)?;
        }
        walk.map(|id| self.unnamed(id?)).collect()
    }

    /// The matching tags that lead to `tip`, or are on it, oldest first.
    pub fn tags(&self, tip: &Revision, matches: impl Fn(&str) -> bool) -> Result<Vec<Revision>> {
        let mut names = HashMap::new();
        for name in self.git.tag_names(None)?.iter_bytes().map(String::from_utf8_lossy) {
            if let (true, Ok(commit)) = (matches(&name), self.find(&format!("refs/tags/{name}"))) {
                names.insert(commit.id(), Revision::of(name.into_owned(), &commit));
            }
        }
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME | Sort::REVERSE)?;
        walk.push(tip.oid()?)?;
        Ok(walk.flatten().filter_map(|id| names.remove(&id)).collect())
    }

    /// The latest matching tag before the work tree.
    pub fn last_release(&self, matches: impl Fn(&str) -> bool) -> Result<Option<Revision>> {
        let (head, is_dirty) = (self.resolve("HEAD")?, self.has_edited_files()?);
        let mut tags = self.tags(&head, matches)?;
        // A tag on HEAD is the release that is being made, unless there is nothing older to go by.
        if tags.len() > usize::from(is_dirty) {
            tags.pop_if(|tag| tag.id() == head.id());
        }
        Ok(tags.pop())
    }

    /// A text file of a commit, if it has one at this path.
    pub fn file_at(&self, revision: &Revision, path: &Path) -> Result<Option<String>> {
        self.blob_at(revision.oid()?, path)?.map(|blob| self.text_of(blob)).transpose()
    }

    /// Each text that a file has had along the first parents of `new`, back to `old`, oldest first.
    pub fn versions_of(
        &self,
        path: &Path,
        old: Option<&Revision>,
        new: &Revision,
    ) -> Result<Vec<String>> {
        let mut walk = self.git.revwalk()?;
        walk.simplify_first_parent()?;
        walk.push(new.oid()?)?;
        old.map(|old| anyhow::Ok(walk.hide(old.oid()?)?)).transpose()?;
        let mut blobs = Vec::new();
        for commit in walk {
            blobs.extend(self.blob_at(commit?, path)?.filter(|blob| blobs.last() != Some(blob)));
        }
        blobs.into_iter().rev().map(|blob| self.text_of(blob)).collect()
    }

    fn blob_at(&self, commit: Oid, path: &Path) -> Result<Option<Oid>> {
        let tree = self.git.find_commit(commit)?.tree()?;
        let Ok(entry) = tree.get_path(path) else { return Ok(None) };
        if entry.filemode() != i32::from(FileMode::Link) {
            return Ok(Some(entry.id()));
        }
        // One link is followed, within the repository.
        let mut target = PathBuf::new();
        for part in path.with_file_name(self.text_of(entry.id())?).components() {
            match part {
                Component::ParentDir => _ = target.pop(),
                Component::CurDir => {}
                part => target.push(part),
            }
        }
        Ok(Some(tree.get_path(&target).map_or(entry.id(), |linked| linked.id())))
    }

    fn text_of(&self, blob: Oid) -> Result<String> {
        Ok(String::from_utf8_lossy(self.git.find_blob(blob)?.content()).into_owned())
    }

    fn unnamed(&self, id: Oid) -> Result<Revision> {
        Ok(Revision::of(format!("{:.10}", id.to_string()), &self.git.find_commit(id)?))
    }
}
