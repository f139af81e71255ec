//! The text of `cargo bench` under libtest, which criterion can imitate. It has no samples.

use std::collections::HashMap;
use std::sync::LazyLock;

use benchgate_stats::Metric;
use benchgate_stats::imported::Evidence;
use regex::Regex;

use crate::import::readings::{Readings, give_or_take};
use crate::import::{Flaw, Results, pattern};

static ROW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*test\s+(.+?)\s+\.\.\.(?:\s+(.*)|$)"));
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"((?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?)";
    pattern(&format!(
        r"^bench:\s*{number}\s+ns/iter\s+\(\+/-\s*{number}\)(?:\s+=\s+[0-9,]+\s+MB/s)?$"
    ))
});
static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running ([0-9]+) tests?$"));
/// Cargo's own line, if standard error was kept too.
static TARGET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Running .*[/\\](.+)-[0-9a-f]{16}"));

pub(crate) fn recognises(text: &str) -> bool {
    ROW.is_match(text)
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let mut rows = Vec::new();
    let mut target = "";
    // Other output can come between a name and its result.
    let mut waiting = None;
    let (mut still_to_come, mut last_line) = (0_usize, 1);
    for (line, number) in text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty())
    {
        last_line = number;
        let mut outcome = line;
        if let Some(row) = ROW.captures(line) {
            let crashed = waiting.replace(row.get(1).map_or("", |name| name.as_str()));
            rows.extend(crashed.map(|name| (target, name, crash())));
            outcome = row.get(2).map_or("", |rest| rest.as_str());
            still_to_come = still_to_come.saturating_sub(1);
        } else if let Some(announced) = ANNOUNCEMENT.captures(line) {
            still_to_come = announced[1].parse().unwrap_or(0);
        } else if line.starts_with("test result:") || line.starts_with("error: bench failed") {
            rows.extend(waiting.take().map(|name| (target, name, crash())));
            still_to_come = 0;
        } else if let Some(name) = TARGET.captures(line).and_then(|found| found.get(1)) {
            target = name.as_str();
        } else if text.ends_with(line) && (line.starts_with("test ") || "test".starts_with(line)) {
            return Err(Flaw::cut_off(number));
        }
        let Some(name) = waiting else { continue };
        let evidence = match outcome.split([',', ' ']).next() {
            Some("bench:") => Some(time(outcome).ok_or_else(|| {
                Flaw::new(number, "this is cut off, or not like `bench: 1,234.5 ns/iter (+/- 67)`")
            })?),
            Some("ignored") => Some(Evidence::Skipped("it is ignored".into())),
            Some("FAILED") => Some(Evidence::Failed("libtest recorded a failure".into())),
            Some("ok") => None,
            _ => continue,
        };
        rows.extend(evidence.map(|evidence| (target, name, evidence)));
        waiting = None;
    }
    if waiting.is_some() || still_to_come > 0 {
        return Err(Flaw::cut_off(last_line));
    }

    // A name that two targets have belongs to two benchmarks.
    let mut homes = HashMap::new();
    let mut readings = Readings::default();
    for (target, name, evidence) in rows {
        let measured = !matches!(evidence, Evidence::Skipped(_));
        let again = measured && *homes.entry(name).or_insert(target) != target;
        let name = if again { &format!("{name} ({target})") } else { name };
        readings.add(name, Metric::Time, evidence);
    }
    Ok(Results { tool: "libtest", readings: readings.finish(), ..Results::default() })
}

fn crash() -> Evidence {
    Evidence::Failed("it ended without a result".into())
}

fn time(outcome: &str) -> Option<Evidence> {
    let found = TIME.captures(outcome)?;
    let seconds = |group: usize| found[group].replace(',', "").parse().ok().map(|ns: f64| ns / 1e9);
    Some(give_or_take(seconds(1).filter(|time| time.is_finite())?, seconds(2)))
}
