//! The metrics that a benchmark measures itself.

use serde::{Deserialize, Serialize};

use crate::Metric;

/// One such metric on both sides. It explains a time, and has no verdict of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    /// What was measured.
    pub metric: Metric,
    /// The metric's unit, which its name does not tell.
    pub unit: String,
    /// A's mean. None if A does not report it.
    pub a: Option<f64>,
    /// B's mean. None if B does not report it.
    pub b: Option<f64>,
    /// B over A. None if any sample is zero or lacks a side.
    pub ratio: Option<f64>,
    /// The lower end of the ratio's interval.
    pub low: Option<f64>,
    /// The upper end of the ratio's interval.
    pub high: Option<f64>,
    /// One for each pair of processes, in the order taken.
    pub samples: Vec<ReportedSample>,
}

/// What one iteration showed in each process of a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportedSample {
    /// A's value, if it gave one.
    pub a: Option<f64>,
    /// B's value, if it gave one.
    pub b: Option<f64>,
}
