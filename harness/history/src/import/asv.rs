//! asv's result files, of versions 1 and 2. They hold no units: a benchmark's
//! kind is the start of its name. Its results are flattened over its parameters.

use std::collections::BTreeMap;

use benchgate_stats::imported::Evidence;
use benchgate_stats::{Machine, Metric};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::import::readings::{Readings, several};
use crate::import::{Flaw, Results, json};

/// Files in a results folder that hold no results.
pub(crate) const DESCRIPTIONS: [&str; 2] = ["machine.json", "benchmarks.json"];
/// A whole benchmark can fail with one `null`, which must not be multiplied without end.
const MAX_COMBINATIONS: usize = 100_000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    version: Option<u64>,
    results: BTreeMap<String, Value>,
    result_columns: Option<Vec<String>>,
    benchmark_version: Value,
    commit_hash: Value,
    date: Value,
    params: Value,
    python: Value,
    requirements: Value,
    env_vars: Value,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let file: File = json::parse(text)?;
    if let Some(version @ 3..) = file.version {
        return Err(Flaw::new(
            1,
            format!("asv's format {version} is unknown; 1 and 2 can be read"),
        ));
    }
    let mut readings = Readings::default();
    for (name, row) in file.results {
        let row = match (row, &file.result_columns) {
            // Version 2 drops a row's trailing nulls.
            (Value::Array(cells), Some(columns)) => {
                Map::from_iter(columns.iter().cloned().zip(cells)).into()
            }
            (Value::Array(_), None) => {
                return Err(Flaw::about(text, &name, "needs `result_columns`"));
            }
            (row @ Value::Object(_), _) => row,
            (result, _) => serde_json::json!({ "result": result }),
        };
        let version = row["version"].as_str().or(file.benchmark_version[&name].as_str());
        let flaw = |problem| Flaw::about(text, &name, problem);
        let names =
            names(&name, &row["params"]).ok_or_else(|| flaw("has over 100,000 combinations"))?;
        if row["result"].as_array().is_some_and(|results| results.len() != names.len()) {
            return Err(flaw("does not have one result for each combination of `params`"));
        }
        for (index, full_name) in names.iter().enumerate() {
            let evidence =
                evidence(&row, index).ok_or_else(|| flaw("has a result that is no number"))?;
            readings.add(full_name, metric(&name), evidence).workload = version.map(String::from);
        }
    }

    let word = |key: &str| file.params[key].as_str().unwrap_or_default();
    let python = file.python.as_str().map(|version| ("python".to_owned(), version.to_owned()));
    let pinned =
        [&file.requirements, &file.env_vars].into_iter().filter_map(Value::as_object).flatten();
    let pinned =
        pinned.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
    Ok(Results {
        dirty: false,
        tool: "asv",
        commit: json::commit_id(&file.commit_hash),
        committed_at: file.date.as_i64().map(|ms| ms / 1000),
        machine: file.params["cpu"].as_str().filter(|cpu| !cpu.is_empty()).map(|cpu| Machine {
            cpu: cpu.to_owned(),
            cpus: word("num_cpu").parse().unwrap_or(0),
            os: format!("{}, {}", word("os"), word("arch")),
        }),
        toolchain: python
            .as_ref()
            .map(|(_, version)| format!("Python {version}"))
            .unwrap_or_default(),
        pins: pinned.chain(python).filter(|(_, version)| !version.is_empty()).collect(),
        readings: readings.finish(),
    })
}

/// With each combination of parameters, the last varying fastest.
fn names(name: &str, params: &Value) -> Option<Vec<String>> {
    let axes: Vec<_> =
        params.as_array().into_iter().flatten().filter_map(Value::as_array).collect();
    if axes.is_empty() {
        return Some(vec![name.to_owned()]);
    }
    let count = axes.iter().try_fold(1_usize, |count, axis| count.checked_mul(axis.len()));
    let named = |mut index: usize| {
        let mut values = Vec::new();
        for axis in axes.iter().rev() {
            let value = &axis[index % axis.len()];
            values.insert(0, value.as_str().map_or_else(|| value.to_string(), String::from));
            index /= axis.len();
        }
        format!("{name}({})", values.join(", "))
    };
    Some((0..count.filter(|&count| count <= MAX_COMBINATIONS)?).map(named).collect())
}

fn evidence(row: &Value, index: usize) -> Option<Evidence> {
    let cell =
        |column: &str| if row[column].is_array() { &row[column][index] } else { &row[column] };
    let value = match cell("result") {
        Value::Null => return Some(Evidence::Failed("asv recorded a failure".into())),
        Value::String(text) if text == "NaN" => {
            return Some(Evidence::Skipped("asv skipped it".into()));
        }
        result => result.as_f64()?,
    };
    if value < 0.0 {
        return Some(Evidence::Skipped("its value is negative, and changes are ratios".into()));
    }
    let samples =
        cell("samples").as_array().and_then(|all| all.iter().map(Value::as_f64).collect());
    let quartile = |q: &str| cell(&format!("stats_{q}")).as_f64().or(cell("stats")[q].as_f64());
    let summary = Evidence::Summary { value, spread: quartile("q_25").zip(quartile("q_75")) };
    Some(samples.and_then(|samples| several(samples, Evidence::Iterations)).unwrap_or(summary))
}

fn metric(name: &str) -> Metric {
    let function = name.rsplit('.').next().unwrap_or(name);
    let is = |prefixes: [&str; 2]| prefixes.iter().any(|prefix| function.starts_with(prefix));
    if is(["peakmem_", "PeakMem"]) {
        Metric::PeakMemory
    } else if is(["mem_", "Mem"]) {
        Metric::new("object_size", "B", false)
    } else if is(["track_", "Track"]) {
        Metric::new("tracked", "", false)
    } else {
        Metric::Time
    }
}
