//! JMH's JSON. Each fork is a JVM with its own luck in compiling, so it is the sample.

use std::collections::BTreeMap;

use benchgate_stats::Metric;
use benchgate_stats::imported::Evidence;
use serde::Deserialize;
use serde_json::Value;

use crate::import::json::{self, Number, floats, measured};
use crate::import::readings::{
    Readings, allocated_bytes, give_or_take, is_measurement, mean, per_second, several,
};
use crate::import::{Flaw, Results};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    benchmark: String,
    mode: Option<String>,
    threads: Option<Number>,
    params: Option<BTreeMap<String, Value>>,
    jdk_version: Option<String>,
    primary_metric: Score,
    secondary_metrics: Option<BTreeMap<String, Score>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Score {
    score_unit: String,
    score: Option<Number>,
    score_error: Option<Number>,
    /// Each fork's iterations.
    raw_data: Option<Vec<Vec<Number>>>,
    /// In `sample` mode, each iteration is a list of times with their counts.
    raw_data_histogram: Option<Vec<Vec<Vec<[Number; 2]>>>>,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let mut results = Results { tool: "JMH", ..Results::default() };
    let mut readings = Readings::default();
    for entry in json::parse::<Vec<Entry>>(text)? {
        let (name, unit) = (entry.name(), entry.primary_metric.score_unit.as_str());
        let flaw = |problem: &str| Flaw::about(text, &entry.benchmark, problem);
        let meaning = match unit.strip_prefix("ops/") {
            Some(time) => per_second(time).map(|scale| (Metric::Throughput, scale)),
            None => {
                per_second(unit.trim_end_matches("/op")).map(|scale| (Metric::Time, 1.0 / scale))
            }
        };
        let (metric, scale) =
            meaning.ok_or_else(|| flaw(&format!("has the unknown unit {unit:?}")))?;
        let evidence = match entry.primary_metric.evidence(scale) {
            Some(evidence) => evidence,
            None if entry.primary_metric.score.is_some() => {
                Evidence::Failed("it has no score".into())
            }
            None => return Err(flaw("needs numbers in `rawData` or `score`")),
        };
        readings.add(&name, metric, evidence);
        for (key, score) in entry.secondary_metrics.iter().flatten() {
            if key.ends_with("gc.alloc.rate.norm")
                && let Some(evidence) = score.evidence(1.0)
            {
                readings.add(&name, allocated_bytes(), evidence);
            }
        }
        if let Some(version) = entry.jdk_version {
            results.toolchain = format!("JDK {version}");
        }
    }
    Ok(Results { readings: readings.finish(), ..results })
}

impl Entry {
    /// `org.Codec.parse (avgt, size=10)`.
    fn name(&self) -> String {
        let threads = measured(self.threads).filter(|&threads| threads != 1.0);
        let params = self.params.iter().flatten().map(|(key, value)| match value {
            Value::String(text) => format!("{key}={text}"),
            other => format!("{key}={other}"),
        });
        let threads = threads.map(|threads| format!("{threads} threads"));
        let details: Vec<_> = self.mode.iter().cloned().chain(threads).chain(params).collect();
        match details.is_empty() {
            true => self.benchmark.clone(),
            false => format!("{} ({})", self.benchmark, details.join(", ")),
        }
    }
}

impl Score {
    fn evidence(&self, scale: f64) -> Option<Evidence> {
        let weighted = |bins: &Vec<[Number; 2]>| {
            let count: f64 = bins.iter().map(|[_, count]| count.0).sum();
            bins.iter().map(|[time, times]| time.0 * times.0 / count).sum()
        };
        let plain = self.raw_data.iter().flatten().map(|fork| floats(fork));
        let binned =
            self.raw_data_histogram.iter().flatten().map(|f| f.iter().map(weighted).collect());
        let mut forks: Vec<Vec<f64>> =
            plain.chain(binned).filter(|fork| !fork.is_empty()).collect();
        forks.iter_mut().flatten().for_each(|value| *value *= scale);
        match &forks[..] {
            [] => measured(self.score).map(|score| {
                give_or_take(score * scale, measured(self.score_error).map(|e| e * scale))
            }),
            [only] => {
                let ends = only.iter().fold((f64::MAX, 0.0), |(l, h), &v| (v.min(l), v.max(h)));
                let spread = (only.len() > 1).then_some(ends);
                Some(mean(only))
                    .filter(|&v| is_measurement(v))
                    .map(|value| Evidence::Summary { value, spread })
            }
            _ => several(forks.iter().map(|fork| mean(fork)).collect(), Evidence::Samples),
        }
    }
}
