//! A value of a metric that the program measures itself.

use std::fmt;
use std::time::Duration;

/// The metrics that Benchgate judges.
const RESERVED: [&str; 3] = ["time", "throughput", "peak_memory"];

/// One value of a benchmark's own metric, for [`Bencher::report`](crate::Bencher::report).
///
/// A name is made of ASCII letters, digits and `_`. It cannot be `time`,
/// `throughput` or `peak_memory`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    name: String,
    unit: String,
    value: f64,
}

impl Reading {
    /// A length of time.
    pub fn seconds(name: impl Into<String>, time: Duration) -> Self {
        Self { name: name.into(), unit: "s".into(), value: time.as_secs_f64() }
    }

    /// A size.
    pub fn bytes(name: impl Into<String>, bytes: u64) -> Self {
        Self { name: name.into(), unit: "B".into(), value: bytes as f64 }
    }

    /// A number of things.
    pub fn count(name: impl Into<String>, count: u64) -> Self {
        Self { name: name.into(), unit: String::new(), value: count as f64 }
    }

    /// Its name, unit and value.
    #[doc(hidden)]
    pub fn parts(&self) -> (&str, &str, f64) {
        (&self.name, &self.unit, self.value)
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.split_once(',')?;
        let (unit, value) = rest.split_once(',')?;
        let value = value.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0)?;
        Some(Self { name: name.into(), unit: unit.into(), value })
    }

    pub(crate) fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{}", self.name, self.unit, self.value)
    }
}

/// Why these cannot be reported together, if they cannot.
pub(crate) fn flaw(readings: &[Reading]) -> Option<String> {
    readings.iter().enumerate().find_map(|(at, Reading { name, .. })| {
        let flaw =
            if name.is_empty() || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
                "must be named with ASCII letters, digits and `_`"
            } else if RESERVED.contains(&name.as_str()) {
                "is one of Benchgate's own; rename it"
            } else if readings[..at].iter().any(|earlier| earlier.name == *name) {
                "is reported twice; rename one"
            } else {
                return None;
            };
        Some(format!("the metric {name:?} {flaw}"))
    })
}
