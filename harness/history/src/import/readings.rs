//! Gathers a file's rows, and the metrics that several tools share.

use std::collections::HashMap;

use benchgate_stats::Metric;
use benchgate_stats::imported::{Evidence, Reading};

#[derive(Default)]
pub(crate) struct Readings {
    all: Vec<Reading>,
    places: HashMap<(String, Metric), usize>,
}

impl Readings {
    /// A row that repeats another is a further sample of it. A failure outweighs all samples.
    pub(crate) fn add(&mut self, name: &str, metric: Metric, evidence: Evidence) -> &mut Reading {
        let place = *self.places.entry((name.to_owned(), metric)).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(Reading { name: name.to_owned(), metric, workload: None, evidence });
            return &mut self.all[place];
        }
        let reading = &mut self.all[place];
        let earlier = std::mem::replace(&mut reading.evidence, Evidence::Samples(Vec::new()));
        reading.evidence = match (earlier, evidence) {
            (kept @ Evidence::Failed(_), _) | (_, kept @ Evidence::Failed(_)) => kept,
            (kept, Evidence::Skipped(_)) | (Evidence::Skipped(_), kept) => kept,
            (earlier, later) => {
                let mut samples = independent(earlier);
                samples.extend(independent(later));
                Evidence::Samples(samples)
            }
        };
        reading
    }

    pub(crate) fn finish(self) -> Vec<Reading> {
        self.all
    }
}

fn independent(evidence: Evidence) -> Vec<f64> {
    match evidence {
        Evidence::Samples(values) => values,
        Evidence::Iterations(values) => vec![mean(&values)],
        Evidence::Summary { value, .. } => vec![value],
        Evidence::Failed(_) | Evidence::Skipped(_) => Vec::new(),
    }
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().map(|value| value / values.len() as f64).sum()
}

pub(crate) fn single(value: f64) -> Evidence {
    Evidence::Summary { value, spread: None }
}

/// A value with a margin on each side.
pub(crate) fn give_or_take(value: f64, margin: Option<f64>) -> Evidence {
    Evidence::Summary { value, spread: margin.map(|margin| (value - margin, value + margin)) }
}

/// The values as `kind`, if there are any and each is a measurement.
pub(crate) fn several(values: Vec<f64>, kind: fn(Vec<f64>) -> Evidence) -> Option<Evidence> {
    match values[..] {
        _ if !values.iter().all(|&value| is_measurement(value)) => None,
        [] => None,
        [value] => Some(single(value)),
        _ => Some(kind(values)),
    }
}

pub(crate) fn is_measurement(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

/// How many of this unit of time make a second.
pub(crate) fn per_second(unit: &str) -> Option<f64> {
    Some(match unit {
        "ns" => 1e9,
        "us" | "µs" | "μs" => 1e6,
        "ms" => 1e3,
        "s" | "sec" => 1.0,
        "m" | "min" => 1.0 / 60.0,
        "hr" => 1.0 / 3600.0,
        "day" => 1.0 / 86400.0,
        _ => return None,
    })
}

pub(crate) fn bytes_per_second() -> Metric {
    Metric::new("bytes_per_second", "B/s", true)
}

pub(crate) fn allocated_bytes() -> Metric {
    Metric::new("allocated_bytes", "B", false)
}
