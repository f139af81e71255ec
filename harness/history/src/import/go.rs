//! The text of `go test -bench`: a line for each sample, with any number of values and units.

use std::collections::HashMap;
use std::sync::LazyLock;

use benchgate_stats::imported::Evidence;
use benchgate_stats::{Machine, Metric};
use regex::Regex;
use serde::Deserialize;

use crate::import::readings::{
    Readings, allocated_bytes, bytes_per_second, is_measurement, per_second, single,
};
use crate::import::{Flaw, Results, json, pattern};

const USUAL_UNITS: [&str; 4] = ["ns/op", "MB/s", "B/op", "allocs/op"];

static SIGN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^[ \t]*(Benchmark\S*[ \t]+[0-9]+[ \t]+[0-9]|goos: |--- (FAIL|SKIP): Benchmark)")
});
static OUTCOME: LazyLock<Regex> = LazyLock::new(|| pattern(r"--- (FAIL|SKIP): (Benchmark\S*)"));
static CPUS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^Benchmark\S*(-[0-9]+)\s"));

pub(crate) fn recognises(text: &str) -> bool {
    SIGN.is_match(text)
}

/// A line of `go test -json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default)]
    package: String,
    #[serde(default)]
    output: String,
}

/// The text within the events of `go test -json`, if this is that. An event may hold only a part
/// of a line, and those of several packages may alternate.
pub(crate) fn output_of_events(text: &str) -> Result<Option<String>, Flaw> {
    // The go command's own messages, such as downloads, are not events.
    let mut lines = text.lines().zip(1..).filter(|(line, _)| line.starts_with('{')).peekable();
    if lines.peek().is_none_or(|(first, _)| serde_json::from_str::<Event>(first).is_err()) {
        return Ok(None);
    }
    let mut packages = Vec::<(String, String)>::new();
    for (line, number) in lines {
        let event = json::parse::<Event>(line).map_err(|flaw| Flaw { line: number, ..flaw })?;
        match packages.iter_mut().rfind(|(name, _)| *name == event.package) {
            _ if event.action != "output" => {}
            Some((_, output)) => *output += &event.output,
            None => packages.push((event.package, event.output)),
        }
    }
    Ok(Some(packages.into_iter().map(|(_, output)| output).collect()))
}

#[derive(Default)]
struct Reader<'a> {
    readings: Readings,
    /// The `key: value` lines so far.
    headers: HashMap<&'a str, &'a str>,
    /// From `Unit` lines, which may come anywhere: whether more is better.
    directions: HashMap<&'a str, bool>,
    /// A name whose numbers have not come yet, since the benchmark printed something.
    waiting: Option<&'a str>,
    /// How many fields each benchmark's last line had.
    widths: HashMap<String, usize>,
    /// The `-8` that ends a name, which a failure's line can lack.
    cpus: &'a str,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let cpus = CPUS.captures(text).and_then(|found| found.get(1)).map_or("", |cpus| cpus.as_str());
    let mut reader = Reader { cpus, ..Reader::default() };
    for line in text.lines().filter_map(|line| line.strip_prefix("Unit ")) {
        let unit = line.split_whitespace().next().unwrap_or_default();
        if let Some(better) = line.split_whitespace().find_map(|word| word.strip_prefix("better="))
        {
            reader.directions.insert(unit, better == "higher");
        }
    }
    let mut last_line = 1;
    for (line, number) in text.split_inclusive('\n').zip(1..).filter(|(l, _)| !l.trim().is_empty())
    {
        last_line = number;
        reader.line(line.trim(), line.ends_with('\n'), number)?;
    }
    if reader.waiting.is_some() {
        return Err(Flaw::cut_off(last_line));
    }
    let header = |key| reader.headers.get(key).copied().unwrap_or_default();
    Ok(Results {
        tool: "Go",
        machine: reader.headers.get("cpu").map(|&cpu| Machine {
            cpu: cpu.to_owned(),
            cpus: 0,
            os: format!("{}, {}", header("goos"), header("goarch")),
        }),
        readings: reader.readings.finish(),
        ..Results::default()
    })
}

/// Go prints it at the start of a line, or after the benchmark's name. A log line may mention one.
fn is_panic(fields: &[&str]) -> bool {
    fields.iter().find(|field| !is_name(field)) == Some(&"panic:")
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str, ended: bool, number: usize) -> Result<(), Flaw> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let is_count = |field: &str| field.parse::<u64>().is_ok();
        let failed = |why: &str| Evidence::Failed(why.to_owned());
        if let Some(found) = OUTCOME.captures(line) {
            let name =
                format!("{}{}", found[2].strip_suffix(self.cpus).unwrap_or(&found[2]), self.cpus);
            let evidence = match &found[1] {
                "FAIL" => failed("Go recorded a failure"),
                _ => Evidence::Skipped("it skipped itself".into()),
            };
            self.waiting = None;
            self.readings.add(&self.qualified(&name), Metric::Time, evidence);
            return Ok(());
        }
        match fields[..] {
            _ if is_panic(&fields) || line.starts_with("fatal error: ") => {
                let name =
                    fields.first().copied().filter(|first| is_name(first)).or(self.waiting.take());
                let name = self.qualified(name.unwrap_or("(crashed)"));
                self.readings.add(&name, Metric::Time, failed(line));
            }
            [name, count, ref values @ ..] if is_name(name) && is_count(count) => {
                self.result(name, values, ended, number)?;
            }
            [name, ..] if is_name(name) && (fields.len() == 1 || line.contains('\t')) => {
                self.waiting = Some(name)
            }
            [count, _, unit, ..] if is_count(count) && unit.contains('/') => {
                if let Some(name) = self.waiting {
                    self.result(name, &fields[1..], ended, number)?;
                }
            }
            ["FAIL", package, "[build" | "[setup", "failed]"] => {
                self.readings.add(package, Metric::Time, failed("the package does not build"));
            }
            ["PASS" | "ok", ..] => self.waiting = None,
            ["FAIL", ..] => {
                if let Some(name) = self.waiting.take() {
                    self.readings.add(
                        &self.qualified(name),
                        Metric::Time,
                        failed("it ended without a result"),
                    );
                }
            }
            [key @ ("pkg:" | "cpu:" | "goos:" | "goarch:"), ..] => {
                self.headers.insert(key.trim_end_matches(':'), line[key.len()..].trim());
            }
            [start] if !ended && "Benchmark".starts_with(start) => {
                return Err(Flaw::cut_off(number));
            }
            _ => {}
        }
        Ok(())
    }

    fn result(
        &mut self,
        name: &str,
        fields: &[&str],
        ended: bool,
        number: usize,
    ) -> Result<(), Flaw> {
        let name = self.qualified(name);
        let (pairs, odd) = fields.as_chunks::<2>();
        let narrower =
            self.widths.insert(name.clone(), fields.len()).is_some_and(|w| fields.len() < w);
        let half_a_unit =
            |last: &&str| USUAL_UNITS.iter().any(|u| u != last && u.starts_with(last));
        if pairs.is_empty()
            || !odd.is_empty()
            || !ended && narrower
            || fields.last().is_some_and(half_a_unit)
        {
            return Err(Flaw::new(
                number,
                "this is cut off, or not like `BenchmarkName 100 12.5 ns/op`",
            ));
        }
        for [value, unit] in pairs {
            let value: f64 =
                value.parse().map_err(|_| Flaw::new(number, format!("{value:?} is no number")))?;
            let (metric, value) = self.meaning(unit, value);
            let evidence = match is_measurement(value) {
                true => single(value),
                false => Evidence::Skipped(format!("its value is {value}, and changes are ratios")),
            };
            self.readings.add(&name, metric, evidence);
        }
        self.waiting = None;
        Ok(())
    }

    fn meaning(&self, unit: &str, value: f64) -> (Metric, f64) {
        if let Some(scale) =
            unit.strip_suffix("/op").filter(|time| *time != "m").and_then(per_second)
        {
            return (Metric::Time, value / scale);
        }
        match unit {
            "MB/s" => (bytes_per_second(), value * 1e6),
            "B/op" => (allocated_bytes(), value),
            "allocs/op" => (Metric::new("allocations", "", false), value),
            _ => {
                let is_rate = unit.ends_with("/s") || unit.ends_with("/sec");
                let higher = self.directions.get(unit).copied().unwrap_or(is_rate);
                let taken =
                    [Metric::Time, Metric::Throughput, Metric::PeakMemory].map(Metric::name);
                let prefix = if taken.contains(&unit) { "reported_" } else { "" };
                (Metric::new(&format!("{prefix}{unit}"), unit, higher), value)
            }
        }
    }

    fn qualified(&self, name: &str) -> String {
        self.headers
            .get("pkg")
            .map_or_else(|| name.to_owned(), |package| format!("{package}.{name}"))
    }
}

/// As Go has it: `Benchmarking` is an ordinary word.
fn is_name(word: &str) -> bool {
    word.strip_prefix("Benchmark")
        .is_some_and(|rest| !rest.starts_with(char::is_lowercase) && !rest.starts_with(':'))
}
