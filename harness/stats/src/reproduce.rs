//! The shell command that measures two points of the history against each other.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::timeline::Environment;
use crate::{Move, reorders_text};

/// The tool of a point that was not imported.
pub const OWN_TOOL: &str = "benchgate";
/// What stands for a secret in a stored setting.
const MASK: &str = "***";
/// The settings that are named after their flag. Any other is a dependency or a variable.
const FLAGS: [&str; 5] = ["toolchain", "cargo-profile", "feature-set", "rustflags", "benches-from"];
/// A longer filter is left out, and the command measures the whole suite.
const LONGEST_FILTER: usize = 4000;

/// One point of the history.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// Where it is.
    pub environment: &'a Environment,
    /// Its place among that environment's points.
    pub point: usize,
}

/// A setting as a command line gives it.
#[derive(Clone, Debug, Serialize)]
pub struct Flag<'a> {
    /// Without its dashes.
    pub flag: &'a str,
    /// The dependency or the variable. Empty for any other flag.
    pub name: &'a str,
    /// As it was given, unless it is a secret.
    pub value: &'a str,
}

/// Each flag and name, with its value on each side.
type Axes<'a> = BTreeMap<(&'a str, &'a str), [String; 2]>;

/// The flags that `run` was given. The settings of imported results are no flags.
pub fn flags(environment: &Environment) -> Vec<Flag<'_>> {
    let moves = || environment.points.iter().flat_map(|point| &point.moved);
    let is_crate =
        |name| environment.versions.contains_key(name) || moves().any(|m| m.name == name);
    let mut flags = Vec::new();
    if environment.points.iter().any(|point| point.tool == OWN_TOOL) {
        for (key, value) in &environment.settings {
            let (flag, name) = match key.as_str() {
                flag if FLAGS.contains(&flag) => (flag, ""),
                name if is_crate(name) => ("dep", name),
                name => ("env", name),
            };
            flags.push(Flag { flag, name, value });
        }
    }
    flags
}

/// The dependencies that differ between two points.
pub fn moves(places: [Place<'_>; 2]) -> Vec<Move> {
    let [old, new] = places.map(|it| it.environment.versions_at(it.point));
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    let moved = |name: &&str| {
        let [from, to] = [&old, &new].map(|side| side.get(name).map(ToString::to_string));
        (from != to).then(|| Move { name: name.to_string(), from, to })
    };
    names.into_iter().filter_map(moved).collect()
}

/// `usual` is the subcommand for two commits with the same settings. None if no command can do it.
pub fn command(
    usual: &str,
    places: [Place<'_>; 2],
    benchmarks: &[&str],
    more_flags: &[String],
) -> Option<String> {
    let commit = |it: Place<'_>| {
        let id = &it.environment.points[it.point].commit.as_ref()?.id;
        Some(id.get(..12).unwrap_or(id).to_owned())
    };
    let (a, b) = (commit(places[0])?, commit(places[1])?);
    let mut axes = axes(places)?;
    // No commit's lock file has the new versions, so they must be named.
    let is_one_series = std::ptr::eq(places[0].environment, places[1].environment);
    let moved = if a == b && is_one_series { moves(places) } else { Vec::new() };
    axes.extend(moved.iter().filter_map(|it| Some((("dep", it.name.as_str()), upgrade(it)?))));

    let differing = Vec::from_iter(axes.iter().filter(|(_, [a, b])| a != b).map(|(key, _)| key.0));
    let has_two_values = |flag| differing.contains(&flag);
    let head = match (a == b, differing.len()) {
        _ if has_two_values("benches-from") => return None,
        (true, 0) => return None,
        (false, 0) => vec![usual, &a, &b],
        (true, count) if count == 1 || has_two_values("env") => vec!["ab", &a],
        _ if has_two_values("env") => return None,
        _ => vec!["blame", &a, &b],
    };
    let mut words = Vec::from_iter(["benchgate"].into_iter().chain(head).map(quoted));
    words.extend(axes.iter().map(|(&(flag, name), values)| arguments(flag, name, values)));
    words.extend(more_flags.iter().map(|word| quoted(word)));
    words.extend(filter(benchmarks).map(|pattern| format!("--filter {}", quoted(&pattern))));
    Some(words.join(" "))
}

/// None if one side lacks a flag whose default has no name.
fn axes(places: [Place<'_>; 2]) -> Option<Axes<'_>> {
    let mut given = BTreeMap::<_, [Option<&str>; 2]>::new();
    for (side, place) in places.into_iter().enumerate() {
        for Flag { flag, name, value } in flags(place.environment) {
            given.entry((flag, name)).or_default()[side] = Some(value);
        }
    }
    let default = |flag| match flag {
        "dep" => Some("locked"),
        "cargo-profile" => Some("bench"),
        "feature-set" | "rustflags" | "env" => Some(""),
        _ => None,
    };
    let mut axes = Axes::new();
    for (key, values) in given {
        let [a, b] = values.map(|value| value.or(default(key.0)).map(String::from));
        axes.insert(key, [a?, b?]);
    }
    Some(axes)
}

/// The old and the new version, as `--dep` takes them. A version from git goes by its commit.
fn upgrade(Move { from, to, .. }: &Move) -> Option<[String; 2]> {
    let only = |own: &str, other: &str| {
        let version = own.split(", ").find(|it| !other.split(", ").any(|other| other == *it))?;
        Some(version.split_once('#').map_or(version.to_owned(), |(_, id)| format!("git:{id}")))
    };
    let (from, to) = (from.as_ref()?, to.as_ref()?);
    Some([only(from, to)?, only(to, from)?])
}

fn arguments(flag: &str, name: &str, [a, b]: &[String; 2]) -> String {
    let values = if a == b { vec![a] } else { vec![a, b] };
    let is_variable_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if flag == "env" && is_variable_name && a == b && a.contains(MASK) {
        return format!("--env \"{name}=${name}\"");
    }
    let list = match flag {
        "feature-set" | "rustflags" => {
            return Vec::from_iter(values.iter().map(|it| format!("--{flag} {}", quoted(it))))
                .join(" ");
        }
        _ => Vec::from_iter(values.iter().map(|value| value.replace(',', r"\,"))).join(","),
    };
    format!("--{flag} {}", quoted(&if name.is_empty() { list } else { format!("{name}={list}") }))
}

fn filter(benchmarks: &[&str]) -> Option<String> {
    let names =
        Vec::from_iter(BTreeSet::from_iter(benchmarks).into_iter().map(|name| literal(name)));
    let pattern = format!("^({})$", names.join("|"));
    (!names.is_empty() && pattern.len() <= LONGEST_FILTER).then_some(pattern)
}

/// A regular expression that matches this text.
fn literal(text: &str) -> String {
    // These could not be pasted, or would hide what is.
    let visible = |c: char| match c.is_control() || reorders_text(c) {
        true => format!(r"\x{{{:x}}}", u32::from(c)),
        false => c.into(),
    };
    regex::escape(text).chars().map(visible).collect()
}

/// One word of a POSIX shell, as the site's scripts write it. `shlex` would change between two kinds
/// of quotes within a pattern, which nobody can read.
fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.,:/=+@-".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
