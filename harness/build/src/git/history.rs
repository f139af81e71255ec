//! Walks the commits between revisions.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use benchgate_stats::Subject;
use benchgate_system::BadInput;

use super::command::Entry;
use super::{DEEPEN, Repository, Revision};

const OLDEST_FIRST: [&str; 2] = ["--topo-order", "--reverse"];

impl Revision {
    fn committed(&self) -> Result<&str> {
        self.commit().context("the work tree has no place in the history; commit it first")
    }

    /// As git names the commits that are to be left out.
    fn excluded(&self) -> Result<String> {
        Ok(format!("^{}", self.committed()?))
    }
}

impl Repository {
    /// What `git rev-list` gives for these arguments.
    pub(super) fn commits(
        &self,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Vec<Revision>> {
        let listing = self.git(["rev-list", "--encoding=UTF-8", "--format=%H %s"]).args(args);
        let revision = |line: &str| {
            // Git puts a heading before each line.
            let (id, summary) = line.split_once(' ').filter(|&(id, _)| id != "commit")?;
            let (commit, summary) = (Some(id.to_owned()), Some(summary.to_owned()));
            let subject = Subject { label: format!("{id:.10}"), commit, summary, dirty: false };
            Some(Revision { is_work_tree: false, subject })
        };
        Ok(listing.text()?.lines().filter_map(revision).collect())
    }

    /// The commits that `new` has and none of `old` has, parents before children.
    pub fn between(&self, old: &[Revision], new: &Revision) -> Result<Vec<Revision>> {
        let excluded = old.iter().map(Revision::excluded).collect::<Result<Vec<_>>>()?;
        let ends = excluded.iter().map(String::as_str).chain([new.committed()?, "--"]);
        self.commits(OLDEST_FIRST.into_iter().chain(ends))
    }

    /// The first parent, unless it is the first commit.
    pub fn parent(&self, revision: &Revision) -> Result<Option<Revision>> {
        let flags = ["--first-parent", "--skip=1", "--max-count=1", revision.committed()?, "--"];
        Ok(self.commits(flags)?.pop())
    }

    /// Whether `old` comes before `new` in its history.
    pub fn precedes(&self, old: &Revision, new: &Revision) -> Result<bool> {
        let (old, new) = (old.committed()?, new.committed()?);
        Ok(old != new && self.is_ancestor(old, new))
    }

    pub(super) fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.git(["merge-base", "--is-ancestor", old, new]).bytes().is_ok()
    }

    /// Fails with advice unless `old` comes before `new` in its history.
    pub fn require_order(&self, old: &Revision, new: &Revision) -> Result<()> {
        if self.precedes(old, new)? {
            return Ok(());
        }
        let (from, to) = (&old.subject.label, &new.subject.label);
        let fix = match self.is_shallow() {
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
        let new = self.resolve(if new.is_empty() { "HEAD" } else { new })?;
        let old = (!old.is_empty()).then(|| self.resolve(old)).transpose()?;
        self.first_parents(old.as_ref(), &new, &[])
    }

    /// Oldest first. With paths, only the commits that change one.
    fn first_parents(
        &self,
        old: Option<&Revision>,
        new: &Revision,
        paths: &[&Path],
    ) -> Result<Vec<Revision>> {
        let excluded = old.map(Revision::excluded).transpose()?;
        let ends = excluded.as_deref().into_iter().chain([new.committed()?, "--"]);
        let args = OLDEST_FIRST.into_iter().chain(["--first-parent"]).chain(ends).map(OsStr::new);
        self.commits(args.chain(paths.iter().map(|path| path.as_os_str())))
    }

    /// The matching tags that lead to `tip`, or are on it, oldest first.
    pub fn tags(&self, tip: &Revision, matches: impl Fn(&str) -> bool) -> Result<Vec<Revision>> {
        let mut tags = Vec::from_iter(self.newest_tags(tip, matches)?);
        tags.reverse();
        Ok(tags)
    }

    /// One for each commit. `matches` may be slow, so it is asked only as far as they are taken.
    fn newest_tags(
        &self,
        tip: &Revision,
        matches: impl Fn(&str) -> bool,
    ) -> Result<impl Iterator<Item = Revision>> {
        let mut names = HashMap::<_, Vec<_>>::new();
        let format = "--format=%(refname:strip=2) %(objectname) %(*objectname)";
        for line in self.git(["for-each-ref", format, "refs/tags"]).text()?.lines() {
            let mut fields = line.split_whitespace().map(String::from);
            if let Some((name, commit)) = fields.next().zip(fields.next_back()) {
                names.entry(commit).or_default().push(name);
            }
        }
        let commits = self.commits(["--date-order", tip.committed()?, "--"])?;
        Ok(commits.into_iter().filter_map(move |commit| {
            let name = names.remove(commit.id())?.into_iter().rfind(|name| matches(name))?;
            Some(commit.labelled(name))
        }))
    }

    /// The latest matching tag before the work tree.
    pub fn last_release(&self, matches: impl Fn(&str) -> bool) -> Result<Option<Revision>> {
        let (head, is_dirty) = (self.resolve("HEAD")?, self.has_edited_files()?);
        let mut tags = self.newest_tags(&head, matches)?;
        Ok(match tags.next() {
            // A tag on HEAD is the release that is being made, unless there is nothing older to go by.
            Some(tag) if tag.id() == head.id() => tags.next().or(is_dirty.then_some(tag)),
            newest => newest,
        })
    }

    /// A text file of a commit, if it has one at this path.
    pub fn file_at(&self, revision: &Revision, path: &Path) -> Result<Option<String>> {
        self.entry_at(revision, path)?.map(|entry| self.text_of(&entry)).transpose()
    }

    /// Each text that a file has had along the first parents of `new`, back to `old`, oldest first.
    pub fn versions_of(
        &self,
        path: &Path,
        old: Option<&Revision>,
        new: &Revision,
    ) -> Result<Vec<String>> {
        let target = self.entry_at(new, path)?.map_or(path.to_owned(), |entry| entry.path);
        let oldest = self.first_parents(old, new, &[])?.into_iter().take(1);
        let mut versions = Vec::new();
        for commit in oldest.chain(self.first_parents(old, new, &[path, &target])?) {
            versions.extend(self.file_at(&commit, path)?);
        }
        versions.dedup();
        Ok(versions)
    }

    /// One link is followed, within the repository.
    fn entry_at(&self, revision: &Revision, path: &Path) -> Result<Option<Entry>> {
        let find = |path: &Path| -> Result<_> {
            let listing = self.git(["--literal-pathspecs", "ls-tree", "-z", revision.committed()?]);
            Ok(listing.args([path]).records(0)?.first().and_then(|record| Entry::parse(record)))
        };
        let link = match find(path)? {
            Some(entry) if entry.mode == Entry::LINK => entry,
            found => return Ok(found),
        };
        let mut target = PathBuf::new();
        for part in path.with_file_name(self.text_of(&link)?).components() {
            match part {
                Component::ParentDir => _ = target.pop(),
                Component::CurDir => {}
                part => target.push(part),
            }
        }
        Ok(find(&target).ok().flatten().or(Some(link)))
    }

    fn text_of(&self, entry: &Entry) -> Result<String> {
        let bytes = self.git(["cat-file", "blob", &entry.id]).bytes()?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
