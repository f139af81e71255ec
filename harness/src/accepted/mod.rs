//! `benchgate-accepted.toml`: the regressions and changes that a project has decided to live with.

mod spending;

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use benchgate_build::{Repository, Revision};
use benchgate_stats::decision::{Accepted, Difference};
use benchgate_stats::{Metric, percent};
use benchgate_system::BadInput;
use serde::Deserialize;

use crate::units::{Day, Percentage};

pub(crate) const FILE: &str = "benchgate-accepted.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    accepted: Vec<Checked>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    benchmark: String,
    metric: Option<String>,
    size: Option<Percentage>,
    change: Option<Difference>,
    to: Option<String>,
    reason: String,
    expires: Option<Day>,
    commit: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "Entry")]
struct Checked(Accepted);

impl TryFrom<Entry> for Checked {
    type Error = &'static str;

    fn try_from(entry: Entry) -> Result<Self, Self::Error> {
        if entry.size.is_some() == entry.change.is_some() {
            return Err("an entry needs either a `size` or a `change`");
        }
        Ok(Self(Accepted {
            benchmark: entry.benchmark,
            metric: entry.metric.unwrap_or_else(|| Metric::Time.name().to_owned()),
            size: entry.size.map_or(0.0, |share| share.0),
            change: entry.change,
            to: entry.to,
            reason: entry.reason,
            expires: entry.expires.map(|day| day.0),
            commit: entry.commit,
        }))
    }
}

fn parse(text: &str) -> Result<Vec<Accepted>, toml::de::Error> {
    Ok(toml::from_str::<File>(text)?.accepted.into_iter().map(|checked| checked.0).collect())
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

/// The work tree's entries that count against this base. `notes` gets a sentence for each edit
/// that is overruled.
pub(crate) fn in_force(
    repository: &Repository,
    base: Option<&Revision>,
    is_release: bool,
    notes: &mut Vec<String>,
) -> Result<Vec<Accepted>> {
    let mut entries = read(repository.root())?;
    let Some(base) = base.filter(|_| !entries.is_empty()) else { return Ok(entries) };
    // A damaged file in the past must not block the change that mends it.
    let lenient = |text: &str| parse(text).unwrap_or_default();
    let versions = |old: Option<&Revision>, new: &Revision| {
        let texts = repository.versions_of(Path::new(FILE), old, new)?;
        anyhow::Ok(Vec::from_iter(texts.iter().map(|text| lenient(text))))
    };
    let in_base = lenient(&repository.file_at(base, Path::new(FILE))?.unwrap_or_default());
    let mut edited = spending::drop_spent(&mut entries, &in_base);
    // An entry that was deleted once it was spent stays so if it comes back.
    if entries.iter().any(|entry| entry.commit.is_some()) {
        let past = versions(None, base)?.concat();
        entries.retain(|entry| !past.iter().any(|old| spending::have_one_origin(entry, old)));
    }
    if is_release {
        let landed = versions(Some(base), &repository.resolve("HEAD")?)?;
        edited.extend(spending::keep_first_sizes(&mut entries, &landed));
    }
    notes.extend(edited.iter().map(|name| {
        format!("The acceptance of {name} was edited after it was merged, which changes nothing.")
    }));
    Ok(entries)
}

/// Adds to the end of the file, which keeps the user's comments and order.
pub(crate) fn append(root: &Path, entries: &[Accepted]) -> Result<()> {
    let path = root.join(FILE);
    let mut text = text(&path)?;
    for entry in entries {
        let change = entry.change.map(|kind| kind.to_string());
        let size = change.is_none().then(|| percent(entry.size));
        let fields = [
            ("benchmark", Some(&entry.benchmark)),
            ("metric", size.as_ref().and(Some(&entry.metric))),
            ("size", size.as_ref()),
            ("change", change.as_ref()),
            ("to", entry.to.as_ref()),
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
