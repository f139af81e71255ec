//! Google Benchmark's JSON: a row for each repetition, and then aggregates of them.

use std::collections::{HashMap, HashSet};

use benchgate_stats::Metric;
use benchgate_stats::imported::Evidence;
use serde::Deserialize;

use crate::import::json::{self, Number, measured};
use crate::import::readings::{Readings, bytes_per_second, give_or_take, per_second};
use crate::import::{Flaw, Results};

const AGGREGATES: [&str; 6] = ["mean", "median", "stddev", "cv", "BigO", "RMS"];

#[derive(Deserialize)]
struct File {
    benchmarks: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    name: String,
    run_name: Option<String>,
    run_type: Option<String>,
    aggregate_name: Option<String>,
    time_unit: Option<String>,
    real_time: Option<Number>,
    cpu_time: Option<Number>,
    bytes_per_second: Option<Number>,
    items_per_second: Option<Number>,
    error_occurred: Option<bool>,
    error_message: Option<String>,
    skipped: Option<bool>,
    skip_message: Option<String>,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let rows = json::parse::<File>(text)?.benchmarks;
    let names: HashSet<_> = rows.iter().map(|row| row.name.as_str()).collect();
    let kinds: Vec<_> = rows.iter().map(|row| row.kind(&names)).collect();
    let by_kind: HashMap<_, _> = kinds.iter().copied().zip(&rows).collect();
    let mut readings = Readings::default();
    for (row, &(name, aggregate)) in rows.iter().zip(&kinds) {
        // A file can hold only the aggregates, and then the best of them must do.
        let best = [None, Some("median"), Some("mean")]
            .into_iter()
            .find(|&a| by_kind.contains_key(&(name, a)));
        if best != Some(aggregate) {
            continue;
        }
        let said = |message: &Option<String>, or: &str| message.clone().unwrap_or(or.to_owned());
        if row.error_occurred == Some(true) {
            readings.add(
                name,
                Metric::Time,
                Evidence::Failed(said(&row.error_message, "an error occurred")),
            );
        } else if row.skipped == Some(true) {
            readings.add(
                name,
                Metric::Time,
                Evidence::Skipped(said(&row.skip_message, "it skipped itself")),
            );
        } else if row.real_time.is_none() {
            return Err(Flaw::about(text, &row.name, "has no `real_time`"));
        } else if measured(row.real_time).is_none() {
            readings.add(name, Metric::Time, Evidence::Failed("its time is not a number".into()));
        } else {
            let stddev = aggregate.and(by_kind.get(&(name, Some("stddev"))));
            let margins = stddev.map(|row| row.values(text)).transpose()?;
            for (index, (metric, value)) in row.values(text)?.into_iter().enumerate() {
                let margin = margins.and_then(|margins| margins[index].1);
                value.map(|value| readings.add(name, metric, give_or_take(value, margin)));
            }
        }
    }
    Ok(Results { tool: "Google Benchmark", readings: readings.finish(), ..Results::default() })
}

impl Row {
    /// Its benchmark, and which aggregate it is.
    fn kind(&self, names: &HashSet<&str>) -> (&str, Option<&str>) {
        let (base, suffix) = self.name.rsplit_once('_').unwrap_or((&self.name, ""));
        let is_aggregate = match &self.run_type {
            Some(kind) => kind == "aggregate",
            // Old versions mark an aggregate by its name alone, and never write just one.
            None => {
                let has = |other: &str| names.contains(format!("{base}_{other}").as_str());
                AGGREGATES.contains(&suffix)
                    && (names.contains(base) || has("stddev") || has("RMS"))
            }
        };
        if !is_aggregate {
            return (self.run_name.as_ref().unwrap_or(&self.name), None);
        }
        (self.run_name.as_deref().unwrap_or(base), self.aggregate_name.as_deref().or(Some(suffix)))
    }

    fn values(&self, text: &str) -> Result<[(Metric, Option<f64>); 4], Flaw> {
        let unit = self.time_unit.as_deref().unwrap_or("ns");
        let unknown =
            || Flaw::about(text, &self.name, &format!("has the unknown time unit {unit:?}"));
        let scale = per_second(unit).ok_or_else(unknown)?;
        Ok([
            (Metric::Time, measured(self.real_time).map(|time| time / scale)),
            (Metric::new("cpu_time", "s", false), measured(self.cpu_time).map(|time| time / scale)),
            (bytes_per_second(), measured(self.bytes_per_second)),
            (Metric::new("items_per_second", "items/s", true), measured(self.items_per_second)),
        ])
    }
}
