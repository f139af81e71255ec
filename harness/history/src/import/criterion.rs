//! criterion's folder: `target/criterion/NAME/new/`, in nanoseconds.

use std::path::{Path, PathBuf};

use benchgate_stats::Metric;
use benchgate_stats::imported::Evidence;
use serde::Deserialize;
use serde_json::Value;

use crate::import::readings::{Readings, give_or_take, several};
use crate::import::{Error, Flaw, Results, json, with_text};

const NAME_FILE: &str = "benchmark.json";

#[derive(Deserialize)]
struct Benchmark {
    full_id: Option<String>,
    group_id: Option<String>,
    function_id: Option<String>,
    value_str: Option<String>,
    throughput: Option<Value>,
}

/// Old versions write the two lists bare, and serde takes those in this order.
#[derive(Deserialize)]
struct Sample {
    iters: Vec<f64>,
    /// The total of as many iterations.
    times: Vec<f64>,
}

#[derive(Deserialize)]
struct Estimates {
    #[serde(alias = "Median")]
    median: Option<Statistic>,
    #[serde(alias = "Mean")]
    mean: Option<Statistic>,
    #[serde(alias = "StdDev")]
    std_dev: Option<Statistic>,
}

#[derive(Deserialize)]
struct Statistic {
    point_estimate: f64,
}

/// The folder that a file is in, if it is one of the three that describe a benchmark.
pub(crate) fn folder_of(file: &Path) -> Option<&Path> {
    let folder = file.parent()?;
    let has = |name| folder.join(name).is_file();
    let names = [NAME_FILE, "sample.json", "estimates.json"];
    (names.iter().any(|name| file.ends_with(name))
        && has(names[0])
        && (has(names[1]) || has(names[2])))
    .then_some(folder)
}

/// The folders of the latest results: not a baseline, unless that is `root` itself.
pub(crate) fn newest<'a>(root: &Path, files: &'a [PathBuf]) -> Vec<&'a Path> {
    let folders = files.iter().filter(|file| file.ends_with(NAME_FILE)).filter_map(|f| f.parent());
    let root_is_one = folder_of(&root.join(NAME_FILE)).is_some();
    folders.filter(|&folder| folder.ends_with("new") || root_is_one && folder == root).collect()
}

pub(crate) fn read(folders: &[&Path]) -> Result<Results, Error> {
    let mut readings = Readings::default();
    for folder in folders {
        let (name, workload) = with_text(&folder.join(NAME_FILE), name)?;
        let evidence = match folder.join("sample.json") {
            file if file.exists() => with_text(&file, samples)?,
            _ => with_text(&folder.join("estimates.json"), estimate)?,
        };
        readings.add(&name, Metric::Time, evidence).workload = workload;
    }
    Ok(Results { tool: "criterion", readings: readings.finish(), ..Results::default() })
}

/// From the file, since the folder's name is cut short. With it comes the declared work.
fn name(text: &str) -> Result<(String, Option<String>), Flaw> {
    let Benchmark { full_id, group_id, function_id, value_str, throughput } = json::parse(text)?;
    let parts =
        || Vec::from_iter([group_id, function_id, value_str].into_iter().flatten()).join("/");
    match full_id.unwrap_or_else(parts) {
        name if name.is_empty() => Err(Flaw::new(1, "it has no `full_id`")),
        name => Ok((name, throughput.map(|work| work.to_string()))),
    }
}

fn samples(text: &str) -> Result<Evidence, Flaw> {
    let Sample { iters, times } = json::parse(text)?;
    let each = times.iter().zip(&iters).map(|(time, count)| time / count / 1e9).collect();
    (several(each, Evidence::Iterations).filter(|_| iters.len() == times.len()))
        .ok_or_else(|| Flaw::new(1, "`iters` and `times` must be positive, and equally many"))
}

fn estimate(text: &str) -> Result<Evidence, Flaw> {
    let Estimates { median, mean, std_dev } = json::parse(text)?;
    let seconds = |statistic: Statistic| statistic.point_estimate / 1e9;
    let value = median.or(mean).ok_or_else(|| Flaw::new(1, "it has no `median` or `mean`"))?;
    Ok(give_or_take(seconds(value), std_dev.map(seconds)))
}
