//! Makes Cargo resolve some crates to other versions, all in one step.
//!
//! `cargo update --precise` moves one crate at a time and only within its requirements, so it can
//! neither cross a major version nor move crates that pin each other. Instead the manifests that
//! name a crate are rewritten, and one of them briefly depends on every wanted version.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use benchgate_system::process;
use cargo_metadata::semver::{Version, VersionReq};
use toml_edit::{DocumentMut, InlineTable, Item, value};

use super::Dependency;
use super::lock::are_compatible;
use crate::{Checkout, manifests};

const CRATES_IO: &str = "https://github.com/rust-lang/crates.io-index";
/// Cargo resolves the dependencies of every platform, and builds none of these.
const NO_PLATFORM: &str = "cfg(any())";

pub(super) struct Pin {
    pub(super) from: Dependency,
    pub(super) to: Destination,
}

#[derive(Clone, Debug)]
pub(super) enum Destination {
    Release(VersionReq),
    /// The reference is a manifest's key and value: `branch`, `tag` or `rev`.
    Git {
        url: String,
        reference: Option<(String, String)>,
    },
}

impl Destination {
    pub(super) fn of(locked: &Dependency) -> Self {
        let Some(url) = locked.git_url() else {
            let exact = VersionReq::parse(&format!("={}", locked.version));
            return Self::Release(exact.unwrap_or_default());
        };
        let query = locked.source.as_deref().and_then(|s| s.split_once('?')?.1.split('#').next());
        let reference =
            form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().next();
        Self::Git { url: url.to_owned(), reference }
    }

    /// Where a crate was when it had this [exact version](Dependency::exact_version), if that is of its series.
    pub(super) fn earlier(now: &Dependency, exact: &str) -> Option<Self> {
        match exact.split_once('#') {
            Some((_, commit)) => Some(Self::Git {
                url: now.git_url()?.to_owned(),
                reference: Some(("rev".into(), commit.into())),
            }),
            None => Some(Self::Release(format!("={exact}").parse().ok()?))
                .filter(|to| to.is_compatible_with(&now.version)),
        }
    }

    pub(super) fn is_compatible_with(&self, version: &Version) -> bool {
        let Self::Release(wanted) = self else { return true };
        wanted.comparators.iter().all(|c| {
            let (minor, patch) =
                (c.minor.unwrap_or(version.minor), c.patch.unwrap_or(version.patch));
            are_compatible(version, &Version::new(c.major, minor, patch))
        })
    }

    pub(super) fn holds(&self, locked: &Dependency) -> bool {
        match (self, Self::of(locked)) {
            (Self::Release(wanted), Self::Release(_)) => wanted.matches(&locked.version),
            (Self::Git { reference, .. }, Self::Git { reference: found, .. }) => {
                *reference == found
            }
            _ => false,
        }
    }
}

/// The index of a registry other than crates.io.
pub(super) fn index_of(source: &str) -> Option<&str> {
    let index =
        source.strip_prefix("registry+").or(source.starts_with("sparse+").then_some(source));
    index.filter(|&index| index != CRATES_IO)
}

/// The keys of a manifest's entry that say where a dependency comes from, if not from a path.
pub(crate) fn source_keys(declared: &cargo_metadata::Dependency) -> Vec<(String, String)> {
    let source = declared.source.as_ref().map_or("", |source| &source.repr);
    let Some(address) = source.strip_prefix("git+") else {
        let index = index_of(source).map(|index| ("registry-index".to_owned(), index.to_owned()));
        return [("version".to_owned(), declared.req.to_string())]
            .into_iter()
            .chain(index)
            .collect();
    };
    let (url, query) = address.split_once('?').unwrap_or((address, ""));
    let reference = form_urlencoded::parse(query.as_bytes()).into_owned();
    [("git".to_owned(), url.to_owned())].into_iter().chain(reference).collect()
}

/// `hints` are lock entries for Cargo to prefer. After an error, the checkout is as it was.
pub(super) fn apply(checkout: &Checkout, pins: &[Pin], hints: &[&Dependency]) -> Result<()> {
    let mut originals = Originals(Vec::new());
    let resolved = rewrite_and_resolve(checkout, pins, hints, &mut originals);
    if resolved.is_err() {
        originals
            .0
            .into_iter()
            .rev()
            .try_for_each(|(path, bytes)| manifests::replace(&path, bytes))?;
    }
    resolved
}

struct Originals(Vec<(PathBuf, Vec<u8>)>);

impl Originals {
    fn replace(&mut self, path: &Path, document: &DocumentMut) -> Result<()> {
        self.0.push((path.to_owned(), fs::read(path)?));
        manifests::replace(path, document.to_string())
    }
}

fn rewrite_and_resolve(
    checkout: &Checkout,
    pins: &[Pin],
    hints: &[&Dependency],
    originals: &mut Originals,
) -> Result<()> {
    let project = checkout.project_dir();
    let members = checkout.members()?;
    let member: &Path =
        members.first().context("the workspace has no package")?.manifest_path.as_ref();
    for (path, mut manifest) in manifests::all_under(&checkout.tree()) {
        let mut changed = false;
        manifests::each_dependency(&mut manifest, |key, entry| {
            if let Some(pin) = pins.iter().find(|pin| names(key, entry, &pin.from)) {
                redirect(entry, &pin.to);
                changed = true;
            }
        });
        if changed {
            originals.replace(&path, &manifest)?;
        }
    }

    let mut lock = manifests::read(&project.join("Cargo.lock"))?;
    if let Some(entries) = lock.get_mut("package").and_then(Item::as_array_of_tables_mut) {
        // Another major version stays, for whoever else uses it.
        let displaced = pins.iter().filter(|pin| pin.to.is_compatible_with(&pin.from.version));
        let leaving: Vec<_> = displaced.map(|pin| &pin.from).chain(hints.iter().copied()).collect();
        entries.retain(|entry| Dependency::parse(entry).is_none_or(|d| !leaving.contains(&&d)));
        entries.extend(hints.iter().map(|hint| hint.entry.clone()));
    }
    originals.replace(&project.join("Cargo.lock"), &lock)?;

    if pins.is_empty() {
        return resolve(checkout);
    }
    let plain = manifests::read(member)?;
    originals.replace(member, &with_pins(plain.clone(), pins))?;
    resolve(checkout)?;
    originals.replace(member, &plain)?;
    resolve(checkout)
}

/// Whether a manifest's entry is one that resolved to this crate.
fn names(key: &str, entry: &Item, locked: &Dependency) -> bool {
    let text = |key| entry.get(key).and_then(Item::as_str);
    let requirement = entry.as_str().or(text("version")).and_then(|r| VersionReq::parse(r).ok());
    text("package").unwrap_or(key) == locked.name
        && text("path").is_none()
        && entry.get("workspace").is_none()
        && requirement.is_none_or(|requirement| requirement.matches(&locked.version))
}

fn redirect(entry: &mut Item, to: &Destination) {
    if entry.is_str() {
        *entry = value(InlineTable::new());
    }
    let Some(entry) = entry.as_table_like_mut() else { return };
    for key in ["version", "git", "branch", "tag", "rev"] {
        entry.remove(key);
    }
    match to {
        Destination::Release(wanted) => drop(entry.insert("version", value(wanted.to_string()))),
        Destination::Git { url, reference } => {
            entry.remove("registry");
            entry.remove("registry-index");
            entry.insert("git", value(url));
            reference.iter().for_each(|(key, name)| drop(entry.insert(key, value(name))));
        }
    }
}

fn with_pins(mut manifest: DocumentMut, pins: &[Pin]) -> DocumentMut {
    for (index, Pin { from, to }) in pins.iter().enumerate() {
        let Destination::Release(wanted) = to else { continue };
        let mut entry = InlineTable::from_iter([
            ("package", from.name.clone()),
            ("version", wanted.to_string()),
        ]);
        entry.insert("default-features", false.into());
        entry.extend(
            from.source.as_deref().and_then(index_of).map(|index| ("registry-index", index)),
        );
        manifest["target"][NO_PLATFORM]["dependencies"][format!("benchgate-pin-{index}")] =
            value(entry);
    }
    manifest
}

/// Brings the lock file in line with the manifests, and changes no more than that takes.
fn resolve(checkout: &Checkout) -> Result<()> {
    let log = tempfile::tempfile()?;
    let mut update = checkout.cargo("update");
    update.args(["--workspace", "--quiet", "--color=never"]).stderr(log.try_clone()?);
    if !process::run(&mut update)?.success() {
        let log = process::tail(&log);
        bail!("{}", log.split_once("error: ").map_or(log.as_str(), |(_, message)| message));
    }
    Ok(())
}
