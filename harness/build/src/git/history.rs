//! Walks the commits between revisions.

use anyhow::{Context, Result, bail};
use benchgate_system::BadInput;
use git2::{Oid, Sort};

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

    fn unnamed(&self, id: Oid) -> Result<Revision> {
        Ok(Revision::of(format!("{:.10}", id.to_string()), &self.git.find_commit(id)?))
    }
}
