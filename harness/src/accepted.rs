//! `benchgate-accepted.toml`: the regressions that a project has decided to live with.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use benchgate_build::{Repository, Revision};
use benchgate_stats::timeline::Accepted;
use benchgate_stats::{Metric, percent};
use benchgate_system::BadInput;
use serde::Deserialize;

use crate::units::{Day, Percentage};

pub(crate) const FILE: &str = "benchgate-accepted.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    accepted: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    benchmark: String,
    metric: Option<String>,
    size: Percentage,
    reason: String,
    expires: Option<Day>,
    commit: Option<String>,
}

fn parse(text: &str) -> Result<Vec<Accepted>, toml::de::Error> {
    let entries = toml::from_str::<File>(text)?.accepted.into_iter().map(|entry| Accepted {
        benchmark: entry.benchmark,
        metric: entry.metric.unwrap_or_else(|| Metric::Time.name().to_owned()),
        size: entry.size.0,
        reason: entry.reason,
        expires: entry.expires.map(|day| day.0),
        commit: entry.commit,
    });
    Ok(entries.collect())
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> BadInput {
    BadInput(format!("cannot read {}: {cause}", path.display()))
}

fn text(path: &Path) -> Result<String, BadInput> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.map_err(|error| unreadable(path, error)),
    }
}

/// The entries of the work tree at `root`.
pub(crate) fn read(root: &Path) -> Result<Vec<Accepted>> {
    let path = root.join(FILE);
    Ok(parse(&text(&path)?).map_err(|error| unreadable(&path, error))?)
}

/// The work tree's entries that `base` lacks. The others are spent, as the base is that slow itself.
pub(crate) fn since(repository: &Repository, base: &Revision) -> Result<Vec<Accepted>> {
    let mut entries = read(repository.root())?;
    // A damaged file in the base must not block the change that mends it.
    let spent = parse(&repository.file_at(base, FILE)?.unwrap_or_default()).unwrap_or_default();
    // A new reason or expiry does not make an entry new.
    let key = |e: &Accepted| (e.benchmark.clone(), e.metric.clone(), e.size, e.commit.clone());
    for old in spent {
        if let Some(index) = entries.iter().position(|entry| key(entry) == key(&old)) {
            entries.remove(index);
        }
    }
    Ok(entries)
}

/// Adds to the end of the file, which keeps the user's comments and order.
pub(crate) fn append(root: &Path, entries: &[Accepted]) -> Result<()> {
    let path = root.join(FILE);
    let mut text = text(&path)?;
    for entry in entries {
        let fields = [
            ("benchmark", Some(&entry.benchmark)),
            ("metric", Some(&entry.metric)),
            ("size", Some(&percent(entry.size))),
            ("reason", Some(&entry.reason)),
            ("expires", entry.expires.as_ref()),
            ("commit", entry.commit.as_ref()),
        ];
        text += if text.is_empty() { "[[accepted]]\n" } else { "\n[[accepted]]\n" };
        for (key, value) in fields {
            text.extend(value.map(|value| format!("{key} = {}\n", toml::Value::from(&**value))));
        }
    }
    parse(&text).map_err(|error| BadInput(format!("cannot add to {}: {error}", path.display())))?;
    let draft = path.with_extension("toml.new");
    (fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path)))
        .with_context(|| format!("cannot write {}", path.display()))
}
