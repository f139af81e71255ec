//! What another tool's result file says, before it is judged or stored.

use crate::Metric;

/// One metric of one benchmark.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The benchmark.
    pub name: String,
    /// What was measured.
    pub metric: Metric,
    /// Any text that changes when the benchmark's work does.
    pub workload: Option<String>,
    /// The numbers, in the metric's unit.
    pub evidence: Evidence,
}

/// The numbers that a file holds, by how much they can prove.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// Two or more independent samples: runs, repetitions or forks.
    Samples(Vec<f64>),
    /// Two or more timings of one process, which cannot show how another would fare.
    Iterations(Vec<f64>),
    /// A single figure.
    Summary {
        /// The tool's typical value.
        value: f64,
        /// The range that the tool gives around it.
        spread: Option<(f64, f64)>,
    },
    /// It went wrong, for this reason.
    Failed(String),
    /// It was not run, for this reason.
    Skipped(String),
}
