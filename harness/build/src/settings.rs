//! What decides a build's speed besides its code and its dependencies, in the units that can be
//! swapped between two builds.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, fs};

use anyhow::Result;
use benchgate_stats::Move;
use benchgate_stats::timeline::TOOLCHAIN;
use benchgate_system::secrets;
use serde::Serialize;
use toml::{Table, Value};

use crate::cargo::Config;
use crate::{Build, Builder, Checkout, Toolchain, manifests, mirror};

/// What a move shows for a value that is not set.
const UNSET: &str = "default";

/// A part of how a revision is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Setting {
    /// The compiler.
    Toolchain,
    /// The manifest's profile that the benchmarks are built with.
    Profile,
    /// The compiler flags and profiles of `.cargo/config.toml`, and a side's own flags.
    Rustflags,
    /// A side's own features.
    Features,
}

/// By name, as in `profile.opt-level`.
pub(crate) type Values = BTreeMap<String, String>;

impl Setting {
    /// Each of them.
    pub const ALL: [Self; 4] = [Self::Toolchain, Self::Profile, Self::Rustflags, Self::Features];

    /// How it differs between two builds.
    pub fn moves(self, old: &Build, new: &Build) -> Vec<Move> {
        let Some((old, new)) = old.settings.get(&self).zip(new.settings.get(&self)) else {
            return Vec::new();
        };
        let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
        let moved = names.into_iter().filter(|&name| old.get(name) != new.get(name)).map(|name| {
            let shown = |values: &Values| secrets::mask(values.get(name).map_or(UNSET, |it| it));
            Move { name: name.clone(), from: Some(shown(old)), to: Some(shown(new)) }
        });
        moved.collect()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Toolchain => "toolchain",
            Self::Profile => "profile",
            Self::Rustflags => "compiler flags",
            Self::Features => "features",
        })
    }
}

pub(crate) fn of(build: &Build, config: &Config) -> Result<BTreeMap<Setting, Values>> {
    let configuration = &build.checkout.configuration;
    let manifest = fs::read_to_string(build.checkout.project_dir().join("Cargo.toml"))?;
    let profile_in = |file: &Table, prefix| profile(file, configuration.profile(), prefix);
    let single = |name: &str, value: String| {
        Values::from_iter((!value.is_empty()).then(|| (name.to_owned(), value)))
    };
    let mut rustflags = profile_in(&config.table, "config.profile");
    let flags = [&config.rustflags[..], &configuration.rustflags].concat();
    rustflags.extend(single("rustflags", flags.join(" ")));
    let mut profile = profile_in(&manifest.parse()?, "profile");
    profile.extend(single("profile", configuration.profile.clone().unwrap_or_default()));
    Ok(BTreeMap::from([
        (Setting::Toolchain, single(TOOLCHAIN, build.toolchain.clone())),
        (Setting::Profile, profile),
        (Setting::Rustflags, rustflags),
        (Setting::Features, single("features", configuration.features.join(","))),
    ]))
}

/// What a file sets for a profile, and for those that it inherits from.
fn profile(file: &Table, name: &str, prefix: &str) -> Values {
    let table_of = |name: &str| file.get("profile")?.get(name)?.as_table();
    let mut chain = vec![name];
    while let Some(parent) = match chain[chain.len() - 1] {
        "bench" => Some("release"),
        "test" => Some("dev"),
        name => table_of(name).and_then(|table| table.get("inherits")?.as_str()),
    } && !chain.contains(&parent)
    {
        chain.push(parent);
    }
    let mut values = Values::new();
    for table in chain.into_iter().rev().filter_map(table_of) {
        flatten(table, prefix, &mut values);
    }
    values.remove(&format!("{prefix}.inherits"));
    values
}

fn flatten(table: &Table, prefix: &str, values: &mut Values) {
    for (key, value) in table {
        let name = format!("{prefix}.{key}");
        match value {
            Value::Table(inner) => flatten(inner, &name, values),
            Value::String(text) => _ = values.insert(name, text.clone()),
            other => _ = values.insert(name, other.to_string()),
        }
    }
}

impl Builder<'_> {
    /// A copy of one build's files, with a setting as another build has it.
    pub fn with_setting(&self, own: &Build, setting: Setting, other: &Build) -> Result<Checkout> {
        let (mut configuration, other) = (own.checkout.configuration.clone(), &other.checkout);
        let theirs = other.configuration.clone();
        match setting {
            Setting::Toolchain => {
                let config = Config::read(&other.project_dir())?;
                let sysroot = other.ask_compiler(&config, "--print=sysroot")?;
                configuration.toolchain = Some(Toolchain::in_folder(sysroot.as_ref())?);
            }
            Setting::Profile => configuration.profile = theirs.profile,
            Setting::Rustflags => configuration.rustflags = theirs.rustflags,
            Setting::Features => configuration.features = theirs.features,
        }
        let checkout = self.copy_of(own, &configuration)?;
        match setting {
            Setting::Profile => copy_profiles(other, &checkout)?,
            Setting::Rustflags => copy_cargo_config(other, &checkout)?,
            Setting::Toolchain | Setting::Features => {}
        }
        Ok(checkout)
    }
}

fn copy_profiles(from: &Checkout, to: &Checkout) -> Result<()> {
    let [source, path] = [from, to].map(|checkout| checkout.project_dir().join("Cargo.toml"));
    let mut manifest = manifests::read(&path)?;
    manifest["profile"] = manifests::read(&source)?.remove("profile").unwrap_or_default();
    manifests::replace(&path, manifest.to_string())
}

fn copy_cargo_config(from: &Checkout, to: &Checkout) -> Result<()> {
    for folder in to.project.ancestors() {
        let [source, copy] = [from, to].map(|it| it.tree().join(folder).join(".cargo"));
        mirror::remove(&copy)?;
        if source.is_dir() {
            mirror::mirror(&source, &copy)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_has_what_it_inherits_and_nothing_of_others() {
        let file = "[profile]\ndev.debug = 0\nrelease = { lto = 'fat', opt-level = 2 }\n\
            bench.package.regex.opt-level = 1\nsmall = { inherits = 'bench', opt-level = 's' }\n\
            loop.inherits = 'loop'";
        let shown = |name| {
            let values = profile(&file.parse().unwrap(), name, "p");
            Vec::from_iter(values.iter().map(|(key, value)| format!("{key}={value}"))).join(" ")
        };
        assert_eq!(shown("release"), "p.lto=fat p.opt-level=2");
        assert_eq!(shown("small"), "p.lto=fat p.opt-level=s p.package.regex.opt-level=1");
        assert_eq!(shown("loop"), "");
    }
}
