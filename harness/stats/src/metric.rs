//! What is measured, in which unit, and which way is better.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{change, quantity};

/// What is measured. In JSON it is its [`name`](Self::name).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Metric {
    /// Wall time of an iteration, in seconds.
    Time,
    /// Operations a second, from a tool that reports only a rate. More is better.
    Throughput,
    /// The peak of live heap above an iteration's start, in bytes.
    PeakMemory,
    /// Any other, whether Benchgate, another tool or a benchmark measures it. Made by [`Metric::new`].
    Other(&'static OtherMetric),
}

/// A name, a unit and a direction.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OtherMetric {
    name: String,
    unit: String,
    higher_is_better: bool,
}

/// Each description is kept once and for good, so that [`Metric`] can be `Copy`.
static OTHERS: Mutex<BTreeSet<&'static OtherMetric>> = Mutex::new(BTreeSet::new());

impl Metric {
    const OWN: [Self; 3] = [Self::Time, Self::Throughput, Self::PeakMemory];

    /// The metric with this description. Values in `s` and `B` are shown with prefixes.
    pub fn new(name: &str, unit: &str, higher_is_better: bool) -> Self {
        let described = |metric: &Self| {
            (metric.name(), metric.unit(), metric.higher_is_better())
                == (name, unit, higher_is_better)
        };
        Self::OWN.into_iter().find(described).unwrap_or_else(|| {
            let other = OtherMetric { name: name.into(), unit: unit.into(), higher_is_better };
            let mut others = OTHERS.lock().unwrap_or_else(PoisonError::into_inner);
            let kept = others.get(&other).copied().unwrap_or_else(|| Box::leak(Box::new(other)));
            others.insert(kept);
            Self::Other(kept)
        })
    }

    /// The CPU time of all threads for an iteration.
    pub fn cpu_time() -> Self {
        Self::new("cpu_time", "s", false)
    }

    /// The blocks of heap that an iteration asks for or grows.
    pub fn allocations() -> Self {
        Self::new("allocations", "", false)
    }

    /// The instructions that an iteration runs, outside the kernel.
    pub fn instructions() -> Self {
        Self::new("instructions", "", false)
    }

    /// All that Benchgate can measure itself.
    pub fn measurable() -> [Self; 5] {
        [Self::Time, Self::PeakMemory, Self::cpu_time(), Self::allocations(), Self::instructions()]
    }

    /// What JSON and configuration call it: `time`, `peak_memory`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Throughput => "throughput",
            Self::PeakMemory => "peak_memory",
            Self::Other(other) => &other.name,
        }
    }

    /// For a heading: `Peak memory`.
    pub fn title(self) -> String {
        let words = self.name().replace('_', " ").replace("cpu ", "CPU ");
        let mut letters = words.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }

    /// The unit of its values. Empty for a plain count.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Time => "s",
            Self::Throughput => "ops/s",
            Self::PeakMemory => "B",
            Self::Other(other) => &other.unit,
        }
    }

    /// Whether a ratio above 1 is an improvement.
    pub fn higher_is_better(self) -> bool {
        match self {
            Self::Time | Self::PeakMemory => false,
            Self::Throughput => true,
            Self::Other(other) => other.higher_is_better,
        }
    }

    /// A value with a fitting unit, to three digits: `4.21 ms`, `12.0 MiB`.
    pub fn quantity(self, value: f64) -> String {
        quantity(value, self.unit(), 3)
    }

    /// How a value changed. From zero there is no ratio to give: `0 to 64 B`.
    pub fn change(self, before: f64, after: f64, ratio: f64) -> String {
        match before == 0.0 && after != 0.0 {
            true => format!("0 to {}", self.quantity(after)),
            false => change(ratio),
        }
    }

    /// The logarithm of a ratio, with the sign that makes a worse one larger.
    pub fn harm(self, ratio: f64) -> f64 {
        if self.higher_is_better() { -ratio.ln() } else { ratio.ln() }
    }

    /// The words for a smaller value and for a larger one.
    pub fn directions(self) -> [&'static str; 2] {
        if self.unit() == "s" { ["faster", "slower"] } else { ["less", "more"] }
    }

    /// The worst that an interval of the ratio allows: `at most 2.0% slower`.
    pub fn at_worst(self, low: f64, high: f64) -> String {
        let (bound, word) = match self.higher_is_better() {
            true => (low, self.directions()[0]),
            false => (high, self.directions()[1]),
        };
        match self.harm(bound) > 0.0 {
            true => format!("at most {} {word}", change(bound).trim_start_matches(['+', '-'])),
            false => format!("no {word}"),
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PeakMemory => "peak memory",
            _ => self.name(),
        })
    }
}

impl Serialize for Metric {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// JSON gives only the name, so any metric but Benchgate's own comes back as a plain count.
impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let own =
            Self::OWN.into_iter().chain(Self::measurable()).find(|metric| metric.name() == name);
        Ok(own.unwrap_or_else(|| Self::new(&name, "", false)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_always_gives_the_same_metric() {
        assert_eq!(Metric::new("time", "s", false), Metric::Time);
        assert_eq!(Metric::new("speed", "B/s", true), Metric::new("speed", "B/s", true));
        assert_ne!(Metric::new("speed", "B/s", true), Metric::new("speed", "B/s", false));
    }

    #[test]
    fn a_change_from_zero_has_no_ratio() {
        assert_eq!(Metric::PeakMemory.change(0.0, 64.0, 100.0), "0 to 64 B");
        assert_eq!(Metric::PeakMemory.change(0.0, 0.0, 1.0), "+0.0%");
    }

    #[test]
    fn the_worst_case_follows_the_direction() {
        assert_eq!(Metric::Time.at_worst(1.006, 1.02), "at most 2.0% slower");
        assert_eq!(Metric::Time.at_worst(0.9, 0.99), "no slower");
        assert_eq!(Metric::Throughput.at_worst(0.95, 1.3), "at most 5.0% less");
    }

    #[test]
    fn other_units_get_prefixes() {
        assert_eq!(Metric::new("speed", "B/s", true).quantity(2.5e6), "2.50 MB/s");
        assert_eq!(Metric::new("allocations", "", false).quantity(12.0), "12.0");
        assert_eq!(Metric::Throughput.quantity(12_300.0), "12.3 k ops/s");
        assert_eq!(Metric::Throughput.quantity(0.002), "2.00e-3 ops/s");
    }
}
