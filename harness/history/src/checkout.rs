//! What the project's repository says about the commits in the history.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use benchgate_stats::timeline::CommitLine;
use git2::{ErrorCode, Oid, Sort};

use crate::{Commit, Error, Result};

/// The project's git repository.
pub struct Checkout {
    pub(crate) git: git2::Repository,
}

/// A branch's commits, and where the stored ones are among them.
#[derive(Default)]
pub(crate) struct Log {
    /// Parents before children, each with the latest commit time so far.
    pub(crate) commits: Vec<(CommitLine, i64)>,
    /// The names of the tags, by their commit's id.
    pub(crate) tags: HashMap<String, Vec<String>>,
    /// By the stored id. A commit that is not listed is gone.
    pub(crate) places: HashMap<String, Place>,
}

#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// At this index, as it was or rebased.
    Here(usize),
    OtherBranch,
}

impl Checkout {
    /// The repository that contains `folder`, if any does.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        match git2::Repository::discover(folder) {
            Ok(git) => Ok(Some(Self { git })),
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The top of the work tree, unless the repository is bare.
    pub fn root(&self) -> Option<&Path> {
        self.git.workdir()
    }

    /// Inside git's own folder, where all work trees share it and no `clean` removes it.
    pub fn history_path(&self) -> PathBuf {
        self.git.commondir().join("benchgate/history.sqlite")
    }

    /// The commit that a branch, tag or id names.
    pub fn commit(&self, revision: &str) -> Result<Commit> {
        self.describe(&self.find(revision)?)
    }

    /// Whether HEAD is this commit, or comes after it.
    pub fn is_behind_head(&self, commit: &str) -> bool {
        let ids = self.find("HEAD").ok().zip(self.find(commit).ok());
        ids.is_some_and(|(head, own)| self.git.merge_base(head.id(), own.id()) == Ok(own.id()))
    }

    /// The project's page, if `origin` is on a web host: `https://github.com/owner/name`.
    pub fn web_address(&self) -> Option<String> {
        web_address(&self.git.config().ok()?.get_string("remote.origin.url").ok()?)
    }

    fn find(&self, revision: &str) -> Result<git2::Commit<'_>> {
        self.git.revparse_single(revision).and_then(|found| found.peel_to_commit()).map_err(|e| {
            let fix = match self.git.is_shallow() {
                true => "This is a shallow clone: run `git fetch --unshallow`",
                false => "Give a branch, a tag or a commit that `git log` shows",
            };
            Error::Refused(format!("unknown revision `{revision}` ({}). {fix}", e.message()))
        })
    }

    fn describe(&self, commit: &git2::Commit<'_>) -> Result<Commit> {
        Ok(Commit { patch_id: self.patch_id(commit)?, ..outline(commit) })
    }

    fn patch_id(&self, commit: &git2::Commit<'_>) -> Result<Option<String>> {
        // A root, or the edge of a shallow clone, has no patch that a rebase would keep.
        let (1, Ok(parent)) = (commit.parent_count(), commit.parent(0)) else { return Ok(None) };
        // A partial clone may lack the files, and the commit is still worth storing.
        let (Ok(old), Ok(new)) = (parent.tree(), commit.tree()) else { return Ok(None) };
        let diff = self.git.diff_tree_to_tree(Some(&old), Some(&new), None).ok();
        let id = diff.filter(|diff| diff.deltas().len() > 0).and_then(|it| it.patchid(None).ok());
        Ok(id.map(|id| id.to_string()))
    }

    fn tags(&self) -> Result<HashMap<String, Vec<String>>> {
        let mut tags = HashMap::<_, Vec<_>>::new();
        for tag in self.git.references_glob("refs/tags/*")? {
            let tag = tag?;
            // A tag may name a file or a tree.
            if let Ok(commit) = tag.peel_to_commit() {
                let name = String::from_utf8_lossy(tag.shorthand_bytes()).into_owned();
                tags.entry(commit.id().to_string()).or_default().push(name);
            }
        }
        tags.values_mut().for_each(|names| names.sort());
        Ok(tags)
    }

    /// The lock file at the top of a commit, if this clone has it.
    pub(crate) fn lock_file(&self, commit: &str) -> Option<String> {
        let found = self.git.revparse_single(&format!("{commit}:Cargo.lock")).ok()?;
        Some(String::from_utf8_lossy(found.as_blob()?.content()).replace('\r', ""))
    }

    /// The log of `branch`, or of HEAD if that has a commit.
    pub(crate) fn log(&self, branch: Option<&str>, stored: &[&Commit]) -> Result<Log> {
        let tip = match self.find(branch.unwrap_or("HEAD")) {
            Err(_) if branch.is_none() => return Ok(Log::default()),
            tip => tip?.id(),
        };
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(tip)?;
        let ids: Vec<Oid> = walk.collect::<Result<_, _>>()?;
        let indices: HashMap<_, _> = ids.iter().map(Oid::to_string).zip(0..).collect();

        let mut log = Log { tags: self.tags()?, ..Log::default() };
        let mut lost = HashMap::new();
        for &commit in stored {
            match indices.get(&commit.id) {
                Some(&index) => drop(log.places.insert(commit.id.clone(), Place::Here(index))),
                None => drop(lost.insert(commit.id.as_str(), commit)),
            }
        }
        let mut by_patch = HashMap::<_, Vec<_>>::new();
        let (mut times, mut summaries) = (HashSet::new(), HashSet::new());
        for commit in lost.values().filter(|commit| commit.patch_id.is_some()) {
            by_patch.entry(&commit.patch_id).or_default().push(commit);
            times.insert(commit.authored_at);
            summaries.insert(&commit.summary);
        }

        let mut latest = i64::MIN;
        for (index, &id) in ids.iter().enumerate() {
            let found = self.git.find_commit(id)?;
            let mut commit = outline(&found);
            // A patch id costs a diff, so only likely commits get one.
            if times.contains(&commit.authored_at) || summaries.contains(&commit.summary) {
                commit.patch_id = self.patch_id(&found)?;
                let alike = by_patch.get(&commit.patch_id).into_iter().flatten();
                for old in alike.filter(|old| commit.is_rebase_of(old)) {
                    log.places.entry(old.id.clone()).or_insert(Place::Here(index));
                }
            }
            latest = latest.max(commit.committed_at);
            log.commits.push((CommitLine { id: commit.id, summary: commit.summary }, latest));
        }

        if !lost.is_empty() {
            let mut others = self.git.revwalk()?;
            for refs in ["refs/heads/*", "refs/remotes/*", "refs/tags/*"] {
                others.push_glob(refs)?;
            }
            others.hide(tip)?;
            for id in others {
                let id = id?.to_string();
                if lost.contains_key(id.as_str()) {
                    log.places.entry(id).or_insert(Place::OtherBranch);
                }
            }
        }
        Ok(log)
    }
}

/// All but the patch id.
fn outline(commit: &git2::Commit<'_>) -> Commit {
    Commit {
        id: commit.id().to_string(),
        patch_id: None,
        summary: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned(),
        authored_at: commit.author().when().seconds(),
        committed_at: commit.time().seconds(),
    }
}

fn web_address(remote: &str) -> Option<String> {
    let (scheme, rest) = match remote.split_once("://") {
        Some((scheme, rest)) => (scheme, rest.to_owned()),
        None => ("ssh", remote.split_once('@')?.1.replacen(':', "/", 1)),
    };
    let (authority, path) = rest.split_once('/')?;
    // CI puts its token before the host, and that must never reach a page.
    let host = authority.rsplit('@').next()?;
    let path = path.trim_matches('/').trim_end_matches(".git");
    match scheme {
        "http" | "https" => Some(format!("{scheme}://{host}/{path}")),
        "ssh" | "git" => Some(format!("https://{}/{path}", host.split(':').next()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::web_address;

    #[test]
    fn a_remote_gives_its_page_without_credentials() {
        for remote in [
            "git@example.org:team/app.git",
            "ssh://git@example.org:2222/team/app",
            "https://ci:secret@example.org/team/app.git/",
        ] {
            assert_eq!(web_address(remote).as_deref(), Some("https://example.org/team/app"));
        }
        assert_eq!(web_address("/srv/app.git"), None);
        assert_eq!(web_address("file:///srv/app.git"), None);
    }
}
