//! Finds what the work tree is held to. A change has no say in that.

use anyhow::Result;
use benchgate_build::Revision;
use regex::Regex;

use super::{Flags, stricter};
use crate::config::Config;
use crate::project::Project;

const RELEASE_TAG: &str = r"^v?[0-9]+(\.[0-9]+)+$";

#[derive(Default)]
pub(crate) struct Base {
    /// None for a first commit or a first release.
    pub(crate) revision: Option<Revision>,
    /// What the summary says of the choice.
    pub(crate) notes: Vec<String>,
}

impl Base {
    pub(crate) fn find(project: &Project<'_>, flags: &Flags) -> Result<Self> {
        match &flags.base {
            Some(name) => Ok(Self::at(project.repository.resolve(name)?)),
            None if flags.release => last_release(project),
            None => before_the_change(project),
        }
    }

    pub(crate) fn at(revision: Revision) -> Self {
        Self { revision: Some(revision), notes: Vec::new() }
    }
}

/// Where HEAD left the branch that it goes into, with a note if an edit of that was overruled.
pub(crate) fn merge_base(project: &Project<'_>) -> Result<(Revision, Option<String>)> {
    let repository = &project.repository;
    let asked = project.config.gate.branch.as_deref();
    let branch_at = |revision: &Revision| project.config_at(revision).map(|it| it.gate.branch);
    let Some(Ok(agreed)) = repository.main_branch().map(|main| branch_at(&main)) else {
        return Ok((repository.merge_base(asked)?, None));
    };
    // The main branch may lag behind the one that is named. Then that one must have the setting.
    let is_settled = |name| {
        repository.is_another_branch(name)
            && repository
                .merge_base(Some(name))
                .is_ok_and(|base| branch_at(&base).is_ok_and(|it| it.as_deref() == asked))
    };
    if asked == agreed.as_deref() || asked.is_some_and(is_settled) {
        return Ok((repository.merge_base(asked)?, None));
    }
    let edit = asked
        .map_or("removes `gate.branch`".to_owned(), |name| format!("sets `gate.branch` to {name}"));
    Ok((repository.merge_base(agreed.as_deref())?, Some(stricter::note(&edit))))
}

fn before_the_change(project: &Project<'_>) -> Result<Base> {
    let repository = &project.repository;
    let (base, note) = merge_base(project)?;
    let mut notes = Vec::from_iter(note);
    let main = || Some(repository.main_branch()?.subject.label);
    let target = project.config.gate.branch.clone().or_else(main);
    let is_on_a_side_branch = target.is_some_and(|name| repository.is_another_branch(&name));
    // On the main branch, an untracked file is more often a log or a report than the change.
    if is_on_a_side_branch
        || base.id() != repository.resolve("HEAD")?.id()
        || repository.has_edited_files()?
    {
        return Ok(Base { revision: Some(base), notes });
    }
    let mut revision = repository.parent(&base)?;
    match &mut revision {
        Some(parent) => parent.subject.label = "the commit before".to_owned(),
        None if repository.work_tree()?.subject.dirty && !repository.is_shallow() => {
            revision = Some(base);
        }
        None => {
            repository.require_whole_history("HEAD has no parent")?;
            notes.push("There was no base, since HEAD is the first commit.".to_owned());
        }
    }
    Ok(Base { revision, notes })
}

fn last_release(project: &Project<'_>) -> Result<Base> {
    let repository = &project.repository;
    let usual = Regex::new(RELEASE_TAG)?;
    let is_release = |config: &Config, tag: &str| {
        config.gate.tags.as_ref().map_or(&usual, |pattern| &pattern.0).is_match(tag)
    };
    let asked = repository.last_release(|tag| is_release(&project.config, tag))?;
    // A tag that was a release by the settings of its day stays one.
    let settled = repository.last_release(|tag| {
        let then = repository.resolve(&format!("refs/tags/{tag}"));
        then.and_then(|then| project.config_at(&then))
            .is_ok_and(|then| (then.folder.is_some() || asked.is_none()) && is_release(&then, tag))
    })?;
    match (asked, settled) {
        (Some(asked), Some(settled)) if !repository.precedes(&settled, &asked)? => {
            Ok(Base::at(asked))
        }
        (_, Some(settled)) => {
            let notes = vec![stricter::note("edits `gate.tags`")];
            Ok(Base { revision: Some(settled), notes })
        }
        (Some(asked), None) => Ok(Base::at(asked)),
        (None, None) => {
            repository.require_whole_history("no release tag comes before HEAD")?;
            let note = "There was no base, since no release tag comes before HEAD. If there are \
                        releases, run `git fetch --tags`, or set `tags` under [gate] in benchgate.toml.";
            Ok(Base { revision: None, notes: vec![note.to_owned()] })
        }
    }
}
