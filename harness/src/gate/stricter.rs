//! Where a change loosens `benchgate.toml`, the base's setting holds until the change is merged.
//!
//! Each function names the edits that it overrules, as phrases for [`note`].

use std::time::Duration;

use benchgate_build::{BuildOptions, Selection};
use benchgate_measure::{Settings, Total};
use benchgate_stats::decision::Limits;
use benchgate_stats::{Row, percent};

/// One sentence of the summary.
pub(super) fn note(edit: &str) -> String {
    format!("In benchgate.toml, the change {edit}. The base's setting holds until it is merged.")
}

pub(super) fn settings(own: &mut Settings, base: Settings) -> Vec<String> {
    let mut edits = Vec::new();
    if own.threshold > base.threshold {
        edits.push(raises("threshold", base.threshold, own.threshold));
    }
    let [filter, old_filter] = [&*own, &base].map(|it| it.filter.as_ref().map(|f| f.as_str()));
    if let Some(filter) = filter.filter(|_| filter != old_filter) {
        edits.push(format!("sets `filter` to '{filter}'"));
    }
    if own.budget < base.budget {
        edits.push(format!("lowers `budget` from {:?} to {:?}", base.budget, own.budget));
        own.budget = base.budget;
    }
    let total = |settings: &Settings| settings.total.limit().unwrap_or(Duration::MAX);
    if total(own) < total(&base) {
        edits.extend(matches!(own.total, Total::Strict(_)).then(|| "lowers `total`".to_owned()));
        own.total = base.total;
    }
    own.shuffle |= base.shuffle;
    if own.concurrent && !base.concurrent {
        edits.push("turns `commands.concurrent` on".to_owned());
    }
    if own.raise_priority && !base.raise_priority {
        edits.push("turns `priority` on".to_owned());
        own.raise_priority = false;
    }
    own.base = Some(Box::new(base));
    edits
}

pub(super) fn limits(own: &Limits, base: &Limits) -> Vec<String> {
    let mut edits = Vec::new();
    if own.ceiling > base.ceiling {
        edits.push(raises("gate.ceiling", base.ceiling, own.ceiling));
    }
    if let Some(pattern) = own.advisory.as_ref().filter(|_| own.advisory != base.advisory) {
        edits.push(format!("sets `gate.advisory` to '{}'", pattern.0));
    }
    edits
}

/// What a rule does to a benchmark is known only once the benchmarks are.
pub(super) fn rules(rows: &[Row], own: &Settings, limits: &[Limits]) -> Option<String> {
    let (Some(base), [own_limits, base_limits]) = (&own.base, limits) else { return None };
    // Without rules, so that an edit that has been named already is not named again.
    let [plain, plain_base] = [own, base].map(|it| Settings { rules: Vec::new(), ..it.clone() });
    let is_loosened = |row: &&Row| {
        let [now, before, unruled_now, unruled_before] =
            [own, base, &plain, &plain_base].map(|it| it.own_threshold_of(&row.name, row.metric));
        let ceilings = [own_limits, base_limits].map(|limits| limits.ceiling_of(&row.name));
        now > before && (now, before) != (unruled_now, unruled_before)
            || ceilings[0] > ceilings[1] && ceilings != [own_limits.ceiling, base_limits.ceiling]
    };
    let mut names = Vec::from_iter(rows.iter().filter(is_loosened).map(|row| &row.name));
    names.dedup();
    let others = match names.len().checked_sub(1)? {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    Some(format!("loosens the [[benchmark]] rules for {}{others}", names[0]))
}

/// Makes B's options cover all that the base's do. `has_benchmarks` tries options on the base.
pub(super) fn build_options(
    own: &mut BuildOptions,
    base: BuildOptions,
    has_benchmarks: impl FnOnce(BuildOptions) -> bool,
) -> Vec<String> {
    let deleted = deleted_commands(own, &base);
    let mut edits =
        Vec::from_iter(deleted.iter().map(|name| format!("deletes the command {name}")));
    if let Some(old) = base.commands {
        let commands = own.commands.get_or_insert_with(|| old.clone());
        commands.benchmarks.extend(deleted.into_iter().map(|name| {
            let line = old.benchmarks[&name].clone();
            (name, line)
        }));
        own.base_commands = Some(old);
        return edits;
    }
    if own.commands.is_some() {
        if !has_benchmarks(base.clone()) {
            return edits;
        }
        own.commands = None;
        edits.push("puts [commands] in the place of Cargo's bench targets".to_owned());
    }
    edits.extend(selection(&mut own.selection, base.selection));
    if base.align && !own.align {
        edits.push("turns `cargo.no-align` on".to_owned());
        own.align = true;
    }
    if base.shuffle && !std::mem::replace(&mut own.shuffle, true) {
        edits.push("turns `cargo.no-shuffle` on".to_owned());
    }
    own.keep_symbols |= base.keep_symbols;
    edits
}

/// Each side is built by its own line, so this edit cannot be overruled.
pub(super) fn build_line(own: &BuildOptions, base: &BuildOptions) -> Option<String> {
    let (own, base) = own.commands.as_ref().zip(base.commands.as_ref())?;
    let note =
        "In benchgate.toml, the change edits `commands.build`. Each side is built by its own line.";
    (own.build != base.build).then(|| note.to_owned())
}

pub(super) fn deleted_commands(own: &BuildOptions, base: &BuildOptions) -> Vec<String> {
    let is_kept = |name: &str| own.commands.iter().any(|it| it.benchmarks.contains_key(name));
    let names = base.commands.iter().flat_map(|commands| commands.benchmarks.keys());
    names.filter(|name| !is_kept(name)).cloned().collect()
}

fn selection(own: &mut Selection, base: Selection) -> Vec<String> {
    let mut edits = Vec::new();
    let lists = [
        ("packages", &mut own.packages, base.packages),
        ("benches", &mut own.benches, base.benches),
    ];
    // An empty list selects everything.
    for (key, list, old) in lists.into_iter().filter(|(_, list, _)| !list.is_empty()) {
        if old.is_empty() || old.iter().any(|name| !list.contains(name)) {
            edits.push(format!("narrows `cargo.{key}`"));
            *list = if old.is_empty() { old } else { [&list[..], &old].concat() };
        }
    }
    // A feature that only one file names may exist in only one revision.
    let (common, added) = own.features.drain(..).partition(|it| base.features.contains(it));
    (own.features, own.optional_features) = (common, added);
    for feature in base.features.into_iter().filter(|feature| !own.features.contains(feature)) {
        edits.push(format!("takes {feature} out of `cargo.features`"));
        own.optional_features.push(feature);
    }
    if base.all_features && !std::mem::replace(&mut own.all_features, true) {
        edits.push("turns `cargo.all-features` off".to_owned());
    }
    if !base.no_default_features && std::mem::take(&mut own.no_default_features) {
        edits.push("turns `cargo.no-default-features` on".to_owned());
    }
    edits
}

fn raises(key: &str, from: f64, to: f64) -> String {
    format!("raises `{key}` from {} to {}", percent(from), percent(to))
}
