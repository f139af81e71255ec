//! `Cargo.lock`: the exact versions of a build, and how two builds differ.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use benchgate_stats::Move;
use cargo_metadata::Package;
use cargo_metadata::semver::Version;
use toml_edit::{Item, Table};

use crate::manifests;

/// Enough digits of a commit id to be unique in a large repository.
const SHORT_ID: usize = 10;

/// The resolved dependencies of a build. Empty if it is no Cargo project.
#[derive(Clone, Debug, Default)]
pub struct Lock(Vec<Dependency>);

/// One version of one crate.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// The crate.
    pub name: String,
    /// Its version.
    pub version: Version,
    /// Its registry, or its git repository and commit. None for the project's own crates.
    pub source: Option<String>,
    /// Its entry in the lock file, if it was read from one.
    pub(super) entry: Table,
}

impl PartialEq for Dependency {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.version, &self.source) == (&other.name, &other.version, &other.source)
    }
}

impl Dependency {
    pub(super) fn of(package: &Package) -> Self {
        let source = package.source.as_ref().map(|source| source.repr.clone());
        Self {
            name: package.name.to_string(),
            version: package.version.clone(),
            source,
            entry: Table::new(),
        }
    }

    pub(super) fn parse(entry: &Table) -> Option<Self> {
        let text = |key| entry.get(key).and_then(Item::as_str);
        Some(Self {
            name: text("name")?.to_owned(),
            version: text("version")?.parse().ok()?,
            source: text("source").map(String::from),
            entry: entry.clone(),
        })
    }

    pub(super) fn git_url(&self) -> Option<&str> {
        self.source.as_ref()?.strip_prefix("git+")?.split(['?', '#']).next()
    }

    /// Its commit, if it comes from git.
    pub fn commit(&self) -> Option<&str> {
        Some(self.source.as_ref().filter(|_| self.git_url().is_some())?.rsplit_once('#')?.1)
    }

    /// Its version, with its commit if it comes from git: `1.2.0#1a2b3c4d5e`.
    pub fn exact_version(&self) -> String {
        let commit = self.commit().map(|commit| format!("#{commit:.SHORT_ID$}"));
        format!("{}{}", self.version, commit.unwrap_or_default())
    }
}

/// Cargo allows only one of any two compatible versions in a build.
pub(super) fn are_compatible(a: &Version, b: &Version) -> bool {
    let series = |v: &Version| match (v.major, v.minor) {
        (0, 0) => (0, 0, v.patch),
        (0, minor) => (0, minor, 0),
        (major, _) => (major, 0, 0),
    };
    series(a) == series(b)
}

pub(super) fn describe(old: Option<&Dependency>, new: Option<&Dependency>) -> Option<Move> {
    let same_version = old.zip(new).is_some_and(|(old, new)| old.version == new.version);
    let version =
        |d: &Dependency| if same_version { d.exact_version() } else { d.version.to_string() };
    Some(Move { name: old.or(new)?.name.clone(), from: old.map(version), to: new.map(version) })
}

impl Lock {
    pub(crate) fn read(project: &Path) -> Result<Self> {
        let path = project.join("Cargo.lock");
        if !path.exists() {
            return Ok(Self::default());
        }
        let lock = manifests::read(&path)?;
        let entries = lock.get("package").and_then(Item::as_array_of_tables).into_iter().flatten();
        let crates: Option<_> = entries.map(Dependency::parse).collect();
        crates
            .map(Self)
            .with_context(|| format!("{} has an entry without a name or version", path.display()))
    }

    /// Every crate that comes from a registry or from git.
    pub fn dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.0.iter().filter(|dependency| dependency.source.is_some())
    }

    /// What differs in a later build.
    pub fn moves_to(&self, new: &Self) -> Vec<Move> {
        self.changes_to(new).into_iter().filter_map(|[old, new]| describe(old, new)).collect()
    }

    /// Each crate that only one has, paired with its other version if there is one.
    pub(super) fn changes_to<'a>(&'a self, new: &'a Self) -> Vec<[Option<&'a Dependency>; 2]> {
        let mut by_name = BTreeMap::<&str, [Vec<&Dependency>; 2]>::new();
        for (side, (own, other)) in [(self, new), (new, self)].into_iter().enumerate() {
            for dependency in own.0.iter().filter(|dependency| !other.0.contains(dependency)) {
                by_name.entry(&dependency.name).or_default()[side].push(dependency);
            }
        }
        let mut changes = Vec::new();
        for [mut olds, mut news] in by_name.into_values() {
            olds.retain(|old| {
                let at = news.iter().position(|new| are_compatible(&old.version, &new.version));
                changes.extend(at.map(|at| [Some(*old), Some(news.remove(at))]));
                at.is_none()
            });
            let rest = 0..olds.len().max(news.len());
            changes.extend(rest.map(|at| [olds.get(at).copied(), news.get(at).copied()]));
        }
        changes.retain(|change| match change.map(|side| side.map(|d| (&d.version, &d.source))) {
            // The same release, in a local copy that was made to loosen its requirements.
            [Some((a, None)), Some((b, _))] | [Some((a, _)), Some((b, None))] if a == b => false,
            sides => sides.iter().flatten().any(|(_, source)| source.is_some()),
        });
        changes
    }

    pub(super) fn dropped_by<'a>(&'a self, new: &Self) -> Vec<&'a Dependency> {
        let changes = self.changes_to(new);
        let is_dropped = |old: &&Dependency| changes.contains(&[Some(*old), None]);
        self.dependencies().filter(is_dropped).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lock(crates: &str) -> Lock {
        let parse = |text: &str| {
            let words: Vec<_> = text.split(' ').collect();
            let (name, version) = (words[0].to_owned(), words[1].parse().unwrap());
            Dependency {
                name,
                version,
                source: words.get(2).map(|s| s.to_string()),
                entry: Table::new(),
            }
        };
        Lock(crates.split(", ").map(parse).collect())
    }

    #[test]
    fn versions_are_paired_within_their_series_and_own_crates_are_left_out() {
        let old = lock(
            "app 1.0.0, g 1.0.0 git+u#aaa, gone 1.0.0 r, same 1.0.0 r, syn 1.0.1 r, syn 2.0.1 r",
        );
        let new =
            lock("app 2.0.0, g 1.0.0 git+u#bbb, same 1.0.0 r, syn 2.0.5 r, syn 3.0.0 r, z 0.1.0 r");
        let moves: Vec<_> = old.moves_to(&new).iter().map(Move::to_string).collect();
        let expected = [
            "g 1.0.0#aaa → 1.0.0#bbb",
            "gone 1.0.0 removed",
            "syn 2.0.1 → 2.0.5",
            "syn 1.0.1 → 3.0.0",
            "z 0.1.0 added",
        ];
        assert_eq!(moves, expected);
    }
}
